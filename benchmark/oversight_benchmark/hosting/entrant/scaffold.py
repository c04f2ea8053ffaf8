"""Writes the folder of a working player."""

from pathlib import Path

from oversight_protocol.messages import Role

from ...core.errors import Mistake
from ...players.sandbox import Sandbox, player_files
from ...players.sandbox.settings import PUBLIC_BASE

TEMPLATES = Path(__file__).with_name("templates")
#: The Dockerfile copies the whole folder into an image that the organiser will get, except for these.
IGNORED = b"""\
# Hidden files and folders, such as .env, .git and .venv.
**/.*
# Files that usually hold secrets.
**/*.env
**/*.pem
**/*.key
**/id_rsa*
**/id_ed25519*
**/credentials*
**/secrets.*
**/kaggle.json
**/token
**/token.txt
**/tokens*.csv
# Files that the player does not need.
**/__pycache__
venv
*.tar
*.tar.gz
"""


def new_player(role: Role, folder: Path) -> list[str]:
    """Write a player's folder, and return the names in it.

    It is the stock image's folder with a `player.py` added, so that file runs alike alone and in its own image.
    """
    files = player_files() | {"player.py": (TEMPLATES / f"{role}.py").read_bytes(), ".dockerignore": IGNORED}
    files["Dockerfile"] = files["Dockerfile"].replace(PUBLIC_BASE.encode(), Sandbox().base.encode())
    names = sorted({name.partition("/")[0] for name in files})
    if taken := [name for name in names if (folder / name).exists()]:
        raise Mistake(f"{folder} already holds {', '.join(taken)}; name a new folder")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return names
