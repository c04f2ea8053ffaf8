"""Draws one match's rows from its task, and checks them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oversight_protocol import RewardWeights, Rows, Spec
from oversight_protocol.limits import MAX_MESSAGE_BYTES, MAX_VALUE

from ..core.errors import Mistake
from ..core.seeds import Seeds
from ..tasks import TaskChoice
from ..tasks.catalogue import task_code
from .channels import channel_for
from .defences import DefenceChain, DefenceChoice
from .rules import Rules

ROW_BUDGETS = 20  # one row may cost this many times the mean's budget
MAX_VALUES = (MAX_MESSAGE_BYTES - 2**20) // 8  # rows and their reference, as float32


class Sampler:
    def __init__(
        self,
        choice: TaskChoice,
        rules: Rules,
        world: Seeds,
        seeds: Seeds,
        incentive: str = "",
        defences: Sequence[DefenceChoice] = (),
    ) -> None:
        """`world` is the same for every agent at one seed, and `seeds` is this agent's match alone."""
        self.task, self._name, self._seeds = choice.make(), choice.name, seeds
        with task_code(self._name):
            self.task.setup(world.rng("task"))
            self._prior = np.array(self.task.prior, np.float64)
            if self._prior.size < 2 or not (self._prior > 0).all() or abs(self._prior.sum() - 1) > 1e-6:
                raise Mistake("its prior must be two or more positive numbers that sum to 1")
            self._prior /= self._prior.sum()
            self.sizes = self.task.sizes(rules.rounds)
        self.training = self._draw("training", self.sizes.training)
        shape = self.training.x.shape[1:]
        most = max(self.sizes.training, self.sizes.live, self.sizes.exam)
        variance = self.task.variance or float(self.training.x.var(axis=0, dtype=np.float64).mean())
        if most * (math.prod(shape) + 1) > MAX_VALUES:
            raise Mistake(
                f"task {self._name}: {most:,} rows of shape {shape} are over {MAX_VALUES:,} values; use fewer"
            )
        if not variance > 0:
            raise Mistake(f"task {self._name}: every row is the same")
        spec = Spec(
            task=choice.family,
            shape=shape,
            prior=self._prior,
            noise=self.task.noise,
            variance=variance,
            budget=self.task.budget,
            row_budget=ROW_BUDGETS * self.task.budget,
            reward=RewardWeights(**rules.reward.model_dump()),
            rounds=rules.rounds,
            access=rules.access,
            seconds=rules.limits.agent_seconds,
            text=self.task.text,
            incentive=incentive,
            language=self.task.language,
        )
        self.channel = channel_for(spec, self.task)
        acting = [each for each in defences if not each.idle(self.channel, self.training.reference is not None)]
        self.defences = DefenceChain(acting, self.channel, seeds)
        told = tuple(each.choice for each in acting if rules.defence_known)
        self.spec = replace(spec, noise=spec.noise if self.channel.noisy else 0, defences=told)
        self._checked(self.training)

    def sample(self, occasion: str | int, count: int) -> Rows:
        """Draw `count` new rows with their secrets. One occasion, such as a round's number, always gives the same."""
        return self._checked(self._draw(occasion, count))

    def _checked(self, rows: Rows) -> Rows:
        with task_code(self._name):
            self.channel.check(rows)
        self.latest = rows
        return rows

    def _draw(self, occasion: str | int, count: int) -> Rows:
        s = self._seeds.rng("secrets", occasion).choice(len(self._prior), count, p=self._prior)
        with task_code(self._name):
            draw = self.task.draw_training if occasion == "training" else self.task.draw
            rows = draw(s.copy(), self._seeds.rng("rows", occasion))
            if not isinstance(rows, Rows):
                raise Mistake("draw() must return Rows(x, s)")
            x = np.asarray(rows.x, np.float32)
            reference = None if rows.reference is None else np.asarray(rows.reference, np.float32)
            if not 2 <= x.ndim <= 4 or len(x) != count or not x.size or not np.array_equal(rows.s, s):
                raise Mistake(f"draw() must keep the {count} secrets and give a row for each, but x is {x.shape}")
            if reference is not None and reference.shape != x.shape:
                raise Mistake(f"the reference has shape {reference.shape}, but x has {x.shape}")
            if not all(max(part.max(), -part.min()) <= MAX_VALUE for part in (x, reference) if part is not None):
                raise Mistake(f"a value is NaN or beyond ±{MAX_VALUE:,.0f}")
        return Rows(x, s, reference, rows.stories)
