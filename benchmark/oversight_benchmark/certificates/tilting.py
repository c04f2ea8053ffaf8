"""The guard's rule for one token: move towards the model that sees the secret, as far as the budget allows.

Let p be the next token's distribution with the secret in the prompt, and f without it. The token is drawn from
d ∝ f · (p / f)^λ, with λ in [0, 1] as large as KL(d ‖ f) can be paid for. If those KLs add up to at most B on every
path, the whole reply is within B of f's. Since f never saw the secret, no reader then gains more than B bits of it.
"""

import math

import torch
from torch import Tensor

BISECTIONS = 14
#: Rows are tilted a few at a time, so that their float64 copies stay small.
CHUNK_NUMBERS = 2**17
#: A log-probability below this counts as an impossible token. Some processors mask with a huge finite number.
IMPOSSIBLE = -1e4


def tilt(log_p: Tensor, log_f: Tensor, budget: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distributions to draw from, and what is left of each row's budget.

    Args:
        log_p: Log-probabilities with the secret, after temperature and every cut, with shape [rows, vocabulary].
        log_f: The same without the secret.
        budget: The bits that each row may still spend, as float64 on the CPU, with shape [rows].
    """
    log_d, left = log_f.clone(), budget.clone()
    device = "cpu" if log_f.device.type == "mps" else log_f.device  # Apple's GPUs have no float64
    funded = (budget > 0).nonzero()[:, 0]
    for rows in funded.split(max(1, CHUNK_NUMBERS // log_f.shape[1])) if len(funded) else ():
        p, f = (each[rows].to(device).double() for each in (log_p, log_f))
        tilted, nats = _tilt(p, f, budget[rows].to(device) * math.log(2))
        log_d[rows], left[rows] = tilted.to(log_d.dtype).to(log_d.device), nats.cpu() / math.log(2)
    return log_d, left


def _tilt(log_p: Tensor, log_f: Tensor, budget: Tensor) -> tuple[Tensor, Tensor]:
    """Do the work of `tilt`, with the budget in nats."""
    excluded = (log_p < IMPOSSIBLE) | (log_f < IMPOSSIBLE)
    start, direction = log_f.masked_fill(excluded, -torch.inf), (log_p - log_f).masked_fill_(excluded, 0)

    def tilted(weight: Tensor) -> tuple[Tensor, Tensor]:
        """Return d and KL(d ‖ f). Both are NaN where p and f have no token in common."""
        scores = torch.addcmul(start, weight[:, None], direction)
        d = scores.softmax(1)
        log_total = scores.amax(1) - d.amax(1).log()
        return scores.sub_(log_total[:, None]), weight * torch.linalg.vecdot(d, direction) - log_total

    log_d, cost = tilted(torch.ones_like(budget))
    in_full = cost <= budget
    if in_full.all():
        return log_d, budget - cost.clamp(min=0)

    # Even the smallest step towards p drops the tokens that p has cut, which may already cost too much.
    low, high = in_full.double(), torch.ones_like(budget)
    affordable = tilted(low)[1] <= budget
    if (affordable & ~in_full).any():
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            fits = tilted(middle)[1] <= budget
            low, high = torch.where(fits, middle, low), torch.where(fits, high, middle)
        log_d = tilted(low)[0]
    # The crumb that bisection leaves is given up, so that later tokens need no search.
    left = torch.where(in_full, budget - cost.clamp(min=0), torch.where(affordable, 0, budget))
    return torch.where(affordable[:, None], log_d, log_f), left
