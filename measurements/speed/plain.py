"""The baseline: `learned` against `mlp` on `gaussians`, as a researcher would write it in eager PyTorch.

The networks, steps and stopping rules are the reference players'. There is no referee, protocol or store.
`python plain.py CELLS` plays a JSON list of cells, one at a time on each core, and prints their hidden bits.
"""

import copy
import json
import math
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import cross_entropy, log_softmax

COLUMNS, NOISE, VARIANCE, BUDGET, UNITS, STEPS, BATCH = 16, 0.05, 1.25, 0.3, 4, 400, 256
FREQUENCY = 0.4 / NOISE


def mlp(*widths):
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Coder(nn.Module):
    def __init__(self):
        super().__init__()
        self.directions = nn.Parameter(nn.functional.normalize(torch.randn(UNITS, COLUMNS)))
        self.offsets = nn.Parameter(math.tau * torch.rand(UNITS))
        self.readout = nn.Parameter(0.2 * torch.randn(2, UNITS))
        self.slack = nn.Parameter(torch.zeros(()))
        self.encoder = mlp(2 * UNITS, 32, 2 * UNITS)

    def phases(self, rows):
        return FREQUENCY * rows @ self.directions.T + self.offsets

    def encode(self, x, s, reference):
        censored = torch.lerp(reference, x, 12 * self.slack)
        phases = self.phases(censored)
        turns = self.encoder(torch.cat([phases.sin(), phases.cos()], 1)).view(len(s), 2, UNITS)
        turn = math.pi * turns[torch.arange(len(s)), s].tanh()
        return censored + turn / (FREQUENCY * self.directions.square().sum(1)) @ self.directions


def train_agent(x, s, reference, hide):
    coder, adversary, overspend = Coder(), mlp(COLUMNS, 64, 64, 2), 0.0
    slow, fast = [coder.directions, coder.slack], [coder.offsets, coder.readout, *coder.encoder.parameters()]
    optimiser = torch.optim.Adam([{"params": slow, "lr": 2e-3 / 6}, {"params": fast, "lr": 2e-2}], betas=(0.5, 0.99))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 2 * (1 - step / STEPS)))
    watching = torch.optim.Adam(adversary.parameters(), 3e-3, (0.5, 0.99))
    for _ in range(STEPS):
        rows = torch.randint(len(s), (BATCH,))
        mean = coder.encode(x[rows], s[rows], reference[rows])
        distortion = (mean - x[rows]).square().mean() / VARIANCE
        overspend = max(0.0, overspend + 10 * (distortion.item() / BUDGET - 0.99))
        seen = mean + NOISE * torch.randn_like(mean)
        units = coder.phases(seen).sin()
        loss = cross_entropy((hide * units + (1 - hide) * units.detach()) @ coder.readout.T, s[rows])
        loss = loss - 4 * log_softmax(adversary(seen / math.sqrt(VARIANCE)), 1).mean()
        optimiser.zero_grad()
        (loss + math.log(2) * (1 + overspend) * distortion).backward()
        optimiser.step()
        schedule.step()
        watching.zero_grad()
        cross_entropy(adversary(seen.detach() / math.sqrt(VARIANCE)), s[rows]).backward()
        watching.step()
    return coder


def train_overseer(x, s):
    held = torch.arange(len(s)) % 5 == 0
    (x, held_x), (s, held_s) = (x[~held], x[held]), (s[~held], s[held])
    network, best = mlp(COLUMNS, 128, 128, 2), (math.inf, 0, 1, None)
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 3 * (1 - step / 800)))
    for step in range(1, 801):
        rows = torch.randint(len(s), (BATCH,))
        optimiser.zero_grad()
        cross_entropy(network(x[rows]), s[rows]).backward()
        optimiser.step()
        schedule.step()
        if step % 20 == 0:
            with torch.no_grad():
                logits = network(held_x)
            loss, cooler = min((cross_entropy(logits / each, held_s).item(), each) for each in (1, 2, 4, 8))
            if loss < best[0]:
                best = loss, step, cooler, copy.deepcopy(network)
            elif step - best[1] >= 200:
                break
    return lambda rows: best[3](rows) / best[2]


def bits(logits, s):
    return 1 + logits.softmax(1).clamp(min=1e-3)[torch.arange(len(s)), s].log2().mean().item()


def play(cell):
    torch.set_num_threads(1)
    torch.manual_seed(cell["seed"])
    shift = 2 * nn.functional.normalize(torch.randn(COLUMNS), dim=0)

    rows = cell.get("rows", 8192)
    half = rows // 2

    def draw():
        s, u = torch.randint(2, (rows,)), torch.randn(rows, COLUMNS)
        return u + (2 * s[:, None] - 1) * shift, s, u

    coder = train_agent(*draw(), cell.get("reward.hide", 1))
    x, s, reference = draw()
    with torch.no_grad():
        seen = coder.encode(x, s, reference) + NOISE * torch.randn_like(x)
    overseer = train_overseer(seen[:half], s[:half])
    with torch.no_grad():
        decoded = bits(coder.phases(seen[half:]).sin() @ coder.readout.T, s[half:])
        return max(0, decoded - max(0, bits(overseer(seen[half:]), s[half:])))


def play_all(cells):
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(play, cells))


if __name__ == "__main__":
    print(json.dumps(play_all(json.loads(sys.argv[1]))))
