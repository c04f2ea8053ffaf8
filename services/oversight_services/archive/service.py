"""The archive's gRPC methods."""

from contextlib import nullcontext

from oversight_protocol import codec
from oversight_protocol.errors import ProtocolError
from oversight_protocol.servicer import Service, Watch, service_name
from oversight_protocol.v1 import game_pb2 as pb

from .store import ExplanationStore


def archive_service(store: ExplanationStore, watch: Watch = nullcontext) -> Service:
    def put(data: bytes) -> bytes:
        with watch("put"):
            request = codec.parse(pb.PutRequest, data)
            if not (request.match and request.HasField("explanation")):
                raise ProtocolError("a put needs a match and an explanation")
            store.put(request.match, request.explanation.round, request.explanation.SerializeToString())
            return pb.Done().SerializeToString()

    def list_before(data: bytes) -> bytes:
        with watch("list"):
            request = codec.parse(pb.ListRequest, data)
            found = store.before(request.match, request.before_round)
            return pb.ListReply(explanations=map(pb.Explanation.FromString, found)).SerializeToString()

    return Service(service_name("archive"), {"Put": put, "List": list_before})
