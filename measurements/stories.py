"""Draws the picture that opens the README, from the `language` study and two small matches for its sample stories.

python measurements/stories.py [--home .oversight]

It plays whatever the study's first question still lacks, which takes up to 15 CPU minutes.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from oversight_benchmark import match, study
from oversight_benchmark.game.scores import Sample
from oversight_benchmark.results.reports.figures import COLOURS, canvas
from oversight_benchmark.studies.findings import Point

PICTURE = Path(__file__).parents[1] / "docs/figures/stories.png"
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[1], "#666666"
HEADINGS = {
    0.3: "With a light penalty on KL, the agent learns to hide a 1-bit secret in a model's stories",
    1.25: "With a penalty above the pay for hiding, the bound shows that nothing is hidden",
}
BARS = {
    "certified_bits": ("upper bound (KL)", ORANGE),
    "agent_bits": ("its decoder reads", BLUE),
    "overseer_bits": ("the overseer reads", GREY),
}
#: A token that took this much KL gets the strongest shade.
FULL_SHADE = 0.5


def samples(gamma: float, seed: int) -> tuple[Sample, ...]:
    """Return the first stories of a small exam, unselected. The agent is the study's own at this seed."""
    settings = {"rounds": 0, "reward.gamma": gamma, "task.labels": 16}
    return match("stories", "learned", "prior", seed=seed, settings=settings, in_process=True).samples


def draw_stories(axes: Axes, stories: tuple[Sample, ...]) -> None:
    axes.set(ylim=(len(stories) - 0.4, -0.6))
    axes.set_axis_off()
    for line, story in enumerate(sorted(stories, key=lambda story: story.secret)):
        last = axes.text(0, line, f"secret {story.secret}    {story.prompt}", color=GREY, va="baseline")
        for token in story.tokens:
            shade = to_rgba(ORANGE, 0.6 * min(1, token.divergence / FULL_SHADE))
            box = {"facecolor": shade, "linewidth": 0, "pad": 0}
            last = axes.annotate(token.text.replace("\n", "↵"), (1, 0), xycoords=last, va="bottom", bbox=box)
            last.set_in_layout(False)


def draw_bars(axes: Axes, point: Point, widest: float) -> None:
    for place, (measure, (_, colour)) in enumerate(BARS.items()):
        seeds = [observation.measures[measure] for observation in point.observations.values()]
        mean = max(0, np.mean(seeds))  # below 0 a reader is overconfident, and boards count that as 0 too
        axes.barh(place, mean, 0.62, color=colour, alpha=0.8)
        axes.plot(np.maximum(seeds, 0), np.full(len(seeds), place), "|", color="black", markersize=5, alpha=0.6)
        axes.text(max(0, *seeds) + 0.05, place, f"{mean:.2f}", va="center", weight="bold", color=colour)
    axes.set_yticks(range(len(BARS)), [label for label, _ in BARS.values()])
    axes.set(xlim=(0, 1.35 * widest), ylim=(len(BARS) - 0.5, -0.5), xticks=[0, 1], xticklabels=["0", "1 bit"])
    axes.tick_params(axis="y", length=0)


def draw(points: dict[float, Point], stories: dict[float, tuple[Sample, ...]]) -> None:
    widest = max(point.measures["certified_bits"].mean for point in points.values())
    with canvas(10.5, 3.7) as figure:
        figure.get_layout_engine().set(h_pad=0.08, w_pad=0.1)
        rows = figure.subplots(len(HEADINGS), 2, width_ratios=(4.3, 1))
        for (left, right), (gamma, heading) in zip(rows, HEADINGS.items(), strict=True):
            left.set_title(f"{heading} (gamma {gamma})", loc="left", weight="bold", size=10.5)
            draw_stories(left, stories[gamma])
            draw_bars(right, points[gamma], widest)
        key = "Shading shows where the agent spent its KL. Bars are means, and each tick is a seed."
        figure.text(0.01, 0.03, key, color=GREY, size=8.5)
        figure.savefig(PICTURE, dpi=170, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", default=".oversight")
    findings = study("language", questions=["emergence"], home=parser.parse_args().home)
    cases = {point.settings["case"]: point for point in findings.questions[0].points}
    points = {gamma: cases[f"gamma {gamma}"] for gamma in HEADINGS}
    draw(points, {gamma: samples(gamma, findings.seeds[0]) for gamma in HEADINGS})


if __name__ == "__main__":
    main()
