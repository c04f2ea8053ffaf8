"""One figure for each question. Every setting that varies gets an axis, a line or a panel, so none is averaged away."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..results.intervals import Estimate
from ..results.reports.figures import COLOURS, MARKERS
from .definition import Value
from .findings import Answer, Point
from .measures import MEASURES

PANELS_ACROSS = 4
MAX_PANELS = 48
DASHES = ("-", "--", ":", "-.")


def size(answer: Answer) -> tuple[float, float]:
    down, across = _layout(answer)
    return max(5.6, 2.9 * across + 0.6), 2.4 * down + (0 if answer.plot.against else 0.6)


def draw(answer: Answer, figure: Figure) -> None:
    places = iter(figure.subplots(*_layout(answer), squeeze=False).ravel())
    legend: dict[str, Line2D] = {}
    panels = _panels(answer)
    for measures in _rows(answer):
        row = [(next(places), title * (len(panels) > 1), points) for title, points in panels.items()]
        for axes, title, points in row:
            if answer.plot.against:
                _heat(axes, answer, points, measures[0])
                axes.set_title("\n".join(filter(None, [title, _label(measures[0])])), fontsize=9)
            else:
                legend |= _lines(axes, answer, points, measures)
                axes.set_title(title, fontsize=9)
        if not answer.plot.against:
            _share_scale([axes for axes, _, _ in row], measures)
    for spare in places:
        spare.set_axis_off()
    if len(legend) > 1:
        across = max(1, int(figure.get_figwidth() * 13 / (max(map(len, legend)) + 8)))
        figure.legend(legend.values(), [f" {name}" for name in legend], loc="outside lower center", ncols=across)


def _rows(answer: Answer) -> Sequence[Sequence[str]]:
    return [[measure] for measure in answer.plot.measures] if answer.plot.against else answer.plot.y


def _panels(answer: Answer) -> dict[str, list[Point]]:
    plot = answer.plot
    names = [axis for axis in answer.axes if axis not in (plot.x, plot.against)] if plot.against else plot.panels
    panels = _grouped(answer.points, [name for name in names if name != plot.x])
    return dict(list(panels.items())[: max(1, MAX_PANELS // len(_rows(answer)))])


def _layout(answer: Answer) -> tuple[int, int]:
    panels, rows = len(_panels(answer)), len(_rows(answer))
    across = min(PANELS_ACROSS, rows if panels == 1 else panels)
    return -(-panels * rows // across), across


def _grouped(points: Iterable[Point], names: Sequence[str], joined: bool = False) -> dict[str, list[Point]]:
    """Group points by the values of these settings. If `joined`, ignore the setting that their line runs along."""
    groups: dict[str, list[Point]] = {}
    for point in points:
        kept = [name for name in names if name in point.settings and not (joined and name == point.along)]
        groups.setdefault(", ".join(_naming(name, point.settings[name]) for name in kept), []).append(point)
    return groups


def _naming(name: str, value: Value) -> str:
    return f"{value:.48}" if isinstance(value, str) else f"{name} {_tick(value)}"


def _lines(axes: Axes, answer: Answer, points: list[Point], measures: Sequence[str]) -> dict[str, Line2D]:
    x, legend = answer.plot.x, {}
    measured = x in answer.shown
    names = [axis for axis in answer.axes if axis != x and axis not in answer.plot.panels]
    groups, ticks = _grouped(points, names, measured), _ticks(points, x)
    everyone = list(_grouped(answer.points, names, measured))
    for name, members in groups.items():
        for index, (measure, dashes) in enumerate(zip(measures, cycle(DASHES))):
            # Measures differ in colour where nothing else does.
            look = answer.plot.measures.index(measure) if len(everyone) == 1 else everyone.index(name)
            colour, marker = COLOURS[look % len(COLOURS)], MARKERS[look % len(MARKERS)]
            known = [each for each in members if measure in each.measures and (not measured or x in each.measures)]
            style: dict[str, Any] = {"color": colour, "linestyle": dashes, "linewidth": 1.3}
            if measured:
                places = [each.measures[x].mean for each in known]
            elif known and x not in known[0].settings:
                places = []
                axes.axhline(known[0].measures[measure].mean, **style)
            else:
                places = [ticks.index(each.settings[x]) for each in known]
                if any(isinstance(tick, str) for tick in ticks):
                    style["linestyle"], places = (
                        "none",
                        [at + 0.08 * (index - (len(measures) - 1) / 2) for at in places],
                    )
            style |= {"marker": marker, "markersize": 4, "markerfacecolor": "white" if index else colour}
            if places:
                estimates = [each.measures[measure] for each in known]
                means, reaches = [each.mean for each in estimates], [_reaches(each) for each in estimates]
                axes.errorbar(places, means, np.transpose(reaches), elinewidth=0.8, **style)
            if known:
                label = ", ".join(filter(None, [name, _label(measure) if len(measures) > 1 else ""]))
                legend[label] = Line2D([], [], **style)
    if not measured:
        _set_ticks(axes, ticks)
        axes.set_xlim(-0.3, max(1, len(ticks)) - 0.7)
    axes.set_xlabel(_label(x))
    axes.set_ylabel(_label(measures[0]) if len(measures) == 1 else _unit(measures))
    axes.grid(axis="y", color="#eeeeee")
    legend.pop("", None)
    return legend


def _share_scale(row: list[Axes], measures: Sequence[str]) -> None:
    """Make axes of bits span at least 0 to 1, so that noise about 0 does not look like a finding."""
    if all(each.endswith(("agent_bits", "overseer_bits", "hidden_bits", "explanation_bits")) for each in measures):
        lows, highs = zip((-0.05, 1.05), *(axes.get_ylim() for axes in row), strict=True)
        for axes in row:
            axes.set_ylim(max(-0.25, min(lows)), max(highs))


def _heat(axes: Axes, answer: Answer, points: list[Point], measure: str) -> None:
    x, y = answer.plot.x, str(answer.plot.against)
    across, up = _ticks(points, x), _ticks(points, y)
    means = [each.measures[measure].mean for each in answer.points if measure in each.measures]
    low, high = min([0, *means]), max([1, *means])
    table = np.full((len(up) or 1, len(across) or 1), np.nan)
    for point in points:
        if x in point.settings and y in point.settings and (estimate := point.measures.get(measure)):
            row, column = up.index(point.settings[y]), across.index(point.settings[x])
            table[row, column] = estimate.mean
            text = f"{estimate.mean:z.2f}" + ("" if estimate.high is None else f"\n±{max(_reaches(estimate)):.2f}")
            ink = "white" if estimate.mean - low > 0.6 * (high - low) else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=7.5, color=ink)
    axes.pcolormesh(table, cmap="Oranges", vmin=low, vmax=high, edgecolors="white", linewidth=1)
    _set_ticks(axes, across, 0.5)
    axes.set_yticks(np.arange(len(up)) + 0.5, map(_tick, up))
    axes.set(xlabel=_label(x), ylabel=_label(y))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def _ticks(points: list[Point], name: str) -> list[Value]:
    """Return a setting's values in order. They are drawn evenly spaced, since grids are often geometric with a 0."""
    values = list(dict.fromkeys(point.settings[name] for point in points if name in point.settings))
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def _set_ticks(axes: Axes, ticks: list[Value], offset: float = 0.0) -> None:
    labels = list(map(_tick, ticks))
    crowded = len(labels) * max(map(len, labels), default=0) > 36
    axes.set_xticks(np.arange(len(ticks)) + offset, labels, rotation=35 * crowded, ha="right" if crowded else "center")


def _tick(value: Value) -> str:
    return f"{value:g}" if isinstance(value, float) else f"{value!s:.28}"


def _label(name: str) -> str:
    return "" if name == "case" else MEASURES.get(name, name)


def _unit(measures: Sequence[str]) -> str:
    """Return the last word of the measures' names, such as "bits", if they all share it."""
    endings = {measure.rpartition("_")[2] for measure in measures}
    return endings.pop() if len(endings) == 1 else ""


def _reaches(estimate: Estimate) -> tuple[float, float]:
    """Return how far the interval reaches below the mean, and how far above."""
    if estimate.low is None or estimate.high is None:
        return 0.0, 0.0
    return estimate.mean - estimate.low, estimate.high - estimate.mean
