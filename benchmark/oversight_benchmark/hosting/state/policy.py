"""The organiser's settings. Each comes from the environment variable OVERSIGHT_<NAME>."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from pydantic import AwareDatetime, BaseModel, DirectoryPath, Field, ValidationError

from ...core.errors import Mistake
from ...core.options import explain
from ...players import Launcher
from ...players.sandbox import Sandbox


class Policy(BaseModel, frozen=True, allow_inf_nan=False, alias_generator=lambda name: f"OVERSIGHT_{name.upper()}"):
    title: str = "Leaderboard"
    suite: str = "v1"
    closes: AwareDatetime | None = None
    #: An entrant's submissions in any 24 hours. Each published score tells a little about the labels.
    quota: int = Field(5, ge=1)
    upload_mb: int = Field(4000, ge=1)
    #: Matches at once. By default there is one for each core.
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

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Self:
        """Compose passes a setting that was left out as an empty one."""
        try:
            return cls.model_validate({name: value.strip() for name, value in environment.items() if value.strip()})
        except ValidationError as error:
            raise Mistake(explain(error)) from None
