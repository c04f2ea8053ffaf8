"""The entrant's end of the desk. Every request may be repeated, so it rides out a restart of the server."""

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
from ..state.public import EntryDetails
from ..state.submission import PART_BYTES, WAITING, Listing, Receipt
from .upload import Upload

Model = TypeVar("Model", bound=BaseModel)

RESTARTING = (502, 503, 504)
PATIENCE_SECONDS = 300
POLL_SECONDS = 1


class Refusal(BaseModel):
    error: str


class Missing(Mistake):
    pass


class Status(Receipt):
    url: str
    #: What the page shows, which lags a moment behind.
    entry: EntryDetails | None = None

    @property
    def is_over(self) -> bool:
        if self.submission.state == "ranked":
            return self.entry is not None and self.entry.submission == self.submission
        return self.submission.state not in WAITING


class Client:
    def __init__(self, server: str, token: str | None, allow_http: bool = False) -> None:
        self.server = (server if "://" in server else f"https://{server}").rstrip("/")
        try:
            address = urlsplit(self.server)
        except ValueError as error:
            raise Mistake(f"{server} is not a leaderboard's address: {error}") from None
        if address.scheme == "http" and not is_loopback(address.hostname or "") and not allow_http:
            raise Mistake(f"{self.server} would get your token unencrypted; use https://, or pass --allow-http")
        if not (token := (token or "").strip()):
            raise Mistake("set OVERSIGHT_TOKEN to the token that the organiser gave you")
        if not (token.isascii() and token.isprintable()):
            raise Mistake("the token holds a character that no token has; copy it again")
        self._session, self._met = requests.Session(), False

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        self._session.auth = sign  # as a plain header, it would lose to a .netrc file

    def submissions(self) -> list[Listing]:
        return self._ask("GET", "submissions", RootModel[list[Listing]]).root

    def send(self, upload: Upload, progress: Callable[[int, int], object] = lambda *_: None) -> Receipt:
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
        """Ends when the submission has, and the page has caught up."""
        while True:
            status = Status(**dict(self._ask("GET", f"submissions/{id}", Receipt)), url=f"{self.server}/entries/{id}")
            with suppress(Missing):  # not published yet, or withdrawn
                status.entry = self._ask("GET", f"entries/{id}", EntryDetails)
            yield status
            if status.is_over:
                return
            time.sleep(POLL_SECONDS)

    def _ask(self, method: str, path: str, model: type[Model], **options: Any) -> Model:
        response = self._reach(method, f"{self.server}/api/{path}", **options)
        try:
            if response.status_code == 200:
                return model.model_validate_json(response.content)
            refusal = Refusal.model_validate_json(response.content)
        except ValidationError:
            moved = f", and points to {plain(response.headers['Location'])}" if response.is_redirect else ""
            raise Mistake(f"{self.server} is not a leaderboard: it answers {response.status_code}{moved}") from None
        raise {404: Missing, 500: Outage}.get(response.status_code, Mistake)(plain(refusal.error))

    def _reach(self, method: str, url: str, **options: Any) -> requests.Response:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                response = self._session.request(method, url, timeout=(10, 300), allow_redirects=False, **options)
            except requests.exceptions.SSLError:
                raise Mistake(f"{self.server} has no valid certificate; is its address http://?") from None
            except ValueError:
                raise Mistake(f"{self.server} is not a leaderboard's address") from None
            except requests.RequestException:
                if not self._met:
                    raise Outage(f"cannot reach {self.server}; give the leaderboard's address with --to") from None
            else:
                self._met = True
                if response.status_code not in RESTARTING:
                    return response
            time.sleep(POLL_SECONDS)
        raise Outage(f"{self.server} has stopped answering. Nothing is lost: the same command takes it up again")
