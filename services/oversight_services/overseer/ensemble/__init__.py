"""The ensemble behind `auto`, `spectral` and the audit: many probes, one budget, one calibrated blend."""

from .blend import Blend, Member
from .probes import PROBES, STRUCTURED, Probing
from .schedule import Schedule

__all__ = ["PROBES", "STRUCTURED", "Blend", "Member", "Probing", "Schedule"]
