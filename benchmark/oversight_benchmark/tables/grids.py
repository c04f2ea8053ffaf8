"""Rows of cells: finds the separator of delimited text, and the header among the first rows."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from statistics import mode

from ..core.errors import Mistake
from .limits import MAX_CELL_CHARACTERS, check_size
from .sources import Source
from .spelling import folded, is_gap, is_number

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data", ".test", ".dat")
DELIMITERS = ",;\t| "
NO_DELIMITER = "\x1f"
HEAD_ROWS = 60
HEAD_LINES = 300


@dataclass
class Grid:
    """The rows of a file that are not blank. `head` holds the first few, and `rest` yields the others."""

    head: list[list[str]]
    rest: Iterator[list[str]]
    #: The place in `head` of the table's first row, below any title.
    start: int
    #: Whether that row has one of the wanted names, and so is certainly the header.
    named: bool
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)
    #: The number of blank columns to the left of the rows' cells.
    margin: int = 0

    @classmethod
    def of(cls, rows: Iterable[list[str]], wanted: Sequence[str], delimiter: str = "") -> "Grid":
        rest = filter(filled, rows)
        head = list(islice(rest, HEAD_ROWS))
        if not head:
            raise Mistake("it is empty")
        named, start = find_header(head, wanted)
        check_size(0, len(head[start]))
        return cls(head, rest, start, named, delimiter)

    def rows_from(self, start: int) -> Iterator[list[str]]:
        return chain(self.head[start:], self.rest)


@contextmanager
def open_delimited(source: Source, wanted: Sequence[str], may_be_list: bool = False) -> Iterator[Grid]:
    """Read text with the separator under which a header, at best one with a `wanted` name, fits the rows below it.

    With `may_be_list`, a file without such a header is split only if all its first rows split alike.
    """
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with source.open_text() as file:
        lines = list(islice(file, HEAD_LINES))
        if any("\0" in line for line in lines[:2]):
            raise Mistake("it holds null bytes, so it is not text, or is UTF-16 without a mark: save it as UTF-8")
        delimiter = _delimiter(lines, wanted, may_be_list, source.suffix)
        quoted = delimiter != "\t" or not _quotes_are_text(source, lines)
        rows = _rows(chain(lines, file), delimiter, strict=True, quoted=quoted)
        yield Grid.of(_single_cells([*lines, *file]) if delimiter == NO_DELIMITER else rows, wanted, delimiter)


def _delimiter(lines: list[str], wanted: Sequence[str], may_be_list: bool, suffix: str) -> str:
    heads = {
        each: list(islice(filter(filled, _rows(lines, each, strict=False)), HEAD_ROWS))
        for each in (DELIMITERS.strip(" ") if may_be_list else DELIMITERS)
    }
    fits = {each: _fit(head, wanted, each) for each, head in heads.items()}
    best = max(fits, key=fits.__getitem__)
    if fits[best][0]:
        return best
    names = set(map(folded, wanted))
    if any(folded(line.strip().strip('"')) in names for line in islice(filter(str.strip, lines), 5)):
        return NO_DELIMITER
    even = len({len(row) for row in heads[best]}) == 1 and fits[best][1] and (suffix != ".txt" or best == "\t")
    return NO_DELIMITER if may_be_list and not even else best


def _fit(head: list[list[str]], wanted: Sequence[str], delimiter: str) -> tuple[bool, bool, bool, bool, int]:
    """How well a separator suits the first rows. A larger tuple is better."""
    if not head:
        return False, False, False, False, 0
    named, start = find_header(head, wanted)
    width = len(head[start])
    even = width == mode(map(len, head[start:][::-1]))
    return named and width > 1 and (even or delimiter != " "), width > 1, delimiter != " ", even, width


def _quotes_are_text(source: Source, first_lines: list[str]) -> bool:
    """Whether tab-separated text leaves its quotation marks unescaped: it is no valid CSV, but its lines are rows."""
    tabs = mode(line.count("\t") for line in reversed(first_lines) if line.strip())
    with source.open_text() as file:
        whole = {line.count("\t") == tabs for line in file if '"' in line}
    if whole == {True}:
        with source.open_text() as file:
            try:
                deque(_rows(file, "\t", strict=True), maxlen=0)
            except Mistake:
                return True
    return False


def _rows(lines: Iterable[str], delimiter: str, strict: bool, quoted: bool = True) -> Iterator[list[str]]:
    # Files that were joined end to end have a byte-order mark in the middle.
    lines = (line.lstrip("\ufeff") for line in lines)
    reader = csv.reader(
        lines, delimiter=delimiter, quotechar='"' if quoted else None, skipinitialspace=True, strict=strict
    )
    ended = 0
    try:
        for row in reader:
            ended = reader.line_num
            yield row
    except csv.Error as error:
        raise Mistake(f"line {ended + 1:,} is not valid CSV ({error}); look for a stray quotation mark") from None


def _single_cells(lines: list[str]) -> list[list[str]]:
    """One cell on each line. Quotation marks are CSV's if they can be, and otherwise part of the text."""
    try:
        return list(_rows(lines, NO_DELIMITER, strict=True))
    except Mistake:
        return [[line.rstrip("\r\n")] for line in lines]


