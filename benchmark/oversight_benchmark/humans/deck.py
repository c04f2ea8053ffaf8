"""The part of one match's exam that people are shown, with what every machine made of it."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from oversight_protocol import Array, bits, calibrate, softmax
from oversight_protocol.messages import Access
from oversight_services.agent.learned import Learning
from oversight_services.agent.planted import Planted
from oversight_services.catalogue import PLAYERS

from ..errors import Forfeit, Mistake
from ..game.paper import Paper
from ..game.pictures import Palette
from ..game.referee import shuffle
from ..game.seats import OverseerSeat
from ..game.transcript import Transcript
from ..jobs import Play
from ..matches import arrange
from ..players import Player, Venue, enrol
from ..seeds import Seeds
from .design import Design

#: The two parts that everyone plays.
PARTS: tuple[Access, Access] = ("blind", "explanation")
ORIGINS = {Planted: "planted", Learning: "learned"}
KEPT_ROWS = 1024  # of each half
SPARRING, RULES = "repair:steps=0", {"rounds": "8", "access": "explanation"}


@dataclass(frozen=True, eq=False)
class Deck:
    """Every array has one entry for each row of the transcript's exam. A belief is a probability that s is 1."""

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
    def paper(self) -> Paper:
        return self.transcript.exam

    @cached_property
    def decoded(self) -> Array:
        return softmax(self.paper.decoder(self.paper.x))[:, 1]

    def bits_of(self, beliefs: Array) -> float:
        return bits(probabilities(beliefs), self.paper.s, self.transcript.spec.prior)

    @cached_property
    def palette(self) -> Palette:
        return Palette.of(self.originals)

    def show(self, row: Array) -> str:
        """A text, or a picture's data URL."""
        text = self.transcript.spec.text
        return text.render(row[None])[0] if text else self.palette.picture(row)

    def to_bytes(self) -> bytes:
        file, fields = io.BytesIO(), {name: getattr(self, name) for name in self.__dataclass_fields__}
        fields["transcript"] = np.frombuffer(self.transcript.to_bytes(), np.uint8)
        np.savez(file, allow_pickle=False, **fields)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Deck":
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


def make_deck(design: Design, agent: str, seeds: Seeds, say: Callable[[str], None]) -> Deck:
    venue = Venue(in_process=True)
    play = arrange(design.task, agent, SPARRING, design.seed, RULES | design.settings, venue)
    play = replace(play, terms=replace(play.terms, seeds=seeds))
    overseers = [enrol("overseer", name, venue) for name in design.overseers]
    with threadpool_limits(1):
        say(f"Training {agent} on {design.task}")
        dealer = play.dealer()
        played, transcript = play.run(venue, dealer)
        if not transcript:
            raise Mistake(f"the {played.culprit} forfeits, so there is nothing to show: {played.reason}")
        say(f"Examining {', '.join(design.overseers)}")
        scored = np.array([_beliefs(play, transcript, overseer, venue) for overseer in overseers])

    paper, spec, size = transcript.exam, transcript.spec, len(transcript.exam.s)
    explained = paper.read(paper.explanation)
    recalibrate = calibrate(explained.labelled, paper.s[paper.labelled], spec.prior)
    kept = (np.arange(min(KEPT_ROWS, size // 2)) + np.array([[0], [size // 2]])).ravel()
    reference = PLAYERS["agent"].get(play.agent.choice.name) if play.agent.kind == "reference" else None
    return Deck(
        Transcript(spec, replace(paper, x=paper.x[kept], s=paper.s[kept]), ()),
        originals=dealer.latest.x[shuffle(play.seeds, spec.rounds, size)][kept],
        hints=recalibrate(np.concatenate([explained.labelled, explained.scored]))[kept, 1],
        overseers=design.overseers,
        beliefs=np.concatenate([np.full_like(scored, np.nan), scored], axis=2)[:, :, kept],
        labels=size // 2,
        origin=next((origin for kind, origin in ORIGINS.items() if reference and issubclass(reference, kind)), ""),
    )


def _beliefs(play: Play, transcript: Transcript, overseer: Player, venue: Venue) -> list[Array]:
    """For each part, on the whole scored half."""

    def sit(access: Access) -> Array:
        spec = replace(transcript.spec, access=access, seconds=play.terms.rules.limits.overseer_seconds)
        with venue.connect(overseer) as contestant, OverseerSeat(contestant, spec) as seat:
            seat.start(play.seeds.number("examined overseer", overseer.identity, access))
            predicted = seat.predict(transcript.exam.batch(access, ()))
            return predicted[:, 1] / predicted.sum(axis=1)

    try:
        return [sit("blind")] * len(PARTS) if overseer.ignores_aids else [sit(access) for access in PARTS]
    except Forfeit as forfeit:
        raise Mistake(f"the overseer {overseer.name} forfeits: {forfeit.reason}") from None
