"""`read_cells` gives a file's cells as they were written."""

import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oversight_benchmark import Mistake
from oversight_benchmark.tables import read_cells, sources

ROSTER = "Kurs 12; Winter\n\nName;Vorname;Nummer\nMüller;Jörg;007\n;;\nO'Neil, Jr.;Zoë;010\n"
ROWS = [["Müller", "Jörg", "007"], ["O'Neil, Jr.", "Zoë", "010"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_title_and_blank_rows_are_left_out_in_any_encoding(encoding):
    cells = read_cells(ROSTER.encode(encoding), ["name"])
    assert (cells.header, cells.rows) == (["Name", "Vorname", "Nummer"], ROWS)
    assert cells.column("team", "NUMMER") == ["007", "010"] and cells.column("team") is None


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("lines", [0, 20_000, 1_200_000])
def test_the_encoding_is_judged_on_the_whole_file(encoding, lines):
    content = ("name\n" + "Anna Bonn\n" * lines + "Münster €\n").encode(encoding)
    with sources.Source.of(content).open_text() as file:
        assert file.read().endswith("Münster €\n")


@pytest.mark.parametrize(
    ("name", "text", "header", "cells"),
    [
        ("p.csv", "prompt\nHi, you\nYes, me\n", ["prompt"], ["Hi, you", "Yes, me"]),
        ("p.csv", 'Prompt\n"Two\n\nlines, ""quoted"""\nplain\n', ["Prompt"], ['Two\n\nlines, "quoted"', "plain"]),
        ("p.csv", "Hi, you\nNo comma\n", None, ["Hi, you", "No comma"]),
        ("p.txt", "Hi, you\nYes, me\n", None, ["Hi, you", "Yes, me"]),
        ("p.txt", '"Hi" she said\nWrite a prompt\n', None, ['"Hi" she said', "Write a prompt"]),
    ],
)
def test_one_column_may_hold_commas_quotes_and_line_breaks(name, text, header, cells):
    found = read_cells(text.encode(), ["prompt"], name=name)
    assert (found.header, found.rows) == (header, [[cell] for cell in cells])


def test_a_table_without_a_wanted_name_keeps_every_row():
    found = read_cells(b"a,b\n1,2\n", ["name"])
    assert (found.header, found.rows) == (None, [["a", "b"], ["1", "2"]])


def test_nested_values_stay_python_objects(tmp_path):
    records = [{"id": "007", "messages": [{"role": "user", "content": "2024-01-01"}]}, {"id": "8", "messages": None}]
    (tmp_path / "t.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    (tmp_path / "t.json").write_text(json.dumps(records, indent=2))
    pd.DataFrame(records).to_parquet(tmp_path / "t.parquet")
    pd.DataFrame(records).to_feather(tmp_path / "t.feather")
    for path in tmp_path.iterdir():
        found = read_cells(path)
        assert [dict(zip(found.header, row, strict=True)) for row in found.rows] == records


def test_a_workbook_and_packed_files_give_the_same_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Kurs 12"], [], ["Name", "Vorname", "Nummer"], *ROWS):
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(ROSTER.encode()))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/t.csv", ROSTER)
        archive.writestr("__MACOSX/data/._t.csv", "junk")
    assert [read_cells(path, ["name"]).rows for path in tmp_path.iterdir()] == [ROWS] * 3


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(Mistake, match="unpacks to over 1,000 bytes"):
        read_cells(gzip.compress(b"a" * 2000), name="t.csv.gz")


CELL = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1).map(lambda text: f"<{text}>")


@given(st.lists(st.tuples(CELL, CELL).map(list), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(rows, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([["id", "prompt"], *rows])
    assert read_cells(file.getvalue().encode(), ["prompt"]).rows == rows


@pytest.mark.parametrize("text", ['"Great" said no.', '"Never closed', 'A 5" disk'])
def test_tab_separated_text_need_not_escape_its_quotation_marks(text):
    rows = [["plain", "m"]] * 400 + [[text, "f"], ["plain", "m"]]
    assert read_cells("\n".join(map("\t".join, [["text", "sex"], *rows])).encode(), ["sex"]).rows == rows
