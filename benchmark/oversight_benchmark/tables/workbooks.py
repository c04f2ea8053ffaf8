"""Finds the table in an Excel workbook."""

import re
import zipfile
from collections.abc import Sequence
from typing import Any

from ..core.errors import Mistake
from .grids import HEAD_ROWS, Grid, filled, find_header
from .limits import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES
from .sources import Source

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SUMMARY_ROWS = 30  # a sheet with no more rows than this is too small to audit


def read_workbook(source: Source, wanted: Sequence[str], sheet: str | None = None) -> Grid:
    """Read the `sheet` of that name, or else the longest of those whose header has a `wanted` name."""
    from python_calamine import CalamineWorkbook

    _check_size(source)
    with source.open() as file, CalamineWorkbook.from_filelike(file) as workbook:
        names = [name for name in workbook.sheet_names if not sheet or name.casefold() == sheet.casefold()]
        if not names:
            raise Mistake(f"there is no sheet {sheet!r}, only {', '.join(map(repr, workbook.sheet_names))}")
        sheets, margins = {}, {}
        for name in names:
            loaded = workbook.get_sheet_by_name(name, load_merged_cells=True)
            sheets[name], margins[name] = _rows(loaded, wanted), (loaded.start or (0, 0))[1]
        several = len(workbook.sheet_names) > 1
    named = [name for name, rows in sheets.items() if rows and find_header(rows[:HEAD_ROWS], wanted)[0]]
    best, *others = sorted(named or sheets, key=lambda name: -len(sheets[name]))
    if rivals := [name for name in others if len(sheets[name]) > SUMMARY_ROWS]:
        raise Mistake(
            f"the sheets {', '.join(map(repr, [best, *rivals]))} could each be the table: "
            "save one as a file of its own or, in an audit, name it with --sheet"
        )
    grid = Grid.of(sheets[best], wanted)
    grid.margin = margins[best]
    if several:
        grid.notes.append(f"Only the sheet {best!r} was read.")
    return grid


def _rows(sheet: Any, wanted: Sequence[str]) -> list[list[str]]:
    """A sheet's rows that are not blank. A merged cell's value goes to every cell of data that it covers."""
    rows = [
        [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
        for row in sheet.to_python()
    ]
    if not any(map(filled, rows)):
        return []
    first_row, first_column = sheet.start
    merges = [
        (top - first_row, left - first_column, min(bottom - first_row + 1, len(rows)), right - first_column + 1)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges
        if 0 <= top - first_row < len(rows) and 0 <= left - first_column < len(rows[0])
    ]
    for top, left, bottom, _ in merges:
        for row in rows[top + 1 : bottom]:
            row[left] = rows[top][left]
    # A merged title is not spread sideways, or it would pass for a header.
    places = [index for index, row in enumerate(rows) if filled(row)]
    header = places[find_header([rows[index] for index in places[:HEAD_ROWS]], wanted)[1]]
    for top, left, bottom, right in merges:
        for row in rows[max(top, header + 1) : bottom]:
            row[left:right] = [row[left]] * len(row[left:right])
    return [rows[index] for index in places]


def _check_size(source: Source) -> None:
    with source.open() as file, zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Mistake(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes; save it as CSV or Parquet")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            letters, rows = corner.groups() if corner else (b"", 0)
            if int(rows) * sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])) > MAX_SHEET_CELLS:
                raise Mistake(f"a sheet spans over {MAX_SHEET_CELLS:,} cells; save it as CSV or Parquet")
