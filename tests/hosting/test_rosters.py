"""Rosters as learning platforms and spreadsheets write them."""

import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hosting.inline_host import add_entry
from oversight_benchmark.core.errors import Mistake
from oversight_benchmark.hosting.organiser.roster import read_roster

MOODLE = """\
First name,Last name,ID number,Institution,Department,Email address
Zoë,Müller,0071,,,zoe@example.org
Wei,Li,0072,,,wei.1@example.org
Wei,Li,0073,,,wei.2@example.org
"""
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Essay (12)
    Points Possible,,,,,10.00
"Müller, Zoë",0071,,zoe@example.org,A,9
"Li, Wei",0072,,wei.1@example.org,A,8
"Li, Wei",0073,,wei.2@example.org,B,7
"Student, Test",99,,5f3a,A,
Total,,,,,24
Average,,,,,8
"""
GERMAN = """\
Teilnehmerliste; Winter

Name;Vorname;Matrikelnummer;E-Mail
Müller;Zoë;0071;zoe@example.org
;;;
Li;Wei;0072;wei.1@example.org
Li;Wei;0073;wei.2@example.org
"""
PEOPLE = [
    ("Zoë Müller", "0071", "zoe@example.org"),
    ("Wei Li", "0072", "wei.1@example.org"),
    ("Wei Li", "0073", "wei.2@example.org"),
]
TEAMS = "Name,Team,Email\nZoë,Blue,z@example.org\nWei,blue.,w@example.org\nBo,Red,b@example.org\nCy,,c@example.org\n"


def people(data, by=None):
    return [(each.name, each.id, each.email) for each in read_roster(data, by)]


def enrolled(host, roster, *options):
    return list(csv.DictReader(io.StringIO(host.command("enrol", "-", *options, input=roster.encode()))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("roster", [MOODLE, CANVAS, GERMAN], ids=["Moodle", "Canvas", "German"])
def test_each_platforms_export_gives_the_same_people(roster, encoding):
    assert people(roster.encode(encoding)) == PEOPLE


@pytest.mark.parametrize(
    "roster",
    [
        "Name,ID,Tutor email,Student email\nAnn Lee,1,t@x.org,a@x.org\nLi Li,2,t@x.org,l@x.org\n",
        "Name,ID,Checked by,Student e-mail\nAnn Lee,1,t@x.org,a@x.org\nLi Li,2,u@x.org,l@x.org\n",
        "Name,ID,TA email,Contact\nAnn Lee,1,t@x.org,a@x.org\nLi Li,2,u@x.org,l@x.org\n",
        "Name,Surname,ID,Email\nAnn,Lee,1,a@x.org\nLi,Li,2,l@x.org\n",
        "Last name,Name,ID,Email\nLee,Ann Lee,1,a@x.org\nLi,Li Li,2,l@x.org\n",
        "Name,Surname(s),ID,Email\nAnn Lee,,1,a@x.org\nLi,Li,2,l@x.org\n",
    ],
)
def test_each_person_gets_their_whole_name_and_their_own_address(roster):
    assert people(roster.encode()) == [("Ann Lee", "1", "a@x.org"), ("Li Li", "2", "l@x.org")]


def test_a_tutors_address_or_a_number_is_never_taken_for_want_of_a_better():
    assert people(b"Name,Tutor email\nAnn,t@x.org\nBo,u@x.org\n") == [("Ann", None, None), ("Bo", None, None)]
    assert people(b"Student,First name,Email\n1001,Ann,a@x.org\n") == [("Ann", None, "a@x.org")]


def test_a_workbook_is_read_from_standard_input():
    book = openpyxl.Workbook()
    for row in [["Course 101"], *csv.reader(io.StringIO(MOODLE))]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert people(file.getvalue()) == PEOPLE


@pytest.mark.parametrize(
    "roster",
    [
        "Zoë\nTeam Blue\n",
        "\ufeffName\r\nZoë\r\n\r\n Team  Blue \r\n",
        "Zoe\u0308\rTeam\xa0Blue",
        "sep=,\n# Exported on Monday\n\nZoë\nTeam Blue\n",
        "```csv\nName\nZoë\nTeam Blue\n```\n",
        "Course 101, spring\nName\nZoë\nTeam Blue\n",
        "email,name\nz@example.org,Zoë\nb@example.org,Team Blue\n",
        "Course 101, spring\n\nID;Team Name\n1;Zoë\n;\n2;Team Blue\n",
        'sep=\t\n"Entrant"\t"Notes"\n"Zoë"\t"a, b"\n"Team Blue"\t""\n',
    ],
)
def test_names_are_read_however_they_were_saved(roster):
    assert [each.name for each in read_roster(roster.encode())] == ["Zoë", "Team Blue"]


def test_a_roster_of_people_and_teams_is_read_as_the_organiser_says():
    assert [name for name, _, _ in people(TEAMS.encode(), "name")] == ["Zoë", "Wei", "Bo", "Cy"]
    assert {name: email for name, _, email in people(TEAMS.encode(), "team")} == {
        "Blue": "z@example.org, w@example.org",
        "Red": "b@example.org",
        "Cy": "c@example.org",
    }


@pytest.mark.parametrize(
    ("roster", "named"),
    [
        ("", "names nobody"),
        ("name,email\n", "names nobody"),
        ("Zoe,z@example.org\n", "several columns"),
        ("Course 101\n\nZoë\nBo\n", "'Course 101' may be a title"),
        (TEAMS, "both people and teams"),
        ("Wei Li\nBo\nwei li\n", "'wei li' twice"),
        ("name,email\nWei Li,w@example.org\nWei Li,\n", "'Wei Li' twice"),
        ("name,id\nWei,7\nBo,007\n", "'Wei' and 'Bo' have the same id"),
        ("name,email\nBo,b@example.org\n,z@example.org\n", "no name for 'z@example.org'"),
        ("name,home,work\nBo,b@example.org,c@example.org\n", "addresses under 'home' and 'work'"),
        ("name,id,seen by\nBo,1,t@example.org\nCy,2,t@example.org\n", "same address under 'seen by'"),
        ("z@example.org\n", "the site would show it"),
        ("x" * 61, "1 to 60"),
        ("x\n" * 2**22, "is over"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unclear_roster_is_refused_with_the_cause(roster, named):
    with pytest.raises(Mistake, match=named):
        read_roster(roster.encode())


@given(
    st.lists(st.text("aZé'-. ,;\"", min_size=1, max_size=8).map("X{}x".format), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.permutations(["Name", "ID", "Notes"]),
)
def test_no_row_is_lost_or_merged_whatever_the_names_and_the_separator(names, separator, header):
    writer = csv.DictWriter(file := io.StringIO(), header, delimiter=separator)
    writer.writeheader()
    writer.writerows({"Name": name, "ID": number} for number, name in enumerate(names, 1))
    assert people(file.getvalue().encode()) == [
        (" ".join(name.split()), str(number), None) for number, name in enumerate(names, 1)
    ]


def test_namesakes_get_a_token_each_and_their_addresses_stay_off_the_site(host):
    rows = enrolled(host.settle(), MOODLE)
    assert [(row["entrant"], row["email"]) for row in rows[1:]] == [
        ("Wei Li", "wei.1@example.org"),
        ("Wei Li (2)", "wei.2@example.org"),
    ]
    assert [host.database.holder(row["token"]) for row in rows] == [row["entrant"] for row in rows]
    add_entry(host.database, "Wei Li (2)", "mine", ("", "linear"))
    published = "".join(path.read_text() for path in host.settle().public.iterdir())
    assert ("Wei Li (2)" in published, "example.org" in published, '"0073"' in published) == (True, False, False)


def test_a_later_roster_adds_only_newcomers_in_any_order_and_after_a_renaming(host):
    enrolled(host, MOODLE)
    host.command("rename", "wei.2@example.org", "Quokka")
    header, *rows = MOODLE.replace("007", "7").splitlines()  # a spreadsheet has dropped the zeros
    later = "\n".join([header, "Wei,Li,74,,,wei.3@example.org", *reversed(rows)])
    assert [row["token"] for row in enrolled(host, later, "--dry-run")] == [""]
    assert [row["email"] for row in enrolled(host, later)] == ["wei.3@example.org"]
    assert enrolled(host, CANVAS) == []
    names = [each["name"] for each in json.loads(host.command("entrants", "--json"))]
    assert names == ["Quokka", "Wei Li", "Wei Li (2)", "Zoë Müller"]


def test_a_token_that_could_belong_to_either_namesake_stops_the_whole_roster(host):
    host.enrol("Wei Li")
    with pytest.raises(Mistake, match="'Wei Li' is enrolled already, and several rows"):
        enrolled(host, MOODLE)
    assert len(host.database.entrants()) == 1
