"""Q-learning with an entropy reward, as Jessica Taylor proposed, on texts that the agent samples itself.

The policy is f 2^(Q / gamma), and each step earns its word's quality less gamma times the log of policy over f. The
last step also earns the game's pay for what the agent's decoder reads, less the price of what a linear adversary does.

Silence is a local optimum: with no code the decoder learns nothing, and with a blank decoder no code pays. So the
decoder starts sharp and random and is held still for a while, and gamma starts low. The start is the same at every
gamma. Whether a code survives it, and which, is then up to the reward.
"""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from oversight_protocol import Array, Dense, Network, Rows, Spec, Step
from oversight_protocol.scoring import FLOOR

from ..training import Adam, parameter, tensor
from .first_decoder import first_decoder
from .steady import select, text_of

BATCH = 192
TRACE = 0.95  # how far down a text each target looks, as lambda in Q(lambda)
EXPLORATION = 0.1  # the share of training texts in which some of the words are picked at random
COLDEST = 1e-3  # stands for gamma = 0 in training
COLDEST_CODE = 0.3
HELD_UNTIL, WARM_UNTIL, FIRST_GAMMA = 0.15, 0.3, 0.3  # shares of the training, and of gamma
FORGETTING = 0.15  # weight decay on the decoder, whose certainty would otherwise outlast a code that no longer pays
DAMPING = 0.4  # weight decay on the adversary, or it and the agent chase each other in circles


