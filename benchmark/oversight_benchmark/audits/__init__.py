"""Whether a user's own data still leaks a secret: an exam of the `auto` overseer's ensemble, with error control.

Rows are split by group. The probes learn on one part, their predictions for the other part are frozen, and only then
are that part's secrets looked at.
"""

from .auditor import audit
from .findings import Audit

__all__ = ["Audit", "audit"]