def filled(row: Sequence[str]) -> bool:
    return any(map(str.strip, row))


def find_header(head: list[list[str]], wanted: Sequence[str]) -> tuple[bool, int]:
    """Return whether one of the first rows has a `wanted` name, and its place, or else that of the first full row."""
    counts = [sum(map(bool, map(str.strip, row))) for row in head]
    usual = sorted(counts)[len(counts) // 2]
    # A number among the wanted names could as well be a value.
    names = {folded(name) for name in wanted if not re.fullmatch(r"[\d.]*", name)}
    # The heading of an index is blank, which in a table of two columns is half of the header.
    full = [
        index
        for index, (row, count) in enumerate(zip(head, counts, strict=True))
        if count > usual / 2 or (len(row) == usual == 2 and not row[0])
    ]
    naming = [index for index in full if names and any(folded(cell.lstrip("#")) in names for cell in head[index])]
    # A value may equal a wanted name, as "smoker" does, and the real header above it may lack that name.
    if naming and not (naming[0] > full[0] and _share_like_data(head, naming[0]) == 1):
        # A title may mention a name too. The header is then the next row that fills more cells.
        fuller = next((index for index in full if index > naming[0] and counts[index] > counts[naming[0]]), -1)
        return True, fuller if fuller in naming and _share_like_data(head, fuller) < 0.5 else naming[0]
    width = mode(len(head[index]) for index in reversed(full))
    return False, next(index for index in full if len(head[index]) >= width - 1 and not _is_comment(head, index))


def likeness(row: list[str], body: list[list[str]]) -> tuple[list[bool], list[bool]]:
    """Compare a row with those below it.

    Return whether it has a number in each column of numbers, and a known category in each column of categories.
    """
    body = [each for each in body if len(each) == len(row) and each != row]
    numeric, recurring = [], []
    for cell, below in zip(row, zip(*body, strict=True), strict=False):
        written = [text.strip() for text in below if not is_gap(text.strip())]
        if is_gap(cell.strip()) or not written:
            continue
        if sum(map(is_number, written)) >= 0.8 * len(written):
            numeric.append(is_number(cell))
        elif len(set(written)) <= len(written) / 3:
            recurring.append(cell.strip() in written)
    return numeric, recurring


def _share_like_data(head: list[list[str]], index: int) -> float:
    alike = list(chain(*likeness(head[index], head[index + 1 :])))
    return sum(alike) / max(1, len(alike))


def _is_comment(head: list[list[str]], index: int) -> bool:
    """Of several lines that begin with #, only the last can be the header."""
    return index + 1 < len(head) and head[index][0].startswith("# ") and head[index + 1][0].startswith("# ")


def fit_to_width(row: list[str], width: int, number: int) -> list[str]:
    """Pad or trim data row `number` to `width` cells. Only empty cells may be trimmed."""
    if filled(row[width:]):
        raise Mistake(
            f"data row {number:,} has {len(row)} cells, but the header has {width}; "
            "look for a separator inside a value that has no quotes"
        )
    return (row + [""] * width)[:width]
