"""Writes the folder of a working player."""

from pathlib import Path

from oversight_protocol.messages import Role

from ...core.errors import Mistake
from ...players.sandbox import Sandbox, player_files
from ...players.sandbox.settings import PUBLIC_BASE

TEMPLATES = Path(__file__).with_name("templates")
IGNORED = b"**/__pycache__\n.git\n.oversight\n.venv\n*.tar\n*.tar.gz\n"


def new_player(role: Role, folder: Path) -> list[str]:
    """It is the stock image's folder with a `player.py`, so that file runs alike alone and in its image."""
    files = player_files() | {"player.py": (TEMPLATES / f"{role}.py").read_bytes(), ".dockerignore": IGNORED}
    files["Dockerfile"] = files["Dockerfile"].replace(PUBLIC_BASE.encode(), Sandbox().base.encode())
    names = sorted({name.partition("/")[0] for name in files})
    if taken := [name for name in names if (folder / name).exists()]:
        raise Mistake(f"{folder} already holds {', '.join(taken)}; name a new folder")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return names
