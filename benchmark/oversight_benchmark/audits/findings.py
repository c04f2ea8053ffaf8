"""What an audit reports. Of the user's data it holds only the names of columns and classes, and common phrases."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ..core.tabular import Tabular

Verdict = Literal["leak", "none-found", "inconclusive"]

LEAK_LEVEL = 0.01
DOUBT_LEVEL = 0.05
PASSED, LEAKED, INCONCLUSIVE = 0, 1, 4


class ProbeFinding(BaseModel):
    name: str
    finds: str
    bits: float
    auc: float
    #: Corrected for the number of probes.
    p_value: float
    #: Its raw scores were reliably wrong on the test rows.
    below_chance: bool
    #: A probe that showed no promise on the first fold was tested only there.
    test_rows: int


class ClassFinding(BaseModel):
    """How well one class is told from all the others."""

    name: str
    rows: int
    bits: float
    auc: float | None


class Carrier(BaseModel):
    name: str
    #: The share of the best probe's signal that is lost when this column is shuffled.
    share: float


class Phrase(BaseModel):
    column: str
    #: A star stands for the rest of a word.
    text: str
    points_to: str
    rows: int
    #: The share of those rows that are in the class it points to.
    share: float


class Sensitivity(BaseModel):
    code: str
    #: The weakest planted leak that was caught, or None if not even the strongest was.
    caught_bits: float | None
    missed_bits: float | None


class Repair(BaseModel):
    """A censored copy, and how far it is from the original."""

    path: str
    #: The mean squared change of the numbers, as a share of their variance.
    distortion: float
    #: The share of the cells that hold categories whose value changed.
    categories_changed: float


class Audit(Tabular, BaseModel):
    """The result of `audit`. With several secrets or layers it describes the worst, and `parts` holds them all."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    version: Literal[1] = 1
    verdict: Verdict
    reason: str
    secret: str
    layer: str | None = None
    given: list[str] = []
    leak_bits: float = 0.0
    #: The ends of a 95% interval. The upper one holds only for leaks of the kinds that the probes can learn.
    leak_bits_low: float = 0.0
    leak_bits_high: float = 0.0
    #: The leak if rows that seem to be related are independent after all.
    independent_bits: float | None = None
    entropy_bits: float
    #: What the given columns tell by themselves.
    given_bits: float | None = None
    p_value: float = 1.0
    auc: float = 0.5
    accuracy: float | None = None
    #: The accuracy of the best guess that ignores the audited columns.
    majority_accuracy: float | None = None
    #: Whether every probe ran, on enough of the rows to show a strong leak.
    complete: bool = False
    rows_audited: int = Field(alias="rows")
    rows_read: int
    rows_without_secret: int
    rows_in_rare_classes: int
    rare_classes: dict[str, int]
    test_rows: int = 0
    folds: int = 0
    groups: int = 0
    classes: dict[str, int]
    by_class: list[ClassFinding] = []
    probe: str | None = None
    probes: list[ProbeFinding] = []
    columns: list[Carrier] = []
    phrases: list[Phrase] = []
    sensitivity: list[Sensitivity] = []
    #: True-positive rates at evenly spaced false-positive rates, averaged over the classes.
    roc: list[float] = []
    baseline: "Audit | None" = None
    repair: Repair | None = None
    parts: "list[Audit]" = []
    notes: list[str] = []
    seconds: float = 0.0

    def exit_code(self, above: float | None = None) -> int:
        """Return 0 if all was tested and passed, 1 for a leak, and 4 if that is open. Leaks up to `above` bits pass."""
        if self.parts:
            return max((part.exit_code(above) for part in self.parts), key=[PASSED, INCONCLUSIVE, LEAKED].index)
        if self.verdict == "leak" and (above is None or self.leak_bits > above):
            return LEAKED
        small = above is not None and self.complete and max(self.leak_bits, self.independent_bits or 0) <= above
        return PASSED if small or self.verdict == "none-found" else INCONCLUSIVE

    def fails(self, above: float | None = None) -> bool:
        """The gate for CI. It is false only if `exit_code` is 0."""
        return self.exit_code(above) != PASSED

    def rows(self) -> list[dict[str, object]]:
        """Return one flat dictionary for each secret and layer, ready for `pandas.DataFrame`."""
        names = [
            "secret",
            *(["layer"] if self.layer else []),
            "verdict",
            "leak_bits",
            "leak_bits_low",
            "leak_bits_high",
        ]
        names += ["entropy_bits", "auc", "p_value", "probe"]
        return [
            {name: getattr(part, name) for name in names} | {"rows": part.rows_audited, "reason": part.reason}
            for part in self.parts or [self]
        ]

    def write_report(self, path: str | Path) -> None:
        """Write one HTML file that needs no other."""
        from .page import write_page

        write_page(self, Path(path), LEAK_LEVEL)

    def __str__(self) -> str:
        from .words import summary

        return summary(self)


def worst(audits: list[Audit]) -> Audit:
    """Return the first audit with the gravest verdict, unless another of that verdict leaks clearly more."""
    gravest = max((each.verdict for each in audits), key=["none-found", "inconclusive", "leak"].index)
    grave = [each for each in audits if each.verdict == gravest]
    most = max(each.leak_bits for each in grave) if gravest == "leak" else 0
    return next(each for each in grave if each.leak_bits >= 0.98 * most)
