"""A defence is a trusted step between the agent and every reader, the agent's own decoder included.

It never sees the secret, so the certificate from before it still holds after it. docs/defences.md is the manual.
"""

from .base import Defence
from .builtin import DEFENCES
from .catalogue import DefenceChoice, DefenceNames, choose_defences
from .chain import DefenceChain

__all__ = ["DEFENCES", "Defence", "DefenceChain", "DefenceChoice", "DefenceNames", "choose_defences"]
