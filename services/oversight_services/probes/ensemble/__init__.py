"""The ensemble behind `auto`, `spectral` and the audit. It fits many probes and blends their predictions."""

from .blend import Blend, Member
from .probes import PROBES, STRUCTURED, Probe
from .schedule import Fitted, Schedule

__all__ = ["PROBES", "STRUCTURED", "Blend", "Fitted", "Member", "Probe", "Schedule"]
