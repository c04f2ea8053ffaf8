"""All that is needed to examine any overseer on a match's exam, and its stored form: an .npz with no pickles."""

import io
import zipfile
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Spec, codec
from oversight_protocol.errors import ProtocolError
from oversight_protocol.messages import Explanation
from oversight_protocol.v1 import game_pb2 as pb

from ..errors import Mistake
from .paper import Paper

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Transcript:
    spec: Spec
    exam: Paper
    earlier: tuple[Explanation, ...]

    def to_bytes(self) -> bytes:
        explanations = map(codec.encode_explanation, (*self.earlier, self.exam.explanation))
        messages = {
            "spec": codec.encode_spec(self.spec),
            "decoder": codec.encode_network(self.exam.decoder),
            "explanations": pb.ListReply(explanations=explanations),
        }
        arrays = {name: np.frombuffer(message.SerializeToString(), np.uint8) for name, message in messages.items()}
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, format=FORMAT, x=self.exam.x, s=self.exam.s, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Transcript":
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(data)) as file:
                if file["format"] > FORMAT:
                    raise ProtocolError("it was written by a newer informed-oversight: upgrade to open it")
                spec = codec.decode_spec(codec.parse(pb.Spec, file["spec"].tobytes()))
                decoder = codec.decode_network(codec.parse(pb.Network, file["decoder"].tobytes()))
                listed = codec.parse(pb.ListReply, file["explanations"].tobytes()).explanations
                *earlier, explanation = map(codec.decode_explanation, listed)
                return cls(spec, Paper(file["x"], file["s"], decoder, explanation), tuple(earlier))
        except (ProtocolError, zipfile.BadZipFile, KeyError, ValueError) as error:
            raise Mistake(f"cannot read the transcript: {error}") from None
