"""Identifies the code that scores come from. A result is stored under it, so other code never reuses that result."""

from functools import cache
from pathlib import Path

from oversight_protocol.loading import digest_files, forget_files
from oversight_services.common.code_digest import code_digest
from oversight_services.servers.catalogue import build_digest

from .seeds import digest

PACKAGE = Path(__file__).parents[1]
#: The packages whose code can change a score. A table's rows are digested themselves, so its reader is not here.
SCORING = ("core", "tasks", "game", "players", "execution", "results/boards")


@cache
def scoring_digest(*more: str) -> str:
    """Return a digest of the code, data and libraries behind a score. `more` names further packages to cover."""
    data = digest_files(file for file in (PACKAGE / "tasks/data").iterdir() if file.suffix in (".gz", ".npz"))
    return digest(build_digest(), data, code_digest(PACKAGE / package for package in (*SCORING, *more)))


def forget_loaded_code() -> None:
    """Drop what this process remembers of code on disk, which may have been edited since a notebook's last call."""
    forget_files()
    build_digest.cache_clear()
    scoring_digest.cache_clear()
