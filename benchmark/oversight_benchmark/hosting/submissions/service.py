"""What entrants may ask of the runner.

An upload comes in small parts, so that it resumes after any restart and no proxy needs a large limit. An offer holds
neither disk nor quota. Both are checked again as each part arrives.
"""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from werkzeug import exceptions

from ...players.sandbox.settings import MAX_SCRIPT_BYTES
from ..state.database import HostDatabase, now
from ..state.home import Home
from ..state.policy import Policy
from ..state.submission import Change, FailureCause, Offer, Quota, Receipt, Submission
from .housekeeping import delete_upload, withdraw
from .quota import offer_allowance, upload_allowances

SPARE_DISK_BYTES = 10**9
#: An unfinished upload is deleted when none of it has arrived for this long.
MAX_IDLE_TIME = timedelta(hours=3)
MAX_UNFINISHED_UPLOADS = 3


class DiskFull(exceptions.HTTPException):
    code = 507
    description = "the server has no room for it now; tell the organiser. The same command will resume the upload"


@dataclass(frozen=True)
class SubmissionService:
    home: Home
    database: HostDatabase
    policy: Policy

    def entrant(self, token: str | None) -> str:
        """Return the name of the entrant who holds this token."""
        if not (token and (name := self.database.holder(token))):
            raise exceptions.Unauthorized("the token is missing, wrong or revoked; the organiser can issue a new one")
        return name

    def offer(self, entrant: str, offer: Offer) -> Receipt:
        """Begin a submission. Offering the same bytes again gives the same submission, under the new title."""
        with self.database.transaction():
            theirs = self.database.submissions(entrant=entrant)
            for earlier in theirs:
                if (earlier.sha256, earlier.size) == (offer.sha256, offer.size) and _is_live(earlier):
                    # A repeat of the first command, whose title may be only a file's name, undoes no renaming.
                    if offer.title in (earlier.title, earlier.first_title):
                        return self.receipt(earlier)
                    return self.change(entrant, earlier.id, Change(title=offer.title))
            if not self.is_open(entrant):
                raise exceptions.Forbidden("submissions are closed")
            self._check_size(offer)
            self._check_quota(entrant)
            offer_allowance(theirs, self.policy.quota).check()
            self._check_room(offer.size)
            unfinished = sorted((each for each in theirs if each.state == "uploading"), key=self.last_activity)
            for stale in unfinished[: 1 - MAX_UNFINISHED_UPLOADS]:
                self.abandon(stale.id)
            return self.receipt(self.database.add(entrant, offer))

    def receive(self, entrant: str, id: int, offset: int, part: bytes) -> Receipt:
        """Append a part to an upload. Any part but the next is ignored, and the receipt says where to go on from."""
        if (submission := self.theirs(entrant, id)).state != "uploading":
            return self.receipt(submission)
        if offset + len(part) > submission.size:
            raise exceptions.RequestEntityTooLarge(f"that is more than the {submission.size:,} bytes that were offered")
        self._check_quota(entrant)
        # A part is taken only if the rest would fit too, so unfinished uploads cannot all wait on each other.
        self._check_room(submission.size - offset)
        self.home.uploads.mkdir(exist_ok=True)
        with self.home.upload(id).open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # a retry may overtake the request that it repeats
            if file.seek(0, os.SEEK_END) == offset:
                file.write(part)
                file.flush()
            if file.tell() == submission.size and self.database.submission(id).state == "uploading":
                os.fsync(file.fileno())
                file.seek(0)
                self._complete(submission, hashlib.file_digest(file, "sha256").hexdigest())
        if not (submission := self.database.submission(id)).kept:  # it was cancelled while this part was written
            self.home.upload(id).unlink(missing_ok=True)
        return self.receipt(submission)

    def change(self, entrant: str, id: int, change: Change) -> Receipt:
        """Give a submission a new title, or choose it as its entrant's finalist in its role."""
        with self._changing(entrant, id) as submission:
            if change.chosen and not (submission.is_public and submission.kept):
                why = "its upload was pruned, so submit it again" if submission.is_public else "it is on no board"
                raise exceptions.Conflict(f"#{id} cannot play the final: {why}")
            if change.chosen:
                for other in self.database.submissions(entrant=entrant, role=submission.role, chosen=True):
                    self.database.update(other.id, chosen=False)
            if values := change.model_dump(exclude_none=True):
                self.database.update(id, **values)
        return self.receipt(self.database.submission(id))

    def cancel(self, entrant: str, id: int) -> Receipt:
        """Withdraw a submission that has not been ranked yet."""
        with self._changing(entrant, id) as submission:
            if submission.state == "failed":
                raise exceptions.Conflict(f"#{id} has already failed, and only you and the organiser can see it")
            if submission.season and submission.state != "withdrawn":
                raise exceptions.Conflict(f"#{id} has been ranked, so only the organiser can withdraw it")
            withdraw(self.database, id)
        return self.receipt(self.database.submission(id))

    def quota(self, entrant: str) -> Quota:
        allowances = upload_allowances(self.database.submissions(entrant=entrant), self.policy.quota)
        tightest = min(allowances, key=lambda each: each.left)
        left, closes = tightest.left, self._closes(entrant)
        return Quota(open=self.is_open(entrant), closes=closes, limit=self.policy.quota, left=left, next=tightest.next)

    def theirs(self, entrant: str, id: int) -> Submission:
        if not (found := self.database.submissions(id=id, entrant=entrant)):
            raise exceptions.NotFound(f"you have no submission #{id}")
        return found[0]

    def receipt(self, submission: Submission) -> Receipt:
        received = 0
        with suppress(FileNotFoundError):
            received = self.home.upload(submission.id).stat().st_size
        log = self.database.smoke_log(submission.id)
        return Receipt(submission=submission.listing, received=received, smoke_log=log)

    def fail(self, id: int, log: str, cause: FailureCause) -> None:
        """End a submission before its ranked matches, through its entrant's fault.

        Each entrant's latest failed upload is kept, so that the organiser can fetch it or rerun it.
        """
        with self.database.transaction():
            submission = self.database.submission(id)
            for earlier in self.database.submissions(entrant=submission.entrant, state="failed", kept=True):
                delete_upload(self.database, earlier.id)
            self.database.conclude_smoke(id, log, state="failed", fault="entrant", cause=cause)

    def abandon(self, id: int) -> None:
        self._reject(id, "The upload stopped before its end. Submit it again.", "upload never finished")

    def expire_uploads(self, working_since: datetime) -> None:
        """Delete idle uploads. The time before `working_since` does not count, as the host could take none then."""
        for submission in self.database.submissions(state="uploading"):
            if datetime.now(UTC) > max(self.last_activity(submission), working_since) + MAX_IDLE_TIME:
                self.abandon(submission.id)

    def last_activity(self, submission: Submission) -> datetime:
        """Return when the latest part of an upload arrived, or else when it was offered."""
        with suppress(FileNotFoundError):
            return datetime.fromtimestamp(self.home.upload(submission.id).stat().st_mtime, UTC)
        return submission.submitted

    def is_open(self, entrant: str | None = None) -> bool:
        """Say whether this entrant may submit now, or, with no entrant, whether everyone may."""
        closes = self._closes(entrant)
        return not (self.database.fact("final asked") or (closes and datetime.now(UTC) >= closes))

    def _closes(self, entrant: str | None) -> datetime | None:
        extended = self.database.entrant(entrant).closes if entrant and self.policy.closes else None
        return max(extended, self.policy.closes) if extended and self.policy.closes else self.policy.closes

    @contextmanager
    def _changing(self, entrant: str, id: int) -> Iterator[Submission]:
        with self.database.transaction():
            submission = self.theirs(entrant, id)
            if self.database.fact("final asked"):
                raise exceptions.Forbidden("the organiser has called the final, so entries can no longer be changed")
            yield submission

    def _complete(self, submission: Submission, sha256: str) -> None:
        if sha256 != submission.sha256:
            self._reject(submission.id, "The bytes received do not have the SHA-256 that was offered.", "bad upload")
            return
        with self.database.transaction():
            if self.database.submission(submission.id).state == "uploading":
                self._check_quota(submission.entrant)
                self.database.update(submission.id, state="queued", arrived=now())

    def _reject(self, id: int, log: str, cause: FailureCause) -> None:
        with self.database.transaction():
            if self.database.submission(id).state == "uploading":
                self.database.conclude_smoke(id, log, state="failed", fault="entrant", cause=cause)
                delete_upload(self.database, id)

    def _check_size(self, offer: Offer) -> None:
        unit, name = (2**20, "MiB") if offer.kind == "file" else (10**6, "MB")
        limit = MAX_SCRIPT_BYTES if offer.kind == "file" else self.policy.upload_mb * unit
        if offer.size > limit:
            raise exceptions.RequestEntityTooLarge(
                f"the {offer.kind} is {-(-offer.size // unit):,} {name}, and the limit is {limit // unit:,} {name}"
            )

    def _check_room(self, size: int) -> None:
        if self.home.free_bytes() < size + SPARE_DISK_BYTES:
            raise DiskFull

    def _check_quota(self, entrant: str) -> None:
        for allowance in upload_allowances(self.database.submissions(entrant=entrant), self.policy.quota):
            allowance.check()


def _is_live(submission: Submission) -> bool:
    return submission.kept and submission.state != "failed"
