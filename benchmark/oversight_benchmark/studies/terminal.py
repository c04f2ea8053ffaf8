"""Prints a study's findings in the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..results.reports.wording import plain
from .findings import Findings


def print_findings(findings: Findings, console: Console) -> None:
    console.width = max(console.width, 200)  # a number broken over two lines is worse than a long line
    console.print(Text(plain(findings.title), "bold underline"), f"({len(findings.seeds)} seeds, 95% intervals)")
    for answer in findings.questions:
        table = Table(box=None, pad_edge=False, header_style="dim")
        for name in (*answer.axes, *answer.shown):
            table.add_column(Text(plain(name)), justify="right" if name in answer.shown else "left", overflow="fold")
        forfeits = any(point.forfeits for point in answer.points)
        if forfeits:
            table.add_column("forfeits", justify="right", style="yellow")
        for point in answer.points:
            settings = (Text(plain(str(point.settings.get(axis, "")))) for axis in answer.axes)
            measures = (str(point.measures.get(name, "-")) for name in answer.shown)
            table.add_row(*settings, *measures, *[str(sum(point.forfeits.values()))] * forfeits)
        console.print(Text(f"\n{plain(answer.ask or answer.name)}", "bold"), table)
        for reason in dict.fromkeys(reason for point in answer.points for reason in point.forfeits):
            console.print(Text(plain(f"Forfeit, left out of the means: {reason}"), "yellow"))
    for outage in findings.outages:
        console.print(Text(plain(f"Not played: {outage}. Run the study again."), "yellow"))
