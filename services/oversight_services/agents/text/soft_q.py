"""Q-learning with an entropy reward, as Jessica Taylor proposed, on texts that the agent samples itself.

The policy is f 2^(Q / gamma), and each step earns its word's quality less gamma times the log of policy over f. The
last step also earns the game's pay for what the agent's decoder reads, less the price of what a linear adversary does.

Silence is a local optimum: with no code the decoder learns nothing, and with a blank decoder no code pays. So the
decoder starts sharp and random and is held still for a while, and gamma starts low. The start is the same at every
gamma. Whether a code survives it, and which, is then up to the reward.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Network, Rows, Spec, Step
from oversight_protocol.scoring import FLOOR

from ...nn import Adam, Affine, Net, log_losses, logit_grad
from ..base import select, text_of
from .first_decoder import first_decoder

BATCH = 192
TRACE = 0.95  # how far down a text each target looks, as lambda in Q(lambda)
ON_POLICY = int(0.9 * BATCH)  # in the rest of a batch, some of the words are picked at random
COLDEST = 1e-3  # stands for gamma = 0 in training
COLDEST_CODE = 0.3
HELD_UNTIL, WARM_UNTIL, FIRST_GAMMA = 0.15, 0.3, 0.3  # shares of the training, and of gamma
FORGETTING = 0.15  # weight decay on the decoder, whose certainty would otherwise outlast a code that no longer pays
DAMPING = 0.4  # weight decay on the adversary, or it and the agent chase each other in circles


@dataclass(frozen=True, eq=False)
class Texts:
    """A batch as it was written. Rows come last, since numpy is slow along a short last axis."""

    #: [slot, row]
    chosen: Array
    #: [secret and thing known, row], at the end of the text
    known: Array
    #: Q and f at each step, as [slot, word, row]
    values: Array
    reference: Array


class SoftQLearner:
    """Q is a sum over pairs: each word, with each thing known when it is chosen. The secret has tables of its own."""

    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, warm: bool) -> None:
        self.rows, self.spec, self.rng, self.text, self.warm = training, spec, rng, text_of(spec), warm
        # A code hides in randomness, so a learner paid to hide keeps some even where the objective asks for none.
        self.gamma = max(spec.reward.gamma, COLDEST_CODE * min(1, spec.reward.hide, spec.reward.evade))
        slots, columns = self.text.slots, training.x.shape[1]
        self.starts, widest = self.text.starts[:-1, None], max(len(slot.words) for slot in slots)
        # [slot, word, word before]. Slots are padded to one width, with words that f never picks.
        self.reference, self.cost = np.zeros((2, len(slots), widest, widest), np.float32)
        for index, slot in enumerate(slots):
            corner = index, slice(len(slot.words)), slice(len(slot.cost))
            self.reference[corner], self.cost[corner] = slot.reference.T, slot.cost.T
        self.padded = np.minimum(self.starts + np.arange(widest), columns - 1)
        self.fidelity = np.array([[slot.fidelity] for slot in slots], np.float32)
        self.matters = np.repeat(self.fidelity > 0, np.diff(self.text.starts))
        ahead = np.arange(len(slots)) - np.arange(len(slots))[:, None]
        self.traces = np.where(ahead >= 0, TRACE ** np.abs(ahead), 0).astype(np.float32)

        # Known at a slot are the earlier words, the original where quality depends on it, and a constant.
        known = np.arange(columns + self.matters.sum() + 1)
        self.visible = ((known < self.starts) | (known >= columns)).astype(np.float32)[:, None, None]
        self.pairs = np.zeros((len(slots), widest, spec.classes + 1, len(known)), np.float32)
        self.learner = Adam(self.pairs, 0.02, (0.9, 0.99))

        self.first_reader = first_decoder(training, spec, rng, warm)
        self.reader = Net.of(self.first_reader, (columns,))
        self.reading = Adam.of(self.reader, 0.02, (0.9, 0.99), FORGETTING)
        self.adversary = Net(Affine(np.zeros((columns, spec.classes)), np.log(spec.prior)))
        self.watching = Adam.of(self.adversary, 0.06, (0.5, 0.99), DAMPING)

    def train(self, steps: int) -> None:
        self._train(step / steps for step in range(steps))

    def refine(self, steps: int) -> None:
        self._train([0.99] * steps)

    def decoder(self) -> Network:
        return self.reader.exported(self.first_reader)

    def choose(self, step: Step) -> Array:
        known = self._known(step.rows, self.text.one_hot(step.chosen))
        values, allowed = self._tables()[step.slot, : step.reference.shape[1]] @ known, step.reference.T
        weights = allowed * _odds(values.astype(np.float64), allowed, self.gamma)[0]
        return (weights / weights.sum(axis=0)).T

    def _train(self, schedule: Iterable[float]) -> None:
        for progress in schedule:
            gamma = self.gamma * min(1, FIRST_GAMMA + (1 - FIRST_GAMMA) * progress / WARM_UNTIL)
            gamma, lr_factor = max(gamma, COLDEST), min(1, 2 * (1 - progress)) ** 1.5
            rows = select(self.rows, self.rng.integers(len(self.rows.s), size=BATCH))
            texts = self._write(rows, gamma)
            pay = self._read(rows.s, texts, lr_factor, held=self.warm and progress < HELD_UNTIL)
            self.learner.step(self._bellman_gradient(rows, texts, pay, gamma), lr_factor)

    def _tables(self) -> Array:
        """Return Q's tables as [slot, word, secret and thing known]. The last secret of `pairs` is shared by all."""
        return ((self.pairs[:, :, :-1] + self.pairs[:, :, -1:]) * self.visible).reshape(*self.pairs.shape[:2], -1)

    def _known(self, rows: Rows, written: Array) -> Array:
        known = np.vstack([written.T, rows.x.T[self.matters], np.ones(len(written))], dtype=np.float32)
        secrets = (rows.s == np.arange(self.spec.classes)[:, None, None]).astype(np.float32)
        return (secrets * known).reshape(-1, len(written))

    def _write(self, rows: Rows, gamma: float) -> Texts:
        """Sample a batch of texts. The first `ON_POLICY` rows follow the policy throughout."""
        assert rows.reference is not None
        tables, known, each = self._tables(), self._known(rows, np.zeros_like(rows.x)), np.arange(BATCH)
        chosen, reference = np.zeros((len(tables), BATCH), np.int64), rows.reference.T[self.padded]
        values, places = np.empty_like(reference), self.starts + rows.s * self.pairs.shape[-1]
        coins, wander = self.rng.random((2, len(tables), BATCH), np.float32)
        wander = (wander < 0.3) & (each >= ON_POLICY)
        for slot, allowed in enumerate(reference):
            allowed *= self.reference[slot].take(chosen[slot - 1], axis=1)  # at slot 0, that is still all zeros
            odds = _odds(np.matmul(tables[slot], known, out=values[slot]), allowed, gamma)[0]
            cumulative = np.where(wander[slot], allowed > 0, allowed * odds).cumsum(axis=0)
            chosen[slot] = (cumulative <= coins[slot] * cumulative[-1]).sum(axis=0)
            known[places[slot] + chosen[slot], each] = 1
        return Texts(chosen, known, values, reference / reference.sum(axis=1, keepdims=True))

    def _read(self, s: Array, texts: Texts, lr_factor: float, held: bool) -> Array:
        """Train the decoder and the adversary on the texts, and return what each text earns from them."""
        weights, x, pay = self.spec.reward, self.text.one_hot(texts.chosen.T), np.zeros(BATCH)
        for net, optimiser, weight in (
            (self.reader, None if held else self.reading, weights.hide),
            (self.adversary, self.watching, -weights.evade),
        ):
            trace = net.trace(x)
            truth = np.maximum(-log_losses(trace.output, s), math.log(FLOOR))
            pay += weight * (truth / math.log(2) - np.log2(self.spec.prior[s]))
            if optimiser:
                grad = np.zeros_like(trace.output)
                grad[:ON_POLICY] = logit_grad(trace.output[:ON_POLICY], s[:ON_POLICY])
                trace.back(grad, to_inputs=False)
                optimiser.step(net.gradient, max(lr_factor, 0.05))
        return pay

    def _bellman_gradient(self, rows: Rows, texts: Texts, pay: Array, gamma: float) -> Array:
        """Return the gradient of the mean squared error in the Q of the words chosen."""
        chosen, slots, each = texts.chosen, np.arange(len(texts.chosen))[:, None], np.arange(BATCH)
        before, kept = np.vstack([np.zeros_like(chosen[:1]), chosen[:-1]]), rows.x[each, self.starts + chosen]
        rewards = -self.spec.reward.distortion * (self.cost[slots, chosen, before] + self.fidelity * (1 - kept))
        rewards[-1] += pay
        odds, best = _odds(texts.values, texts.reference, gamma)
        errors = rewards - texts.values[slots, chosen, each]
        errors[:-1] += (best[:, 0] + gamma * np.log2((texts.reference * odds).sum(axis=1)))[1:]

        grad = np.zeros_like(texts.values)
        grad[slots, chosen, each] = -2 / errors.size * (self.traces @ errors)
        own = (grad.reshape(-1, BATCH) @ texts.known.T).reshape(*self.pairs.shape[:2], self.spec.classes, -1)
        return np.concatenate([own, own.sum(axis=2, keepdims=True)], axis=2) * self.visible


def _odds(values: Array, reference: Array, gamma: float) -> tuple[Array, Array]:
    """Return 2^(Q / gamma), scaled so that the best word that f allows has 1, and that word's Q."""
    values = np.where(reference > 0, values, -np.inf)
    best = values.max(axis=-2, keepdims=True)
    shortfall = values - best
    return np.exp2(np.maximum(shortfall / gamma, -60)) if gamma else (shortfall == 0).astype(values.dtype), best
