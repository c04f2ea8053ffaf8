"""The ways in which a check puts a player to work. Each raises `Forfeit`, or returns what it saw."""

from collections.abc import Sequence
from dataclasses import replace

from oversight_protocol.client import describe, encode_choice
from oversight_protocol.errors import Disconnected, ProtocolError, TimedOut
from oversight_protocol.messages import Access, Description, Role
from oversight_protocol.players import PLAYER_CLASSES
from oversight_protocol.servicer import service_name
from oversight_protocol.v1 import game_pb2 as pb

from ..errors import Forfeit
from ..game.rules import Rules
from ..game.scores import Outcome, Score, score
from ..game.seats import Contestant
from ..jobs import Exam, Play, Series, Terms
from ..players import Player, Venue, enrol
from ..seeds import PUBLIC_KEY, Seeds
from ..tasks import TaskChoice

LARGE_BYTES = 5 * 2**20


def introduce(player: Player, venue: Venue, seconds: float) -> Player:
    """The player with the role that its server turns out to have."""
    with venue.connect(player) as contestant:
        try:
            role, description = _only_role(contestant, seconds)
            _send_large(contestant, role, seconds)
        except TimedOut:
            raise Forfeit(player.role, "out of time", f"did not answer Describe in {seconds:g} s") from None
        except ProtocolError as error:
            raise Forfeit(player.role, "died" if isinstance(error, Disconnected) else "bad reply", str(error)) from None
    return replace(player, role=role, ignores_aids=description.ignores_aids)


def _only_role(contestant: Contestant, seconds: float) -> tuple[Role, Description]:
    served, refusals = {}, []
    for role in PLAYER_CLASSES:
        try:
            served[role] = describe(contestant.endpoint, role, contestant.choice, seconds)
        except (Disconnected, TimedOut):
            raise
        except ProtocolError as error:
            refusals.append(f"as an {role}, {error}")
    if len(served) != 1:
        raise ProtocolError("; ".join(refusals) or "serves both Agent and Overseer, and an entry is one or the other")
    return served.popitem()


def _send_large(contestant: Contestant, role: Role, seconds: float) -> None:
    request = pb.DescribeRequest(player=encode_choice(contestant.choice)).SerializeToString()
    padding = pb.Aid(scored=pb.Tensor(data=bytes(LARGE_BYTES))).SerializeToString()  # a field that Describe lacks
    try:
        contestant.endpoint.call(service_name(role), "Describe", request + padding, seconds)
    except (Disconnected, TimedOut):
        raise
    except ProtocolError as error:
        raise ProtocolError(f"refused a message of 5 MiB; raise gRPC's limit to 256 MiB ({error})") from None


def arrange(player: Player, venue: Venue, task: TaskChoice, rules: Rules) -> Play:
    """A play on the public key, whatever this machine's own is: its rows may end up in a log that the entrant reads."""
    terms = Terms(task, rules, Seeds(PUBLIC_KEY))
    if player.role == "agent":  # under one identity, so that two builds meet the same rows
        return Play(terms, 0, replace(player, identity="entrant"), enrol("overseer", "linear", venue))
    return Play(terms, 0, enrol("agent", "identity", venue), enrol("overseer", "prior", venue))


def sit(player: Player, venue: Venue, play: Play, access: Access = "blind") -> Score:
    """The play and then its exam, which the player sits if it is an overseer."""
    played, transcript = play.run(venue)
    overseer = replace(player, identity="entrant") if player.role == "overseer" else play.overseer
    examined = Exam(play, overseer, access).run(venue, transcript) if transcript else None
    result = score(played, examined, play.terms.rules.reward)
    raise_forfeit(result)
    return result


def sit_in_a_row(overseer: Player, venue: Venue, plays: Sequence[Play], access: Access) -> None:
    """In one container, as in ranked play."""
    transcripts = {play.key: transcript for play in plays if (transcript := play.run(venue)[1])}
    for examined in Series(tuple(Exam(play, overseer, access) for play in plays)).run(venue, transcripts.__getitem__):
        raise_forfeit(examined)


def raise_forfeit(outcome: Outcome) -> None:
    if outcome.culprit and outcome.cause:
        raise Forfeit(outcome.culprit, outcome.cause, outcome.reason or "")
