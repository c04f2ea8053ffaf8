"""The entrant's client of a leaderboard. Every request is safe to repeat, so it waits through a restart."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel, RootModel, ValidationError

from ...core.addresses import is_loopback
from ...core.errors import Mistake, Outage
from ...results.reports.wording import plain
from ..state.public import EntryDetails, Site
from ..state.submission import PART_BYTES, WAITING, Change, Listing, Quota, Receipt
from .upload import Upload

Model = TypeVar("Model", bound=BaseModel)

PATIENCE_SECONDS = 300
POLL_SECONDS = 1


class Refusal(BaseModel):
    error: str


class Missing(Mistake):
    """The leaderboard has nothing at that address."""


class Status(Receipt):
    """A submission's progress, from its receipt and its public page."""

    url: str
    #: What the page shows, which lags a moment behind.
    entry: EntryDetails | None = None

    @property
    def is_over(self) -> bool:
        if self.submission.state == "ranked":
            return self.entry is not None and self.entry.submission == self.submission
        return self.submission.state not in WAITING


class Client:
    """Talks to the leaderboard at `server`. With `public`, it has no token and can only call `site`."""

    def __init__(self, server: str, token: str | None, allow_http: bool = False, public: bool = False) -> None:
        self._session, self._has_answered, self._has_waited = requests.Session(), False, False
        self.server = (server if "://" in server else f"https://{server}").rstrip("/")
        try:
            address = urlsplit(self.server)
        except ValueError as error:
            raise Mistake(f"{server} is not a leaderboard's address: {error}") from None
        if public:
            return
        if address.scheme == "http" and not is_loopback(address.hostname or "") and not allow_http:
            raise Mistake(f"{self.server} would get your token unencrypted; use https://, or pass --allow-http")
        if not (token := (token or "").strip()):
            raise Mistake("set OVERSIGHT_TOKEN to the token that the organiser gave you")
        if not (token.isascii() and token.isprintable()):
            raise Mistake("the token holds a character that no token has; copy it again")
        self.token = token

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        self._session.auth = sign  # as a plain header, it would lose to a .netrc file

    def site(self) -> Site:
        return self._ask("GET", "site", Site)

    def quota(self) -> Quota:
        return self._ask("GET", "quota", Quota)

    def change(self, id: int, change: Change) -> Listing:
        return self._ask("PATCH", f"submissions/{id}", Receipt, data=change.model_dump_json().encode()).submission

    def cancel(self, id: int) -> Listing:
        return self._ask("DELETE", f"submissions/{id}", Receipt).submission

    def submissions(self) -> list[Listing]:
        return self._ask("GET", "submissions", RootModel[list[Listing]]).root

    def send(self, upload: Upload, progress: Callable[[int, int], object] = lambda *_: None) -> Receipt:
        """Send whatever the leaderboard lacks of an upload. `progress` gets the bytes sent and their total."""
        receipt = self._ask("POST", "submissions", Receipt, data=upload.offer.model_dump_json().encode())
        with upload.path.open("rb") as file:
            while receipt.submission.state == "uploading":
                progress(file.seek(receipt.received), upload.offer.size)
                part = file.read(min(PART_BYTES, upload.offer.size - receipt.received))
                if not part and receipt.received < upload.offer.size:
                    raise Mistake(f"{upload.path} changed while it was being sent; submit it again")
                path = f"submissions/{receipt.submission.id}?offset={receipt.received}"
                receipt = self._ask("PUT", path, Receipt, data=part)
        return receipt

    def follow(self, id: int) -> Iterator[Status]:
        """Yield a submission's status every second, until it has ended and its page has caught up."""
        while True:
            status = Status(**dict(self._ask("GET", f"submissions/{id}", Receipt)), url=f"{self.server}/entries/{id}")
            with suppress(Missing):  # it is not public yet, or it failed or was withdrawn
                status.entry = self._ask("GET", f"entries/{id}", EntryDetails)
            yield status
            if status.is_over:
                return
            time.sleep(POLL_SECONDS)

    def _ask(self, method: str, path: str, model: type[Model], **options: Any) -> Model:
        response = self._request(method, f"{self.server}/api/{path}", **options)
        try:
            if response.status_code == 200:
                return model.model_validate_json(response.content)
            refusal = Refusal.model_validate_json(response.content)
        except ValidationError:
            moved = f", and points to {plain(response.headers['Location'])}" if response.is_redirect else ""
            raise Mistake(f"{self.server} is not a leaderboard: it answers {response.status_code}{moved}") from None
        raise {404: Missing, 500: Outage, 503: Outage, 507: Outage}.get(response.status_code, Mistake)(
            plain(refusal.error)
        )

    def _request(self, method: str, url: str, **options: Any) -> requests.Response:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                response = self._session.request(method, url, timeout=(10, 300), allow_redirects=False, **options)
            except requests.exceptions.SSLError:
                raise Mistake(f"{self.server} has no valid certificate; is its address http://?") from None
            except ValueError:
                raise Mistake(f"{self.server} is not a leaderboard's address") from None
            except requests.RequestException:
                if not self._has_answered:
                    raise Outage(f"cannot reach {self.server}; give the leaderboard's address with --to") from None
                self._explain_wait("the leaderboard is not answering")
            else:
                self._has_answered = True
                if not _is_restarting(response):
                    return response
                self._explain_wait(_reason(response))
            time.sleep(POLL_SECONDS)
        raise Outage(f"{self.server} has stopped answering. Nothing is lost: the same command takes it up again")

    def _explain_wait(self, reason: str) -> None:
        if not self._has_waited:
            self._has_waited = True
            print(f"Waiting up to {PATIENCE_SECONDS} s for {self.server}: {reason}", file=sys.stderr, flush=True)


def _reason(response: requests.Response) -> str:
    """Return the leaderboard's reason for not serving a request, without its advice to try again."""
    with suppress(ValidationError):
        return plain(Refusal.model_validate_json(response.content).error).removesuffix("; try again")
    return f"it answers {response.status_code}"


def _is_restarting(response: requests.Response) -> bool:
    """Say whether waiting should help. The leaderboard's own 503 asks for a retry if so, and a proxy's is not JSON."""
    if response.status_code == 503:
        return "Retry-After" in response.headers or response.headers.get("Content-Type") != "application/json"
    return response.status_code in (502, 504)
