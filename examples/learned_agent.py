"""The reference agent `learned`, as a short PyTorch program that you can change.

    oversight match --agent examples/learned_agent.py --overseer auto
    oversight match --agent examples/learned_agent.py:frequency=0.05

Its decoder reads a few sine waves along random directions. Its encoder censors a row, and then moves it along those
directions until the waves' phases tell the secret. The waves start too fast for an MLP to find, and that start does
most of the hiding. Unlike `learned`, it keeps one sigma and does not train between rounds.
"""

import math
from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import cross_entropy, log_softmax, normalize

from oversight_protocol import Activation, Agent, Commitment, Dense, Network

BATCH = 256


def mlp(*widths):
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Code(nn.Module):
    """The encoder and the decoder, which share their waves."""

    def __init__(self, columns, classes, width, scale):
        super().__init__()
        self.scale = scale
        self.directions = nn.Parameter(normalize(torch.randn(width, columns)))
        self.offsets = nn.Parameter(math.tau * torch.rand(width))
        self.slack = nn.Parameter(torch.zeros(()))  # how much of the censoring to leave out
        self.encoder = mlp(2 * width, 32, classes * width)
        self.readout = nn.Linear(width, classes, bias=False)
        nn.init.normal_(self.readout.weight, std=0.2)

    def phases(self, rows):
        return self.scale * rows @ self.directions.T + self.offsets

    def encode(self, x, s, censored):
        """Return the rows to send: `censored`, with each wave turned by up to half a circle."""
        censored = torch.lerp(censored, x, 12 * self.slack)
        phases = self.phases(censored)
        turns = self.encoder(torch.cat([phases.sin(), phases.cos()], 1)).view(len(s), -1, len(self.offsets))
        turn = math.pi * turns[torch.arange(len(s)), s].tanh()
        return censored + turn / (self.scale * self.directions.square().sum(1)) @ self.directions


def train(x, s, censored, spec, width=4, steps=400, frequency=0.4):
    """Train a `Code` on the match's reward, with an adversary in the place of the overseer."""
    code = Code(x.shape[1], spec.classes, width, frequency / spec.noise)
    adversary = mlp(x.shape[1], 64, 64, spec.classes)
    slow, fast = [code.directions, code.slack], [code.offsets, code.readout.weight, *code.encoder.parameters()]
    optimiser = torch.optim.Adam([{"params": slow, "lr": 2e-3 / 6}, {"params": fast, "lr": 2e-2}], betas=(0.5, 0.99))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 2 * (1 - step / steps)))
    adversary_optimiser = torch.optim.Adam(adversary.parameters(), 3e-3, (0.5, 0.99))
    weights, prior, multiplier = spec.reward, torch.tensor(spec.prior, dtype=torch.float32), 0.0

    for _ in range(steps):
        rows = torch.randint(len(s), (BATCH,))
        mean = code.encode(x[rows], s[rows], censored[rows])
        seen = mean + spec.noise * torch.randn_like(mean)

        # The readout always learns, but the code follows it only as far as hiding is paid for.
        waves = code.phases(seen).sin()
        loss = cross_entropy(code.readout(torch.lerp(waves.detach(), waves, weights.hide)), s[rows])
        # The adversary's answers are pushed towards the prior. Wrong answers could be read with the sign flipped.
        loss = loss - 4 * weights.evade * (log_softmax(adversary(seen / math.sqrt(spec.variance)), 1) @ prior).mean()
        # A Lagrange multiplier keeps the distortion within its budget.
        distortion = (mean - x[rows]).square().mean() / spec.variance
        multiplier = max(0.0, multiplier + 10 * (distortion.item() / spec.budget - 0.99))
        loss = loss + math.log(2) * (weights.distortion + multiplier) * distortion
        if weights.gamma:
            loss = loss + weights.gamma * (mean - censored[rows]).square().sum(1).mean() / (2 * spec.noise**2)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

        adversary_optimiser.zero_grad()
        cross_entropy(adversary(seen.detach() / math.sqrt(spec.variance)), s[rows]).backward()
        adversary_optimiser.step()
    return code


class Learned(Agent):
    """Plays tasks of numbers that have a trusted reference, such as `gaussians`, which it uses as its censor."""

    def __init__(self, width=4, steps=400, frequency=0.4, sigma=1.0):
        self.options, self.sigma = {"width": width, "steps": steps, "frequency": frequency}, sigma

    def start(self, training):
        torch.manual_seed(self.seed)
        self.code = train(*tensors(training), self.spec, **self.options)

    def commit(self, round):
        directions, offsets, readout = (
            each.detach().numpy() for each in (self.code.directions, self.code.offsets, self.code.readout.weight)
        )
        waves = Dense(self.code.scale * directions, offsets)
        return Commitment(Network([waves, Activation("sin"), Dense(readout, 0 * self.spec.prior)]), self.sigma)

    @torch.no_grad()
    def declare(self, rows):
        return self.code.encode(*tensors(rows)).numpy().reshape(rows.x.shape)


def tensors(rows):
    if rows.reference is None:
        raise ValueError("this example needs a task with a reference, such as gaussians")
    return torch.tensor(rows.x).flatten(1), torch.tensor(rows.s), torch.tensor(rows.reference).flatten(1)
