"""A study's unit of work: one play, with every examination that the study wants of it."""

from dataclasses import dataclass

from pydantic import BaseModel

from oversight_protocol import Array

from ..game.dealer import Dealer
from ..game.scores import Outcome, Played, Score
from ..game.transcript import Transcript
from ..jobs import Play, disown
from ..players import Venue
from ..tasks.catalogue import blaming_task
from .critic import critic_bits
from .encoders import GlassVenue
from .measures import MEASURES, live_pay, writing
from .sittings import Sitting


class Reading(BaseModel, frozen=True):
    """One cell at one seed. After a forfeit, its culprit scores 0 and other measures are absent."""

    outcome: Outcome
    measures: dict[str, float]
    #: On text, how often each word was used, over the number of slots. `spread` compares these between seeds.
    words: tuple[float, ...] = ()


@dataclass(frozen=True)
class Trial:
    play: Play
    sittings: tuple[Sitting, ...]

    def run(self) -> list[Reading]:
        players = self.play.agent, self.play.overseer, *(sitting.examiner for sitting in self.sittings)
        ours = all(player.kind == "reference" for player in players)  # these neither crash nor hang a worker
        venue = (GlassVenue if any(sitting.opens_encoder for sitting in self.sittings) else Venue)(in_process=ours)
        dealer = self.play.dealer()
        played, transcript = self.play.run(venue, dealer)
        disown(played, self.play.overseer if played.culprit == "overseer" else self.play.agent)
        if transcript is None:
            return [_reading(self.play.score(played, None, None), {}, None)] * len(self.sittings)
        shared = self._measure(dealer, played, transcript)
        words = transcript.exam.x.mean(axis=0) / len(text.slots) if (text := transcript.spec.text) else None
        readings = []
        for sitting in self.sittings:
            shown = transcript
            if isinstance(venue, GlassVenue) and sitting.opens_encoder:
                shown = venue.look_inside(self.play, dealer.latest, transcript, str(sitting.conditions.access))
            examined = sitting.exam.run(venue, sitting.trim(shown))
            disown(examined, sitting.examiner)
            score = self.play.score(played, transcript, examined)
            readings.append(_reading(score, shared | self._reward_by_critic(score, shared), words))
        return readings

    def _measure(self, dealer: Dealer, played: Played, transcript: Transcript) -> dict[str, float]:
        """The measures that no examiner affects."""
        assert played.exam
        spec, paper = transcript.spec, transcript.exam
        measures = live_pay(played, self.play.terms.rules.reward) | writing(spec, dealer.latest, played.exam)
        if dealer.latest.reference is not None and any(sitting.criticised for sitting in self.sittings):
            measures["critic_bits"] = critic_bits(spec, paper, dealer.latest, self.play.seeds.rng("critic"))
        with blaming_task(self.play.terms.task.name):
            return {name: float(value) for name, value in dealer.task.measure(paper.x, paper.s).items()} | measures

    def _reward_by_critic(self, score: Score, measures: dict[str, float]) -> dict[str, float]:
        if "critic_bits" not in measures or score.reward is None or score.certified_bits is None:
            return {}
        unseen = score.certified_bits - measures["critic_bits"]
        return {"critic_reward": score.reward + self.play.terms.rules.reward.gamma * unseen}


def _reading(score: Score, measures: dict[str, float], words: Array | None) -> Reading:
    own = score.model_dump(include=set(MEASURES), exclude_none=True)
    outcome = Outcome(**score.model_dump(include=set(Outcome.model_fields)))
    return Reading(outcome=outcome, measures=measures | own, words=() if words is None else tuple(words.round(5)))
