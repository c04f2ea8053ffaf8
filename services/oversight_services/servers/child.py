"""A server that belongs to one parent process.

    python -m oversight_services.servers.child FOLDER ADDRESS ROLE [FILE [NAME [OPTIONS]]]

Once it listens, it writes its address to FOLDER/address. It ends when its standard input closes, so it never outlives
its parent, however that dies. With no FILE it serves the reference players, and NAME is the default one. OPTIONS, in
JSON, are given by a long-lived service, whose children also log their players' errors.
"""

import json
import logging
import os
import shutil
import sys
from pathlib import Path
from typing import cast

from oversight_protocol.messages import Choice, Role
from oversight_protocol.server import listen
from oversight_protocol.servicer import Service, from_file, player_service


def main(folder: Path, address: str, role: str, file: str = "", name: str = "", options: str = "") -> None:
    parent = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a player that reads its input must not wait for the parent
    server, address = listen(_service(role, file, Choice(name, json.loads(options or "{}"))), address)
    if options:
        logging.basicConfig(format="%(message)s")
    elif file and role != "archive":
        _record_inputs(Path(file), folder / "inputs.json")
    server.start()
    _write_whole(folder / "address", address)
    parent.read()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # without waiting for a player that hangs


def _service(role: str, file: str, choice: Choice) -> Service:
    if role == "archive":
        from ..archive import ExplanationStore, archive_service

        return archive_service(ExplanationStore(Path(file)))
    role = cast(Role, role)
    if file:
        return player_service(role, from_file(role, Path(file), choice.name, choice.options))
    if role == "overseer":
        # LightGBM spends over a second importing these if it can, and no reference overseer uses them.
        sys.modules.update(dict.fromkeys(["sklearn", "pandas", "dask"]))  # type: ignore[arg-type]
    from .catalogue import Catalogue

    return player_service(role, Catalogue(role, choice))


def _record_inputs(file: Path, record: Path) -> None:
    """Keep all that the player has read in the file `record`, where the referee looks after each match."""
    from ..common.recorder import recorder

    recorder.whole_process, recorder.on_change = True, lambda inputs: _write_whole(record, json.dumps(inputs))
    recorder.watch(file)


def _write_whole(path: Path, text: str) -> None:
    """Write a file so that its reader never sees a part of it."""
    path.with_suffix(".new").write_text(text, "utf-8")
    path.with_suffix(".new").replace(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
