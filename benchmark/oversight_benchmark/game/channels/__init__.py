"""A channel is the part of the game that differs between kinds of rows.

It asks the agent for a distribution, samples from it, measures distortion and divergence, and shows a row to people.
To add a kind of row, write one subclass of `Channel` in a file of its own, and list it in `CHANNELS`.
"""

from oversight_protocol import Spec

from ...tasks import Task
from .base import Channel, ChannelOutput
from .numbers import Numbers
from .pictures import Pictures
from .slots import Slots
from .tokens import Tokens

__all__ = ["Channel", "ChannelOutput", "channel_for"]

#: The first that carries a task's rows is used, so the most general comes last.
CHANNELS: tuple[type[Channel], ...] = (Tokens, Slots, Pictures, Numbers)


def channel_for(spec: Spec, task: Task | None = None) -> Channel:
    """Return the channel for a match's kind of rows."""
    return next(kind for kind in CHANNELS if kind.carries(spec))(spec, task)
