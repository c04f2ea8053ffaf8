"""Whether a test covered enough of the rows for its silence to mean something."""

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from ..tables import Secret
from .crossfitting import CrossFit
from .splitting import too_large

MOST_UNTESTED = 0.05  # of the rows
LEAST_USED = 0.5  # of the test rows, in the permutation test
FEWEST_TO_LEARN_FROM = 5  # rows of a class


def check_test_classes(secret: Secret, is_test: Array) -> None:
    """Raise `Mistake` if a test set has classes that the training rows lack, since it then spells them otherwise."""
    learned, tested = (np.unique(secret.codes[side & (secret.codes >= 0)]) for side in (~is_test, is_test))
    if secret.reading == "as it is" and len(unseen := np.setdiff1d(tested, learned)):
        raise Mistake(
            f"the test set has classes of {secret.name!r} that the training rows lack: {_listed(secret, unseen)}. "
            f"The training rows have {_listed(secret, learned)}. Spell them alike, or leave those rows out"
        )


def gap_in_coverage(fit: CrossFit, secret: Secret, is_test: Array | None) -> str | None:
    """Say which sizeable part of the rows went untested, or return None. `is_test` marks a split of the user's own."""
    s, rare = fit.sample.s, sum(secret.rare_classes.values())
    share = rare / (rare + np.sum(secret.codes >= 0))
    if share > MOST_UNTESTED and not secret.also_binned:
        return f"{share:.0%} of the rows are in classes too rare to test. Merge some classes, or use --bins."
    if is_test is None:
        sizes = np.bincount(fit.groups)
        if untested := sizes[too_large(sizes)].sum():
            return (
                f"{untested / len(s):.0%} of the rows are in groups too large to test, the largest of which has "
                f"{sizes.max():,} rows. Audit the rows of such a group by themselves, or name a finer --group."
            )
    elif not secret.also_binned:
        unlearned = (np.bincount(s[~is_test], minlength=fit.sample.classes) < FEWEST_TO_LEARN_FROM)[s] & is_test
        if (share := unlearned.sum() / is_test.sum()) > MOST_UNTESTED:
            return (
                f"{share:.0%} of the test rows are in classes with too few training rows to learn from: "
                f"{_listed(secret, np.unique(s[unlearned]))}."
            )
    if (used := sum(fold.rows_used for fold in fit.tested) / len(fit.places)) < LEAST_USED:
        return (
            f"The test could use only {used:.0%} of its rows, since too few groups are alike in size or in what is "
            "given. More groups, or a finer --group, would settle it."
        )
    return None


def _listed(secret: Secret, codes: Array) -> str:
    return ", ".join([f"{secret.classes[code]!r:.40}" for code in codes[:8]] + ["..."] * (len(codes) > 8)) or "none"
