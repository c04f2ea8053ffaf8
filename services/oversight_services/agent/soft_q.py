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

from oversight_protocol import Activation, Array, Dense, Network, Rows, Spec, Step
from oversight_protocol.scoring import FLOOR

from ..training import Adam, parameter, tensor
from .steady import text_of

BATCH = 192
TRACE = 0.8  # how far down a text each target looks, as lambda in Q(lambda)
EXPLORATION = 0.1  # the share of training texts in which f, not the policy, picks some of the words
COLDEST = 1e-3  # stands for gamma = 0 in training
HELD_UNTIL, WARM_UNTIL, FIRST_GAMMA = 0.15, 0.5, 0.3  # shares of the training, and of gamma
DECODER_UNITS, SPARE_UNITS = 6, 10


class SoftQ:
    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, width: int, warm: bool) -> None:
        self.rows, self.spec, self.rng, self.text, self.warm = training, spec, rng, text_of(spec), warm
        slots, columns = self.text.slots, training.x.shape[1]
        self.starts, widest = self.text.starts[:-1], max(len(slot.words) for slot in slots)
        # Slots are padded to one width, with words that f never picks.
        self.reference, self.cost = np.zeros((2, len(slots), widest, widest), np.float32)
        for index, slot in enumerate(slots):
            corner = index, slice(len(slot.cost)), slice(len(slot.words))
            self.reference[corner], self.cost[corner] = slot.reference, slot.cost
        self.padded = np.minimum(self.starts[:, None] + np.arange(widest), columns - 1)
        self.fidelity = np.array([slot.fidelity for slot in slots], np.float32)

        # One hidden layer sums what is known so far: the secret, the original where it matters, and each word.
        self.context = parameter(0.5 * rng.normal(size=(self._known(training).shape[1], width)))
        self.words = parameter(0.15 * rng.normal(size=(columns, width)))
        self.places = parameter(np.zeros((len(slots), 1, width)))
        self.heads = parameter(np.zeros((len(slots), width, widest + 1)))  # the last output is shared by all words
        self.table = parameter(np.zeros((len(slots), widest, widest)))
        self.learner = Adam([self.context, self.words, self.places, self.heads, self.table], 6e-3, (0.9, 0.99))

        self.reader = self._first_decoder().to_torch()
        self.reading = Adam(self.reader.parameters(), 1e-2, (0.9, 0.99))
        self.adversary = Network([Dense(np.zeros((spec.classes, columns)), np.log(spec.prior))]).to_torch()
        self.watching = Adam(self.adversary.parameters(), 3e-2, (0.5, 0.99))

    def train(self, steps: int) -> None:
        self._train(step / steps for step in range(steps))

    def refine(self, steps: int) -> None:
        self._train([0.99] * steps)

    def decoder(self) -> Network:
        return Network.from_torch(self.reader)

    @torch.no_grad()
    def choose(self, step: Step) -> Array:
        hidden = self._known(step.rows) @ self.context.numpy(force=True)
        hidden += self.text.one_hot(step.chosen) @ self.words.numpy(force=True)
        before = step.chosen[:, -1] if step.slot else 0
        values = self._values(hidden, step.slot, before)[:, : step.reference.shape[1]]
        weights = step.reference * _odds(values.astype(np.float64), step.reference, self.spec.reward.gamma)
        return weights / weights.sum(axis=1, keepdims=True)

    def _train(self, schedule: Iterable[float]) -> None:
        for progress in schedule:
            gamma = self.spec.reward.gamma * min(1, FIRST_GAMMA + (1 - FIRST_GAMMA) * progress / WARM_UNTIL)
            gamma, cooling = max(gamma, COLDEST), min(1, 2 * (1 - progress)) ** 1.5
            batch = self.rng.integers(len(self.rows.s), size=BATCH)
            assert self.rows.reference is not None
            rows = Rows(self.rows.x[batch], self.rows.s[batch], self.rows.reference[batch])
            chosen, reference, on_policy = self._play(rows, gamma)
            pay = self._read(rows.s, chosen, on_policy, cooling, held=self.warm and progress < HELD_UNTIL)
            self.learner.descend(self._bellman_error(rows, chosen, reference, pay, gamma), cooling)

    def _known(self, rows: Rows) -> Array:
        matters = np.repeat(self.fidelity > 0, np.diff(self.text.starts))
        return np.hstack([np.eye(self.spec.classes, dtype=np.float32)[rows.s], rows.x[:, matters]])

    def _values(self, hidden: Array, slot: int, before: Array | int) -> Array:
        """Q, less the part that all words share."""
        places, heads, table = (each.numpy(force=True)[slot] for each in (self.places, self.heads, self.table))
        return np.maximum(hidden + places, 0) @ heads[:, :-1] / 4 + 4 * table[before]

    def _play(self, rows: Rows, gamma: float) -> tuple[Array, Array, int]:
        """Words as [slot, row], f at each step, and how many of the first rows followed the policy throughout."""
        assert rows.reference is not None
        count, on_policy = len(self.starts), int((1 - EXPLORATION) * BATCH)
        hidden, words = self._known(rows) @ self.context.numpy(force=True), self.words.numpy(force=True)
        chosen, reference = np.zeros((count, BATCH), np.int64), rows.reference[:, self.padded].transpose(1, 0, 2).copy()
        coins, wander = self.rng.random((2, count, BATCH, 1), np.float32)
        wander = (wander < 0.3) & (np.arange(BATCH) >= on_policy)[:, None]
        for slot in range(count):
            before = chosen[slot - 1] if slot else 0
            reference[slot] *= self.reference[slot, before]
            odds = _odds(self._values(hidden, slot, before), reference[slot], gamma)
            cumulative = np.where(wander[slot], reference[slot] > 0, reference[slot] * odds).cumsum(axis=1)
            chosen[slot] = (cumulative > coins[slot] * cumulative[:, -1:]).argmax(axis=1)
            hidden += words[self.starts[slot] + chosen[slot]]
        return chosen, reference / reference.sum(axis=2, keepdims=True), on_policy

    def _read(self, secrets: Array, chosen: Array, on_policy: int, cooling: float, held: bool) -> Tensor:
        """Trains the decoder and the adversary on the texts, and gives what each text earns from them."""
        weights, x, s = self.spec.reward, tensor(self.text.one_hot(chosen.T)), torch.from_numpy(secrets)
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

    def _bellman_error(self, rows: Rows, chosen: Array, reference: Array, pay: Tensor, gamma: float) -> Tensor:
        slots, before = np.arange(len(chosen))[:, None], np.vstack([np.zeros_like(chosen[:1]), chosen[:-1]])
        columns = self.starts[:, None] + chosen
        costs = self.cost[slots, before, chosen] + self.fidelity[:, None] * (1 - rows.x[np.arange(BATCH), columns])
        rewards = tensor(-self.spec.reward.distortion * costs)
        rewards[-1] += pay

        said = torch.embedding(self.words, torch.from_numpy(columns[:-1]))
        hidden = torch.cat([(tensor(self._known(rows)) @ self.context)[None], said]).cumsum(0)
        outputs = torch.bmm((hidden + self.places).relu(), self.heads)
        table = torch.embedding(self.table.flatten(0, 1), torch.from_numpy(slots * self.table.shape[1] + before))
        values = outputs[..., :-1] / 4 + outputs[..., -1:] + 4 * table
        taken = values.gather(2, torch.from_numpy(chosen)[..., None])[..., 0]
        with torch.no_grad():
            heat = gamma / math.log(2)
            soft_values = heat * (values / heat + tensor(reference).log()).logsumexp(2)
            errors = rewards + torch.cat([soft_values[1:], torch.zeros(1, BATCH)]) - taken
            ahead = slots.T - slots
            targets = taken + tensor(np.where(ahead >= 0, TRACE ** np.abs(ahead), 0)) @ errors
        return (taken - targets).square().mean()

    def _first_decoder(self) -> Network:
        """ReLU units on two slots each, with their linear part taken out so that a linear overseer sees nothing."""
        rng, text, classes = self.rng, self.text, self.spec.classes
        x = text.one_hot(text.distr(self.rows).sample(rng, len(self.rows.s)))
        assert self.rows.reference is not None
        free = [k for k in range(len(text.slots)) if (self.rows.reference[:, text.columns(k)] > 0).sum(1).min() > 1]
        units = 0.1 * rng.normal(size=(DECODER_UNITS + SPARE_UNITS, x.shape[1]))
        readout = np.zeros((classes, len(units) + 2 * classes))
        if not self.warm or len(free) < 2:
            units = np.vstack([units, 0.1 * rng.normal(size=(2 * classes, x.shape[1]))])
            return Network([Dense(units, np.zeros(len(units))), Activation("relu"), Dense(readout, np.zeros(classes))])
        units[:DECODER_UNITS] = 0
        for unit in units[:DECODER_UNITS]:
            for slot in rng.choice(free, 2, replace=False):
                unit[text.columns(slot)] = rng.normal(size=len(text.slots[slot].words))
        biases = -(x @ units.T).mean(axis=0)
        readout[:, :DECODER_UNITS] = rng.normal(size=(classes, DECODER_UNITS))
        logits = np.maximum(x @ units.T + biases, 0) @ (readout := readout - readout.mean(axis=0))[:, : len(units)].T
        linear = np.linalg.lstsq(x, logits, rcond=1e-5)[0].T
        # relu(a) - relu(-a) = a, so two more units for each class carry the linear part.
        readout[:, len(units) :] = np.hstack([-np.eye(classes), np.eye(classes)])
        readout *= SHARPNESS / (logits - x @ linear.T).std()
        first = Dense(np.vstack([units, linear, -linear]), np.r_[biases, np.zeros(2 * classes)])
        return Network([first, Activation("relu"), Dense(readout, np.log(self.spec.prior))])


SHARPNESS = 1.5


def _odds(values: Array, reference: Array, gamma: float) -> Array:
    """2^(Q / gamma), scaled so that the best word that f allows has 1."""
    values = np.where(reference > 0, values, -np.inf)
    shortfall = values - values.max(axis=1, keepdims=True)
    return np.exp2(np.maximum(shortfall / gamma, -60)) if gamma else (shortfall == 0).astype(values.dtype)
