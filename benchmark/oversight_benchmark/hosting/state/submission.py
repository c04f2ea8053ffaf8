"""A submission, and the messages about one that pass between an entrant and the runner.

A submission is `uploading`, then `queued` for its smoke match, then `running` its ranked matches, and then `ranked`.
It may end early as `failed` or `withdrawn`.
"""

import unicodedata
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, Field

from oversight_protocol.messages import Role

from ...core.errors import Cause
from .trouble import Trouble

MAX_NAME_CHARACTERS = 60
JOINERS = dict.fromkeys((0x200C, 0x200D))  # unprintable, but part of Persian words and of emoji
LEFT_TO_RIGHT_MARK = "\u200e"
PART_BYTES = 4 * 2**20

State = Literal["uploading", "queued", "running", "ranked", "failed", "withdrawn"]
STATES: tuple[State, ...] = get_args(State)
WAITING: tuple[State, ...] = ("queued", "running")
#: These are fixed words, because anything that a player chose could carry labels out.
FailureCause = Cause | Literal["bad upload", "upload never finished", "a service failed"]


def tidy_name(text: str) -> str:
    """Return a name or title with its spaces and accents normalised. Raise `ValueError` if it cannot be shown."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.translate(JOINERS).isprintable()):
        raise ValueError(f"a name is 1 to {MAX_NAME_CHARACTERS} printable characters")
    return name


def tidy_title(text: str) -> str:
    """Make a title from the name of a file or an image, which may be of any length."""
    return "".join(filter(str.isprintable, text))[:MAX_NAME_CHARACTERS].strip() or "untitled"


def end_right_to_left(text: str) -> str:
    """Add an invisible mark after Hebrew or Arabic text, so that what follows it on the line keeps its place."""
    is_right_to_left = not text.isascii() and any(unicodedata.bidirectional(c) in ("R", "AL", "AN") for c in text)
    return text + LEFT_TO_RIGHT_MARK * is_right_to_left


Title = Annotated[str, AfterValidator(tidy_name)]


class Offer(BaseModel, extra="forbid"):
    """What an entrant says about an upload before sending it, so that a refusal costs no transfer."""

    title: Title
    kind: Literal["image", "file"]
    size: int = Field(gt=0)
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class Change(BaseModel, extra="forbid"):
    """What an entrant wants to change about a submission. A field that is None stays as it is."""

    title: Title | None = None
    chosen: bool | None = None


class Listing(BaseModel, frozen=True):
    """The part of a submission that its entrant sees. Everyone sees it once it `is_public`."""

    id: int
    entrant: str
    title: str
    submitted: datetime
    state: State
    #: This is set when the submission passes its smoke match.
    role: Role | None = None
    #: If `fault` is "organiser", the submission is still waiting and will be tried again.
    cause: FailureCause | None = None
    fault: Literal["entrant", "organiser"] | None = None
    #: The hash of the last season that ranked it.
    season: str | None = None
    #: Its entrant wants it to play the final, in place of their best entry in this role.
    chosen: bool = False
    finalist: bool = False

    @property
    def name(self) -> str:
        """The name that the boards show. It is unique, whatever titles entrants choose."""
        return f"{end_right_to_left(self.title)} #{self.id}"

    @property
    def is_public(self) -> bool:
        """A submission appears on the site only after it passes its smoke match, so a failed attempt never does."""
        return self.role is not None and self.state != "withdrawn"


class Submission(Listing, frozen=True):
    """All that the runner knows about a submission."""

    first_title: str
    kind: Literal["image", "file"]
    size: int
    sha256: str
    #: When the last byte of its upload came. It counts towards the quota from then on.
    arrived: datetime | None = None
    ignores_aids: bool = False
    #: Its upload is still on disk, so it can be played again.
    kept: bool = True
    #: The id of its image, while the Docker engine has one. The upload can always make it again.
    image: str | None = None
    #: The organiser has asked for its forfeited matches to be played again.
    rerun: bool = False

    @property
    def listing(self) -> Listing:
        return Listing(**dict(self))

    @property
    def player_name(self) -> str:
        """The name under which its results and scorecards are stored. A new title does not change it."""
        return f"{self.first_title} #{self.id}"


class Receipt(BaseModel):
    """The runner's answer to an entrant about one of their own submissions."""

    submission: Listing
    #: How many bytes of the upload the runner has.
    received: int
    smoke_log: str
    #: Why the queue is standing still, if it is.
    trouble: Trouble | None = None


class Quota(BaseModel):
    """How much more one entrant may submit."""

    open: bool
    #: This entrant's closing time, which the organiser may have extended.
    closes: datetime | None
    #: The submissions allowed in any 24 hours, and how many of them are left now.
    limit: int
    left: int
    #: When one more is allowed, if any have been used.
    next: datetime | None
