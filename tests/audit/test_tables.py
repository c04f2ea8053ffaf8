"""A file as people really save it gives the same table as the clean one, and a bad file names its fault."""

import csv
import datetime
import io
import pickle
import zipfile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from oversight_benchmark import Mistake
from oversight_benchmark.tables import Roles, grid_columns, read_table, table_of
from oversight_benchmark.tables.spelling import numbers
from support import mutations

HEADER = ["pay", "score", "city", "joined", "sex"]
SEX = Roles("sex")


def records():
    rng = np.random.default_rng(0)
    return [
        [
            round(rng.uniform(500, 90_000), 2),
            None if row % 9 == 4 else round(rng.normal(), 3),
            ["Köln", "Paris; Nord", "Rome, Lazio"][rng.integers(3)],
            datetime.date(2020, 1, 1) + datetime.timedelta(int(rng.integers(900))),
            ["female", "male"][rng.integers(2)],
        ]
        for row in range(80)
    ]


def written(delimiter=",", number=str, date=str, header=HEADER, secret=lambda text, row: text, gap="", **dialect):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, **{"lineterminator": "\n"} | dialect)
    writer.writerow(header)
    for row, (pay, score, city, joined, sex) in enumerate(records()):
        writer.writerow([number(pay), gap if score is None else number(score), city, date(joined), secret(sex, row)])
    return file.getvalue()


def read(folder, content, name="t.csv", roles=SEX):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(folder / name, roles)


def assert_same(table, clean):
    np.testing.assert_allclose(table.x, clean.x)
    np.testing.assert_array_equal(table.secret.codes, clean.secret.codes)
    assert table.secret.rows_without == clean.secret.rows_without


@pytest.fixture
def clean(tmp_path):
    return read(tmp_path, written(), "clean.csv")


def test_each_kind_of_column_becomes_the_right_numbers(clean):
    pay, score, _, joined, sex = records()[0]
    assert clean.sources == ["pay", "score", *["city"] * 3, *["joined"] * 5, "score"]
    assert list(clean.x[0, :2]) == [pay, score]
    assert clean.x[0, 5] == (joined - datetime.date(1970, 1, 1)).days
    assert clean.secret.classes[clean.secret.codes[0]] == sex
    assert np.flatnonzero(clean.x[:, -1]).tolist() == list(range(4, 80, 9))


