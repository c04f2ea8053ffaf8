"""Takes submissions in. An upload comes in small parts, so it resumes after any restart and no proxy needs a limit."""

import fcntl
import hashlib
import os
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from werkzeug import exceptions

from ..state.database import HostDatabase
from ..state.home import Home
from ..state.policy import Policy
from ..state.submission import Offer, Receipt, Submission

MAX_FILE_BYTES = 10**6
SPARE_DISK_BYTES = 10**9
UPLOAD_TIME = timedelta(hours=3)
#: A submission that fails before any ranked match learns nothing, so only this looser limit counts it.
TRIES_PER_QUOTA = 5


class DiskFull(exceptions.HTTPException):
    code = 507


@dataclass(frozen=True)
class SubmissionService:
    home: Home
    database: HostDatabase
    policy: Policy

    def entrant(self, token: str | None) -> str:
        if not (token and (name := self.database.holder(token))):
            raise exceptions.Unauthorized("the token is missing, wrong or revoked; the organiser can issue a new one")
        return name

    def offer(self, entrant: str, offer: Offer) -> Receipt:
        """Offering the same bytes again gives the same submission, so a repeated request counts once."""
        with self.database.transaction():
            theirs = self.database.submissions(entrant=entrant)
            for earlier in theirs:
                if (earlier.sha256, earlier.size) == (offer.sha256, offer.size) and earlier.kept:
                    return self.receipt(earlier)
            self._check_open()
            self._check_size(offer)
            self._check_quota(theirs)
            return self.receipt(self.database.add(entrant, offer))

    def receive(self, entrant: str, id: int, offset: int, part: bytes) -> Receipt:
        """A part that is not the next one is ignored: the receipt says where to go on from."""
        if (submission := self.theirs(entrant, id)).state != "uploading":
            return self.receipt(submission)
        if self.database.fact("final asked"):
            self._check_open()
        if offset + len(part) > submission.size:
            raise exceptions.RequestEntityTooLarge(f"that is more than the {submission.size:,} bytes that were offered")
        self.home.uploads.mkdir(exist_ok=True)
        with self.home.upload(id).open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # a retry may overtake the request that it repeats
            if file.seek(0, os.SEEK_END) == offset:
                file.write(part)
                file.flush()
            if file.tell() == submission.size and self.database.submission(id).state == "uploading":
                os.fsync(file.fileno())
                file.seek(0)
                if hashlib.file_digest(file, "sha256").hexdigest() == submission.sha256:
                    self.database.update(id, state="queued")
                else:
                    self.discard(id, "The bytes received do not have the SHA-256 that was offered.", cause="bad upload")
        return self.receipt(self.database.submission(id))

    def theirs(self, entrant: str, id: int) -> Submission:
        if not (found := self.database.submissions(id=id, entrant=entrant)):
            raise exceptions.NotFound(f"you have no submission #{id}")
        return found[0]

    def receipt(self, submission: Submission) -> Receipt:
        upload = self.home.upload(submission.id)
        received = upload.stat().st_size if upload.exists() else 0
        return Receipt(
            submission=submission.listing, received=received, smoke_log=self.database.smoke_log(submission.id)
        )

    def discard(self, id: int, log: str, **values: object) -> None:
        """Ends a submission that reached no ranked match, through its entrant's fault."""
        self.database.conclude_smoke(id, log, state="failed", fault="entrant", kept=False, **values)
        self.home.upload(id).unlink(missing_ok=True)

    def expire_uploads(self) -> None:
        for submission in self.database.submissions(state="uploading"):
            if datetime.now(UTC) > submission.submitted + UPLOAD_TIME:
                self.discard(submission.id, "The upload was abandoned. Submit it again.", cause="upload never finished")

    @property
    def is_open(self) -> bool:
        closes = self.policy.closes
        return not (self.database.fact("final asked") or (closes and datetime.now(UTC) >= closes))

    def _check_open(self) -> None:
        if not self.is_open:
            raise exceptions.Forbidden("submissions are closed")

    def _check_size(self, offer: Offer) -> None:
        limit = MAX_FILE_BYTES if offer.kind == "file" else self.policy.upload_mb * 10**6
        if offer.size > limit:
            raise exceptions.RequestEntityTooLarge(
                f"the {offer.kind} is {offer.size // 10**6 + 1:,} MB, and the limit is {limit // 10**6:,} MB"
            )
        promised = sum(each.size for each in self.database.submissions(state="uploading"))
        if shutil.disk_usage(self.home.folder).free < promised + offer.size + SPARE_DISK_BYTES:
            raise DiskFull("the server has no room for it now; try later, and tell the organiser")

    def _check_quota(self, theirs: list[Submission]) -> None:
        day = timedelta(days=1)
        recent = [each for each in theirs if each.submitted > datetime.now(UTC) - day]
        # Only a submission that passed its smoke match has a role.
        counted = [each for each in recent if each.role or each.state != "failed"]
        tries = TRIES_PER_QUOTA * self.policy.quota
        for used, limit, what in (counted, self.policy.quota, "submissions"), (recent, tries, "tries"):
            if len(used) >= limit:
                again = used[-limit].submitted + day + timedelta(minutes=1)
                raise exceptions.TooManyRequests(
                    f"you have used your {what} for 24 hours ({limit}); the next is at {again:%Y-%m-%d %H:%M} UTC"
                )
