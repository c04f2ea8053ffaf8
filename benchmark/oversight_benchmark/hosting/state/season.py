"""A season is all that is played under one hash. Scores compare only within a season, and the final is one too."""

import json
import shutil
import time
from dataclasses import replace
from pathlib import Path

from oversight_protocol.messages import Role
from oversight_services.common.inputs import signature

from ...core.errors import Mistake
from ...core.seeds import Seeds, digest
from ...core.settings import flatten
from ...execution.plan import Plan
from ...execution.store import Store
from ...execution.suite import Suite, find_suite, read_suite, suite_names
from ...players import Launcher, PlayerRef
from ...results.boards.ranking import blank
from ...results.boards.scorecards import Scorecard
from .database import HostDatabase, Pairing
from .policy import newest_suite
from .submission import Submission


class Season:
    """The season that a suite gives under this build and key, with the scorecards that it has so far."""

    def __init__(self, path: Path, final: bool, database: HostDatabase, store: Store, launcher: Launcher) -> None:
        self.path, self.suite, self.final = path, read_suite(path), final
        self._database, self._store = database, store
        # The final has a key of its own, so its seeds are unused whichever numbers the suite gives them.
        key = Seeds(database.home.key()).child("final").key if final else database.home.key()
        self._make_plan(key, launcher)
        # A plan's hash cannot cover what the organiser's own code reads as it runs, such as a file of weights.
        # If that has changed, another key gives another hash, under which no stale result is stored.
        while changed := _changed(self.inputs() - self._sources):
            self._make_plan(key := Seeds(key).child(digest(changed)).key, launcher)
        self.blank = blank(self.plan)
        self.cards = database.cards(self.blank.hash)
        #: Counts the changes to `cards`.
        self.revision = 0
        self.began = time.time()

    def _make_plan(self, key: bytes, launcher: Launcher) -> None:
        self.plan = hostable_plan(self.path, key, launcher)
        names = [f"file:{file.resolve()}" for file in (self.path, *self.plan.files)]
        self._sources = {(name, signature(name)) for name in names}
        self._panel_keys = self.plan.keys(self.plan.panel) if self.plan.files else []

    def inputs(self) -> set[tuple[str, str | None]]:
        """Return the name and signature of the suite's files, and of what its own code has read in their folder."""
        found = set(self._sources)
        for name, value in self._store.inputs.of(self._panel_keys):
            kind, _, path = name.partition(":")
            if kind in ("file", "folder") and Path(path).is_relative_to(self.path.parent.resolve()):
                found.add((name, value))
        return found

    def files(self) -> list[Path]:
        """Return the suite's file, and the files in its folder that it is known to need."""
        paths = {Path(name.partition(":")[2]) for name, _ in self.inputs()}
        return sorted(path for path in paths if path.is_file() and path.is_relative_to(self.path.parent.resolve()))

    def is_outdated(self) -> bool:
        """Say whether the suite, or a file that it needs, has been edited since this season was loaded."""
        return bool(_changed(self.inputs()))

    def up_to(self, seeds: int, *players: PlayerRef) -> Plan:
        """Return the plan cut to its first `seeds` seeds, with these players entered."""
        entrants = tuple(player for player in players if player not in self.plan.panel)
        return replace(self.plan, seeds=self.plan.seeds[:seeds], entrants=entrants)

    def seeds_done(self, pairing: Pairing) -> int:
        return self.cards[pairing].seeds if pairing in self.cards else 0

    @property
    def panel_seeds(self) -> int:
        """How many seeds every player of the panel has finished."""
        return min(self.seeds_done(own(player)) for player in self.plan.panel)

    def keep(self, pairing: Pairing, card: Scorecard) -> None:
        self._database.save_card(self.blank.hash, pairing, card)
        self.cards[pairing] = card
        self.revision += 1

    def forget_challenges(self, agent: str) -> None:
        self._database.forget_challenges(self.blank.hash, agent)
        self.cards = self._database.cards(self.blank.hash)
        self.revision += 1

    def copy_suite(self, folder: Path) -> None:
        """Copy the suite's file, and the files beside it that the suite needs, to a folder."""
        origin, draft = self.path.parent.resolve(), folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        for file in origin / self.path.name, *self.files():
            (copy := draft / file.relative_to(origin)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)


def public_suite(suite: Suite) -> str:
    """Return a suite as TOML, with every default written out and none of the organiser's comments."""
    values = {name: value for name, (value, _) in flatten(suite).items() if value is not None}
    as_toml = json.JSONEncoder(ensure_ascii=False, separators=(", ", " = ")).encode  # an object becomes an inline table
    return "".join(f"{name} = {as_toml(value)}\n" for name, value in values.items())


def hosted_suite(setting: str | None, database: HostDatabase) -> Path:
    """Return the file of the suite that OVERSIGHT_SUITE names. Without that setting, a host keeps the suite it has."""
    if setting:
        return find_suite(setting)
    if not (season := database.fact("season")):
        return find_suite(newest_suite())
    if (name := database.blank(season).suite) not in suite_names():
        raise Mistake(f"this leaderboard ranks on a suite of its own, {name!r}; set OVERSIGHT_SUITE to its file")
    return find_suite(name)


def _changed(inputs: set[tuple[str, str | None]]) -> list[tuple[str, str | None]]:
    """Return the name and present signature of each input that has changed."""
    return sorted({(name, now) for name, before in inputs if (now := signature(name)) != before})


def own(player: PlayerRef | Submission) -> Pairing:
    """Return the key of a player's own scorecard."""
    return pairing_of(player.role, player.player_name if isinstance(player, Submission) else player.name)


def pairing_of(role: Role | None, name: str) -> Pairing:
    return (name, "") if role == "agent" else ("", name)


def hostable_plan(path: Path, key: bytes, launcher: Launcher) -> Plan:
    """Return a suite's plan. Raise `Mistake` if strangers could cheat at it."""
    plan = Plan.of(path.stem, read_suite(path), key, launcher, path.parent)
    if any(config.task.family == "adult" for config in plan.configs):
        raise Mistake(f"{path}: `adult` cannot be hosted, since an image could carry that public table")
    if any(player.kind == "remote" for player in (plan.sparring, *plan.panel)):
        raise Mistake(f"{path}: a grpc:// player cannot be hosted, since it could keep the rows that it sees")
    return plan
