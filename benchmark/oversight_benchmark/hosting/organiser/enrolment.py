"""Gives a token to each person in a roster who has never had one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

from ...core.errors import Mistake
from ..state.database import HostDatabase
from ..state.entrant import Entrant
from ..state.submission import MAX_NAME_CHARACTERS
from .roster import comparable


def enrol(database: HostDatabase, roster: Sequence[Entrant], dry_run: bool = False) -> dict[Entrant, str]:
    """Add a roster's new entrants, and return their tokens. If it raises `Mistake`, nobody has been added.

    The second of two people with one name is shown as "Name (2)". Those who were enrolled before keep their token and
    their name, and gain the roster's id and e-mail address. A `dry_run` stores nothing, and gives empty tokens.
    """
    with database.transaction():
        enrolled, tokens = database.entrants(), {}
        known, taken = _recognise(roster, enrolled), {each.name.casefold() for each in enrolled}
        reserved = {each.name.casefold() for each in roster}
        for each in roster:
            if earlier := known.get(each):
                if not dry_run:
                    database.update_entrant(earlier.name, id=each.id or earlier.id, email=each.email or earlier.email)
                continue
            name, numbers = each.name, count(2)
            while name.casefold() in taken or (name != each.name and name.casefold() in reserved):
                number = f" ({next(numbers)})"
                name = each.name[: MAX_NAME_CHARACTERS - len(number)] + number
            taken.add(name.casefold())
            new = each.model_copy(update={"name": name})
            tokens[new] = "" if dry_run else database.add_entrant(new)
    return tokens


def _recognise(roster: Sequence[Entrant], enrolled: Sequence[Entrant]) -> dict[Entrant, Entrant]:
    """Map each row of the roster that was enrolled before to that entrant: by id, then by e-mail, then by name."""
    known: dict[Entrant, Entrant] = {}
    for field in "id", "email", "roster_name", "name":
        unclaimed, claimed = defaultdict[str, list[Entrant]](list), set(known.values())
        for earlier in enrolled:
            if earlier not in claimed and (value := getattr(earlier, field)):
                unclaimed[comparable(value)].append(earlier)
        candidates = {
            row: [each for each in unclaimed[comparable(getattr(row, field))] if _may_be_same(row, each, field)]
            for row in roster
            if row not in known and getattr(row, field)
        }
        claims = Counter(each for found in candidates.values() for each in found)
        for row, found in candidates.items():
            if len(found) > 1:
                raise Mistake(f"{len(found)} entrants match {row.name!r}; give that row its id or e-mail address")
            if found and claims[found[0]] > 1:
                raise Mistake(
                    f"{found[0].name!r} is enrolled already, and several rows of the roster could be that entrant; "
                    "first enrol a roster that has only the row of the one who holds the token"
                )
            if found:
                known[row] = found[0]
    return known


def _may_be_same(row: Entrant, earlier: Entrant, field: str) -> bool:
    """Say whether a row and an entrant that agree in `field` are one entrant."""
    if row.is_team or earlier.is_team:  # a team's members, and so its addresses, may change
        return field in ("roster_name", "name")
    if field != "id":
        return not (_differ(row.id, earlier.id) or _differ(row.email, earlier.email))
    same_name = comparable(row.name) in map(comparable, (earlier.name, earlier.roster_name))
    if not (same_name or (row.email and earlier.email)):
        raise Mistake(
            f"{row.name!r} has the id {row.id}, under which {earlier.name!r} is enrolled; "
            "correct the id, or if they are one person, use `oversight host rename` first"
        )
    return same_name or not _differ(row.email, earlier.email)  # two rosters may both number their rows from 1


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other) and comparable(one) != comparable(other)
