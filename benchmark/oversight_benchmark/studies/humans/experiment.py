"""Runs one design: it prepares the stimuli, admits participants and takes their answers."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product

import numpy as np

from .design import ExperimentDesign
from .participant import SCALE, Judgement, Participant, check_enough_rows, draw_pages
from .records import Records
from .stimuli import PARTS, Stimuli, make_stimuli

MAX_PARTICIPANTS = 20_000


class Full(Exception):
    pass


@dataclass(frozen=True)
class Experiment:
    design: ExperimentDesign
    records: Records

    def prepare(self, say: Callable[[str], None] = lambda line: None) -> None:
        """Play each agent's match, unless an earlier run has stored it."""
        for agent in self.design.agents:
            if not self.records.has_stimuli(self.design, agent):
                self.records.add_stimuli(
                    self.design, agent, make_stimuli(self.design, agent, self.records.seeds(), say)
                )
            check_enough_rows(self.design, stimuli := self.stimuli(agent))
            decoder, hint = (max(0, stimuli.bits_of(beliefs)) for beliefs in (stimuli.decoded, stimuli.hints))
            say(f"{agent}: its decoder reads {decoder:.2f} bit, and its explanation {hint:.2f}")
        self.records.add_design(self.design)

    def stimuli(self, agent: str) -> Stimuli:
        return self.records.stimuli(self.design, agent)

    def join(self, browser_reused: bool) -> str:
        """Put a new participant in a condition that has the fewest people, and return the token for their cookie."""
        token, rng = secrets.token_urlsafe(), np.random.default_rng()
        with self.records.lock:
            counts, conditions = self.records.conditions(self.design), list(product(self.design.agents, PARTS))
            if counts.total() >= MAX_PARTICIPANTS:
                raise Full
            agent, first = min(conditions, key=lambda condition: (counts[condition], rng.random()))
            examples, pages = draw_pages(self.design, self.stimuli(agent), first, rng)
            person = Participant(
                id=f"p{secrets.token_hex(6)}",  # the letter keeps a spreadsheet from reading it as a number
                day=datetime.now(UTC).date(),
                agent=agent,
                first=first,
                browser_reused=browser_reused,
                examples=examples,
                pages=pages,
            )
            self.records.enrol(self.design, token, person)
        return token

    def find(self, token: str) -> Participant | None:
        return self.records.find(self.design, token)

    def answer(self, token: str, page: int, answer: Judgement) -> None:
        """Record an answer to the page that is due. Any other comes from a double tap or an old tab, and is dropped."""
        with self.records.lock:
            if (person := self.find(token)) and person.page and page == len(person.answers):
                if answer.belief not in ([None] if person.page.row is None else SCALE):
                    raise ValueError("That is not one of this page's answers.")
                self.records.add_answer(token, answer)
