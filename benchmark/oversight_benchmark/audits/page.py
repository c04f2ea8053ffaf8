"""The audit's HTML report."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..results.reports.figures import COLOURS, canvas, data_url
from ..results.reports.html import templates_of
from . import words

if TYPE_CHECKING:
    from .findings import Audit


def write_page(found: "Audit", path: Path, level: float) -> None:
    environment = templates_of(__package__, ".")
    plots = {"probes": _probes(found, level), "roc": _roc(found)} if found.probes else {}
    page = environment.get_template("audit.html").render(found=found, words=words, plots=plots, level=level)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8")


def _probes(found: "Audit", level: float) -> str:
    ranked = sorted(found.probes, key=lambda probe: probe.bits)
    names, bits = [probe.name for probe in ranked] + ["all together"], [max(0, probe.bits) for probe in ranked]
    colours = [COLOURS[1] if chance <= level else "#aab2bd" for chance in (*(p.p_value for p in ranked), found.p_value)]
    with canvas(4.6, 3.4) as figure:
        axes = figure.subplots()
        bars = axes.barh(names, [*bits, found.leak_bits], color=colours)
        axes.bar_label(bars, fmt="%.3f", padding=3, fontsize=8)
        axes.axvline(found.entropy_bits, color="#888888", linestyle=":", linewidth=1, label="the whole secret")
        if found.baseline:
            axes.axvline(found.baseline.leak_bits, color=COLOURS[0], linestyle="--", linewidth=1, label="the original")
        axes.set(xlabel="bits read on the test rows", xlim=(0, 1.15 * found.entropy_bits))
        figure.legend(loc="outside upper right", ncols=2)
        return data_url(figure)


def _roc(found: "Audit") -> str:
    with canvas(4.6, 3.4) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color="#888888", linestyle=":", linewidth=1, label="chance")
        for name, each, colour in (("original", found.baseline, COLOURS[0]), ("audited", found, COLOURS[1])):
            if each and each.roc:
                rates = np.linspace(0, 1, len(each.roc))
                axes.plot(np.r_[0, rates], np.r_[0, each.roc], color=colour, label=f"{name}, AUC {each.auc:.3f}")
        axes.set(xlabel="share of other rows wrongly picked", ylabel="share of a class's rows found")
        axes.legend(loc="lower right")
        return data_url(figure)
