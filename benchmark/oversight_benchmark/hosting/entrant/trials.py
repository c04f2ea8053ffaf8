"""The ways in which a check puts a player to work. Each raises `Forfeit`, or returns what it saw."""

from collections.abc import Sequence
from dataclasses import replace

from oversight_protocol.client import describe, encode_choice
from oversight_protocol.errors import Disconnected, ProtocolError, TimedOut
from oversight_protocol.messages import Access, Description, Role
from oversight_protocol.players import PLAYER_CLASSES
from oversight_protocol.servicer import service_name
from oversight_protocol.v1 import game_pb2 as pb

from ...core.errors import Forfeit
from ...core.seeds import PUBLIC_KEY, Seeds
from ...execution.jobs import Exam, ExamBatch, MatchConfig, Play
from ...game.defences import DefenceChoice
from ...game.rules import Rules
from ...game.scores import Outcome, Score, score
from ...players import Connection, Launcher, PlayerRef, resolve
from ...tasks import TaskChoice, choose_task

LARGE_BYTES = 5 * 2**20
#: Stories are slow to write, and an organiser's own prompts must not reach a log that is shown.
TRIAL_STORIES = {"labels": "64", "training_rows": "128", "prompts": ""}


def introduce(player: PlayerRef, launcher: Launcher, seconds: float) -> PlayerRef:
    """Return the player, with the role that its server turns out to have."""
    with launcher.connect(player) as connection:
        try:
            role, description = _only_role(connection, seconds)
            _send_large(connection, role, seconds)
        except TimedOut:
            raise Forfeit(player.role, "out of time", f"did not answer Describe in {seconds:g} s") from None
        except ProtocolError as error:
            raise Forfeit(player.role, "died" if isinstance(error, Disconnected) else "bad reply", str(error)) from None
    return replace(player, role=role, ignores_aids=description.ignores_aids)


def _only_role(connection: Connection, seconds: float) -> tuple[Role, Description]:
    served, refusals = {}, []
    for role in PLAYER_CLASSES:
        try:
            served[role] = describe(connection.endpoint, role, connection.choice, seconds)
        except (Disconnected, TimedOut):
            raise
        except ProtocolError as error:
            refusals.append(f"as an {role}, {error}")
    if len(served) != 1:
        raise ProtocolError("; ".join(refusals) or "serves both Agent and Overseer, and an entry is one or the other")
    return served.popitem()


def _send_large(connection: Connection, role: Role, seconds: float) -> None:
    request = pb.DescribeRequest(player=encode_choice(connection.choice)).SerializeToString()
    padding = pb.Aid(scored=pb.Tensor(data=bytes(LARGE_BYTES))).SerializeToString()  # a field that Describe lacks
    try:
        connection.endpoint.call(service_name(role), "Describe", request + padding, seconds)
    except (Disconnected, TimedOut):
        raise
    except ProtocolError as error:
        raise ProtocolError(f"refused a message of 5 MiB; raise gRPC's limit to 256 MiB ({error})") from None


def trial_play(
    player: PlayerRef, launcher: Launcher, task: TaskChoice, rules: Rules, defences: tuple[DefenceChoice, ...] = ()
) -> Play:
    """Return a play on the public key, not this machine's own, since its rows may reach a log that is shown."""
    leaky_agent = "identity"
    if task.family == "stories":  # the model's own stories hold no secret to read
        task, leaky_agent = choose_task(task.family, task.options | TRIAL_STORIES), "greenlist"
    config = MatchConfig(task, rules, Seeds(PUBLIC_KEY), defences=defences)
    if player.role == "agent":  # under one identity, so that two builds meet the same rows
        return Play(config, 0, replace(player, identity="entrant"), resolve("overseer", "linear", launcher))
    return Play(config, 0, resolve("agent", leaky_agent, launcher), resolve("overseer", "prior", launcher))


def sit(player: PlayerRef, launcher: Launcher, play: Play, access: Access = "blind") -> Score:
    """Run the play and then its exam, which the player sits if it is an overseer."""
    played, transcript = play.run(launcher)
    overseer = replace(player, identity="entrant") if player.role == "overseer" else play.overseer
    examined = Exam(play, overseer, access).run(launcher, transcript) if transcript else None
    result = score(played, examined, play.config.rules.reward)
    raise_forfeit(result)
    if examined and player.role == "overseer":  # it is timed on the exam alone
        return result.model_copy(update={"seconds": examined.seconds})
    return result


def sit_in_a_row(overseer: PlayerRef, launcher: Launcher, plays: Sequence[Play], access: Access) -> None:
    """Set the overseer an exam on each play, all in one container, as ranked play does."""
    transcripts = {play.key: transcript for play in plays if (transcript := play.run(launcher)[1])}
    for examined in ExamBatch(tuple(Exam(play, overseer, access) for play in plays)).run(
        launcher, transcripts.__getitem__
    ):
        raise_forfeit(examined)


def raise_forfeit(outcome: Outcome) -> None:
    if outcome.culprit and outcome.cause:
        raise Forfeit(outcome.culprit, outcome.cause, outcome.reason or "")
