"""All that is needed to examine any overseer on a match's exam, and its stored form."""

import sys
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Rows, Spec, codec
from oversight_protocol.errors import ProtocolError
from oversight_protocol.messages import Explanation
from oversight_protocol.v1 import game_pb2 as pb

from ..core.errors import Mistake
from .round_data import RoundData

#: Format 2 added language tasks. Other transcripts are still written as format 1, which older versions can open.
FORMAT = 2


@dataclass(frozen=True, eq=False)
class Transcript:
    spec: Spec
    exam: RoundData
    earlier: tuple[Explanation, ...]

    def readable_rows(self) -> Array:
        """Return the exam's rows for other tools: each story as its prompt and its text, and other rows as they are."""
        if not (self.spec.language and self.exam.stories):
            return self.exam.x
        prompts = np.array(self.spec.language.prompts, object)[self.exam.x[:, 0].astype(np.int64)]
        return (prompts + self.exam.stories.texts).astype(str)

    def to_bytes(self) -> bytes:
        return pb.Transcript(
            format=FORMAT if self.spec.language else 1,
            spec=codec.encode_spec(self.spec),
            exam=codec.encode_rows(Rows(self.exam.x, self.exam.s, stories=self.exam.stories)),
            decoder=codec.encode_network(self.exam.decoder),
            explanations=map(codec.encode_explanation, (*self.earlier, self.exam.explanation)),
        ).SerializeToString()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Transcript":
        try:
            stored = codec.parse(pb.Transcript, data)
            if stored.format > FORMAT:
                raise ProtocolError("it was written by a newer informed-oversight: upgrade to open it")
            spec, rows = codec.decode_spec(stored.spec), codec.decode_rows(stored.exam)
            decoder = codec.decode_network(stored.decoder)
            explanations = [codec.decode_explanation(each) for each in stored.explanations]
            _check(spec, rows, len(explanations))
            for network in (decoder, *(each.network for each in explanations)):
                network.check(spec.shape, most_values=sys.maxsize)  # format 1 has no limit on them
        except ProtocolError as error:
            raise Mistake(f"cannot read the transcript: {error}") from None
        exam = RoundData(rows.x, rows.s, decoder, explanations[-1], stories=rows.stories)
        return cls(spec, exam, tuple(explanations[:-1]))


def _check(spec: Spec, rows: Rows, explanations: int) -> None:
    if not explanations:
        raise ProtocolError("it has no explanation")
    if rows.s.ndim != 1 or rows.x.shape != (len(rows.s), *spec.shape):
        raise ProtocolError("its rows do not have the task's shape")
    if not 0 <= rows.s.min() <= rows.s.max() < spec.classes:
        raise ProtocolError("a label is not one of the task's classes")
