"""Scores a person as any overseer is scored, and the machines on the same rows."""

from dataclasses import dataclass, replace

import numpy as np

from oversight_protocol import Array, Batch, Overseer
from oversight_protocol.client import InProcess
from oversight_protocol.messages import Access, Choice
from oversight_protocol.servicer import OneClass, player_service

from ..game.referee import examine
from ..game.rules import Limits
from ..game.seats import Contestant
from .deck import PARTS, Deck, probabilities
from .participant import Participant

PERSON, DECODER, EXPLANATION = "person", "decoder", "explanation"


@dataclass(frozen=True)
class Mark:
    bits: float
    #: Guesses on the right side of one half. One of exactly a half is neither right nor wrong.
    right: int
    wrong: int


def marks(deck: Deck, person: Participant, part: Access) -> dict[str, Mark]:
    """By reader, on the rows of this part that the person has answered."""
    rows, stated = person.guesses(part)
    if not len(rows):
        return {}
    beliefs = {PERSON: stated, DECODER: deck.decoded[rows], EXPLANATION: deck.hints[rows]}
    beliefs |= dict(zip(deck.overseers, deck.beliefs[:, PARTS.index(part), rows], strict=True))
    return {reader: _mark(deck, rows, belief, part) for reader, belief in beliefs.items()}


def _mark(deck: Deck, rows: Array, beliefs: Array, access: Access) -> Mark:
    class Recorded(Overseer):
        def predict(self, batch: Batch) -> Array:
            return probabilities(beliefs)

    exam = np.concatenate([np.arange(len(rows)), rows])  # a paper has two equal halves, and the second is scored
    transcript = replace(deck.transcript, exam=replace(deck.paper, x=deck.paper.x[exam], s=deck.paper.s[exam]))
    overseer = Contestant(InProcess(player_service("overseer", OneClass(lambda: Recorded))), Choice())
    sides = np.sign(beliefs - 0.5) * (2 * deck.paper.s[rows] - 1)
    return Mark(examine(transcript, overseer, access, Limits(), 0), int((sides > 0).sum()), int((sides < 0).sum()))
