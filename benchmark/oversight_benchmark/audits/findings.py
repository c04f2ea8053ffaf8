"""What an audit reports. It holds none of the user's rows."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

Verdict = Literal["leak", "none-found", "inconclusive"]

LEAK_LEVEL = 0.01
DOUBT_LEVEL = 0.05


class ProbeFinding(BaseModel):
    name: str
    finds: str
    bits: float
    auc: float
    #: Corrected for the number of probes.
    p_value: float
    #: Its raw scores were reliably wrong on the test rows.
    below_chance: bool


class Carrier(BaseModel):
    name: str
    #: The share of the best probe's signal that is lost when this column is shuffled.
    share: float


class Sensitivity(BaseModel):
    code: str
    #: The weakest planted leak that was caught, or None if not even the strongest was.
    caught_bits: float | None
    missed_bits: float | None


class Audit(BaseModel):
    version: Literal[1] = 1
    verdict: Verdict
    reason: str
    secret: str
    leak_bits: float = 0.0
    #: The leak is at least this, with 95% confidence.
    leak_bits_low: float = 0.0
    entropy_bits: float
    p_value: float = 1.0
    auc: float = 0.5
    accuracy: float | None = None
    majority_accuracy: float | None = None
    #: Rows audited, of those read.
    rows: int
    rows_read: int
    rows_without_secret: int
    rows_in_rare_classes: int
    rare_classes: dict[str, int]
    test_rows: int = 0
    groups: int = 0
    classes: dict[str, int]
    probe: str | None = None
    probes: list[ProbeFinding] = []
    columns: list[Carrier] = []
    sensitivity: list[Sensitivity] = []
    #: True-positive rates at evenly spaced false-positive rates, averaged over the classes.
    roc: list[float] = []
    baseline: "Audit | None" = None
    notes: list[str] = []
    seconds: float = 0.0

    def fails(self, above: float | None = None) -> bool:
        """The gate for CI: any leak, or only one estimated at more than `above` bits."""
        return self.verdict == "leak" and (above is None or self.leak_bits > above)

    def write_report(self, path: str | Path) -> None:
        """Writes one HTML file that needs no other."""
        from .page import write_page

        write_page(self, Path(path), LEAK_LEVEL)

    def __str__(self) -> str:
        from .words import summary

        return summary(self)
