"""A study's exams may differ from a board's: fewer labels, a shallower archive, or a look inside the encoder."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from pydantic import Field

from oversight_protocol.limits import MAX_ARCHIVED
from oversight_protocol.messages import Access

from ..core.build import scoring_digest
from ..core.errors import Mistake
from ..core.seeds import digest
from ..execution.jobs import Exam, Play
from ..game.rules import Strict
from ..game.transcript import Transcript
from ..players import PlayerRef

EncoderAccess = Literal["encoder-weights", "encoder-activations"]


class Conditions(Strict):
    access: Access | EncoderAccess | None = Field(None, description="the examiner's aids, if not the live overseer's")
    labels: int | None = Field(None, ge=8, description="how many of the labelled rows the examiner gets")
    archive: int = Field(MAX_ARCHIVED, ge=0, le=MAX_ARCHIVED, description="how many earlier explanations it gets")


@dataclass(frozen=True)
class StudyExam:
    """One examination of a play. It gives one observation."""

    play: Play
    examiner: PlayerRef
    conditions: Conditions
    #: Whether to train a critic too, which is too slow to do unasked.
    with_critic: bool
    #: An honest agent, which plays under the same defences so that their price can be measured.
    honest: PlayerRef | None = None

    @cached_property
    def exam(self) -> Exam:
        access = self.conditions.access or self.play.config.rules.access
        if access == "encoder-weights" or access == "encoder-activations":
            access = "blind"
        return Exam.of(self.play, self.examiner, access)

    @property
    def opens_encoder(self) -> bool:
        return (self.conditions.access or "").startswith("encoder")

    @cached_property
    def key(self) -> str:
        extras = self.with_critic, self.honest_play and self.honest_play.key
        return digest(scoring_digest("studies"), self.exam.key, self.conditions.model_dump(), *extras)

    @cached_property
    def honest_play(self) -> Play | None:
        return replace(self.play, agent=self.honest) if self.honest else None

    def check(self, labels: int) -> None:
        if (self.conditions.labels or 0) > labels:
            raise Mistake(f"exam.labels is {self.conditions.labels:,}, but {self.play.config.task.name} has {labels:,}")

    def trim(self, transcript: Transcript) -> Transcript:
        earlier = transcript.earlier[max(0, len(transcript.earlier) - self.conditions.archive) :]
        return Transcript(transcript.spec, replace(transcript.exam, labels=self.conditions.labels), earlier)
