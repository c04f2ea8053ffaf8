"""Turns frozen predictions into an audit's figures."""

import numpy as np

from oversight_protocol import Array

from .crossfitting import BLEND, CrossFit
from .findings import LEAK_LEVEL, Audit, ClassFinding, ProbeFinding
from .statistics import allowing_for_learning, gains, lower_bound, roc, upper_bound


def leak_bits(fit: CrossFit) -> float:
    """What the blend reads or, once a leak is shown, what the best probe reads if that is more."""
    return max(
        0.0, fit.bits(BLEND), *(map(fit.calibrated_bits, _on_every_fold(fit, BLEND, fit.best)) if fit.leaks else ())
    )


def reads_single_rows(fit: CrossFit) -> bool:
    """Whether the blend's gain would be beyond doubt if every row were a group of its own."""
    saved = np.concatenate([score.gains for score in fit.scores(BLEND)])
    return fit.tested_groups < len(saved) and lower_bound(saved, np.arange(len(saved))) > 0


def _on_every_fold(fit: CrossFit, *names: str) -> list[str]:
    return [name for name in names if len(fit.scores(name)) == len(fit.tested)]


def measure(found: Audit, fit: CrossFit) -> None:
    """Fill in every figure of `found` that comes from the test rows."""
    s, groups = fit.sample.s[fit.places], fit.groups[fit.places]
    predicted, expected = (
        np.vstack([getattr(fold, part) for fold in fit.tested]) for part in ("predicted", "expected")
    )
    found.p_value, found.test_rows, found.folds = fit.p_value, len(s), len(fit.tested)
    found.groups = len(np.unique(fit.groups))
    if found.given:
        found.given_bits = float(np.clip(gains(expected, s, fit.reader.prior).mean(), 0, found.entropy_bits))
    most = found.entropy_bits - (found.given_bits or 0)
    found.leak_bits = min(leak_bits(fit), most)
    if fit.leaks:
        saved = np.concatenate([score.gains for score in fit.scores(BLEND)])
        found.leak_bits_low = min(lower_bound(saved, groups), found.leak_bits)
    found.leak_bits_high = float(np.clip(_highest(fit), found.leak_bits, found.entropy_bits))
    found.accuracy = float(np.mean(predicted.argmax(axis=1) == s))
    found.majority_accuracy = float(np.mean(expected.argmax(axis=1) == s))
    # Each fold has a calibration of its own, so ranks are compared only within a fold.
    areas, curves = zip(*(roc(fold.predicted, fit.sample.s[fold.places]) for fold in fit.tested), strict=True)
    found.auc, found.roc = float(np.mean(areas)), np.mean(curves, axis=0).round(4).tolist()
    found.by_class = [_of_class(fit, label, name, predicted, expected) for label, name in enumerate(found.classes)]
    found.probes = [
        ProbeFinding(
            name=probe.name,
            finds=probe.finds,
            bits=fit.bits(probe.name),
            auc=float(np.mean([score.auc for score in fit.scores(probe.name)])),
            p_value=fit.chances[probe.name],
            below_chance=bool(fit.chances[probe.name] <= LEAK_LEVEL and fit.deviation(probe.name)[0] < 0),
            test_rows=sum(len(score.gains) for score in fit.scores(probe.name)),
        )
        for probe in fit.probes
    ]


def _highest(fit: CrossFit) -> float:
    """The most that these probes might read with unlimited rows to learn from."""
    ceiling = float(-np.log2(fit.reader.prior.min()))
    bounds = []
    # A search that found the leak only in some folds shows there what more rows would give.
    for name in {max(_on_every_fold(fit, *fit.chances), key=fit.calibrated_bits), fit.best if fit.leaks else BLEND}:
        folds = [fold for fold in fit.tested if name in fold.scores]
        saved = np.concatenate([fold.scores[name].calibrated_gains for fold in folds])
        bounds.append(upper_bound(saved, np.concatenate([fit.groups[fold.places] for fold in folds]), ceiling))
    parameters = fit.sample.inputs.table.x.shape[1] * (fit.sample.classes - 1)
    learned_from = len(np.unique(fit.groups[fit.folds[0].training]))
    return allowing_for_learning(max(bounds), parameters, learned_from)


def _of_class(fit: CrossFit, label: int, name: str, predicted: Array, expected: Array) -> ClassFinding:
    """How well one class is told from all the others."""
    belongs = (fit.sample.s[fit.places] == label).astype(int)
    areas = []
    for fold in fit.tested:
        if len(np.unique(members := fit.sample.s[fold.places] == label)) == 2:
            areas.append(roc(_against_the_rest(fold.predicted, label), members.astype(int))[0])
    prior = _against_the_rest(fit.reader.prior[None], label)[0]
    saved, free = (gains(_against_the_rest(each, label), belongs, prior).mean() for each in (predicted, expected))
    return ClassFinding(
        name=name,
        rows=int(np.sum(fit.sample.s == label)),
        bits=max(0.0, float(saved - free)),
        auc=float(np.mean(areas)) if areas else None,
    )


def _against_the_rest(probabilities: Array, label: int) -> Array:
    return np.column_stack([1 - probabilities[:, label], probabilities[:, label]])
