"""Tables saved as rows of cells: delimited text, and spreadsheets."""

import csv
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .limits import MAX_SHEET_BYTES, MAX_SHEET_CELLS, check_size
from .spelling import TEXT, folded, levels, mark_votes
from .table import Columns

DELIMITERS = ",;\t| "
HEAD_ROWS = 60
CHUNK_CELLS = 2**21
MAX_CELL_CHARACTERS = 2**24


def read_delimited(path: Path, wanted: str | None) -> Columns:
    """The delimiter is the one under which a header, best one that names the `wanted` column, fits the rows below."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with path.open(encoding=_encoding(path), errors="replace", newline="") as file:
        lines = list(islice(file, HEAD_ROWS))
        delimiter = max(DELIMITERS, key=lambda each: _fit(list(_rows(lines, each, strict=False)), wanted, each))
        file.seek(0)
        columns = _gather(_rows(file, delimiter, strict=True), wanted)
    votes = sum(np.sign(mark_votes(levels(values[:50])[0])) for _, values in columns.named if values.dtype == TEXT)
    columns.mark = "," if votes > 0 or (not votes and delimiter == ";") else "."
    return columns


def read_lines(path: Path) -> Array:
    """One value on each line, with no header that we could tell from a value."""
    lines = path.read_text(_encoding(path), errors="replace").removeprefix("\ufeff").rstrip().splitlines()
    return np.array([line.strip().strip('"') for line in lines], TEXT)


def read_workbook(path: Path, wanted: str | None) -> Columns:
    """Reads the first sheet that has the `wanted` column."""
    from python_calamine import CalamineWorkbook

    _check_workbook(path)
    with CalamineWorkbook.from_path(path) as workbook:
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names]
        sheet = max(sheets, key=lambda each: _fit(list(_cells(each.to_python(nrows=HEAD_ROWS))), wanted)[:2])
        return _gather(_cells(sheet.to_python()), wanted)


def _check_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_SHEET_BYTES:
            raise Mistake(f"it unpacks to over {MAX_SHEET_BYTES:,} bytes; save it as CSV or Parquet")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            letters, rows = corner.groups() if corner else (b"", 0)
            if int(rows) * sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])) > MAX_SHEET_CELLS:
                raise Mistake(f"a sheet spans over {MAX_SHEET_CELLS:,} cells; save it as CSV or Parquet")


def _encoding(path: Path) -> str:
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        found = from_bytes(file.read(2**16) + file.readline(2**20), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    return found.encoding if found else "utf_8"


def _cells(rows: Iterable[Sequence[object]]) -> Iterator[list[str]]:
    for row in rows:
        yield [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]


def _rows(lines: Iterable[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    reader = csv.reader(
        (line.lstrip("\ufeff") for line in lines), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    ended = 0
    try:
        for row in reader:
            ended = reader.line_num
            yield row
    except csv.Error as error:
        raise Mistake(f"line {ended + 1:,} is not valid CSV ({error}); look for a stray quotation mark") from None


def _filled(row: list[str]) -> bool:
    return any(map(str.strip, row))


def _header(head: list[list[str]], wanted: str | None) -> tuple[bool, int]:
    """Whether a header names the `wanted` column, and the header's place among the first rows."""
    counts = [sum(map(bool, map(str.strip, row))) for row in head]
    full = [index for index, count in enumerate(counts) if count > sorted(counts)[len(counts) // 2] / 2]
    naming = [
        index for index in full if wanted and folded(wanted) in (folded(cell.lstrip("#")) for cell in head[index])
    ]
    # A title may mention the secret too, but it fills fewer cells than the header does.
    return bool(naming), max(naming, key=counts.__getitem__) if naming else full[0]


def _fit(head: list[list[str]], wanted: str | None, delimiter: str = "") -> tuple[bool, bool, bool, bool, int]:
    head = list(filter(_filled, head))
    if not head:
        return False, False, False, False, 0
    named, index = _header(head, wanted)
    width = len(head[index])
    return named and width > 1, width > 1, delimiter != " ", width == mode(map(len, head[index:][::-1])), width


def _gather(rows: Iterator[list[str]], wanted: str | None) -> Columns:
    rows = filter(_filled, rows)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise Mistake("it is empty")
    index = _header(head, wanted)[1]
    header, chunks, count = head[index], list[list[Array]](), 0
    check_size(0, len(header))
    chunk = head[index + 1 :] + list(islice(rows, CHUNK_CELLS // len(header)))
    if chunk and all(len(row) == len(header) + 1 and row[-1] for row in chunk):
        header = ["", *header]  # R writes no name above its row names
    while chunk:
        cells = _rectangle([row for row in chunk if row != header], len(header), count)
        count += len(cells)
        check_size(count, len(header))
        chunk = list(islice(rows, CHUNK_CELLS // len(header)))
        chunks.append([_compact(column) if chunk or chunks else column for column in cells.T])
    if not count:
        raise Mistake("it has a header but no rows")
    names = [name.strip() if position else name.lstrip("#").strip() for position, name in enumerate(header)]
    joined = map(_join, zip(*chunks, strict=True))
    named = [
        (name, values)
        for name, values in zip(names, joined, strict=True)
        if name or values.dtype != TEXT or values.any()
    ]
    return Columns([(name or f"column {position + 1}", values) for position, (name, values) in enumerate(named)])


def _rectangle(rows: list[list[str]], width: int, before: int) -> Array:
    for index, row in enumerate(rows):
        if len(row) != width:
            if _filled(row[width:]):
                raise Mistake(
                    f"data row {before + index + 1:,} has {len(row)} cells, but the header has {width}; "
                    "look for a separator inside a value that has no quotes"
                )
            rows[index] = (row + [""] * width)[:width]
    return np.array(rows, TEXT).reshape(len(rows), width)


def _compact(column: Array) -> Array:
    """In a large file, measurements are kept as numbers. Whole numbers stay text, since they may be long names."""
    with suppress(ValueError):
        if any("." in text and not re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) for text in column[:100]):
            return column.astype(np.float64)
    return column.copy()


def _join(parts: Sequence[Array]) -> Array:
    mixed = len({part.dtype for part in parts}) > 1
    return np.concatenate([part.astype(TEXT) for part in parts] if mixed else parts)
