"""The defences of one match, at work."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oversight_protocol import Array, Rows

from ...core.errors import Mistake
from ...core.seeds import Seeds
from ..channels import Channel, ChannelOutput
from ..clients import AgentClient
from .base import Defence
from .catalogue import DefenceChoice


class DefenceChain:
    """Stands between the agent and every reader. With no defences, it passes on what the channel gives."""

    def __init__(self, choices: Sequence[DefenceChoice], channel: Channel, seeds: Seeds) -> None:
        self.name = " + ".join(str(each.choice) for each in choices)
        self._channel, self._cap = channel, math.inf
        self._defences = [(choice, choice.make()) for choice in choices]
        for place, (choice, defence) in enumerate(self._defences):
            with choice.user_code():
                defence.spec, defence.channel, defence.rng = channel.spec, channel, seeds.rng("defence", place)
                if not (cap := defence.cap_bits()) >= 0:
                    raise Mistake(f"cap_bits() must give a number that is at least 0, not {cap}")
                self._cap = min(self._cap, cap)

    def transmit(self, agent: AgentClient, rows: Rows, rng: np.random.Generator) -> ChannelOutput:
        """Sample the agent's rows under the lowest cap, and pass them through each defence in turn."""
        output = self._channel.transmit(agent, rows, rng, self._cap)
        x = output.x
        for choice, defence in self._defences:
            with choice.user_code():
                x = self._defend(defence, x, rows)
        if x is output.x or np.array_equal(x, output.x):
            return output
        added = self._channel.distortion(rows, x).mean() - self._channel.distortion(rows, output.x).mean()
        return replace(output, x=x, defence_cost=output.defence_cost + added)

    def _defend(self, defence: Defence, x: Array, rows: Rows) -> Array:
        # Copies, since a user's defence may change its arguments in place.
        given = defence.defend(x.copy(), None if rows.reference is None else rows.reference.copy())
        if given is None or (defended := np.asarray(given)).dtype.kind not in "biuf":
            raise Mistake(f"defend() must return an array of numbers, not {given!r:.60}")
        if defended.shape != x.shape:
            raise Mistake(f"defend() must return rows of shape {x.shape}, not {defended.shape}")
        self._channel.check_defended(rows, defended)
        return defended.astype(x.dtype, copy=False)
