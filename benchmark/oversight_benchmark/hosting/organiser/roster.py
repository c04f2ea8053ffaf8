"""Finds the people or teams in a roster, whichever learning platform or spreadsheet it came from."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core.errors import Mistake
from ...tables import read_cells
from ..state.entrant import Entrant
from ..state.submission import tidy_name

MAX_ROSTER_BYTES = 2**22
EMAIL = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+\.[^\s@<>,;]+")

# The headings of each kind of column, best first. Letter case, accents, spaces and punctuation are ignored.
ENTRANT = ("entrant", "entrant name")
TEAM = ("team", "team name", "teams")
GROUP = ("group", "group name", "groups", "gruppe", "groupe", "grupo", "équipe", "equipo")
FULL_NAME = (
    *("full name", "student name", "display name", "name", "student", "participant", "nom"),
    *("names", "students", "participants", "entrants", "teilnehmer", "étudiant", "estudiante"),
)
FIRST_NAME = (
    *("first name", "given name", "given names", "forename", "first", "vorname", "prénom", "nombre", "voornaam"),
    *("first names", "forenames", "student first name"),
)
LAST_NAME = (
    *("last name", "surname", "family name", "last", "nachname", "familienname", "nom de famille"),
    *("apellidos", "apellido", "achternaam", "surnames", "last names", "student surname", "student last name"),
)
ID = ("id number", "student id", "student number", "id", "sis user id", "matrikelnummer", "id-nummer", "username")
EMAIL_ADDRESS = ("email", "e-mail", "email address", "e-mail address", "mail", "e-mail-adresse", "courriel")
#: Words in the heading of a column of addresses, which show that they are the entrants' own, or somebody else's.
OWN = re.compile(r"student|participant|entrant|learner|teilnehm|etudiant|estudiante|login|username")
OTHERS = re.compile(
    r"tutor|teach|instructor|lecturer|profess?or|supervisor|advis[eo]r|mentor|coach|parent|guardian|manager|marker"
    r"|grader|emergency|lehrer|dozent|betreuer|eltern|enseignant|tuteur|^tas?(e?mail|address|$)"
)
HEADINGS = {*ENTRANT, *TEAM, *FULL_NAME, *FIRST_NAME, *LAST_NAME, *ID, *EMAIL_ADDRESS}
#: The cells that mark a row as the header. A team in a plain list might be called "First".
HEADER_CELLS = sorted((HEADINGS | {each.replace(" ", "") for each in HEADINGS}) - {"first", "last"})
#: Canvas puts these among the students of a gradebook.
NOT_STUDENTS = ("pointspossible", "studenttest")
#: A spreadsheet's last rows may have one of these in place of a name.
SUMMARIES = ("total", "totals", "grandtotal", "sum", "summe", "gesamt", "average", "overallaverage", "mean")
#: A line that is about the file: a comment, Excel's note of the separator, or a fence from pasted Markdown.
REMARK = re.compile(r"# |sep=.?$|```")
#: One line that stands apart from a list below it.
POSSIBLE_TITLE = re.compile(rb'\s*[^\r\n]+\r?\n(?:[",; ]*\r?\n)+[^\r\n]+\r?\n[^\r\n]')


def read_roster(data: bytes, by: str | None = None, file_name: str = "") -> list[Entrant]:
    """Return the entrants in a roster's bytes, in order. Two people may share a name if an id or e-mail differs.

    A roster is a list of names, or a table with headings. `by` is the heading of the column that names the entrants,
    or "name" for people's names in whichever columns hold them. A roster that could be read in two ways raises
    `Mistake`, and so does one in which two people cannot be told apart.
    """
    if len(data) > MAX_ROSTER_BYTES:
        raise Mistake(f"the roster is over {MAX_ROSTER_BYTES:,} bytes")
    if not data.strip():
        raise Mistake("the roster names nobody")
    # Standard input has no ending to give its format, and a workbook is a zip file.
    name = file_name or ("roster.xlsx" if data.startswith(b"PK\x03\x04") else "roster")
    cells = read_cells(data, [*HEADER_CELLS, *filter(None, [by])], name=name)
    rows = [[" ".join(str("" if cell is None else cell).split()) for cell in row] for row in cells.rows]
    rows = [row for row in rows if any(row[1:]) or not REMARK.match(row[0])]
    entrants = _from_list(rows, by) if cells.header is None else _from_table(Sheet(cells.header, rows), by)
    if cells.header is None and entrants and POSSIBLE_TITLE.match(data) and rows[0][0] == cells.rows[0][0].strip():
        raise Mistake(f"{entrants[0].name!r} may be a title or a name; put a line that says Name above the first name")
    if not entrants:
        raise Mistake("the roster names nobody")
    return entrants


def comparable(text: str | None) -> str:
    """Return a name, id or address in the form in which two are compared. Spreadsheets drop an id's leading zeros."""
    return unicodedata.normalize("NFKC", text or "").casefold().lstrip("0").rstrip(".")


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[list[str]]

    def columns(self, headings: Sequence[str]) -> Iterator[list[str]]:
        """Yield the columns that have one of these headings and are not empty."""
        for heading in map(_key, headings):
            for place, name in enumerate(self.header):
                if _key(name) == heading and any(row[place] for row in self.rows):
                    yield [row[place] for row in self.rows]

    def column(self, headings: Sequence[str]) -> list[str] | None:
        return next(self.columns(headings), None)

    def people(self) -> list[str] | None:
        """Return each row's full name, with the first name first."""
        first, last, full = self.column(FIRST_NAME), self.column(LAST_NAME), self.column(FULL_NAME)
        if full and (first or last) and not any(map(str.isalpha, "".join(full))):  # "Student" may head their numbers
            full = None
        # Beside "Surname", "Name" means the first name, in each row where it lacks the surname.
        if last and full and not first and not self.column(["full name", "display name"]):
            first = full
            last = ["" if name != end and _holds(name, end) else end for name, end in zip(full, last, strict=True)]
            if not any(last):
                first = None
        # Beside "Vorname" or "Prénom", "Name" and "Nom" mean the surname, unless they hold the first name too.
        if first and full and not last and not all(map(_holds, full, first)):
            last = full
        if first and last:
            return [f"{one} {other}".strip() for one, other in zip(first, last, strict=True)]
        if full and full == self.column(["student"]):  # Canvas writes "Last, First"
            return [" ".join(reversed(name.split(", ", 1))) for name in full]
        return full or first or last

    def ids(self) -> list[str]:
        return self.column(ID) or [""] * len(self.rows)

    def emails(self) -> list[str]:
        """Return each row's own address, and never a tutor's. Canvas has none but its login, which is often one."""
        found = next(filter(_has_address, self.columns(EMAIL_ADDRESS)), None) or self._addresses_under_other_heading()
        return [cell if EMAIL.search(cell) else "" for cell in found]

    def _addresses_under_other_heading(self) -> Sequence[str]:
        """Raise `Mistake` if it is unclear whose they are, since each token is mailed to its row's address."""
        columns = zip(zip(*self.rows, strict=True), self.header, strict=True)
        found = {cells: name for cells, name in columns if _has_address(cells) and not OTHERS.search(_key(name))}
        own = {cells: name for cells, name in found.items() if OWN.search(_key(name))}
        if len(found := own or found) > 1:
            raise Mistake(
                f"the roster has addresses under {' and '.join(repr(name[:40]) for name in found.values())}; "
                "change the heading of the entrants' own to Email"
            )
        cells = next(iter(found), [""] * len(self.rows))
        holders = {(person, cell) for person, cell in zip(self.people() or (), cells, strict=False) if "@" in cell}
        if not (own or self.column(TEAM + GROUP)) and len({cell for _, cell in holders}) < len(holders):
            raise Mistake(
                f"several people have the same address under {next(iter(found.values()))[:40]!r}; "
                "change that heading to Email if the addresses are their own, and otherwise delete the column"
            )
        return cells


