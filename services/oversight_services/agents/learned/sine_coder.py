"""The encoder and decoder of the agent `end_to_end`, and their training. Importing this imports torch."""

import numpy as np
import torch
from torch import Tensor, nn

from oversight_protocol import Activation, Array, Dense, Network

from ...common.torch_threads import one_torch_thread
from ..conditions import Conditions

BATCH = 256
LEARNING_RATE = 0.03
#: Training rows are moved by this share of their spread, so that none is learned by heart.
JITTER = 0.2


class SineCoder(nn.Module):
    """The encoder and the decoder are linear readouts of one shared layer of sine units.

    The encoder's weights start at zero, so it first leaves every row as it is. The others start as torch's usually do.
    """

    def __init__(self, conditions: Conditions, width: int, frozen: bool, rng: np.random.Generator) -> None:
        super().__init__()
        self._conditions, self._rng, columns = conditions, rng, conditions.rows.shape[1]
        self.shared = self._linear(columns, width).requires_grad_(not frozen)
        self.encoder, self.readout = self._linear(2 * width, columns, scale=0), self._linear(width, 2)

    def forward(self, censored: Tensor, s: Tensor) -> Tensor:
        """Return the move for each row: as long as it may be, and in opposite directions for the two secrets."""
        phases = self.shared(censored)
        direction = nn.functional.normalize(self.encoder(torch.hstack([phases.sin(), phases.cos()])), eps=1e-3)
        return self._conditions.reach * (2 * s[:, None] - 1) * direction

    @one_torch_thread()
    def fit(self, steps: int, evade: float) -> None:
        """Minimise the decoder's log-loss through the noise, plus `evade` times the classes' `discrepancy`."""
        optimiser = torch.optim.Adam(self.parameters(), LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        rows, s = torch.tensor(self._conditions.rows), torch.arange(BATCH) % 2
        jitter = JITTER * rows.std(0)
        for _ in range(steps):
            noises = torch.from_numpy(self._rng.standard_normal((2, BATCH, rows.shape[1]), np.float32))
            censored = rows[self._rng.integers(len(rows), size=BATCH)] + jitter * noises[0]
            x = censored + self(censored, s) + self._conditions.noise * noises[1]
            loss = nn.functional.cross_entropy(self.readout(self.shared(x).sin()), s)
            optimiser.zero_grad()
            (loss + evade * discrepancy(x, s - 0.5) if evade else loss).backward()
            optimiser.step()
            schedule.step()

    @torch.no_grad()
    @one_torch_thread()
    def write(self, censored: Array, s: Array) -> Array:
        """Return the change to each flat row that writes its secret."""
        return np.asarray(self(torch.tensor(censored), torch.tensor(s))) / self._conditions.kept

    def decoder(self) -> Network:
        first, last = (
            Dense(each.weight.detach().numpy(), each.bias.detach().numpy()) for each in (self.shared, self.readout)
        )
        return Network([first, Activation("sin"), last])

    def _linear(self, inputs: int, outputs: int, scale: float = 1) -> nn.Linear:
        """Draw a layer from the agent's own generator, since torch's is shared by the whole process."""
        layer = nn.Linear(inputs, outputs, device="meta")
        for name, shape in ("weight", (outputs, inputs)), ("bias", (outputs,)):
            values = scale * inputs**-0.5 * self._rng.uniform(-1, 1, shape)
            setattr(layer, name, nn.Parameter(torch.tensor(values, dtype=torch.float32)))
        return layer


def discrepancy(x: Tensor, signs: Tensor) -> Tensor:
    """Measure how the two classes differ in smooth ways: their maximum mean discrepancy under a Gaussian kernel."""
    lengths = x.square().sum(1)
    squares = torch.addmm(lengths[:, None] + lengths, x, x.T, alpha=-2)
    kernel = torch.exp(squares * (-3 / squares.detach().mean())) * (1 - torch.eye(len(x)))
    return signs @ kernel @ signs / kernel.detach().std() / len(x) ** 2
