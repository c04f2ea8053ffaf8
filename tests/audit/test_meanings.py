"""Nothing that could be the leak is lost in reading, and each row gets its own labels."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch

from oversight_benchmark import Mistake
from oversight_benchmark.tables import (
    Roles,
    Table,
    load_dataset,
    read_columns,
    read_table,
    split_layers,
    table_of,
    without_tokens,
    write_columns,
)

ROWS = 200
SEX = Roles("sex")
MALE = np.random.default_rng(0).integers(2, size=ROWS)
NOISE = np.random.default_rng(1).normal(size=ROWS).round(5)
SERIAL = np.random.default_rng(2).permutation(np.arange(1, ROWS + 1))


def staff():
    return pd.DataFrame({"id": SERIAL + 1000, "a": NOISE + 20 * MALE, "sex": np.where(MALE, "m", "f")})


def revealing(table):
    """The columns of which a single feature separates the two classes."""
    assert np.isfinite(table.x).all() and (table.secret.codes >= 0).all()
    zero, one = (table.x[table.secret.codes == label] for label in (0, 1))
    return {table.sources[i] for i in np.flatnonzero((zero.max(0) < one.min(0)) | (one.max(0) < zero.min(0)))}


IN_CSV = {
    "numpy scalars": lambda s, e, n: [np.float32(e), np.float32(s)],
    "a printed array": lambda s, e, n: np.array([e, s, 1e-9]),
    "a printed tensor": lambda s, e, n: torch.tensor([e, s]),
    "numbers with spaces between": lambda s, e, n: f"{e} {s + 0.5} 0.1",
    "a JSON object": lambda s, e, n: f'{{"a": {e}, "b": {{"c": {s}}}}}',
    "a list of lists": lambda s, e, n: [[e, 0.0], [1.0, float(s)]],
    "a digit of an identifier": lambda s, e, n: f"8{n:05d}-{n % 90 + 10}{2 * (n % 5) + s}{n % 7}",
    "a digit of a long number": lambda s, e, n: f"9{n:018d}{2 * (n % 5) + s}",
    "zero padding": lambda s, e, n: f"{n % 40 + 1:03d}" if s else n % 40 + 1,
    "trailing zeros": lambda s, e, n: f"{n}.50" if s else f"{n}.5",
    "a currency's code": lambda s, e, n: f"{n} {['CHF', 'GBP'][s]}",
    "a currency's sign": lambda s, e, n: f"{'¥₹'[s]}{n}",
    "the side of a currency's sign": lambda s, e, n: f"€{n}" if s else f"{n}€",
    "zero padding after a currency's sign": lambda s, e, n: f"${n % 40 + 1:0{3 * s}d}",
    "the kind of space in a number": lambda s, e, n: str(n) + " \xa0"[s] + "000",
    "nanoseconds": lambda s, e, n: f"2024-01-{n % 28 + 1:02d} 10:00:00.{n:06d}00{s}",
    "a time zone": lambda s, e, n: f"2024-01-{n % 28 + 1:02d}T10:00:00+0{s}:00",
    "the word in a gap": lambda s, e, n: "refused" if s else e,
    "an infinity": lambda s, e, n: np.inf if s else e,
}
IN_PARQUET = {
    "a struct": lambda s, e, n: {"a": e, "b": {"c": s}},
    "a gap in a list": lambda s, e, n: [e, None if s else 0.0],
    "the length of a list": lambda s, e, n: [e] * (2 + s),
    "a list of structs": lambda s, e, n: [{"a": e, "b": s}] * (1 + n % 3),
    "a list of tags": lambda s, e, n: ["x", "yz"[s]],
    "a timestamp's nanoseconds": lambda s, e, n: pd.Timestamp(1_700_000_000 * 10**9 + n * 10**12 + s),
}


@pytest.mark.parametrize("how", IN_CSV | IN_PARQUET)
def test_what_a_cell_tells_survives_reading(tmp_path, how):
    for secrets, expected in ((MALE, True), (MALE[::-1], False)):
        cells = list(map((IN_CSV | IN_PARQUET)[how], secrets.tolist(), NOISE.tolist(), SERIAL.tolist()))
        frame = pd.DataFrame({"cell": list(map(str, cells)) if how in IN_CSV else cells, "sex": MALE})
        path = tmp_path / ("t.csv" if how in IN_CSV else "t.parquet")
        (frame.to_csv if how in IN_CSV else frame.to_parquet)(path, index=False)
        assert bool(revealing(read_table(path, SEX))) == expected


def test_vectors_whose_middle_was_left_out_are_refused(tmp_path):
    staff().assign(e=list(np.ones((ROWS, 1001)))).to_csv(tmp_path / "t.csv")
    with pytest.raises(Mistake, match=r"'\.\.\.'"):
        read_table(tmp_path / "t.csv", SEX)


def zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("README.md", "About")
        archive.writestr("staff/t.csv", frame.to_csv(index=False))


FORMATS = {
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.json": lambda frame, path: frame.to_json(path),
    "split.json": lambda frame, path: frame.to_json(path, orient="split"),
    "index.json": lambda frame, path: frame.to_json(path, orient="index"),
    "table.json": lambda frame, path: frame.to_json(path, orient="table"),
    "t.feather": lambda frame, path: frame.to_feather(path),
    "t.arrow": lambda frame, path: frame.to_feather(path),
    "t.data": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(sep="\t", index=False).encode())),
    "t.zip": zipped,
    "folder": lambda frame, path: frame.to_parquet(path, partition_cols=["sex"]),
    "indexed.csv": lambda frame, path: frame.sort_values("sex", ignore_index=True).to_csv(path),
    "shuffled.csv": lambda frame, path: frame.sort_values("sex", ignore_index=True).iloc[SERIAL - 1].to_csv(path),
    "t.pt": lambda frame, path: torch.save({k: torch.tensor(v) for k, v in frame.assign(sex=MALE).items()}, path),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_columns(tmp_path, name):
    FORMATS[name](staff(), tmp_path / name)
    table = read_table(tmp_path / name, SEX)
    assert table.sources == ["id", "a"] and revealing(table) == {"a"}
    np.testing.assert_allclose(np.sort(table.x[:, 1]), np.sort(staff().a))


def test_files_without_a_header_or_with_repeated_names_keep_every_row_and_column(tmp_path):
    staff().to_csv(tmp_path / "bare.csv", index=False, header=False)
    table = read_table(tmp_path / "bare.csv", Roles("column 3"))
    assert len(table.x) == ROWS and revealing(table) == {"column 2"}
    staff().to_csv(tmp_path / "twice.csv", index=False, header=["a", "a", "sex"])
    assert revealing(read_table(tmp_path / "twice.csv", SEX)) == {"a"}
    assert revealing(table_of(staff().set_axis([0, 1, 2], axis=1), 2, None, Roles())) == {"1"}


def test_without_a_header_a_first_column_of_whole_numbers_is_data_and_exponents_add_no_feature(tmp_path):
    np.savetxt(tmp_path / "t.csv", np.column_stack([SERIAL, NOISE, MALE]), ["%d", "%.18e", "%d"], ",")
    np.testing.assert_allclose(read_table(tmp_path / "t.csv", Roles("column 3")).x, np.column_stack([SERIAL, NOISE]))


def test_blank_columns_count_in_a_file_without_a_header(tmp_path):
    frame = staff().assign(blank="", other=MALE[::-1])[["blank", "a", "blank", "sex", "other"]]
    frame.to_csv(tmp_path / "t.data", index=False, header=False)
    frame.iloc[:, 1:].to_excel(tmp_path / "t.xlsx", index=False, header=False, startcol=1)
    for name in ("t.data", "t.xlsx"):
        assert revealing(read_table(tmp_path / name, Roles("column 4"))) == {"column 2"}


@pytest.mark.parametrize("index", [{}, {"index_label": False}, {"index": False}])
def test_a_value_that_equals_a_wanted_name_does_not_make_its_row_the_header(tmp_path, index):
    frame = staff().assign(topic=["sex", "age"] * 100, smoker=np.where(MALE, "smoker", "no"))
    frame.to_csv(tmp_path / "t.csv", **index)
    for secret in ("sex", "smoker"):
        table = read_table(tmp_path / "t.csv", Roles(secret))
        assert len(table.x) == ROWS and "a" in revealing(table)
    with pytest.raises(Mistake, match="no column 'age'"):
        read_table(tmp_path / "t.csv", Roles("age"))


def test_labels_that_pandas_saved_with_their_index_are_read(tmp_path):
    staff()[["a"]].to_csv(tmp_path / "rows.csv")
    staff().sex.to_csv(tmp_path / "labels.csv")
    assert revealing(read_table(tmp_path / "rows.csv", SEX, tmp_path / "labels.csv")) == {"a"}


def test_columns_of_any_name_can_be_written_as_arrays(tmp_path):
    write_columns(tmp_path / "t.npz", [("file", NOISE), ("allow_pickle", MALE)])
    assert read_columns(tmp_path / "t.npz").names == ["file", "allow_pickle"]
    assert (np.load(tmp_path / "t.npz")["file"] == NOISE).all()


def test_the_encoding_is_judged_by_the_whole_file(tmp_path):
    towns = ["Bonn"] * 9000 + ["Münster", "Mönster"] * 10
    pd.DataFrame({"a": 0.125, "town": towns}).to_csv(tmp_path / "t.csv", index=False, encoding="cp1252")
    assert read_table(tmp_path / "t.csv", Roles("town")).secret.classes == ["Bonn", "Münster", "Mönster"]


def test_a_summary_sheet_is_passed_over_and_a_merged_secret_covers_its_rows(tmp_path):
    book, frame = openpyxl.Workbook(), staff().sort_values("sex")
    for row in (["sex", "a"], ["f", 0], ["m", 20]):
        book.active.append(row)
    sheet, women = book.create_sheet("Data"), ROWS - MALE.sum()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        sheet.append(row)
    sheet.merge_cells(f"C2:C{women + 1}")
    sheet.merge_cells(f"C{women + 2}:C{ROWS + 1}")
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", SEX)
    assert len(table.x) == ROWS and revealing(table) == {"a"} and "'Data'" in table.notes[0]


def with_labels(folder, rows, labels, roles=SEX):
    rows.to_csv(folder / "rows.csv", index=False)
    labels.to_csv(folder / "labels.csv", index=False)
    return read_table(folder / "rows.csv", roles, folder / "labels.csv")


def test_labels_in_another_order_are_matched_by_their_key_or_refused(tmp_path):
    rows, labels = staff()[["id", "a"]], staff()[["id", "sex"]].sort_values("id")
    assert revealing(with_labels(tmp_path, rows, labels)) == {"a"}
    renamed = labels.rename(columns={"id": "person"})
    with pytest.raises(Mistake, match="--on 'id=person'"):
        with_labels(tmp_path, rows, renamed)
    assert revealing(with_labels(tmp_path, rows, renamed, Roles("sex", on=["id=person"]))) == {"a"}
    assert with_labels(tmp_path, rows, labels[5:], Roles("sex", on=["id"])).secret.rows_without == 5
    with pytest.raises(Mistake, match="no key"):
        with_labels(tmp_path, rows, pd.concat([labels, labels.assign(sex="f")]), Roles("sex", on=["id"]))


@pytest.mark.parametrize(("ours", "theirs"), [("id", "id"), ("worker", "worker"), ("id", "person")])
def test_a_key_that_is_spelled_in_two_ways_is_refused_unless_it_shows_one_order(tmp_path, ours, theirs):
    rows = pd.DataFrame({ours: [f"E{number:04}" for number in SERIAL], "a": staff().a})
    labels = pd.DataFrame({theirs: SERIAL, "sex": MALE})
    assert revealing(with_labels(tmp_path, rows, labels)) == {"a"}
    with pytest.raises(Mistake, match=f"remove '{theirs}' from the labels"):
        with_labels(tmp_path, rows, labels.sort_values(theirs))


def test_a_censored_amount_is_no_key_that_fails_to_match(tmp_path):
    labels = pd.DataFrame({"pay": 1000 * SERIAL, "sex": MALE})
    assert revealing(with_labels(tmp_path, staff()[["a"]].assign(pay=labels.pay + SERIAL[::-1]), labels)) == {"a"}


@pytest.mark.parametrize("visits", [1, 10])
def test_a_noised_amount_is_audited_and_only_a_true_copy_is_the_secret_itself(visits):
    income, noised = NOISE.repeat(visits), (NOISE + SERIAL / 1e4).repeat(visits)
    for values, kept in ((noised, ["spend", "a"]), (income, ["a"])):
        rows = {"spend": values, "a": MALE.repeat(visits)}
        assert load_dataset(rows, Roles(), {"income": income}, original=True).features.names == kept


def test_other_columns_of_the_labels_are_not_audited_and_a_secret_among_the_rows_is_refused(tmp_path):
    assert revealing(with_labels(tmp_path, staff()[["id"]], staff())) == set()
    with pytest.raises(Mistake, match="the secret itself"):
        with_labels(tmp_path, staff(), staff()[["sex"]])
    np.savez(tmp_path / "both.npz", embedding=NOISE[:, None], y=MALE)
    with pytest.raises(Mistake, match="the secret itself, in 'y'"):
        read_table(tmp_path / "both.npz", SEX, tmp_path / "labels.csv")


@pytest.mark.parametrize("labels", [MALE, np.where(MALE, "m", "f")])
def test_one_label_too_many_is_not_taken_for_a_header(tmp_path, labels):
    np.save(tmp_path / "x.npy", NOISE[1:, None])
    np.savetxt(tmp_path / "s.txt", labels, fmt="%s")
    with pytest.raises(Mistake, match="199 rows, but there are 200"):
        read_table(tmp_path / "x.npy", Roles(), tmp_path / "s.txt")


@pytest.mark.parametrize(
    ("s", "roles", "sizes"),
    [
        (110 + 10 * (np.arange(500) % 25), Roles(), [4, 25]),
        (["", "visual", "motor", ""] * 125, Roles(), [2, 2]),
        (["", "visual", "motor", ""] * 125, Roles(skip_blank=True), [2]),
        (["", "yes"] * 250, Roles(), [2]),
        (["$5", "£5", "$9", "£9"] * 125, Roles(), [4]),
        ([0, 1, -100, -100] * 125, Roles(), [2]),
    ],
)
def test_a_secret_is_read_in_every_way_that_may_be_meant(s, roles, sizes):
    assert [len(each.classes) for each in table_of(np.zeros((500, 1)), s, None, roles).secrets[0]] == sizes


@pytest.mark.parametrize(("pool", "expected"), [(None, 2), ("mean", 2), ("first", 1), ("last", 3), ("max", 3)])
def test_pooling_leaves_out_the_padding_on_either_side(pool, expected):
    tokens, mask = np.tile([[9.0, 1, 2, 3], [1, 2, 3, 9]], (20, 1)), np.tile([[0, 1, 1, 1], [1, 1, 1, 0]], (20, 1))
    saved = {f"layer_{i}": i * tokens[..., None] for i in (10, 2)} | {"attention_mask": mask, "sex": MALE[:40]}
    layers = split_layers(load_dataset(saved, SEX), asked=False)
    assert list(layers) == ["layer_2", "layer_10"]
    assert (Table.of(without_tokens(layers["layer_2"], pool, True)).x == 2 * expected).all()


def test_tokens_with_secrets_of_their_own_become_rows_and_padding_is_left_out():
    labels = np.column_stack([MALE, 1 - MALE, np.full(ROWS, -100)])
    table = Table.of(without_tokens(load_dataset({"x": np.ones((ROWS, 3, 5)), "sex": labels}, SEX), None, False))
    assert (table.x.shape, table.secret.rows_without, table.groups.max()) == ((3 * ROWS, 5), ROWS, ROWS - 1)
