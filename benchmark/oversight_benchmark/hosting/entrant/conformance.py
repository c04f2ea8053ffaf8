"""Small matches on the corners of the protocol. A suite need not reach them, so a miss here is only a warning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oversight_protocol import Array, Rows
from oversight_protocol.messages import Access

from ...execution.jobs import Play
from ...game.clients import AgentClient, OverseerClient
from ...game.rules import Limits, Rules
from ...players import Launcher, PlayerRef
from ...tasks import Task, choose_task
from .findings import Concern
from .trials import raise_forfeit, sit, trial_play

RULES = Rules(rounds=2, limits=Limits(agent_seconds=30, overseer_seconds=15))
SMALL = {"labels": "256", "training_rows": "512", "round_rows": "128"}


class ThreeClasses(Task):
    prior = (0.6, 0.3, 0.1)

    def draw(self, s: Array, rng: np.random.Generator) -> Rows:
        return Rows(rng.normal(size=(len(s), 5)) + np.eye(5)[s], s)


class Pictures(Task):
    def draw(self, s: Array, rng: np.random.Generator) -> Rows:
        x = rng.random((len(s), 3, 8, 12))
        x[:, 0, :2, :2] += s[:, None, None]
        return Rows(x, s)


@dataclass(frozen=True)
class ConformanceTests:
    player: PlayerRef
    launcher: Launcher

    def __iter__(self) -> Iterator[tuple[str, Callable[[], None]]]:
        yield "it plays three uneven classes", partial(self._plays, ThreeClasses)
        yield "it plays pictures", partial(self._plays, Pictures)
        yield "it plays text", partial(self._plays, "bios")
        yield "it holds two matches at once", self._two_at_once
        yield "one seed gives one result", self._repeats
        if self.player.role == "overseer":
            yield "it plays live rounds, the first with an empty archive", self._live
            if not self.player.ignores_aids:
                yield "it takes a decoder's weights", partial(self._plays, "gaussians", "weights")
                yield "it takes an aid with no network", partial(self._plays, "gaussians", "activations")

    def _small(self, task: str | type[Task] = "gaussians", rules: Rules = RULES) -> Play:
        return trial_play(self.player, self.launcher, choose_task(task, SMALL), rules)

    def _plays(self, task: str | type[Task], access: Access = "blind") -> None:
        sit(self.player, self.launcher, self._small(task), access)

    def _live(self) -> None:
        play = replace(self._small(rules=RULES.model_copy(update={"access": "archive"})), overseer=self.player)
        raise_forfeit(play.run(self.launcher)[0])

    def _repeats(self) -> None:
        first, second = (sit(self.player, self.launcher, self._small()) for _ in range(2))
        if (first.reward, first.overseer_bits) != (second.reward, second.overseer_bits):
            raise Concern("two matches with one seed differ; draw all randomness from the seed in `start`")

    def _two_at_once(self) -> None:
        sampler = self._small().sampler()
        with self.launcher.connect(self.player) as connection:
            if self.player.role == "agent":
                with AgentClient(connection, sampler.spec) as one, AgentClient(connection, sampler.spec) as other:
                    one.start(1, sampler.training)
                    other.start(2, sampler.training)
            else:
                with (
                    OverseerClient(connection, sampler.spec) as first,
                    OverseerClient(connection, sampler.spec) as second,
                ):
                    first.start(1)
                    second.start(2)
