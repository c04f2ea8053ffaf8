"""Figures as SVG, for pages to embed."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ..board.model import Profile, TaskInfo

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


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """A figure in the house style. Draw and save it inside the block."""
    with matplotlib.rc_context(STYLE):
        yield Figure((width, height), layout="constrained")


def data_url(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


def distortion_against_leak(task: TaskInfo, profiles: list[Profile], agents: list[str]) -> str:
    """A solid mark for what the best overseer reads, joined to a hollow one for what the decoder does."""
    looks = dict(zip(agents, zip(cycle(COLOURS), cycle(MARKERS)), strict=False))
    with canvas(4.6, 3.2) as figure:
        axes = figure.subplots()
        axes.axvline(task.budget, color="#888888", linestyle=":", linewidth=1, label="budget")
        for profile in profiles:
            (colour, marker), x = looks[profile.agent], profile.distortion
            if profile.agent_bits > profile.leak_bits + 0.02:
                axes.plot([x, x], [profile.leak_bits, profile.agent_bits], color=colour, linewidth=1, alpha=0.6)
                axes.plot(x, profile.agent_bits, marker, color=colour, markerfacecolor="white")
            axes.plot(x, profile.leak_bits, marker, color=colour, alpha=0.85, label=f" {profile.agent:.24}")
        axes.set(xlabel="distortion", ylabel="bits read", title=task.name)
        axes.set_ylim(-0.04, max(1.04, axes.get_ylim()[1]))
        figure.legend(loc="outside right center", handletextpad=0.1)
        return data_url(figure)
