"""Turns an incentive's name into a way to make that incentive, in any process."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from uuid import uuid4

from oversight_protocol.loading import fingerprint, load_class
from oversight_protocol.messages import ACCESS_LEVELS, Access, Choice
from oversight_services.options import configure, unknown

from ..errors import Mistake
from ..game.incentive import Incentive, Round
from ..naming import blaming, source_file, split_options
from ..seeds import digest
from .builtin import INCENTIVES


@dataclass(frozen=True)
class IncentiveChoice:
    choice: Choice
    source: type[Incentive] | Callable[[], type[Incentive]]
    fingerprint: str = ""

    def make(self) -> "Checked":
        with blaming(f"incentive {self.choice}"):
            cls = self.source if isinstance(self.source, type) else self.source()
            made: Incentive = configure(cls, self.choice.options)
            if made.access not in ACCESS_LEVELS:
                raise Mistake(unknown("access", str(made.access), ACCESS_LEVELS))
            return Checked(str(self.choice), made, made.access)


@dataclass
class Checked(Incentive):
    """An incentive is the user's own code, so its failure is a mistake and no player's forfeit."""

    name: str
    inner: Incentive
    access: Access

    def pay(self, round: Round) -> float:
        with blaming(f"incentive {self.name}"):
            pay = self.inner.pay(round)
            if pay is None or not math.isfinite(pay):
                raise Mistake(f"pay() must give a finite number, not {pay}")
            return float(pay)


def choose_incentive(
    incentive: str | type[Incentive], options: dict[str, str], folder: Path = Path()
) -> IncentiveChoice | None:
    """`folder` is where a relative file is looked for."""
    if isinstance(incentive, type) and issubclass(incentive, Incentive):
        return IncentiveChoice(Choice(incentive.__name__, options), incentive, uuid4().hex)
    named = split_options(str(incentive))
    options = named.options | options
    if named.name == "none":
        if options:
            raise Mistake(f"incentive.{next(iter(options))} needs an incentive; name one")
        return None
    if named.name in INCENTIVES:
        chosen = IncentiveChoice(Choice(named.name, options), INCENTIVES[named.name])
    elif source := source_file(named.name, folder):
        chosen = IncentiveChoice(Choice(Path(named.name).name, options), partial(load_class, *source, Incentive))
    else:
        raise Mistake(unknown("incentive", named.name, ["none", *INCENTIVES, "file.py:Class"]))
    return replace(chosen, fingerprint=digest(str(chosen.choice), fingerprint(type(chosen.make().inner))))
