"""The boards as rows of a spreadsheet."""

from collections.abc import Iterator

from ...results.boards import Leaderboard

COLUMNS = ("role", "access", "rank", "id", "entrant", "name", "score", "low", "high", "best_known", "seeds", "forfeits")


def leaderboard_rows(leaderboard: Leaderboard) -> Iterator[list[object]]:
    """Yield a header, and then one row for each entry on each board."""
    tasks = [task.name for task in leaderboard.tasks]
    yield [*COLUMNS, *tasks, "ceiling"]
    for board in leaderboard.boards:
        for entry in board.entries:
            score = entry.score.model_dump().values() if entry.score else [None] * 3
            yield [
                *(board.role, board.access, entry.rank, entry.id, entry.entrant, entry.name, *score, entry.best_known),
                *(leaderboard.seeds - entry.seeds_to_go, entry.forfeits, *map(entry.tasks.get, tasks), entry.ceiling),
            ]
