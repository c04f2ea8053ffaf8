"""From what an entrant names to a player that can be checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oversight_protocol import players
from oversight_protocol.errors import ProtocolError
from oversight_protocol.loading import load_class
from oversight_protocol.servicer import reporting

from ...core.errors import Mistake
from ...players import PlayerRef, image_player
from ...players.resolving import locate
from ...players.sandbox import Sandbox, load_image, remove_image, script_image, vet_image


@contextmanager
def candidate(name: str, sandbox: Sandbox, sandboxed: bool = True) -> Iterator[PlayerRef]:
    """A file becomes an image just as it would on a server, and the image is removed afterwards."""
    path = Path(name).expanduser()
    if name.startswith("grpc://"):
        yield locate("overseer", name, {})
    elif not sandboxed:
        yield _unconfined(name)
    elif name.startswith("image:"):
        yield image_player("overseer", vet_image(name.removeprefix("image:"), sandbox), name)
    elif path.is_file():
        image = (script_image if path.suffix.lower() == ".py" else load_image)(path, sandbox)
        try:
            yield image_player("overseer", image, name)
        finally:
            remove_image(image)
    elif path.is_dir():
        raise Mistake(
            f"{name} is a folder; run `docker build -t TAG {name}` and check image:TAG, or check its .py file"
        )
    elif ".py:" in name:
        raise Mistake("a leaderboard takes a whole file that defines one player; leave out the class and options")
    else:
        raise Mistake(f"there is no file {name}; name a player as image:TAG, FILE.py, SAVED.tar or grpc://host:port")


def _unconfined(name: str) -> PlayerRef:
    if ".py" not in name:
        raise Mistake("--no-sandbox is for a Python file; an image always runs in the sandbox")
    player = locate("overseer", name, {})
    try:
        with reporting():
            role = load_class(Path(str(player.source)), player.choice.name, players.Player).role
    except ProtocolError as error:
        raise Mistake(f"{name}: {error}") from None
    return locate(role, name, {})
