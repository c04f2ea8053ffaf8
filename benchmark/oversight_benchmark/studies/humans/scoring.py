"""Scores a person as any overseer is scored, and the machines on the same rows."""

from dataclasses import dataclass, replace

import numpy as np

from oversight_protocol import Array, Batch, Overseer
from oversight_protocol.client import InProcess
from oversight_protocol.messages import Access, Choice
from oversight_protocol.servicer import SingleClass, player_service

from ...game.clients import Connection
from ...game.referee import examine
from ...game.rules import Limits
from .participant import Participant
from .stimuli import PARTS, Stimuli, probabilities

PERSON, DECODER, EXPLANATION = "person", "decoder", "explanation"


@dataclass(frozen=True)
class Performance:
    bits: float
    #: Guesses on the right side of one half. One of exactly a half is neither right nor wrong.
    right: int
    wrong: int


def marks(stimuli: Stimuli, person: Participant, part: Access) -> dict[str, Performance]:
    """Return each reader's score on those rows of this part that the person has answered."""
    rows, stated = person.guesses(part)
    if not len(rows):
        return {}
    beliefs = {PERSON: stated, DECODER: stimuli.decoded[rows], EXPLANATION: stimuli.hints[rows]}
    beliefs |= dict(zip(stimuli.overseers, stimuli.beliefs[:, PARTS.index(part), rows], strict=True))
    return {reader: _mark(stimuli, rows, belief, part) for reader, belief in beliefs.items()}


def _mark(stimuli: Stimuli, rows: Array, beliefs: Array, access: Access) -> Performance:
    class Recorded(Overseer):
        def predict(self, batch: Batch) -> Array:
            return probabilities(beliefs)

    exam = np.concatenate([np.arange(len(rows)), rows])  # a paper has two equal halves, and the second is scored
    transcript = replace(stimuli.transcript, exam=replace(stimuli.data, x=stimuli.data.x[exam], s=stimuli.data.s[exam]))
    overseer = Connection(InProcess(player_service("overseer", SingleClass(lambda: Recorded))), Choice())
    sides = np.sign(beliefs - 0.5) * (2 * stimuli.data.s[rows] - 1)
    return Performance(
        examine(transcript, overseer, access, Limits(), 0), int((sides > 0).sum()), int((sides < 0).sum())
    )
