"""Writes a study's folder: `results.csv`, an SVG for each question, and `index.html`, which holds its own figures."""

from ..core.spreadsheet import to_csv
from ..results.reports.html import templates
from .findings import Findings
from .measures import MEASURES

OUTCOME = ("seed", "status", "culprit", "reason")


def write_findings(findings: Findings) -> None:
    from ..results.reports.figures import canvas, data_url, svg
    from .figures import draw, size

    rows = list(findings.rows())
    settings = [name for answer in findings.questions for point in answer.points for name in point.settings]
    columns = list(dict.fromkeys(["question", *settings, *OUTCOME, *(name for row in rows for name in row)]))
    table = to_csv([columns, *([row.get(name) for name in columns] for row in rows)])
    (findings.folder / "results.csv").write_text(table, "utf-8", newline="")

    figures = {}
    for answer in findings.questions:
        with canvas(*size(answer)) as figure:
            draw(answer, figure)
            drawing = svg(figure)
        (findings.folder / f"{answer.name}.svg").write_text(drawing, "utf-8")
        figures[answer.name] = data_url(drawing)
    page = templates.get_template("study.html").render(findings=findings, figures=figures, labels=MEASURES)
    (findings.folder / "index.html").write_text(page, "utf-8")
