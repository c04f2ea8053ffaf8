"""Lets a result show as a table in a notebook."""

from collections.abc import Iterable, Mapping
from html import escape
from itertools import islice

MOST_ROWS = 200


class Tabular:
    """A mixin for results. A subclass defines `rows`, and a notebook then shows those rows as a table."""

    def rows(self) -> Iterable[Mapping[str, object]]:
        """Return one flat dictionary for each row, ready for `pandas.DataFrame`."""
        raise NotImplementedError

    def _repr_html_(self) -> str:
        rows = list(islice(self.rows(), MOST_ROWS + 1))
        columns = list(dict.fromkeys(name for row in rows for name in row))
        lines = [_line("th", columns), *(_line("td", map(row.get, columns)) for row in rows[:MOST_ROWS])]
        more = f"<p>These are the first {MOST_ROWS} rows. <code>rows()</code> gives them all.</p>"
        # The classes stop Jupyter from reading a user's dollar signs as mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>' + more * (len(rows) > MOST_ROWS)


def _line(tag: str, cells: Iterable[object]) -> str:
    texts = ("" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"
