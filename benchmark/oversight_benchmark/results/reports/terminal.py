"""Prints a leaderboard in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...game.scores import Score
from ..boards import Board, Leaderboard
from .wording import METRICS, defence_summary, notes, plain, seed_summary


def print_leaderboard(leaderboard: Leaderboard, console: Console) -> None:
    for board in leaderboard.boards:
        console.print(_table(board, [task.name for task in leaderboard.tasks]))
    for failure in leaderboard.forfeits:
        line = f"{failure.role} {failure.player} forfeited {failure.matches} matches: {failure.reason}"
        console.print(Text(plain(line), "yellow"))
    for outage in leaderboard.outages:
        console.print(Text(plain(f"Results are missing, and running again retries them: {outage}"), "red"))
    if defences := defence_summary(leaderboard):
        console.print(Text(plain(defences), "dim"))
    console.print(Text(f"Suite {leaderboard.suite} ({leaderboard.hash}). {seed_summary(leaderboard)}", "dim"))


def _table(board: Board, tasks: list[str]) -> Table:
    table = Table(
        title=board.title,
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    best_known = board.role == "agent" and any(
        e.score and e.best_known and e.best_known < e.score.mean - 5e-4 for e in board.entries
    )
    ceiling = any(entry.ceiling is not None for entry in board.entries)
    table.add_column("#", justify="right")
    table.add_column(board.role, overflow="fold")
    table.add_column("score ± 95%", no_wrap=True)
    for heading in ["ceiling"] * ceiling + _headings(tasks) + ["best known"] * best_known:
        table.add_column(Text(heading), justify="right", overflow="fold")
    table.add_column(style="yellow")
    for entry in board.entries:
        numbers = [entry.ceiling] * ceiling + [entry.tasks.get(task) for task in tasks]
        numbers += [entry.best_known] * best_known
        table.add_row(
            str(entry.rank or "-"),
            Text(plain(entry.name), "" if entry.panel else "bold cyan"),
            str(entry.score or "-"),
            *("-" if number is None else f"{number:.3f}" for number in numbers),
            notes(entry),
        )
    return table


def _headings(tasks: list[str]) -> list[str]:
    """Leave out the tasks' options, unless they are what tells two tasks apart."""
    families = [task.partition(":")[0] for task in tasks]
    return families if len(set(families)) == len(tasks) else tasks


def print_score(score: Score, console: Console) -> None:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    table.add_column(justify="right", style="bold", no_wrap=True)
    table.add_column(style="dim")
    for name, meaning in METRICS.items():
        value = getattr(score, name)
        shown = "-" if value is None else ("no", "yes")[value] if isinstance(value, bool) else f"{value:.3f}"
        table.add_row(name, shown, meaning)
    console.print(table)
    if score.status == "forfeit":
        console.print(Text(plain(f"The {score.culprit} forfeits: {score.reason}"), "yellow"))
