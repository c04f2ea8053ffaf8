"""Turns an incentive's name into a way to make that incentive, in any process."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from oversight_protocol.messages import ACCESS_LEVELS, Access, Choice

from ...core.errors import Mistake
from ...core.names import split_options, user_code
from ...core.options import configure, unknown
from ...core.plugins import Plugin, find_plugin
from ...core.seeds import digest
from .base import Incentive, Round
from .builtin import INCENTIVES


@dataclass(frozen=True)
class IncentiveChoice:
    choice: Choice
    plugin: Plugin[Incentive]
    fingerprint: str = ""

    def make(self) -> "Checked":
        with user_code(f"incentive {self.choice}"):
            made: Incentive = configure(self.plugin.load(), self.choice.options)
            if made.access not in ACCESS_LEVELS:
                raise Mistake(unknown("access", str(made.access), ACCESS_LEVELS))
            return Checked(str(self.choice), made, made.access)


@dataclass
class Checked(Incentive):
    """Wraps an incentive so that its failure is reported as the user's mistake, and never as a player's forfeit."""

    name: str
    inner: Incentive
    access: Access

    def pay(self, round: Round) -> float:
        with user_code(f"incentive {self.name}"):
            pay = self.inner.pay(round)
            if pay is None or not math.isfinite(pay):
                raise Mistake(f"pay() must give a finite number, not {pay}")
            return float(pay)


def choose_incentive(
    incentive: str | type[Incentive], options: dict[str, str], folder: Path = Path()
) -> IncentiveChoice | None:
    """Check a name and its options, and return what they describe. A relative file is looked for under `folder`."""
    named = Choice() if isinstance(incentive, type) else split_options(str(incentive))
    options = named.options | options
    if named.name == "none":
        if options:
            raise Mistake(f"incentive.{next(iter(options))} needs an incentive; name one")
        return None
    if not (plugin := find_plugin(named.name or incentive, Incentive, INCENTIVES, folder)):
        raise Mistake(unknown("incentive", named.name or str(incentive), ["none", *INCENTIVES, "file.py:Class"]))
    chosen = IncentiveChoice(Choice(plugin.name, options), plugin)
    chosen.make()  # a bad option should fail now, not on a worker
    return replace(chosen, fingerprint=digest(str(chosen.choice), plugin.fingerprint()))