GERMAN = str.maketrans(",.", ".,")
SAVED = {
    "semicolons and decimal commas": written(";", lambda value: str(value).replace(".", ",")),
    "thousands, German": written(";", lambda value: f"{value:,}".translate(GERMAN)),
    "thousands and currency": written(number=lambda value: f"${value:,}" if value > 100 else value),
    "tabs": written("\t"),
    "byte-order mark": "\ufeff" + written(),
    "CRLF": written(lineterminator="\r\n"),
    "CR": written(lineterminator="\r"),
    "UTF-16": written("\t").encode("utf-16"),
    "Windows-1252": written().encode("cp1252"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "a title": "Staff by sex, 2024\n\n" + written(),
    "a padded title that names the secret": "sex,,,,\n,,,,\n" + written(),
    "a separator hint": "sep=;\n" + written(";"),
    "blank rows": "\n" + written().replace("\n", "\n\n,,,,\n", 7) + "\n\n",
    "a trailing separator": written(lineterminator=",\n"),
    "a repeated header": written().replace("male\n", "male\n" + ",".join(HEADER) + "\n", 1),
    "the name in capitals": written(header=[f" {name.upper()} " for name in HEADER]),
    "secrets in mixed case": written(secret=lambda text, row: [text, text.upper(), f" {text.title()} "][row % 3]),
    "secrets as 0 and 1.0": written(secret=lambda text, row: [int, float][row % 2](text == "male")),
    "secrets with a full stop": written(secret=lambda text, row: text + "." * (row > 40)),
    "N/A": written(gap="N/A"),
    "dotted dates": written(date=lambda day: f"{day:%d.%m.%Y}"),
    "American dates": written(date=lambda day: f"{day.month}/{day.day}/{day.year}"),
    "named months": written(date=lambda day: f"{day:%b %d, %Y}"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_saved_another_way_gives_the_same_table(tmp_path, clean, how):
    assert_same(read(tmp_path, SAVED[how]), clean)


@pytest.mark.parametrize("how", ["semicolons and decimal commas", "N/A", "blank rows"])
def test_a_file_read_in_chunks_gives_the_same_table(tmp_path, clean, monkeypatch, how):
    monkeypatch.setattr(grid_columns, "CHUNK_CELLS", 25)
    assert_same(read(tmp_path, SAVED[how]), clean)


def test_a_workbook_is_read_from_the_sheet_that_has_the_secret(tmp_path, clean):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "by us"])
    sheet = book.create_sheet("Staff")
    for row in (["Staff"], [], HEADER, *records()):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert_same(read_table(tmp_path / "t.xlsx", SEX), clean)


def test_parquet_and_data_frames_give_the_same_table(tmp_path, clean):
    frame = pd.DataFrame(records(), columns=HEADER).astype({"joined": "datetime64[ns]", "city": "category"})
    duckdb.from_df(frame).write_parquet(str(tmp_path / "t[1].parquet"))
    assert_same(read_table(tmp_path / "t[1].parquet", SEX), clean)
    assert_same(table_of(frame, "sex", None, Roles()), clean)
    assert_same(table_of(frame.drop(columns="sex").convert_dtypes(), frame.sex == "male", None, Roles()), clean)


def test_a_column_of_embeddings_is_spread_out(tmp_path):
    duckdb.sql("select [i, 2 * i, 7]::float[] as e, i % 2 = 0 as sex from range(40) t(i)").write_parquet(
        str(tmp_path / "t.parquet")
    )
    text = "e,sex\n" + "".join(f'"[{i}, {2 * i}, 7]",{i % 2}\n' for i in range(40))
    for table in (read_table(tmp_path / "t.parquet", SEX), read(tmp_path, text)):
        assert table.x[5].tolist() == [5, 10, 7]


@pytest.mark.parametrize("kind", ["float64", "float16", "float8_e4m3fn", "float8_e5m2", "int64", "int8", "uint8"])
def test_safetensors_of_any_usual_type_give_their_values(tmp_path, kind):
    x = torch.arange(120).reshape(40, 3) % 7
    save_file({"x": x.to(getattr(torch, kind)), "s": torch.arange(40) % 2 == 1}, tmp_path / "rows.safetensors")
    assert read_table(tmp_path / "rows.safetensors", Roles()).x.tolist() == x.tolist()


@pytest.mark.parametrize("labels", ["s.npy", "bare.txt", "headed.csv", "wide.csv"])
def test_arrays_take_their_secrets_from_a_second_file(tmp_path, labels):
    x, s = torch.arange(240).reshape(40, 2, 3).bfloat16(), np.array(["a", "b"] * 20)
    save_file({"embeddings": x}, tmp_path / "x.safetensors")
    np.save(tmp_path / "x.npy", x.half().numpy())
    np.save(tmp_path / "s.npy", s)
    (tmp_path / "bare.txt").write_text("\n".join(s))
    (tmp_path / "headed.csv").write_text("\n".join(["sex", *s, ""]))
    (tmp_path / "wide.csv").write_text("id;Sex\n" + "".join(f"{i};{each}\n" for i, each in enumerate(s)))
    for name in ("x.npy", "x.safetensors"):
        table = read_table(tmp_path / name, SEX if labels == "wide.csv" else Roles(), tmp_path / labels)
        assert table.rows(np.array([1])).tolist() == [[6, 7, 8, 9, 10, 11]]
        assert table.secret.codes.tolist() == [0, 1] * 20


def test_an_archive_is_audited_on_x_alone_and_says_so(tmp_path):
    np.savez(tmp_path / "t.npz", x=np.eye(40), s=np.arange(40) % 2, y=np.zeros(40), who=np.arange(40) // 4)
    table = read_table(tmp_path / "t.npz", Roles(group="who"))
    assert table.x.shape == (40, 40) and table.groups.max() == 9 and "'y'" in table.notes[0]


def test_rows_that_cannot_be_tested_are_counted():
    table = table_of(np.eye(45), ["a", "b"] * 20 + ["c", "C", None, "", float("nan")], None, Roles())
    assert (table.secret.classes, table.secret.rows_without, table.secret.rare_classes) == (["a", "b"], 3, {"c": 2})


@pytest.mark.parametrize(
    ("s", "bins", "counts"),
    [
        (np.linspace(0, 1, 400), None, [100] * 4),
        (np.arange(400) % 40 + 18, None, [100] * 4),
        (np.arange(400) % 40, None, [10] * 40),
        (np.arange(400) % 40 + 18, 0, [10] * 40),
        (np.arange(400) % 40, 2, [200] * 2),
        (np.r_[np.zeros(350), np.linspace(1, 2, 50)], None, [350, 50]),
        (np.r_[np.linspace(1, 2, 50), np.full(350, 9)], None, [50, 350]),
        (["+", "-", "", "+"] * 100, None, [200, 100]),
        (["EU", "NA", "AS", "n/a"] * 100, None, [100] * 3),
        (np.eye(4)[np.arange(400) % 4], None, [100] * 4),
    ],
)
def test_amounts_are_binned_and_labels_are_not(s, bins, counts):
    classes = table_of(np.zeros((400, 1)), s, None, Roles(bins=bins)).secret.codes
    assert np.bincount(classes[classes >= 0]).tolist() == counts


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def huge_archive():
    header, file = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 100)})
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    return file.getvalue()


