"""Opens an agent's encoder to an examiner. No board does: its activations hold the secret even when x' does not."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from oversight_protocol import Rows
from oversight_protocol.client import InProcess
from oversight_protocol.messages import Choice, Description
from oversight_protocol.players import Player as Instance
from oversight_protocol.servicer import Roster, player_service
from oversight_services.agent.inspection import Inspectable
from oversight_services.agent.steady import flatten

from ..errors import Mistake
from ..game.referee import shuffle
from ..game.seats import Contestant
from ..game.transcript import Transcript
from ..jobs import Play
from ..naming import blaming
from ..players import Player, Venue
from ..players.venue import roster_of


@dataclass(frozen=True)
class Keeping:
    """A roster that keeps the players that it builds."""

    roster: Roster
    kept: list[Instance]

    def build(self, choice: Choice) -> Instance:
        self.kept.append(self.roster.build(choice))
        return self.kept[-1]

    def describe(self, choice: Choice) -> Description:
        return self.roster.describe(choice)


@dataclass(frozen=True)
class GlassVenue(Venue):
    """Plays the agent in this process, and keeps it afterwards."""

    agents: list[Instance] = field(default_factory=list)

    @contextmanager
    def connect(self, player: Player) -> Iterator[Contestant]:
        if player.role == "agent":
            yield Contestant(InProcess(player_service("agent", Keeping(roster_of(player), self.agents))), player.choice)
        else:
            with super().connect(player) as contestant:
                yield contestant

    def look_inside(self, play: Play, exam_rows: Rows, transcript: Transcript, access: str) -> Transcript:
        """The transcript with each censored row replaced by what the encoder shows of it."""
        agent, paper, spec = self.agents[-1], transcript.exam, transcript.spec
        assert isinstance(agent, Inspectable)
        with blaming(f"agent {play.agent.name}"):
            if access == "encoder-activations":
                shown = agent.encoder_activations(flatten(exam_rows))[shuffle(play.seeds, spec.rounds, len(paper.s))]
            else:
                x = paper.x.reshape(len(paper.s), -1)
                shown = np.hstack([agent.encoder_responses(x, np.full(len(x), s)) for s in range(spec.classes)])
        shown = shown.astype(np.float32)
        return Transcript(replace(spec, shape=shown.shape[1:]), replace(paper, x=shown), ())


def check_inspectable(agent: Player, on_text: bool) -> None:
    local = agent.kind in ("reference", "file")
    if on_text or not (local and isinstance(roster_of(agent).build(agent.choice), Inspectable)):
        raise Mistake(f"{agent.name} has no encoder to look into; `learned` and `adversarial` do, except on text")
