"""Writes CSV files in which a spreadsheet will not take users' text for a formula."""

import csv
import io
from collections.abc import Iterable


def to_csv(rows: Iterable[Iterable[object]]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows(map(_as_text, row) for row in rows)
    return file.getvalue()


def _as_text(cell: object) -> object:
    """Quote text that a spreadsheet would run as a formula. Some spreadsheets split cells at semicolons too."""
    if not isinstance(cell, str):
        return cell
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part for part in cell.split(";"))
