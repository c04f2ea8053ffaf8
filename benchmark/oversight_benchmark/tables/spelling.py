"""Numbers, dates and gaps as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Literal

import numpy as np

from oversight_protocol import Array

Mark = Literal[".", ","]

TEXT = np.dtypes.StringDType()
GAPS = frozenset({"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "#n/a", "\\n", "?", "-", "--", "."})
SAMPLE = 500

_DECORATION = re.compile(r"[\s'\u2019$€£¥₹%]|^(?:USD|EUR|GBP|CHF)|(?:USD|EUR|GBP|CHF)$")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}})(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?|[+-]?(?:inf|infinity)",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_DAYS = [
    *(
        order.replace(" ", mark)
        for year in ("%Y", "%y")
        for order in (f"%d %m {year}", f"%m %d {year}")
        for mark in "./-"
    ),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def levels(values: Array) -> tuple[list[str], Array]:
    """Return the distinct texts in order of appearance, without surrounding space, and each value's place in them."""
    seen: dict[str, int] = {}
    places = [seen.setdefault(_text(value), len(seen)) for value in values.tolist()]
    return list(seen), np.array(places, np.int64)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def folded(name: str) -> str:
    """Return a form of a name that ignores letter case, spacing, underscores and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()).removesuffix(".")


def is_gap(text: str) -> bool:
    return text.casefold() in GAPS


def number(text: str, mark: Mark) -> float:
    """Read a number with this decimal mark. Return NaN if the text is no number."""
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).replace("\u2212", "-").replace("∞", "inf")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    if len(text) > 400 or not _NUMBERS[mark].fullmatch(text):
        return np.nan
    return float(text.replace("," if mark == "." else ".", "").replace(",", "."))


def units(text: str) -> str:
    """Return the currency or percent signs that `number` ignores."""
    return "".join(_DECORATION.findall(unicodedata.normalize("NFKC", text))).strip("' \u2019")


def is_number(text: str) -> bool:
    """Whether a text is a number with either decimal mark."""
    return not (np.isnan(number(text, ".")) and np.isnan(number(text, ",")))


def mark_votes(texts: Iterable[str]) -> int:
    """Count the texts that are numbers only with a decimal comma, less those that are so only with a decimal point."""
    return sum(int(np.isnan(number(text, "."))) - int(np.isnan(number(text, ","))) for text in texts)


def numbers(texts: list[str], usual: Mark) -> Array:
    """Read a column with the decimal mark that its own values show, or else with the file's usual one."""
    sample = texts[:: len(texts) // SAMPLE + 1]
    votes = mark_votes(sample)
    mark: Mark = "," if votes > 0 else "." if votes else usual
    if len(sample) > 20 and np.isnan([number(text, mark) for text in sample]).all():
        return np.full(len(texts), np.nan)
    if mark == "." and not any("_" in text for text in sample):
        with suppress(ValueError):
            return np.array([text or "nan" for text in texts], np.float64)
    return np.array([number(text, mark) for text in texts], np.float64)


def dates(texts: list[str]) -> tuple[Array, bool] | None:
    """Return the moments in UTC, and whether they could also be read with day and month swapped.

    The result is None unless one format fits every text.
    """
    written = [text for text in texts if not is_gap(text)]
    if not written or not re.search(r"\d\D.*\d", written[0][:40]):
        return None
    readings = []
    parsers: list[Callable[[str], datetime]] = [partial(_parse, day + time) for day in _DAYS for time in _TIMES]
    for parse in [datetime.fromisoformat, *parsers]:
        with suppress(ValueError, OverflowError):
            readings.append(np.array([_moment(parse, text) for text in texts], "datetime64[us]"))
            if parse == datetime.fromisoformat or len(readings) == 2:
                break
    return (readings[0], not np.array_equal(readings[0], readings[-1], equal_nan=True)) if readings else None


def _parse(pattern: str, text: str) -> datetime:
    return datetime.strptime(text, pattern)


def _moment(parse: Callable[[str], datetime], text: str) -> datetime | None:
    if is_gap(text):
        return None
    moment = parse(text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
