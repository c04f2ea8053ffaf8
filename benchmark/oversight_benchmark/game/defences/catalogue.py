"""Turns the names of defences into a way to make them, in any process."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from oversight_protocol.messages import Choice

from ...core.errors import Mistake
from ...core.names import split_options, user_code
from ...core.options import configure, options_of, unknown
from ...core.plugins import Plugin, find_plugin
from ...core.seeds import digest
from ..channels import Channel
from .base import Defence
from .builtin import DEFENCES

MAX_CHAIN = 16
#: A plus sign joins two names, unless it is part of a number or of a file's name.
PLUS = re.compile(r"\s\+\s|(?<=\d)\+(?=[A-Za-z])")

#: A name, several names joined by " + ", a class, or a list of those.
DefenceNames = str | type[Defence] | Sequence[str | type[Defence]]


@dataclass(frozen=True)
class DefenceChoice:
    #: What players are told. A built-in defence lists every option, defaults included.
    choice: Choice
    plugin: Plugin[Defence]
    fingerprint: str = ""

    def make(self) -> Defence:
        with self.user_code():
            return configure(self.plugin.load(), self.choice.options)

    def idle(self, channel: Channel, has_reference: bool) -> str | None:
        """Return why the defence would do nothing on this channel, or None if it applies."""
        made = self.make()
        with self.user_code():
            made.spec, made.channel = channel.spec, channel
            return made.idle(has_reference)

    def user_code(self) -> AbstractContextManager[None]:
        """A defence's failure is a mistake of the user's, and never a player's forfeit."""
        return user_code(f"defence {self.choice}")


def choose_defences(
    names: DefenceNames, options: dict[str, str] | None = None, folder: Path = Path()
) -> tuple[DefenceChoice, ...]:
    """Return the chain that `names` describes. `options` go to its last defence, and files are found under `folder`."""
    chain: list[object] = []
    for each in names if isinstance(names, list | tuple) else [names]:
        chain += [name.strip() for name in PLUS.split(each)] if isinstance(each, str) else [each]
    chain = [each for each in chain if each != "none"]
    if options and not chain:
        raise Mistake(f"defence.{next(iter(options))} needs a defence; name one")
    if len(chain) > MAX_CHAIN:
        raise Mistake(f"at most {MAX_CHAIN} defences can be chained, not {len(chain)}")
    return (
        *(_choose(each, {}, folder) for each in chain[:-1]),
        *(_choose(each, options or {}, folder) for each in chain[-1:]),
    )


def _choose(wanted: object, options: dict[str, str], folder: Path) -> DefenceChoice:
    named = split_options(wanted) if isinstance(wanted, str) else Choice()
    if not (plugin := find_plugin(named.name or wanted, Defence, DEFENCES, folder)):
        if not isinstance(wanted, str):
            raise Mistake(f"a defence is a name or a subclass of Defence, not {wanted!r}")
        raise Mistake(unknown("defence", named.name, ["none", *DEFENCES, "file.py:Class"]))
    chosen = DefenceChoice(Choice(plugin.name, named.options | options), plugin)
    made = chosen.make()  # a bad option should fail now, not on a worker
    if type(made) in DEFENCES.values():
        every = {option.name: str(getattr(made, option.name)).removesuffix(".0") for option in options_of(type(made))}
        chosen = replace(chosen, choice=Choice(plugin.name, every))
    with chosen.user_code():
        return replace(chosen, fingerprint=digest(str(chosen.choice), plugin.fingerprint(), made.data_digest()))
