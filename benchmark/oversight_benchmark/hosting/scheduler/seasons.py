"""Decides whether the runner may play the season that its suite and build give, and begins the final."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import ValidationError

from ...execution.store import Store
from ...players import Launcher
from ...results.boards import Leaderboard
from ..state.lineup import asked_lineup
from ..state.public import board_file
from ..state.season import Season, hosted_suite, public_suite
from ..state.standings import final_is_finished, freeze_final
from ..state.submission import WAITING
from ..state.trouble import Trouble
from ..submissions.service import SubmissionService

log = logging.getLogger(__name__)

#: The final waits for an upload that began in time, unless none of it has arrived for this long.
UPLOAD_GRACE = timedelta(minutes=10)


class SeasonKeeper:
    def __init__(self, service: SubmissionService, store: Store, launcher: Launcher, public: Path) -> None:
        self._service, self._database, self._launcher, self._public = service, service.database, launcher, public
        self._store, self._suite = store, hosted_suite(service.policy.suite, service.database)
        self.season = self._load(final=bool(self._database.fact("final begun")))
        #: Whether `season` is the current one. If it is not, nothing may be played.
        self.is_current = False
        #: What the organiser has to decide before anything more can happen.
        self.trouble: Trouble | None = None
        self._copied: list[Path] = []

    def update(self, working_since: datetime) -> None:
        """Act on the organiser's decisions. Call it again and again, and look at `season` and `is_current` after."""
        database = self._database
        if not self.is_current:
            self._begin_if_allowed()
        elif database.fact("final asked") and not self.season.final and self._queue_has_ended(working_since):
            self._begin_final()
        # Backups and entrants get these copies. A suite that awaits the organiser's consent never replaces them.
        database.record("settings", self._service.policy.portable())
        files = [self.season.path, *self.season.files()]
        if not database.home.suite.exists() or (self.is_current and self._copied != files):
            database.record("suite", {"file": self.season.path.name, "toml": public_suite(self.season.suite)})
            self.season.copy_suite(database.home.suite)
            self._copied = files if self.is_current else []

    def _load(self, final: bool) -> Season:
        return Season(self._suite, final, self._database, self._store, self._launcher)

    def _begin_if_allowed(self) -> None:
        database, hash = self._database, self.season.blank.hash
        current = database.fact("season")
        if current in (None, hash):
            self._begin(self.season)
        elif final_is_finished(database):
            freeze_final(database, self._published(current))
            self._propose(trouble=None)
        elif database.fact("accepted season") == hash or not any(each.is_public for each in database.submissions()):
            self._begin(self.season)  # with no entry on the boards, there is nothing for the organiser to weigh
        else:
            self._propose(trouble="new season")

    def _propose(self, trouble: Trouble | None) -> None:
        self.trouble = trouble
        self._database.record("proposed season", self.season.blank.model_dump(mode="json"))

    def _begin(self, season: Season) -> None:
        self._record(season)
        self.season, self.is_current, self.trouble = season, True, None
        log.info("Playing the suite %s as %s%s", season.plan.name, season.blank.hash, ", final" * season.final)

    def _record(self, season: Season) -> None:
        """Entries that an earlier season ranked play again, since scores compare only within one."""
        database = self._database
        with database.transaction():
            database.begin_season(season.blank, season.final)
            for each in database.submissions(state="ranked", kept=True):
                if each.season != season.blank.hash and (each.finalist or not season.final):
                    database.update(each.id, state="running")
            database.record("proposed season", None)
            database.record("accepted season", None)

    def _queue_has_ended(self, working_since: datetime) -> bool:
        submissions, recently = self._database.submissions(), datetime.now(UTC) - UPLOAD_GRACE
        activity = [self._service.last_activity(each) for each in submissions if each.state == "uploading"]
        is_uploading = bool(activity) and max(*activity, working_since) > recently
        return not (is_uploading or any(each.state in WAITING for each in submissions))

    def _begin_final(self) -> None:
        database = self._database
        if not self._nobody_is_left_out():
            return
        final = self._load(final=True)
        with database.transaction():
            # Loading takes a moment, in which the organiser may have withdrawn or rerun an entry.
            if not (self._nobody_is_left_out() and all(not database.submissions(state=state) for state in WAITING)):
                return
            for finalist in asked_lineup(database).finalists:
                database.update(finalist.submission.id, finalist=True)
            for each in database.submissions(state="uploading"):
                self._service.abandon(each.id)
            database.record("qualifying season", self.season.blank.hash)
            database.record("final begun", True)
            self._record(final)
        self.season, self.is_current = final, False
        self._begin(final)

    def _nobody_is_left_out(self) -> bool:
        """Say whether everyone can play the final, except those whom the organiser has agreed to leave out."""
        agreed = self._database.fact("final without") or ()
        is_whole = all(each.entry in agreed for each in asked_lineup(self._database).left_out)
        self.trouble = None if is_whole else "final"
        return is_whole

    def _published(self, season: str) -> Leaderboard | None:
        with suppress(FileNotFoundError, ValidationError):
            return Leaderboard.model_validate_json((self._public / board_file(season)).read_bytes())
        return None
