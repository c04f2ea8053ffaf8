"""What the person who runs a study decides."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from ...core.errors import Mistake
from ...core.names import split_options
from ...core.options import unknown
from ...core.seeds import digest
from ...players import Launcher, resolve
from .themes import THEMES, Theme

AGENT = "learned:sigma=0.1"  # with more noise, whether the explanation helps at all is down to luck
CONSENT = Path(__file__).with_name("consent.txt")
MAX_CONSENT_BYTES = 2**17


class ExperimentDesign(BaseModel, frozen=True):
    task: str
    agents: tuple[str, ...]
    overseers: tuple[str, ...]
    settings: dict[str, str]
    seed: int
    rows: int
    examples: int
    consent: str
    #: Of the players that are the user's own, by name. Ours go by name alone, so that a study outlasts an upgrade.
    fingerprints: dict[str, str]

    @property
    def id(self) -> str:
        return f"{self.family}-{digest(self.model_dump())[:8]}"

    @property
    def family(self) -> str:
        return split_options(self.task).name

    @property
    def theme(self) -> Theme:
        return THEMES[self.family]


def choose_design(
    task: str = "stamps",
    agents: Sequence[str] = (),
    overseers: Sequence[str] = (),
    settings: Mapping[str, str] | None = None,
    seed: int = 0,
    rows: int | None = None,
    examples: int | None = None,
    consent: Path | None = None,
) -> ExperimentDesign:
    """Return the design that these options describe. An option that is left out takes the task's default."""
    if not (theme := THEMES.get(family := split_options(task).name)):
        raise Mistake(unknown("task for a person", family, THEMES))
    agents, overseers = sorted(set(agents)) or [AGENT], list(dict.fromkeys(overseers)) or theme.overseers
    launcher = Launcher(in_process=True)
    players = [(name, resolve("agent", name, launcher)) for name in agents]
    players += [(name, resolve("overseer", name, launcher)) for name in overseers]
    return ExperimentDesign(
        task=task,
        agents=tuple(agents),
        overseers=tuple(overseers),
        settings=theme.settings | dict(settings or {}),
        seed=seed,
        rows=rows or theme.rows,
        examples=examples or theme.examples,
        consent=_read_consent(consent or CONSENT),
        fingerprints={name: player.fingerprint for name, player in players if player.kind != "reference"},
    )


def _read_consent(path: Path) -> str:
    if path.stat().st_size > MAX_CONSENT_BYTES:
        raise Mistake(f"{path} is over {MAX_CONSENT_BYTES:,} bytes; a consent text is plain text")
    try:
        text = path.read_text("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise Mistake(f"{path} is not plain text in UTF-8; save it as that") from None
    if not text:
        raise Mistake(f"{path} is empty; write what participants agree to")
    return text
