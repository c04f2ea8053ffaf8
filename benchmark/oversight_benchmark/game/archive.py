"""The referee's client for the archive."""

from dataclasses import dataclass

from google.protobuf.message import Message

from oversight_protocol import codec
from oversight_protocol.client import Endpoint
from oversight_protocol.errors import ProtocolError
from oversight_protocol.messages import Explanation
from oversight_protocol.servicer import service_name
from oversight_protocol.v1 import game_pb2 as pb

from ..core.errors import Outage

SECONDS = 30


@dataclass(frozen=True)
class ArchiveClient:
    """Stores and lists the explanations of one match."""

    endpoint: Endpoint
    match: str

    def put(self, explanation: Explanation) -> None:
        self._call("Put", pb.PutRequest(match=self.match, explanation=codec.encode_explanation(explanation)))

    def before(self, round: int) -> tuple[Explanation, ...]:
        reply = self._call("List", pb.ListRequest(match=self.match, before_round=round))
        return tuple(map(codec.decode_explanation, pb.ListReply.FromString(reply).explanations))

    def _call(self, method: str, request: Message) -> bytes:
        try:
            return self.endpoint.call(service_name("archive"), method, request.SerializeToString(), SECONDS)
        except ProtocolError as error:
            raise Outage(f"the archive {error}") from None
