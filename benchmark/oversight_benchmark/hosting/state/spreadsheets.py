"""A roster comes from a spreadsheet, and tokens and boards go back to one."""

import csv
import io
from collections.abc import Iterator

from ...core.errors import Mistake
from ...results.boards import Leaderboard
from .submission import tidy_name

MAX_ROSTER_BYTES = 2**22
HEADINGS = ("entrant", "team", "team name", "name", "full name")
COLUMNS = ("role", "access", "rank", "id", "entrant", "name", "score", "low", "high", "best_known", "seeds", "forfeits")


def read_roster(data: bytes) -> list[str]:
    """One name on each line, or a table with a column that has one of `HEADINGS`."""
    if len(data) > MAX_ROSTER_BYTES:
        raise Mistake(f"the roster is over {MAX_ROSTER_BYTES:,} bytes")
    try:
        cells = _name_cells(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Mistake("the roster is not UTF-8; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise Mistake(f"the roster is not CSV: {error}") from None
    names = []
    for cell in filter(str.strip, cells):
        try:
            names.append(tidy_name(cell))
        except ValueError as error:
            raise Mistake(f"the roster has {cell[:80]!r}, but {error}") from None
    if not names:
        raise Mistake("the roster names nobody")
    return names


def _name_cells(text: str) -> list[str]:
    tables = [list(csv.reader(io.StringIO(text, newline=None), delimiter=each)) for each in ",;\t"]
    for rows in tables:
        for number, row in enumerate(rows):
            headings = [cell.strip().lower() for cell in row]
            if columns := [headings.index(heading) for heading in HEADINGS if heading in headings]:
                return [row[columns[0]] for row in rows[number + 1 :] if len(row) > columns[0]]
    if any(len(row) > 1 for rows in tables for row in rows):
        raise Mistake(f"the roster has several columns; head the one with the names {', '.join(HEADINGS)}")
    return [row[0] for row in tables[0] if row]


def leaderboard_rows(leaderboard: Leaderboard) -> Iterator[list[object]]:
    tasks = [task.name for task in leaderboard.tasks]
    yield [*COLUMNS, *tasks]
    for board in leaderboard.boards:
        for entry in board.entries:
            score = entry.score.model_dump().values() if entry.score else [None] * 3
            yield [
                *(board.role, board.access, entry.rank, entry.id, entry.entrant, entry.name, *score, entry.best_known),
                *(leaderboard.seeds - entry.seeds_to_go, entry.forfeits, *map(entry.tasks.get, tasks)),
            ]
