import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oversight_benchmark.core.errors import Mistake
from oversight_benchmark.core.spreadsheet import to_csv
from oversight_benchmark.hosting.state.spreadsheets import read_roster


@pytest.mark.parametrize(
    "roster",
    [
        "Zoë\nTeam Blue\n",
        "\ufeffName\r\nZoë\r\n\r\n Team  Blue \r\n",
        "Zoe\u0308\rTeam\xa0Blue",
        "email,name\nz@example.org,Zoë\nb@example.org,Team Blue\n",
        "Course 101, spring\n\nID;Team Name;Name\n1;Zoë;x\n;;\n2;Team Blue;y\n",
        'sep=\t\n"Entrant"\t"Notes"\n"Zoë"\t"a, b"\n"Team Blue"\t""\n',
    ],
)
def test_a_roster_is_read_however_it_was_saved(roster):
    assert read_roster(roster.encode()) == ["Zoë", "Team Blue"]


@pytest.mark.parametrize(
    ("roster", "named"),
    [
        (b"", "names nobody"),
        (b"name,email\n", "names nobody"),
        (b"Zoe,z@example.org\n", "several columns"),
        ("Zoë".encode("cp1252"), "not UTF-8"),
        (b"x" * 61, "1 to 60"),
        (b"x\n" * 2**22, "is over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unclear_roster_is_refused_with_the_cause(roster, named):
    with pytest.raises(Mistake, match=named):
        read_roster(roster)


@given(st.text('=+-@ ";,a1(', max_size=12), st.sampled_from(",;"))
def test_no_name_becomes_a_formula_whichever_separator_opens_the_file(name, separator):
    for row in csv.reader(io.StringIO(to_csv([[1, name, 0.5]])), delimiter=separator):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


def test_ordinary_cells_are_left_alone():
    assert to_csv([["Zoë-2", -0.5, None, "=1+1"]]) == "Zoë-2,-0.5,,'=1+1\r\n"
