"""What a user's code read while it produced a result. The result may be reused only while all of that is unchanged."""

import hashlib
import os
from functools import cache
from importlib import metadata
from pathlib import Path

#: The signature that each input had when it was read, by a name such as "file:/data/weights.npy". The other kinds are
#: "folder", "variable", "library" and "cwd". The kind "unknown" gives a reason, and always counts as changed.
Inputs = dict[str, str]

ABSENT, NOT_A_FILE = "absent", "not a file"


def unknown(reason: str) -> Inputs:
    """Return inputs that always count as changed."""
    return {f"unknown:{reason}": ""}


def signature(name: str) -> str | None:
    """Return the signature that the named input has now."""
    kind, _, which = name.partition(":")
    try:
        match kind:
            case "file":
                status = Path(which).stat()
                version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                return _content(which, version) if Path(which).is_file() else NOT_A_FILE
            case "folder":
                return _digest("/".join(sorted({path.name for path in Path(which).iterdir()} - {"__pycache__"})))
            case "variable":
                return _digest(os.environ[which])
            case "library":
                return metadata.version(which)
            case "cwd":
                return str(Path.cwd())
    except (OSError, ValueError, KeyError, metadata.PackageNotFoundError):
        return ABSENT
    return None


def first_change(inputs: Inputs) -> str | None:
    """Return why a result with these inputs cannot be reused, or None if it can."""
    for name, recorded in inputs.items():
        if signature(name) != recorded:
            kind, _, which = name.partition(":")
            return {"unknown": which, "cwd": "the working folder changed"}.get(kind, f"the {kind} {which} changed")
    return None


@cache
def _content(path: str, version: object) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
