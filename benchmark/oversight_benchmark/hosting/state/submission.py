"""A submission's life: uploading -> queued (for its smoke match) -> running -> ranked, failed or withdrawn."""

import unicodedata
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, Field

from oversight_protocol.messages import Role

from ...core.errors import Cause

MAX_NAME_CHARACTERS = 60
JOINERS = dict.fromkeys((0x200C, 0x200D))  # unprintable, but part of Persian words and of emoji
PART_BYTES = 4 * 2**20

State = Literal["uploading", "queued", "running", "ranked", "failed", "withdrawn"]
STATES: tuple[State, ...] = get_args(State)
WAITING: tuple[State, ...] = ("queued", "running")
#: Fixed words, since anything that a player chose could carry labels out.
FailureCause = Cause | Literal["bad upload", "upload never finished", "a service failed"]


def tidy_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.translate(JOINERS).isprintable()):
        raise ValueError(f"a name is 1 to {MAX_NAME_CHARACTERS} printable characters")
    return name


def tidy_title(text: str) -> str:
    """From a file's or an image's name, which may be of any length."""
    return "".join(filter(str.isprintable, text))[:MAX_NAME_CHARACTERS].strip() or "untitled"


class Offer(BaseModel, extra="forbid"):
    """What an entrant says before sending a byte, so that a refusal costs no upload."""

    title: Annotated[str, AfterValidator(tidy_name)]
    kind: Literal["image", "file"]
    size: int = Field(gt=0)
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class Listing(BaseModel, frozen=True):
    """The part of a submission that anyone may see."""

    id: int
    entrant: str
    title: str
    submitted: datetime
    state: State
    #: Known once its smoke match has found it.
    role: Role | None = None
    #: With `fault` "organiser" it is still waiting, and is tried again.
    cause: FailureCause | None = None
    fault: Literal["entrant", "organiser"] | None = None
    #: The last season that ranked it.
    season: str | None = None
    finalist: bool = False

    @property
    def name(self) -> str:
        """Unique, whatever titles entrants choose."""
        return f"{self.title} #{self.id}"


class Submission(Listing, frozen=True):
    kind: Literal["image", "file"]
    size: int
    sha256: str
    ignores_aids: bool = False
    #: Its upload is still on disk, so it can be played again.
    kept: bool = True
    #: Its image's id, while that is on the engine. The upload can always make it again.
    image: str | None = None

    @property
    def listing(self) -> Listing:
        return Listing(**dict(self))


class Receipt(BaseModel):
    """What a submission's own entrant may see."""

    submission: Listing
    received: int
    smoke_log: str
