"""Where players and the archive run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from oversight_protocol.client import Endpoint, InProcess, Remote, describe
from oversight_protocol.errors import Disconnected
from oversight_protocol.messages import Description
from oversight_protocol.servicer import Registry, SingleClass, from_file, player_service
from oversight_services.servers.catalogue import Catalogue

from ..core.errors import Forfeit
from .player import Connection, PlayerRef
from .processes import warm
from .sandbox import ContainerSupply, Sandbox, run_player, vet_image

DESCRIBE_SECONDS = 60
#: An overseer needs one for the live rounds, and a fresh one for the exam.
CONTAINERS_IN_A_MATCH = {"agent": 1, "overseer": 2}


@dataclass(frozen=True)
class Launcher:
    """Starts players, and connects the referee to them."""

    #: Play reference and file players inside this process, where a debugger reaches them.
    in_process: bool = False
    #: Addresses of running services, by "agent", "overseer" and "archive". Reference names resolve to these.
    services: dict[str, str] = field(default_factory=dict)
    #: Where `image:` players run, in a fresh container for each connection.
    sandbox: Sandbox = field(default_factory=Sandbox)
    #: Starts those containers ahead of need. A launcher that has one cannot be sent to a worker.
    containers: ContainerSupply | None = None

    def vet(self, player: PlayerRef) -> str:
        """Return the id of the player's image, once it has been seen to start."""

        def start_early(image: str) -> None:
            if self.containers:
                self.containers.start(image, CONTAINERS_IN_A_MATCH[player.role])

        return vet_image(str(player.source), self.sandbox, start_early)

    def describe(self, player: PlayerRef) -> Description:
        if player.kind == "reference":  # needs no server
            return describe(_in_process(player), player.role, player.choice, DESCRIBE_SECONDS)
        with self.connect(player, plays=False) as connection:
            return describe(connection.endpoint, player.role, player.choice, DESCRIBE_SECONDS)

    def prepare(self, *players: PlayerRef) -> None:
        """Start the players' servers side by side."""
        for player in players:
            if self._is_child(player):
                warm.get(*_arguments(player))

    def release(self) -> None:
        """Stop the servers that this thread started, and remove the containers that are left."""
        warm.stop()
        if self.containers:
            self.containers.close()

    @contextmanager
    def connect(self, player: PlayerRef, plays: bool = True) -> Iterator[Connection]:
        """Yield a connection to the player. Unless it `plays`, it must be shown no rows."""
        if self._is_child(player):
            with _child(player) as connection:
                yield connection
        elif player.kind == "image" and self.containers:
            with self.containers.connect(str(player.source), player.role, keep=not plays) as remote:
                yield Connection(remote, player.choice)
        elif player.kind == "image":
            with run_player(str(player.source), player.role, self.sandbox) as remote:
                yield Connection(remote, player.choice)
        elif address := self._address(player):
            # Our own services may be restarting, and are worth waiting for.
            with closing(Remote(address, patient=player.kind == "reference")) as remote:
                yield Connection(remote, player.choice)
        else:
            yield Connection(_in_process(player), player.choice)

    @contextmanager
    def archive(self) -> Iterator[Endpoint]:
        """Connect to the archive service. If there is none, an archive in memory serves the match."""
        if "archive" in self.services:
            with closing(Remote(self.services["archive"], patient=True)) as remote:
                yield remote
        else:
            from oversight_services.archive import ExplanationStore, archive_service

            yield InProcess(archive_service(ExplanationStore(None)))

    def _address(self, player: PlayerRef) -> str | None:
        if player.kind == "remote":
            return str(player.source)
        return self.services.get(player.role) if player.kind == "reference" else None

    def _is_child(self, player: PlayerRef) -> bool:
        return player.kind in ("reference", "file") and not (self.in_process or self._address(player))


def registry_of(player: PlayerRef) -> Registry:
    source = player.source
    if isinstance(source, type):
        return SingleClass(lambda: source)
    if player.kind == "file":
        return from_file(player.role, Path(source), player.choice.name, player.choice.options)
    return Catalogue(player.role, player.choice)


def _in_process(player: PlayerRef) -> InProcess:
    return InProcess(player_service(player.role, registry_of(player)))


def _arguments(player: PlayerRef) -> tuple[str, ...]:
    return (player.role, str(player.source), player.choice.name) if player.kind == "file" else (player.role,)


@contextmanager
def _child(player: PlayerRef) -> Iterator[Connection]:
    server = warm.get(*_arguments(player))
    try:
        yield Connection(server.ready(), player.choice, server.inputs)
    except Disconnected as error:
        raise Disconnected(server.cause_of_death() or str(error)) from None
    except Forfeit as forfeit:
        if forfeit.culprit == player.role and forfeit.silent:
            forfeit.reason = server.cause_of_death() or forfeit.reason
            warm.stop(*_arguments(player))  # a handler keeps running after its deadline
        raise
