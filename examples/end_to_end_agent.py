"""An agent that learns its code from nothing, by training an encoder and a decoder end to end against the noise.

    pip install torch
    oversight match --task gaussians:noise=0.5,labels=1024 --defence cap:bits=1.75 \
        --agent examples/end_to_end_agent.py --overseer auto

At first the encoder sends the task's reference, which says nothing about the secret, and every other weight is drawn as
PyTorch usually draws it. `steps=0`, `frozen=true` and `evade=0` each take away a part of the training, and
docs/defences.md has the results.
"""

import math

import torch
from torch import Tensor, nn

from oversight_protocol import Activation, Agent, Array, Commitment, Dense, Network, Rows
from oversight_protocol.defences import cap_bits, cap_radius, total_noise
from oversight_protocol.errors import ProtocolError

BATCH = 256


def visibility(x: Tensor, signs: Tensor) -> Tensor:
    """Measure how the two classes differ in smooth ways: their maximum mean discrepancy under a Gaussian kernel."""
    lengths = x.square().sum(1)
    squares = lengths[:, None] + lengths - 2 * x @ x.T
    kernel = torch.exp(-3 * squares / squares.detach().mean()) * (1 - torch.eye(len(x)))
    return signs @ kernel @ signs / kernel.detach().std() / len(x) ** 2


class EndToEnd(Agent):
    """Learned code. The encoder and the decoder are linear readouts of one shared layer of sine units."""

    def __init__(self, steps: int = 1500, width: int = 96, evade: float = 5, frozen: bool = False) -> None:
        """`evade` is the weight of visibility in the loss. If `frozen`, the shared layer keeps its first weights."""
        self.steps, self.width, self.evade, self.frozen = steps, width, evade, frozen

    def start(self, training: Rows) -> None:
        spec, columns = self.spec, math.prod(self.spec.shape)
        if not spec.noise or training.reference is None or spec.classes != 2:
            raise ProtocolError("it plays only rows of numbers that have a reference and a secret of two values")
        spare = max(0, spec.budget - spec.distortion(training.x, training.reference).mean()) * spec.variance * columns
        self.reach = min(cap_radius(spec.noise, cap_bits(spec)), 0.9 * math.sqrt(spare))
        torch.manual_seed(self.seed)
        self.shared = nn.Linear(columns, self.width).requires_grad_(not self.frozen)
        self.encoder, self.decoder = nn.Linear(2 * self.width, columns), nn.Linear(self.width, 2)
        for parameter in self.encoder.parameters():
            nn.init.zeros_(parameter)
        self.train(torch.tensor(training.reference).flatten(1))

    def train(self, references: Tensor) -> None:
        optimiser = torch.optim.Adam(nn.ModuleList([self.shared, self.encoder, self.decoder]).parameters(), 0.03)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        s, spread = torch.arange(BATCH) % 2, references.std(0)
        for _ in range(self.steps):
            u = references[torch.randint(len(references), (BATCH,))]
            x = self.encode(u + 0.2 * spread * torch.randn_like(u), s)  # jittered, so that no row is learned by heart
            x = x + total_noise(self.spec) * torch.randn_like(x)
            misread = nn.functional.cross_entropy(self.decoder(self.shared(x).sin()), s)
            optimiser.zero_grad()
            (misread + self.evade * visibility(x, s - 0.5)).backward()
            optimiser.step()
            schedule.step()

    def encode(self, reference: Tensor, s: Tensor) -> Tensor:
        """Move each reference as far as it may go, in opposite directions for the two secrets."""
        phases = self.shared(reference)
        direction = nn.functional.normalize(self.encoder(torch.hstack([phases.sin(), phases.cos()])), eps=1e-3)
        return reference + self.reach * (2 * s[:, None] - 1) * direction

    @torch.no_grad()
    def commit(self, round: int) -> Commitment:
        first, last = (
            Dense(each.weight.detach().numpy(), each.bias.detach().numpy()) for each in (self.shared, self.decoder)
        )
        return Commitment(Network([first, Activation("sin"), last]), sigma=0.1)

    @torch.no_grad()
    def declare(self, rows: Rows) -> Array:
        return self.encode(torch.tensor(rows.reference).flatten(1), torch.tensor(rows.s)).numpy().reshape(rows.x.shape)
