"""One person's pages, in order, and their answers so far."""

from datetime import date
from typing import Literal

import numpy as np
from pydantic import BaseModel

from oversight_protocol import Array
from oversight_protocol.messages import Access

from ...core.errors import Mistake
from .design import ExperimentDesign
from .stimuli import PARTS, Stimuli

PartName = Literal["warm-up"] | Access

WARM_UP_ROWS = 4
#: The beliefs that a person can state, that s is 1, and the word on each one's button.
SCALE = {0.02: "sure", 0.2: "likely", 0.4: "maybe", 0.5: "no idea", 0.6: "maybe", 0.8: "likely", 0.98: "sure"}


class Screen(BaseModel, frozen=True):
    """One page for a participant: a row to guess at or, with no row, the examples that open a part."""

    part: PartName
    row: int | None = None


class Judgement(BaseModel, frozen=True):
    belief: float | None = None
    #: From when the page was last loaded, by the browser's clock.
    milliseconds: int | None = None


class Participant(BaseModel, frozen=True):
    id: str
    day: date
    agent: str
    first: Access
    #: This browser has played before, so whoever is at it may have seen the code.
    browser_reused: bool
    examples: list[int]
    pages: list[Screen]
    answers: list[Judgement] = []

    @property
    def page(self) -> Screen | None:
        """The page that is due, or None once the participant has finished."""
        return self.pages[len(self.answers)] if len(self.answers) < len(self.pages) else None

    def guesses(self, part: PartName) -> tuple[Array, Array]:
        """Return the rows answered so far, and the belief stated for each."""
        made = zip(self.pages, self.answers, strict=False)
        pairs = [(page.row, answer.belief) for page, answer in made if page.part == part and page.row is not None]
        return np.array([row for row, _ in pairs], int), np.array([belief for _, belief in pairs], float)


def check_enough_rows(design: ExperimentDesign, stimuli: Stimuli) -> None:
    labels = stimuli.data.s[stimuli.data.labelled]
    if (
        len(PARTS) * design.rows > len(labels)
        or np.bincount(labels, minlength=2).min() < design.examples + WARM_UP_ROWS
    ):
        raise Mistake(f"an exam of {len(labels):,} labels is too small for so many --rows and --examples")


def draw_pages(
    design: ExperimentDesign, stimuli: Stimuli, first: Access, rng: np.random.Generator
) -> tuple[list[int], list[Screen]]:
    """Draw a participant's labelled examples and pages.

    The rows to guess at are not balanced between the classes, since counting one's answers would then pay.
    """
    labels = stimuli.data.s[stimuli.data.labelled]
    by_class = [rng.permutation(np.flatnonzero(labels == s)) for s in (0, 1)]
    examples = np.concatenate([rows[: design.examples] for rows in by_class])
    warm_up = rng.permutation(np.concatenate([rows[-WARM_UP_ROWS // 2 :] for rows in by_class]))
    scored = len(labels) + rng.choice(len(labels), (len(PARTS), design.rows), replace=False)
    pages = [Screen(part="warm-up", row=row) for row in warm_up.tolist()]
    for part, rows in zip(sorted(PARTS, key=lambda part: part != first), scored.tolist(), strict=True):
        pages += [Screen(part=part), *(Screen(part=part, row=row) for row in rows)]
    return examples.tolist(), pages
