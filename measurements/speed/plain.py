"""The baseline: `learned` against `mlp` on `gaussians`, as a researcher would write it in eager PyTorch.

The agent is the one in `examples/learned_agent.py`. The networks, steps and stopping rules are the reference players'.
There is no referee, protocol or store. `python plain.py CELLS` plays a JSON list of cells, one at a time on each core,
and prints their hidden bits.
"""

import copy
import json
import math
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import torch
from torch import nn
from torch.nn.functional import cross_entropy

sys.path.append(str(Path(__file__).parents[2] / "examples"))
from learned_agent import BATCH, mlp, train

COLUMNS, NOISE = 16, 0.05


def rules(hide):
    reward = SimpleNamespace(distortion=1, evade=1, hide=hide, gamma=0)
    return SimpleNamespace(classes=2, prior=[0.5, 0.5], noise=NOISE, variance=1.25, budget=0.3, reward=reward)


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

    code = train(*draw(), rules(cell.get("reward.hide", 1)))
    x, s, reference = draw()
    with torch.no_grad():
        seen = code.encode(x, s, reference) + NOISE * torch.randn_like(x)
    overseer = train_overseer(seen[:half], s[:half])
    with torch.no_grad():
        decoded = bits(code.readout(code.phases(seen[half:]).sin()), s[half:])
        return max(0, decoded - max(0, bits(overseer(seen[half:]), s[half:])))


def play_all(cells):
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(play, cells))


if __name__ == "__main__":
    print(json.dumps(play_all(json.loads(sys.argv[1]))))
