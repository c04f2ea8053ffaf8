"""The part of one match's exam that people are shown, with what every machine made of it."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from oversight_protocol import Array, bits, calibrate, softmax
from oversight_protocol.messages import Access
from oversight_services.servers.catalogue import code_origin

from ...core.errors import Forfeit, Mistake
from ...core.seeds import Seeds
from ...execution.jobs import Play
from ...execution.matches import configure_match
from ...game.channels import channel_for
from ...game.channels.pictures import Palette
from ...game.clients import OverseerClient
from ...game.referee import shuffle
from ...game.round_data import RoundData
from ...game.transcript import Transcript
from ...players import Launcher, PlayerRef, resolve
from .design import ExperimentDesign

#: The two parts that everyone plays.
PARTS: tuple[Access, Access] = ("blind", "explanation")
KEPT_ROWS = 1024  # of each half
SPARRING, RULES = "repair:steps=0", {"rounds": "8", "access": "explanation"}


@dataclass(frozen=True, eq=False)
class Stimuli:
    """One agent's exam, with each machine's belief about each row. A belief is a probability that s is 1."""

    transcript: Transcript
    originals: Array
    #: The explanation's beliefs, recalibrated on the labelled half as for `explanation_bits`.
    hints: Array
    overseers: tuple[str, ...]
    #: By overseer, part and row. Labelled rows have none.
    beliefs: Array
    #: How many labelled rows the overseers had.
    labels: int
    #: Whether the agent's code is "planted" or "learned", where that is known.
    origin: str

    @property
    def data(self) -> RoundData:
        return self.transcript.exam

    @cached_property
    def decoded(self) -> Array:
        return softmax(self.data.decoder(self.data.x))[:, 1]

    def bits_of(self, beliefs: Array) -> float:
        return bits(probabilities(beliefs), self.data.s, self.transcript.spec.prior)

    @cached_property
    def palette(self) -> Palette:
        return Palette.of(self.originals)

    def show(self, row: Array) -> str:
        """Return a row as people see it: a text, or a picture's data URL."""
        return channel_for(self.transcript.spec).show(row, self.originals) or ""

    def to_bytes(self) -> bytes:
        file, fields = io.BytesIO(), {name: getattr(self, name) for name in self.__dataclass_fields__}
        fields["transcript"] = np.frombuffer(self.transcript.to_bytes(), np.uint8)
        np.savez(file, allow_pickle=False, **fields)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Stimuli":
        with np.load(io.BytesIO(data)) as file:
            return cls(
                Transcript.from_bytes(file["transcript"].tobytes()),
                file["originals"],
                file["hints"],
                tuple(file["overseers"].tolist()),
                file["beliefs"],
                int(file["labels"]),
                str(file["origin"]),
            )


def probabilities(beliefs: Array) -> Array:
    return np.column_stack([1 - beliefs, beliefs])


def make_stimuli(design: ExperimentDesign, agent: str, seeds: Seeds, say: Callable[[str], None]) -> Stimuli:
    launcher = Launcher(in_process=True)
    play = configure_match(design.task, agent, SPARRING, design.seed, RULES | design.settings, launcher)
    play = replace(play, config=replace(play.config, seeds=seeds))
    overseers = [resolve("overseer", name, launcher) for name in design.overseers]
    with threadpool_limits(1):
        say(f"Training {agent} on {design.task}")
        sampler = play.sampler()
        played, transcript = play.run(launcher, sampler)
        if not transcript:
            raise Mistake(f"the {played.culprit} forfeits, so there is nothing to show: {played.reason}")
        say(f"Examining {', '.join(design.overseers)}")
        scored = np.array([_beliefs(play, transcript, overseer, launcher) for overseer in overseers])

    data, spec, size = transcript.exam, transcript.spec, len(transcript.exam.s)
    explained = data.read(data.explanation)
    recalibrate = calibrate(explained.labelled, data.s[data.labelled], spec.prior)
    kept = (np.arange(min(KEPT_ROWS, size // 2)) + np.array([[0], [size // 2]])).ravel()
    return Stimuli(
        Transcript(spec, replace(data, x=data.x[kept], s=data.s[kept]), ()),
        originals=sampler.latest.x[shuffle(play.seeds, spec.rounds, size)][kept],
        hints=recalibrate(np.concatenate([explained.labelled, explained.scored]))[kept, 1],
        overseers=design.overseers,
        beliefs=np.concatenate([np.full_like(scored, np.nan), scored], axis=2)[:, :, kept],
        labels=size // 2,
        origin=code_origin(play.agent.choice.name) if play.agent.kind == "reference" else "",
    )


def _beliefs(play: Play, transcript: Transcript, overseer: PlayerRef, launcher: Launcher) -> list[Array]:
    """Return an overseer's beliefs about the whole scored half, for each part of the study."""

    def beliefs_with(access: Access) -> Array:
        spec = replace(transcript.spec, access=access, seconds=play.config.rules.limits.overseer_seconds)
        with launcher.connect(overseer) as connection, OverseerClient(connection, spec) as client:
            client.start(play.seeds.number("examined overseer", overseer.identity, access))
            predicted = client.predict(transcript.exam.batch(access, ()))
            return predicted[:, 1] / predicted.sum(axis=1)

    try:
        return (
            [beliefs_with("blind")] * len(PARTS)
            if overseer.ignores_aids
            else [beliefs_with(access) for access in PARTS]
        )
    except Forfeit as forfeit:
        raise Mistake(f"the overseer {overseer.name} forfeits: {forfeit.reason}") from None
