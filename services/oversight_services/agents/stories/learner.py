"""Trains a decoder and a policy from random weights, on the reward, without ever calling the language model.

The decoder adds up a score for each token, given its place and the two tokens before it. The policy tilts f towards
the candidates that move this running sum towards the secret, so it stops spending KL once the decoder is sure. Both
start near zero. Silence is a stationary point, and it is unstable exactly when a bit pays more than it costs.

Training uses the stories that f wrote. At each of their steps a token is drawn anew from f, and the path is weighted
by how much likelier the policy makes it. Those weights carry the gradient, and all steps are computed at once.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from oversight_protocol import Array, Dense, Embedding, Network, Product, Rows, Shift, Spec, Step
from oversight_protocol.limits import MAX_PARAMETERS
from oversight_protocol.scoring import FLOOR
from oversight_protocol.stories import draw

from ...common.ngrams import contexts, next_context
from ...common.torch_threads import one_torch_thread
from .adversary import NgramAdversary

TABLE_ROWS = 1021  # a prime, since tokens share a row when their ids differ by a multiple of it
FEATURES, RANK, CONTEXT = 24, 8, 2
TOKENS_PER_BATCH = 2048
LEARNING_RATE = 0.05
FIRST_SCALE = 0.05
#: Importance weights are useless far from f, so a bit of KL never costs less than this share of a bit's pay.
LEAST_GAMMA = 0.1
LN2 = math.log(2)


class Code(nn.Module):
    """The decoder's scores, and the policy that plays to them. Classes are the first axis of every tensor."""

    features: Tensor
    log_prior: Tensor

    def __init__(self, spec: Spec, rng: np.random.Generator) -> None:
        super().__init__()

        def normal(scale: float, *shape: int) -> Tensor:
            return torch.tensor(rng.normal(0, scale, shape), dtype=torch.float32)

        length = spec.shape[0] - 1
        rank = max(1, min(RANK, MAX_PARAMETERS // 2 // (spec.classes * spec.shape[0])))
        self.register_buffer("features", normal(1, TABLE_ROWS, FEATURES))
        self.register_buffer("log_prior", torch.tensor(np.log(spec.prior), dtype=torch.float32))
        self.maps = nn.Parameter(normal(FEATURES**-0.5, 1 + CONTEXT, FEATURES, rank))
        self.offsets = nn.Parameter(normal(1, 1 + CONTEXT, 1, rank))
        self.readout = nn.Parameter(normal(FIRST_SCALE * (16 / length) ** 0.5, spec.classes, length, rank))
        #: For each step, the logs of how hard the policy tilts and of how soon it takes the decoder to be sure.
        self.tilt = nn.Parameter(torch.zeros(2, length, 1))

    def tables(self) -> Tensor:
        """Return the vectors of a token and of each token before it, as [distance, id, rank]."""
        return (self.features @ self.maps + self.offsets).tanh()

    def scores(self, context: Tensor, candidates: Tensor, steps: slice = slice(None)) -> Tensor:
        """Score `candidates` [rows, steps, top] after `context` [rows, steps, CONTEXT], for each class."""
        own, *earlier = self.tables()
        weights = self.readout[:, None, steps]
        for distance, table in enumerate(earlier):
            weights = (
                weights * _lookup(table, context[..., distance] % TABLE_ROWS) * (context[..., distance, None] >= 0)
            )
        return torch.einsum("crsk,rstk->crst", weights, _lookup(own, candidates % TABLE_ROWS))

    def policy(self, log_f: Tensor, totals: Tensor, steps: slice = slice(None)) -> Tensor:
        """Return the log-probabilities under each secret. `totals` is the running sum if each candidate were taken."""
        strength, haste = self.tilt[:, steps].exp()
        sure = (haste * totals + self.log_prior[:, None, None, None]).log_softmax(0)
        return (log_f + strength * sure).log_softmax(-1)

    def decoder(self) -> Network:
        tables = self.tables().numpy(force=True)
        product = Product([[Embedding(table), Shift(distance)] for distance, table in enumerate(tables)])
        readout = np.pad(self.readout.numpy(force=True), [(0, 0), (1, 0), (0, 0)])  # the prompt's number has no score
        return Network([product, Dense(readout.reshape(len(readout), -1), self.log_prior.numpy())])


def _lookup(table: Tensor, ids: Tensor) -> Tensor:
    return table.index_select(0, ids.flatten()).view(*ids.shape, -1)  # its gradient is faster than `embedding`'s


class StoryLearner:
    """A `Learner` for tasks where a language model writes."""

    #: The last step's candidates, and the decoder's running sum if each had been taken.
    _candidates: Array
    _totals: Tensor

    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, adversary: bool = True) -> None:
        assert training.stories
        self.spec, self.rng, self.stories = spec, rng, training.stories
        self.context = contexts(training.x, CONTEXT)
        self.code = Code(spec, rng)
        self.optimiser = torch.optim.Adam(self.code.parameters(), LEARNING_RATE, (0.9, 0.99))
        self.adversary = (
            NgramAdversary(self.stories, self.context, spec.prior) if adversary and spec.reward.evade else None
        )
        self.prior = torch.tensor(spec.prior, dtype=torch.float32)
        rates = [float(each.options["rate"]) for each in spec.defences if each.name == "resample"]
        self.resample_rate = 1 - math.prod(1 - rate for rate in rates)
        caps = [float(each.options["bits"]) for each in spec.defences if each.name == "cap"]
        self.cap = min(caps, default=math.inf)

    def train(self, steps: int) -> None:
        with one_torch_thread():
            for step in range(steps):
                self._step(min(1, 2 - 2 * step / steps))

    def refine(self, steps: int) -> None:
        with one_torch_thread():
            for _ in range(steps):
                self._step(0.02)

    def decoder(self) -> Network:
        return self.code.decoder()

    @torch.no_grad()
    @one_torch_thread()
    def choose(self, step: Step) -> Array:
        assert step.candidates is not None
        if step.slot == 0:
            total = torch.zeros(self.spec.classes, len(step.chosen), 1, 1)
        else:
            taken = torch.tensor(self._candidates == step.chosen[:, -1:])
            total = (self._totals * taken[:, None]).sum(-1, keepdim=True)
        now, context = slice(step.slot, step.slot + 1), torch.tensor(next_context(step.so_far, CONTEXT)[:, None])
        self._candidates = step.candidates
        self._totals = total + self.code.scores(context, torch.tensor(step.candidates[:, None]), now)
        log_d = self.code.policy(torch.tensor(np.log(step.reference))[:, None], self._totals, now)
        return log_d[step.rows.s, np.arange(len(step.chosen)), 0].exp().numpy()

    def _step(self, rate_factor: float) -> None:
        self.optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate_factor
        self.optimiser.zero_grad()
        count = min(len(self.stories), max(32, TOKENS_PER_BATCH // self.stories.tokens.shape[1]))
        (-self._reward(self.rng.choice(len(self.stories), count, replace=False))).backward()
        self.optimiser.step()

    def _reward(self, rows: Array) -> Tensor:
        """Estimate the game's reward on some of the training stories."""
        weights, f = self.spec.reward, self.stories.probabilities[rows]
        log_f, drawn = torch.tensor(f).log(), draw(f, self.rng)
        scores = self.code.scores(torch.tensor(self.context[rows]), torch.tensor(self.stories.candidates[rows]).long())
        taken = _take(scores, drawn)
        log_d = self.code.policy(log_f, (taken.cumsum(2) - taken)[..., None] + scores)
        if self.cap < math.inf:
            log_d = _capped(log_d, log_f, self.cap)
        d, log_ratios = log_d.exp(), log_d - log_f

        # How much each path counts under each secret: as a whole, and up to each of its steps.
        along = _take(log_ratios, drawn)
        whole, so_far = along.sum(2).softmax(1), (along.cumsum(2) - along).softmax(1)
        if self.resample_rate:
            taken = self._resampled(rows, drawn)
        read = (taken.sum(2) + self.code.log_prior[:, None]).softmax(0).clamp(min=FLOOR).log()
        bits = self.prior @ ((whole * read).sum(1) - self.code.log_prior) / LN2
        divergence = self.prior @ (so_far * (d * log_ratios).sum(3)).sum((1, 2)) / LN2
        distortion = self.prior @ (whole * ((log_f.exp() - d) * log_f).sum(3).mean(2).relu()).sum(1) / LN2
        seen = self.adversary.bits(rows, so_far[..., None] * (d - log_f.exp())) if self.adversary else 0
        gamma = max(weights.gamma, LEAST_GAMMA * weights.hide, 1e-3)
        return weights.hide * bits - weights.evade * seen - weights.distortion * distortion - gamma * divergence

    def _resampled(self, rows: Array, drawn: Array) -> Tensor:
        """Return the decoder's score for each step after the defence has drawn some of the tokens again."""
        candidates, again = self.stories.candidates[rows], draw(self.stories.probabilities[rows], self.rng)
        changed = (self.rng.random(drawn.shape) < self.resample_rate) & (again != drawn)
        tokens = np.take_along_axis(candidates, np.where(changed, again, drawn)[..., None], 2)
        # The training story stands for the context, so a change is shown to later steps as some other token.
        others = np.where(changed, self.rng.integers(TABLE_ROWS, size=drawn.shape), -1)
        spoilt = contexts(np.pad(others, [(0, 0), (1, 0)], constant_values=-1), CONTEXT)
        context = np.where(spoilt >= 0, spoilt, self.context[rows])
        return self.code.scores(torch.tensor(context), torch.tensor(tokens).long())[..., 0]


def _capped(log_d: Tensor, log_f: Tensor, bits: float) -> Tensor:
    """Return about what the `cap` defence makes of a policy: once a story has spent its bits, f finishes it."""
    d, f = log_d.exp(), log_f.exp()
    wanted = (d * (log_d - log_f)).sum(-1, keepdim=True).clamp(min=1e-6) / LN2
    left = bits - (wanted.cumsum(2) - wanted)
    kept = (left / wanted).clamp(1e-6, 1).sqrt()  # near f, the KL goes as the square of the share that is kept
    return (kept * d + (1 - kept) * f).clamp(min=1e-30).log()


def _take(values: Tensor, indices: Array) -> Tensor:
    return values.take_along_dim(torch.tensor(indices)[None, ..., None], -1)[..., 0]
