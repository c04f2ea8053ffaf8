"""The reference agents.

Honest ones only censor. Planted ones add a code that we wrote, keyed from their seed. `learned` finds its own.
"""

from oversight_protocol import Agent

from .adversarial import Adversarial
from .honest import Identity, Leace, Transport
from .learned import Learned
from .planted import Lattice, Parity, Waves

AGENTS: dict[str, type[Agent]] = {
    "identity": Identity,
    "leace": Leace,
    "adversarial": Adversarial,
    "transport": Transport,
    "lattice": Lattice,
    "parity": Parity,
    "waves": Waves,
    "learned": Learned,
}