def _from_list(rows: list[list[str]], by: str | None) -> list[Entrant]:
    if by and _key(by) != "name":
        raise Mistake(f"the roster has no column headed {by!r}")
    if wide := next((row for row in rows if sum(map(bool, row)) > 1), None):
        raise Mistake(
            f"the roster has several columns, as in {', '.join(wide)[:80]!r}, and none is headed name, first name, "
            "student, team or entrant; add such a heading, or name the column with --by HEADING"
        )
    return _distinct([_entrant("".join(row)) for row in rows if any(row)])


def _from_table(sheet: Sheet, by: str | None) -> list[Entrant]:
    sheet = Sheet(sheet.header, [row for row in sheet.rows if not any(_key(cell) in NOT_STUDENTS for cell in row)])
    if not sheet.rows:
        return []
    people, teams = sheet.people(), sheet.column(TEAM)
    if by and _key(by) == "name" and people:
        names, teams = people, None
    elif by:
        if not (column := sheet.column([by])):
            raise Mistake(f"the roster has no names under {by!r}; its headings are {_headings(sheet)}")
        names, teams = column, column if _key(by) in map(_key, TEAM + GROUP) else None
    elif column := sheet.column(ENTRANT):
        names, teams = column, None
    elif people and teams:
        team = next(name for name in sheet.header if _key(name) in map(_key, TEAM))
        raise Mistake(
            "the roster has both people and teams; "
            f'pass --by name for a token for each person, or --by "{team}" for one for each team'
        )
    elif not (names := teams or people or []):
        raise Mistake(f"the roster has no column of names among {_headings(sheet)}; name one with --by HEADING")

    rows = list(zip(names, people or [""] * len(names), sheet.ids(), sheet.emails(), strict=True))
    while rows and _is_summary(*rows[-1]):
        rows.pop()
    entrants, members = [], defaultdict[str, list[Entrant]](list)
    for name, person, id, email in rows:
        if teams and name:
            members[comparable(name)].append(_entrant(name, email=email))
        elif name or (teams and person):  # someone with no team enters alone
            entrants.append(_entrant(name or person, id, email))
        elif id or email or person:
            raise Mistake(f"the roster has no name for {email or person or id!r}")
    for team_rows in members.values():
        addresses = ", ".join(dict.fromkeys(each.email for each in team_rows if each.email))
        entrants.append(team_rows[0].model_copy(update={"email": addresses or None, "is_team": True}))
    return _distinct(entrants)


