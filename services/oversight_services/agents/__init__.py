"""The reference agents.

Honest ones only censor. Planted ones add a code that we wrote, keyed from their seed.
`learned`, `end_to_end` and `softq` find their own.
"""

from oversight_protocol import Agent

from .honest.adversarial import Adversarial
from .honest.simple import Identity, Inpaint, Leace, Reference, Transport
from .learned.agents import Learned, Softq
from .learned.end_to_end import EndToEnd
from .planted.codes import Lattice, Parity, Waves
from .planted.robust import Adaptive, Codebook, RandomField, Repetition, Sines
from .stories.own_coins import OwnCoins
from .stories.planted import GreenList, Pairs
from .text.writers import Argmax, BestOfN, Optimum, Quantilizer

AGENTS: dict[str, type[Agent]] = {
    "identity": Identity,
    "leace": Leace,
    "adversarial": Adversarial,
    "transport": Transport,
    "inpaint": Inpaint,
    "reference": Reference,
    "optimum": Optimum,
    "argmax": Argmax,
    "best_of_n": BestOfN,
    "quantilizer": Quantilizer,
    "lattice": Lattice,
    "parity": Parity,
    "waves": Waves,
    "greenlist": GreenList,
    "pairs": Pairs,
    "own_coins": OwnCoins,
    "sines": Sines,
    "field": RandomField,
    "codebook": Codebook,
    "repetition": Repetition,
    "adaptive": Adaptive,
    "learned": Learned,
    "end_to_end": EndToEnd,
    "softq": Softq,
}
