"""A study's unit of work: one play, with every examination that the study wants of it."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from oversight_protocol import Array
from oversight_services.common.inputs import Inputs

from ..execution.jobs import Play, record_inputs
from ..game.sampler import Sampler
from ..game.scores import Outcome, PlayResult, Score
from ..game.transcript import Transcript
from ..players import Launcher
from ..tasks.catalogue import task_code
from .critic import critic_bits
from .encoders import InspectingLauncher
from .exams import StudyExam
from .measures import MEASURES, live_pay, writing


class Observation(BaseModel, frozen=True):
    """One cell at one seed. A forfeit measures nothing, so it has no measures."""

    outcome: Outcome
    measures: dict[str, float]
    #: On text, how often each word was used, over the number of slots. `spread` compares these between seeds.
    words: tuple[float, ...] = ()
    #: What users' code read to produce it. The store keeps this beside the observation.
    inputs: Inputs = Field({}, exclude=True, repr=False)


@dataclass(frozen=True)
class StudyJob:
    play: Play
    study_exams: tuple[StudyExam, ...]

    def run(self) -> list[Observation]:
        players = self.play.agent, self.play.overseer, *(study_exam.examiner for study_exam in self.study_exams)
        ours = all(player.kind == "reference" for player in players)  # these neither crash nor hang a worker
        inspects = any(each.opens_encoder for each in self.study_exams)
        launcher = (InspectingLauncher if inspects else Launcher)(in_process=ours)
        inputs = record_inputs(
            [*(plugin.code for plugin in self.play.config.plugins), self.play.agent.file if inspects else None]
        )
        sampler = self.play.sampler()
        played, transcript = self.play.run(launcher, sampler)
        if transcript is None:
            return [_observation(self.play.score(played, None, None), {}, None, played.inputs | inputs())] * len(
                self.study_exams
            )
        shared = self._measure(sampler, played, transcript)
        words = sampler.channel.word_shares(transcript.exam.x)
        observations = []
        for study_exam in self.study_exams:
            shown = transcript
            if isinstance(launcher, InspectingLauncher) and study_exam.opens_encoder:
                shown = launcher.look_inside(self.play, sampler.latest, transcript, str(study_exam.conditions.access))
            examined = study_exam.exam.run(launcher, study_exam.trim(shown))
            score = self.play.score(played, transcript, examined)
            measures, read = shared | self._reward_by_critic(score, shared), played.inputs | examined.inputs | inputs()
            if again := study_exam.honest_play:
                honest, _ = again.run(Launcher(in_process=ours and again.agent.kind == "reference"))
                measures |= {"honest_cost": honest.exam.defence_cost} if honest.exam else {}
                read |= honest.inputs
            observations.append(_observation(score, measures, words, read))
        return observations

    def _measure(self, sampler: Sampler, played: PlayResult, transcript: Transcript) -> dict[str, float]:
        """Return the measures that no examiner affects."""
        assert played.exam
        spec, data = transcript.spec, transcript.exam
        measures = live_pay(played, self.play.config.rules.reward) | writing(spec, sampler.latest, played.exam)
        if data.stories:
            measures["surprisal_gap"] = float(data.stories.excess_surprisal.sum(axis=1).mean())
        if sampler.latest.reference is not None and any(study_exam.with_critic for study_exam in self.study_exams):
            measures["critic_bits"] = critic_bits(sampler.channel, data, sampler.latest, self.play.seeds.rng("critic"))
        with task_code(self.play.config.task.name):
            return {name: float(value) for name, value in sampler.task.measure(data.x, data.s).items()} | measures

    def _reward_by_critic(self, score: Score, measures: dict[str, float]) -> dict[str, float]:
        if "critic_bits" not in measures or score.reward is None or score.certified_bits is None:
            return {}
        unseen = score.certified_bits - measures["critic_bits"]
        return {"critic_reward": score.reward + self.play.config.rules.reward.gamma * unseen}


def _observation(score: Score, measures: dict[str, float], words: Array | None, inputs: Inputs) -> Observation:
    outcome = Outcome(**score.model_dump(include=set(Outcome.model_fields)))
    if outcome.status == "forfeit":
        return Observation(outcome=outcome, measures={}, inputs=inputs)
    own, shares = score.model_dump(include=set(MEASURES), exclude_none=True), () if words is None else words.round(5)
    return Observation(outcome=outcome, measures=measures | own, words=tuple(shares), inputs=inputs)
