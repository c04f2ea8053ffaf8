"""The organiser's settings. Each comes from the environment variable OVERSIGHT_<NAME>."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, DirectoryPath, Field, ValidationError

from ...core.errors import Mistake
from ...core.options import explain
from ...execution.suite import suite_names
from ...players import Launcher
from ...players.sandbox import Sandbox

#: The settings that describe the competition, and not the machine. A backup keeps these.
PORTABLE = {"title", "closes", "quota", "upload_mb", "memory_mib", "cpus"}


def read_time(text: str) -> datetime:
    """Read a date, a time of day and a zone in ISO 8601. Raise `Mistake` if any of them is missing."""
    with suppress(ValueError):
        if (time := datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))).tzinfo:
            return time
    raise Mistake(f"{text!r} is not a time with its timezone; write it like 2030-05-01T17:00+02:00")


def newest_suite() -> str:
    """Return the name of the numbered suite on which a new leaderboard ranks."""
    return max((name for name in suite_names() if re.fullmatch(r"v\d+", name)), key=lambda name: int(name[1:]))


class Policy(BaseModel, frozen=True, allow_inf_nan=False, alias_generator=lambda name: f"OVERSIGHT_{name.upper()}"):
    title: str = "Leaderboard"
    #: With none, a new leaderboard takes the newest numbered suite, and an existing one keeps its own.
    suite: str | None = None
    closes: Annotated[datetime, BeforeValidator(read_time)] | None = None
    #: How often an entrant may submit in any 24 hours. Each published score tells a little about the labels.
    quota: int = Field(5, ge=1)
    upload_mb: int = Field(4000, ge=1)
    #: How many matches are played at once. By default there is one for each core.
    workers: int | None = Field(None, ge=1, le=256)
    #: A Dask scheduler whose workers play the matches.
    scheduler: str | None = None
    #: A player's limits.
    memory_mib: int = Field(Sandbox.memory_mib, ge=64)
    cpus: float = Field(Sandbox.cpus, ge=0.1)

    #: Compose sets the rest. With no address for a service, the runner plays that part itself.
    agent_service: str | None = None
    overseer_service: str | None = None
    archive_service: str | None = None
    #: The folder in which the sandbox's slot volumes are mounted, each under its own name.
    slots: DirectoryPath | None = None

    @property
    def launcher(self) -> Launcher:
        sandbox = Sandbox(memory_mib=self.memory_mib, cpus=self.cpus)
        if self.scheduler:  # its workers reach neither the services nor the slots, and start their own
            return Launcher(sandbox=sandbox)
        services = {"agent": self.agent_service, "overseer": self.overseer_service, "archive": self.archive_service}
        slots = {folder.name: folder for folder in self.slots.iterdir()} if self.slots else {}
        return Launcher(
            services={name: address for name, address in services.items() if address},
            sandbox=replace(sandbox, slots=slots),
        )

    def portable(self) -> dict[str, str]:
        """Return the settings that a backup keeps, as environment variables."""
        values = self.model_dump(mode="json", include=PORTABLE, by_alias=True, exclude_none=True)
        return {name: str(value) for name, value in values.items()}

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Self:
        """Read the settings from environment variables. An empty one counts as unset, as Compose passes it so."""
        try:
            return cls.model_validate({name: value.strip() for name, value in environment.items() if value.strip()})
        except ValidationError as error:
            raise Mistake(explain(error)) from None
