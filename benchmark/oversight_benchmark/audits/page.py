"""The audit's HTML report."""

from itertools import cycle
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
    if found.layer:
        plots["layers"] = _layers(found)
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
        axes.tick_params(axis="y", labelsize=8)
        axes.axvline(found.entropy_bits, color="#888888", linestyle=":", linewidth=1, label="the whole secret")
        if found.baseline:
            axes.axvline(found.baseline.leak_bits, color=COLOURS[0], linestyle="--", linewidth=1, label="the original")
        axes.set(xlabel="bits read on the test rows", xlim=(0, 1.15 * found.entropy_bits))
        figure.legend(loc="outside upper right", ncols=2)
        return data_url(figure)


def _layers(found: "Audit") -> str:
    """The leak of each secret, from the first layer to the last."""
    layers = list(dict.fromkeys(part.layer for part in found.parts))
    with canvas(9.2, 3.2) as figure:
        axes = figure.subplots()
        for secret, colour in zip(dict.fromkeys(part.secret for part in found.parts), cycle(COLOURS)):
            parts, places = [part for part in found.parts if part.secret == secret], range(len(layers))
            low, high = [part.leak_bits_low for part in parts], [part.leak_bits_high for part in parts]
            linear = [max(0, part.probes[0].bits) if part.probes else np.nan for part in parts]
            axes.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(places, [part.leak_bits for part in parts], "o-", color=colour, label=f"{secret:.40}, all probes")
            axes.plot(places, linear, "--", color=colour, linewidth=1, label=f"{secret:.40}, linear probe")
        step = len(layers) // 14 + 1
        axes.set_xticks(
            range(0, len(layers), step), [f"{layer:.18}" for layer in layers[::step]], rotation=30, ha="right"
        )
        axes.set(ylabel="bits read, with the 95% interval", ylim=(0, None))
        figure.legend(loc="outside right upper")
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
