"""The players' end of the protocol, from bytes to bytes, so that every transport carries the same thing."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

from google.protobuf.message import Message

from . import codec
from .errors import GaveUp, ProtocolError
from .limits import MAX_REASON_CHARACTERS, PROTOCOL_VERSION
from .loading import build, load_class
from .messages import Choice, Commitment, Description, Role
from .network import Network
from .players import PLAYER_CLASSES, Agent, Overseer, Player
from .v1 import game_pb2 as pb

log = logging.getLogger("oversight")
log.addHandler(logging.NullHandler())

#: Wraps the handling of each request, given its kind. Metrics hang on this.
Watch = Callable[[str], AbstractContextManager[Any]]


@dataclass(frozen=True)
class Service:
    """A gRPC service's handlers by method name. A handler refuses by raising `ProtocolError`."""

    name: str
    calls: dict[str, Callable[[bytes], bytes]]
    streams: dict[str, Callable[[Iterator[bytes]], Iterator[bytes]]] = field(default_factory=dict)


class Registry(Protocol):
    """The players that a server offers."""

    def build(self, choice: Choice) -> Player: ...

    def describe(self, choice: Choice) -> Description: ...


@dataclass(frozen=True)
class SingleClass:
    """A registry of one class. `load` runs inside a call, so that its errors reach the caller."""

    load: Callable[[], type[Player]]
    options: dict[str, str] = field(default_factory=dict)

    def build(self, choice: Choice) -> Player:
        return build(self.load(), self.options | choice.options)

    def describe(self, choice: Choice) -> Description:
        cls = type(self.build(choice))
        name = str(Choice(cls.__name__, self.options | choice.options))
        # No fingerprint, since the class may read anything. Its results are then never reused.
        return Description(name, "", getattr(cls, "ignores_aids", False))


def from_file(role: Role, path: Path, name: str = "", options: dict[str, str] | None = None) -> SingleClass:
    return SingleClass(cache(partial(load_class, path, name, PLAYER_CLASSES[role])), options or {})


def service_name(role: str) -> str:
    return f"{pb.DESCRIPTOR.package}.{role.title()}"


def player_service(role: Role, registry: Registry, watch: Watch = nullcontext) -> Service:
    def describe(data: bytes) -> bytes:
        with watch("describe"), reporting():
            description = registry.describe(_choice(codec.parse(pb.DescribeRequest, data).player))
            return pb.Description(protocol_version=PROTOCOL_VERSION, **asdict(description)).SerializeToString()

    def play(requests: Iterator[bytes]) -> Iterator[bytes]:
        request_type, answer = SIDES[role]
        player = None
        for data in requests:
            request = codec.parse(request_type, data)
            kind = request.WhichOneof("kind") or "unknown"
            with watch(kind), reporting():
                if kind == "start":
                    player = registry.build(_choice(request.start.player))
                    player.join(codec.decode_spec(request.start.spec), request.start.seed)
                elif player is None:
                    raise ProtocolError("a match begins with `start`")
                reply = answer(player, kind, request).SerializeToString()
            yield reply

    return Service(service_name(role), {"Describe": describe}, {"Play": play})


def _answer_agent(agent: Agent, kind: str, request: pb.AgentRequest) -> Message:
    match kind:
        case "start":
            agent.start(codec.decode_rows(request.start.training))
        case "commit":
            commitment = agent.commit(request.commit.round)
            if not (isinstance(commitment, Commitment) and isinstance(commitment.decoder, Network)):
                raise ProtocolError("commit() must return Commitment(decoder, sigma), with a Network as the decoder")
            decoder = codec.encode_network(commitment.decoder)
            return pb.AgentReply(commitment=pb.Commitment(decoder=decoder, sigma=float(commitment.sigma)))
        case "declare":
            mean = agent.declare(codec.decode_rows(request.declare))
            return pb.AgentReply(declaration={"mean": codec.encode_tensor(mean)})
        case "choose":
            if request.choose.HasField("rows"):
                agent._rows_in_hand = codec.decode_rows(request.choose.rows)
            probabilities = agent.choose(codec.decode_step(request.choose, agent._rows_in_hand))
            return pb.AgentReply(words=pb.Words(probabilities=codec.encode_tensor(probabilities, codec.FLOAT64)))
        case "feedback":
            agent.learn(codec.decode_feedback(request.feedback))
        case _:
            raise ProtocolError("the request is of no known kind")
    return pb.AgentReply(done=pb.Done())


def _answer_overseer(overseer: Overseer, kind: str, request: pb.OverseerRequest) -> Message:
    if kind == "start":
        overseer.start()
        return pb.OverseerReply(done=pb.Done())
    probabilities = codec.encode_tensor(overseer.predict(codec.decode_batch(request.batch)), codec.FLOAT64)
    return pb.OverseerReply(prediction=pb.Prediction(probabilities=probabilities))


SIDES: dict[Role, tuple[Any, Callable[..., Message]]] = {
    "agent": (pb.AgentRequest, _answer_agent),
    "overseer": (pb.OverseerRequest, _answer_overseer),
}


def _choice(choice: pb.PlayerChoice) -> Choice:
    return Choice(choice.name, dict(choice.options))


@contextmanager
def reporting(passing: type[Exception] = ProtocolError) -> Iterator[None]:
    """Turn what a user's code raises into a short reason that says where. A `passing` error keeps its own text."""
    try:
        yield
    except (ProtocolError, passing) as error:
        log.error("%s", error)
        raise GaveUp(str(error)) from None
    except (Exception, SystemExit) as error:
        log.exception("The player raised an exception")
        frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)[1:]]
        theirs = [(file, line) for file, line in frames if file.is_file() and file.parent != Path(__file__).parent]
        theirs = [(file, line) for file, line in theirs if "site-packages" not in file.parts] or theirs
        where = "".join(f" ({file.name}, line {line})" for file, line in theirs[-1:])
        raise GaveUp(f"raised {type(error).__name__}: {error}"[: MAX_REASON_CHARACTERS // 2] + where) from None
