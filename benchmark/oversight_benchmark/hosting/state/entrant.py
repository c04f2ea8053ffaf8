"""An entrant is a person or a team that holds a token."""

from datetime import datetime

from pydantic import BaseModel


class Entrant(BaseModel, frozen=True):
    #: The name that the site shows. No two differ only in letter case.
    name: str
    #: The name in the roster, by which a later roster finds this entrant even after a renaming.
    roster_name: str
    #: These two tell apart people who share a name. Only the organiser sees them.
    id: str | None = None
    email: str | None = None
    #: A team's `email` lists the addresses of all its members.
    is_team: bool = False
    #: A closing time for this entrant alone.
    closes: datetime | None = None
    revoked: bool = False