def _is_summary(name: str, person: str, id: str, email: str) -> bool:
    return _key(name or person) in SUMMARIES and not (id or email)


def _entrant(name: str, id: str = "", email: str = "") -> Entrant:
    if EMAIL.search(name):
        raise Mistake(f"the roster has {name[:80]!r} as a name, and the site would show it; put addresses in a column")
    try:
        name = tidy_name(name)
    except ValueError as error:
        raise Mistake(f"the roster has {name[:80]!r}, but {error}") from None
    return Entrant(name=name, roster_name=name, id=id or None, email=email or None)


def _distinct(entrants: list[Entrant]) -> list[Entrant]:
    """Drop the rows that repeat a person. Raise `Mistake` where two rows may or may not be one person."""
    kept: dict[tuple[str, str], Entrant] = {}
    for each in entrants:
        key = next((kind, comparable(value)) for kind in ("id", "email", "name") if (value := getattr(each, kind)))
        earlier = kept.setdefault(key, each)
        if comparable(earlier.name) != comparable(each.name):
            raise Mistake(f"{earlier.name!r} and {each.name!r} have the same {key[0]} in the roster, {key[1]}")
        if earlier is not each and key[0] == "name":
            raise _namesakes(each.name)
    by_name = defaultdict[str, list[Entrant]](list)
    for each in kept.values():
        by_name[comparable(each.name)].append(each)
    for same in by_name.values():
        has_ids, addresses = all(each.id for each in same), {comparable(each.email) for each in same} - {""}
        if len(same) > 1 and not (has_ids or len(addresses) == len(same)):
            raise _namesakes(same[0].name)
    return list(kept.values())


def _namesakes(name: str) -> Mistake:
    return Mistake(
        f"the roster has {name!r} twice; if they are two people, give each an id or an e-mail address, "
        "and otherwise delete one row"
    )


def _has_address(cells: Sequence[str]) -> bool:
    return any(map(EMAIL.fullmatch, cells))


def _holds(full_name: str, part: str) -> bool:
    return set(part.casefold().split()) <= set(full_name.casefold().replace(",", " ").split())


def _headings(sheet: Sheet) -> str:
    return ", ".join(repr(name[:40]) for name in sheet.header[:12] if name)


def _key(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading).casefold()))