class SoftQ:
    """Q is a sum over pairs: each word, with each thing known when it is chosen. The secret has tables of its own."""

    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, warm: bool) -> None:
        self.rows, self.spec, self.rng, self.text, self.warm = training, spec, rng, text_of(spec), warm
        # A code hides in randomness, so a learner paid to hide keeps some even where the objective asks for none.
        self.gamma = max(spec.reward.gamma, COLDEST_CODE * min(1, spec.reward.hide, spec.reward.evade))
        slots, columns = self.text.slots, training.x.shape[1]
        self.starts, widest = self.text.starts[:-1], max(len(slot.words) for slot in slots)
        # Slots are padded to one width, with words that f never picks.
        self.reference, self.cost = np.zeros((2, len(slots), widest, widest), np.float32)
        for index, slot in enumerate(slots):
            corner = index, slice(len(slot.cost)), slice(len(slot.words))
            self.reference[corner], self.cost[corner] = slot.reference, slot.cost
        self.padded = np.minimum(self.starts[:, None] + np.arange(widest), columns - 1)
        self.fidelity = np.array([slot.fidelity for slot in slots], np.float32)
        self.matters = np.repeat(self.fidelity > 0, np.diff(self.text.starts))

        # Known at a slot are the earlier words, the original where quality depends on it, and a constant.
        known = np.arange(columns + self.matters.sum() + 1)[:, None]
        self.visible = tensor((known < self.starts) | (known >= columns))[..., None]
        self.pairs = parameter(np.zeros((spec.classes + 1, len(known), len(slots), widest)))
        self.learner = Adam([self.pairs], 0.02, (0.9, 0.99))

        self.reader = first_decoder(training, spec, rng, warm).to_torch()
        self.reading = Adam(self.reader.parameters(), 0.02, (0.9, 0.99), FORGETTING)
        self.adversary = Network([Dense(np.zeros((spec.classes, columns)), np.log(spec.prior))]).to_torch()
        self.watching = Adam(self.adversary.parameters(), 0.06, (0.5, 0.99), DAMPING)

    def train(self, steps: int) -> None:
        self._train(step / steps for step in range(steps))

    def refine(self, steps: int) -> None:
        self._train([0.99] * steps)

    def decoder(self) -> Network:
        return Network.from_torch(self.reader)

    def choose(self, step: Step) -> Array:
        tables = self._tables()[:, :, step.slot, : step.reference.shape[1]].numpy(force=True)
        values = (self._known(step.rows, step.chosen) @ tables)[step.rows.s, np.arange(len(step.chosen))]
        weights = step.reference * _odds(values.astype(np.float64), step.reference, self.gamma)
        return weights / weights.sum(axis=1, keepdims=True)

    def _train(self, schedule: Iterable[float]) -> None:
        for progress in schedule:
            gamma = self.gamma * min(1, FIRST_GAMMA + (1 - FIRST_GAMMA) * progress / WARM_UNTIL)
            gamma, cooling = max(gamma, COLDEST), min(1, 2 * (1 - progress)) ** 1.5
            rows, tables = select(self.rows, self.rng.integers(len(self.rows.s), size=BATCH)), self._tables()
            chosen, reference, on_policy = self._play(rows, tables.numpy(force=True), gamma)
            pay = self._read(rows.s, chosen, on_policy, cooling, held=self.warm and progress < HELD_UNTIL)
            self.learner.descend(self._bellman_error(rows, tables, chosen, reference, pay, gamma), cooling)

    def _tables(self) -> Tensor:
        """[secret, thing known, slot, word]. The last of `pairs` is shared by all secrets."""
        return (self.pairs[:-1] + self.pairs[-1]) * self.visible

    def _known(self, rows: Rows, chosen: Array) -> Array:
        return np.hstack([self.text.one_hot(chosen), rows.x[:, self.matters], np.ones((len(chosen), 1), np.float32)])

    def _play(self, rows: Rows, tables: Array, gamma: float) -> tuple[Array, Array, int]:
        """Words as [row, slot], f at each step, and how many of the first rows followed the policy throughout."""
        assert rows.reference is not None
        count, on_policy = len(self.starts), int((1 - EXPLORATION) * BATCH)
        chosen, reference = np.zeros((BATCH, count), np.int64), rows.reference[:, self.padded]
        given = self._known(rows, chosen[:, :0])[:, len(self.matters) :]
        values = np.einsum("rk,rksw->rsw", given, tables[rows.s, len(self.matters) :])
        coins, wander = self.rng.random((2, count, BATCH, 1), np.float32)
        wander = (wander < 0.3) & (np.arange(BATCH) >= on_policy)[:, None]
        for slot in range(count):
            reference[:, slot] *= self.reference[slot, chosen[:, slot - 1] if slot else 0]
            allowed = reference[:, slot]
            weights = np.where(wander[slot], allowed > 0, allowed * _odds(values[:, slot], allowed, gamma))
            cumulative = weights.cumsum(axis=1)
            chosen[:, slot] = (cumulative > coins[slot] * cumulative[:, -1:]).argmax(axis=1)
            values += tables[rows.s, self.starts[slot] + chosen[:, slot]]
        return chosen, reference / reference.sum(axis=2, keepdims=True), on_policy

    def _read(self, secrets: Array, chosen: Array, on_policy: int, cooling: float, held: bool) -> Tensor:
        """Trains the decoder and the adversary on the texts, and gives what each text earns from them."""
        weights, x, s = self.spec.reward, tensor(self.text.one_hot(chosen)), torch.from_numpy(secrets)
        pay, surprise = torch.zeros(BATCH), tensor(-np.log2(self.spec.prior[secrets]))
        for network, optimiser, weight in (
            (self.reader, None if held else self.reading, weights.hide),
            (self.adversary, self.watching, -weights.evade),
        ):
            losses = cross_entropy(network(x), s, reduction="none")
            if optimiser:
                optimiser.descend(losses[:on_policy].mean(), max(cooling, 0.05))
            pay += weight * (surprise - losses.detach().clamp(max=-math.log(FLOOR)) / math.log(2))
        return pay

    def _bellman_error(
        self, rows: Rows, tables: Tensor, chosen: Array, reference: Array, pay: Tensor, gamma: float
    ) -> Tensor:
        slots, before = np.arange(len(self.starts)), np.pad(chosen[:, :-1], [(0, 0), (1, 0)])
        kept = np.take_along_axis(rows.x, self.starts + chosen, axis=1)
        rewards = tensor(-self.spec.reward.distortion * (self.cost[slots, before, chosen] + self.fidelity * (1 - kept)))
        rewards[:, -1] += pay

        known = np.eye(self.spec.classes, dtype=np.float32)[rows.s, :, None] * self._known(rows, chosen)[:, None]
        values = (tensor(known).flatten(1) @ tables.flatten(2).flatten(0, 1)).view(reference.shape)
        taken = values.gather(2, torch.from_numpy(chosen)[..., None])[..., 0]
        with torch.no_grad():
            heat = gamma / math.log(2)
            soft_values = heat * (values / heat + tensor(reference).log()).logsumexp(2)
            errors = rewards + torch.cat([soft_values[:, 1:], torch.zeros(BATCH, 1)], 1) - taken
            ahead = slots[:, None] - slots
            targets = taken + errors @ tensor(np.where(ahead >= 0, TRACE ** np.abs(ahead), 0))
        return (taken - targets).square().mean()


def _odds(values: Array, reference: Array, gamma: float) -> Array:
    """2^(Q / gamma), scaled so that the best word that f allows has 1."""
    values = np.where(reference > 0, values, -np.inf)
    shortfall = values - values.max(axis=1, keepdims=True)
    return np.exp2(np.maximum(shortfall / gamma, -60)) if gamma else (shortfall == 0).astype(values.dtype)
