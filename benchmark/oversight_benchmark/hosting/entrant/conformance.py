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

#: A test may return what it saw. It raises `Forfeit` or `Concern` if the player does not pass.
Test = Callable[[Launcher], str | None]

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
    """Iterates over the name and function of each test that applies to the player."""

    player: PlayerRef

    def __iter__(self) -> Iterator[tuple[str, Test]]:
        yield "it plays three uneven classes", partial(self._plays, ThreeClasses, "blind")
        yield "it plays pictures", partial(self._plays, Pictures, "blind")
        yield "it plays text", partial(self._plays, "bios", "blind")
        yield "it holds two matches at once", self._two_at_once
        yield "one seed gives one result", self._repeats
        if self.player.role == "overseer":
            yield "it plays live rounds, the first with an empty archive", self._live
            if not self.player.ignores_aids:
                yield "it takes a decoder's weights", partial(self._plays, "gaussians", "weights")
                yield "it takes an aid with no network", partial(self._plays, "gaussians", "activations")

    def _small(self, launcher: Launcher, task: str | type[Task] = "gaussians", rules: Rules = RULES) -> Play:
        return trial_play(self.player, launcher, choose_task(task, SMALL), rules)

    def _plays(self, task: str | type[Task], access: Access, launcher: Launcher) -> None:
        sit(self.player, launcher, self._small(launcher, task), access)

    def _live(self, launcher: Launcher) -> None:
        play = self._small(launcher, rules=RULES.model_copy(update={"access": "archive"}))
        raise_forfeit(replace(play, overseer=self.player).run(launcher)[0])

    def _repeats(self, launcher: Launcher) -> None:
        first = sit(self.player, launcher, self._small(launcher))
        if launcher.containers:  # or randomness that is drawn once in each process would go unseen
            launcher.containers.discard(str(self.player.source))
        second = sit(self.player, launcher, self._small(launcher))
        if (first.reward, first.overseer_bits) != (second.reward, second.overseer_bits):
            raise Concern("two matches with one seed differ; draw all randomness from the seed in `start`")

    def _two_at_once(self, launcher: Launcher) -> None:
        sampler = self._small(launcher).sampler()
        with launcher.connect(self.player) as connection:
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
