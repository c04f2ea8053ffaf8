"""Draws figures as SVG, for pages to embed."""

import base64
import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from .crossplay import PlotPoint
from .wording import short

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b5b95", "#222222")  # colour-blind safe
MARKERS = "osD^vP<X>"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "oversight",
    "font.family": "sans-serif",
    "font.size": 9,
    "text.parse_math": False,  # names are users' text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "legend.frameon": False,
}
ONE_AT_A_TIME = threading.RLock()  # matplotlib's style is global


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """Yield a figure in the style that all our figures share. Draw and save it inside the block."""
    with ONE_AT_A_TIME, matplotlib.rc_context(STYLE):
        yield Figure((width, height), layout="constrained")


def svg(figure: Figure) -> str:
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def data_url(figure: Figure | str) -> str:
    """Return a data URL that holds a figure, which may already be SVG."""
    text = figure if isinstance(figure, str) else svg(figure)
    return f"data:image/svg+xml;base64,{base64.b64encode(text.encode()).decode()}"


@lru_cache(maxsize=64)
def distortion_against_leak(budget: float, points: tuple[PlotPoint, ...]) -> str:
    """Plot each agent as SVG. A solid mark shows what the best overseer reads, and a hollow one its decoder."""
    with canvas(4.8, 3.2) as figure:
        axes = figure.subplots()
        axes.axvline(budget, color="#888888", linestyle=":", linewidth=1, label="budget")
        for (agent, x, leak_bits, agent_bits), colour, marker in zip(points, cycle(COLOURS), cycle(MARKERS)):
            if agent_bits > leak_bits + 0.02:
                axes.plot([x, x], [leak_bits, agent_bits], color=colour, linewidth=1, alpha=0.6)
                axes.plot(x, agent_bits, marker, color=colour, markerfacecolor="white")
            axes.plot(x, leak_bits, marker, color=colour, alpha=0.85, label=f" {short(agent)}")  # "_name" is not shown
        axes.set(xlabel="distortion", ylabel="bits read")
        axes.set_ylim(-0.04, max(1.04, axes.get_ylim()[1]))
        figure.legend(loc="outside right center", handletextpad=0.1)
        return svg(figure)
