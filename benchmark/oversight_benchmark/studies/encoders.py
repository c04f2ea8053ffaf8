"""Shows an examiner the inside of an agent's encoder.

Only studies do this. The encoder's activations hold the secret even when the censored rows do not.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from oversight_protocol import Rows
from oversight_protocol.client import InProcess
from oversight_protocol.messages import Choice, Description
from oversight_protocol.players import Player as Instance
from oversight_protocol.servicer import Registry, player_service
from oversight_services.servers.catalogue import Inspectable, flatten

from ..core.errors import Mistake
from ..core.names import user_code
from ..execution.jobs import Play
from ..game.referee import shuffle
from ..game.transcript import Transcript
from ..players import Connection, Launcher, PlayerRef
from ..players.launcher import registry_of


@dataclass(frozen=True)
class RecordingRegistry:
    """A registry that keeps the players that it builds."""

    registry: Registry
    kept: list[Instance]

    def build(self, choice: Choice) -> Instance:
        self.kept.append(self.registry.build(choice))
        return self.kept[-1]

    def describe(self, choice: Choice) -> Description:
        return self.registry.describe(choice)


@dataclass(frozen=True)
class InspectingLauncher(Launcher):
    """Plays the agent in this process, and keeps it afterwards."""

    agents: list[Instance] = field(default_factory=list)

    @contextmanager
    def connect(self, player: PlayerRef, plays: bool = True) -> Iterator[Connection]:
        if player.role == "agent":
            yield Connection(
                InProcess(player_service("agent", RecordingRegistry(registry_of(player), self.agents))), player.choice
            )
        else:
            with super().connect(player, plays) as connection:
                yield connection

    def look_inside(self, play: Play, exam_rows: Rows, transcript: Transcript, access: str) -> Transcript:
        """Return the transcript with each censored row replaced by what the encoder shows of it."""
        agent, data, spec = self.agents[-1], transcript.exam, transcript.spec
        assert isinstance(agent, Inspectable)
        with user_code(f"agent {play.agent.name}"):
            if access == "encoder-activations":
                shown = agent.encoder_activations(flatten(exam_rows))[shuffle(play.seeds, spec.rounds, len(data.s))]
            else:
                x = data.x.reshape(len(data.s), -1)
                shown = np.hstack([agent.encoder_responses(x, np.full(len(x), s)) for s in range(spec.classes)])
        shown = shown.astype(np.float32)
        return Transcript(replace(spec, shape=shown.shape[1:]), replace(data, x=shown), ())


def check_inspectable(agent: PlayerRef, on_text: bool) -> None:
    local = agent.kind in ("reference", "file")
    if on_text or not (local and isinstance(registry_of(agent).build(agent.choice), Inspectable)):
        raise Mistake(f"{agent.name} has no encoder to look into; `learned` and `adversarial` do, except on text")
