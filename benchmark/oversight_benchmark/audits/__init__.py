"""Tests whether a user's own data still leaks a secret, with the probes of the `auto` overseer.

The rows are split into folds. Probes learn from the other folds, their predictions for a fold are frozen, and only
then are that fold's secrets looked at. `audit` is the entry point, and it returns an `Audit`.
"""

from .auditor import audit
from .findings import Audit

__all__ = ["Audit", "audit"]
