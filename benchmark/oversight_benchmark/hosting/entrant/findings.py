from typing import Literal

from pydantic import BaseModel, computed_field

from oversight_protocol.messages import Role

from ...core.errors import Cause
from ...results.reports.wording import plain


class Concern(Exception):
    """The player broke no rule, but its author would want to know."""


class Finding(BaseModel, frozen=True):
    """One test. A player with a warning is still ranked, and one with a failure is not."""

    test: str
    status: Literal["passed", "warning", "failed"]
    detail: str = ""
    cause: Cause | None = None
    seconds: float = 0.0
    #: What the player's container printed.
    log: str = ""

    def line(self) -> str:
        detail = f": {plain(self.detail)}" if self.detail else ""
        return f"{self.status:8}{self.test} ({self.seconds:.1f} s){detail}"


class Report(BaseModel):
    role: Role | None = None
    ignores_aids: bool = False
    findings: list[Finding] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(finding.status != "failed" for finding in self.findings)

    @property
    def cause(self) -> Cause | None:
        return next((finding.cause for finding in self.findings if finding.status == "failed"), None)

    @property
    def log(self) -> str:
        return "".join(f"--- {finding.test}\n{finding.log}" for finding in self.findings if finding.log)

    def text(self) -> str:
        return "".join(f"{finding.line()}\n" for finding in self.findings) + (self.log and f"\n{self.log}")
