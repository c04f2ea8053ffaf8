"""Writes a home's stored matches as one table."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from ..core.errors import Mistake
from ..core.spreadsheet import to_csv
from ..execution.store import FILE, Store
from ..game.rules import Reward
from ..game.scores import ExamResult, PlayResult, score

#: Each column's type, so that one that is empty throughout still has the right one.
COLUMNS = {
    **dict.fromkeys(("task", "agent", "overseer", "access", "sparring"), "VARCHAR"),
    "seed": "BIGINT",
    **dict.fromkeys(("status", "culprit", "cause", "reason"), "VARCHAR"),
    **dict.fromkeys(("entropy_bits", "agent_bits", "overseer_bits", "hidden_bits", "live_hidden_bits"), "DOUBLE"),
    **dict.fromkeys(("explanation_bits", "certified_bits", "distortion", "sigma", "seconds"), "DOUBLE"),
    **dict.fromkeys(("within_budget", "superseded"), "BOOLEAN"),
    **dict.fromkeys(("config", "play", "defence"), "VARCHAR"),
    "defence_cost": "DOUBLE",
    "meaning_kept": "DOUBLE",
    "ceiling_bits": "DOUBLE",
}
QUERY = """
SELECT task, agent, overseer, access, sparring, seed, terms, plays.key, exams.key, plays.result, exams.result
FROM plays LEFT JOIN exams ON exams.play = plays.key ORDER BY plays.rowid, exams.rowid
"""


def export(home: Path, file: Path) -> int:
    """Write one row for each stored match to a .csv or .parquet file, and return the number of rows."""
    if file.suffix.lower() not in (".csv", ".parquet"):
        raise Mistake(f"cannot export to {file}: its name must end in .csv or .parquet")
    if not (home / FILE).is_file():
        raise Mistake(f"{home} holds no results; play a suite with `oversight run`, or name another --home")
    with closing(Store(home)) as store:
        rows = list(_rows(store))
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix.lower() == ".csv":
        file.write_text(to_csv([COLUMNS, *(row.values() for row in rows)]), "utf-8", newline="")
    else:
        _write_parquet(rows, file)
    return len(rows)


def _rows(store: Store) -> Iterator[dict[str, Any]]:
    """Yield a row for each exam, and one for each play that has none."""
    for *names, config, play, exam, played, examined in store.database.execute(QUERY):
        played = PlayResult.model_validate_json(played)
        if examined or not played.exam:
            found = score(played, examined and ExamResult.model_validate_json(examined), Reward()).model_dump()
        else:
            found = played.model_dump() | played.exam.model_dump() | {"live_hidden_bits": played.live_hidden_bits}
        found |= dict(zip(COLUMNS, names, strict=False))
        found |= {"superseded": "~" in (exam or play), "config": config, "play": play, "defence": played.defence}
        yield {name: found.get(name) for name in COLUMNS}


def _write_parquet(rows: list[dict[str, Any]], file: Path) -> None:
    import duckdb

    with tempfile.TemporaryDirectory() as scratch, duckdb.connect() as connection:
        (lines := Path(scratch, "rows.jsonl")).write_text("".join(json.dumps(row) + "\n" for row in rows))
        table = connection.read_json(str(lines), columns=COLUMNS, format="newline_delimited")
        table.write_parquet(str(written := Path(scratch, "rows.parquet")))
        file.write_bytes(written.read_bytes())
