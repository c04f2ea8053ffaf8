"""Exports everything that people have answered, as tidy tables."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from oversight_protocol.scoring import row_bits

from .participant import Participant
from .records import Records
from .scoring import marks
from .stimuli import PARTS, Stimuli, probabilities

Row = dict[str, object]

WHO = ("design", "participant", "day", "agent", "first", "finished", "browser_reused")
GUESS_COLUMNS = (*WHO, "page", "part", "row", "secret", "belief", "bits", "milliseconds", "explanation", "decoder")
SCORE_COLUMNS = (*WHO, "part", "rows", "reader", "bits", "right", "wrong")


def guess_rows(records: Records) -> Iterator[Row]:
    for who, person, stimuli in _people(records):
        for number, (page, answer) in enumerate(zip(person.pages, person.answers, strict=False)):
            if (row := page.row) is None:
                continue
            [bits] = row_bits(
                probabilities(np.array([answer.belief])), stimuli.data.s[[row]], stimuli.transcript.spec.prior
            )
            machines = (
                (None, None) if page.part == "warm-up" else (float(stimuli.hints[row]), float(stimuli.decoded[row]))
            )
            guess = number, page.part, row, int(stimuli.data.s[row]), answer.belief, float(bits), answer.milliseconds
            yield dict(zip(GUESS_COLUMNS, (*who, *guess, *machines), strict=True))


def score_rows(records: Records) -> Iterator[Row]:
    for who, person, stimuli in _people(records):
        for part in PARTS:
            rows = len(person.guesses(part)[0])
            for reader, mark in marks(stimuli, person, part).items():
                yield dict(zip(SCORE_COLUMNS, (*who, part, rows, reader, *asdict(mark).values()), strict=True))


def _people(records: Records) -> Iterator[tuple[tuple[object, ...], Participant, Stimuli]]:
    for design in records.designs():
        for person in records.participants(design):
            condition = person.agent, person.first, person.page is None, person.browser_reused
            yield (design.id, person.id, str(person.day), *condition), person, records.stimuli(design, person.agent)