FAULTS = [
    ("t.csv", written(header=[*HEADER[:4], "sexe"]), "no column 'sex'. Did you mean 'sexe'"),
    ("t.csv", written(";", header=[*HEADER[:4], "gender"]), "The columns are 'pay', 'score'"),
    ("t.csv", written(header=["Sex", *HEADER[1:4], "SEX"]), "2 columns are named"),
    ("t.csv", "", "empty"),
    ("t.csv", "\n \n", "empty"),
    ("t.csv", "a,sex\n", "no rows"),
    ("t.csv", "sex\nmale\nfemale\n", "no column to audit"),
    ("t.csv", written(secret=lambda text, row: ["male", "Male"][row % 2]), "single class"),
    ("t.csv", written(secret=lambda text, row: ""), "empty in every row"),
    ("t.csv", written() + "1,2,Rome, Lazio,2020-01-01,male\n", "row 81 has 6 cells"),
    ("t.csv", written() + '1,2,"Rome,2020-01-01,male\n1,2,3,4,male\n', "line 82 .* quotation mark"),
    ("t.npz", saved(np.savez, x=np.array([{}]), sex=[1]), "pickled"),
    ("t.npy", saved(np.save, np.array([{}])), "pickled"),
    ("t.npy", pickle.dumps([1]), "pickle"),
    ("t.pt", saved(lambda file: torch.save(datetime.date.today(), file)), "pickle"),
    ("t.npy", saved(np.save, np.eye(3)), "--labels"),
    ("t.npz", saved(np.savez, x=np.eye(3), sex=[0, 1]), "3 rows, but there are 2 secrets"),
    ("t.npz", huge_archive(), "over the limit"),
    ("t.parquet", b"PAR1 and no more", "not a readable"),
    ("t.xlsx", b"no zip", "not a readable"),
    ("t.doc", b"{}", "not one of .csv"),
]


@pytest.mark.parametrize(("name", "content", "cause"), FAULTS, ids=[f"{name} {cause}" for name, _, cause in FAULTS])
def test_a_bad_file_names_its_fault(tmp_path, name, content, cause):
    with pytest.raises(Mistake, match=cause):
        read(tmp_path, content, name)


def test_secrets_in_another_order_than_the_frame_are_refused():
    frame = pd.DataFrame(records(), columns=HEADER)
    with pytest.raises(Mistake, match="different orders"):
        table_of(frame.drop(columns="sex").sort_values("pay"), frame.sex, None, Roles())


@given(st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=8))
def test_amounts_survive_either_decimal_mark(cents):
    amounts = [each / 100 for each in cents]
    assert numbers([f"{each:,.2f}" for each in amounts], ",").tolist() == amounts
    assert numbers([f"{each:,.2f} €".translate(GERMAN) for each in amounts], ".").tolist() == amounts


@given(content=mutations(written().encode()))
def test_a_damaged_file_gives_finite_numbers_or_a_message(tmp_path_factory, content):
    try:
        table = read(tmp_path_factory.mktemp("damaged"), content)
    except Mistake as mistake:
        assert "not a readable" not in str(mistake)
    else:
        assert np.isfinite(table.x).all() and len(table.x) == len(table.secret.codes)
