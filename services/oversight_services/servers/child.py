"""A child server of one referee: `python -m oversight_services.servers.child ROLE SOCKET [FILE [CLASS]]`.

It ends when its standard input closes, so it never outlives the referee, however that dies.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import cast

from oversight_protocol.messages import Role
from oversight_protocol.server import listen
from oversight_protocol.servicer import Service, from_file, player_service


def _service(role: str, file: str = "", name: str = "") -> Service:
    if role == "archive":
        from ..archive import ExplanationStore, archive_service

        return archive_service(ExplanationStore(Path(file)))
    role = cast(Role, role)
    if file:
        return player_service(role, from_file(role, Path(file), name))
    from .catalogue import Catalogue

    return player_service(role, Catalogue(role))


def _record_inputs(file: Path, record: Path) -> None:
    """Keep all that the player has read in the file `record`, where the referee looks after each match."""
    from ..common.recorder import recorder

    def write(inputs: dict[str, str]) -> None:
        record.with_suffix(".new").write_text(json.dumps(inputs))
        record.with_suffix(".new").replace(record)

    recorder.whole_process, recorder.on_change = True, write
    recorder.watch(file)


def main(role: str, socket: str, *source: str) -> None:
    lifeline = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a player that reads its input must not wait on the lifeline
    server, _ = listen(_service(role, *source), f"unix:{socket}")
    if source and role != "archive":
        _record_inputs(Path(source[0]), Path(socket).with_name("inputs.json"))
    server.start()
    lifeline.read()
    shutil.rmtree(Path(socket).parent, ignore_errors=True)
    os._exit(0)  # without waiting for a player that hangs


if __name__ == "__main__":
    main(*sys.argv[1:])
