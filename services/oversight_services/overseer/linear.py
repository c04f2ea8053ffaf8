from pydantic import Field
from pydantic.dataclasses import dataclass

from ..logistic import fit_logistic
from .probe import Labelled, Probe, Scorer


@dataclass
class Linear(Probe):
    """Logistic regression."""

    ridge: float = Field(1.0, gt=0, le=1e6, description="strength of the penalty on the weights")

    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        return fit_logistic(training.x, training.s, self.spec.classes, self.ridge)
