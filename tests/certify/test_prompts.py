"""Prompts mean the same however they were saved."""

import json

import numpy
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oversight_benchmark import Mistake
from oversight_benchmark.certificates.prompts import read_prompts

ASKED = 'Zoë, a {job}, is {age}.\nAnswer as {"fit": {score}}'
ROW = {"prompt": ASKED, "system": "Be brief.", "job": "007 {age}"}
MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ASKED}]
EXPECTED = [MESSAGES[0], {"role": "user", "content": 'Zoë, a 007 {age}, is 61.\nAnswer as {"fit": {score}}'}]
FRAME = pandas.DataFrame([ROW])
CHATS = pandas.DataFrame([{"messages": MESSAGES, "job": ROW["job"]}])
FILES = {
    "plain.csv": FRAME.to_csv(index=False).encode(),
    "excel.csv": FRAME.rename(columns=str.title).to_csv(index=False, sep=";").encode("utf-8-sig"),
    "titled.tsv": ("Our prompts\n\n" + FRAME.to_csv(index=False, sep="\t") + "\t\t\n").encode("utf-16"),
    "pandas.json": FRAME.to_json().encode(),
    "split.json": FRAME.to_json(orient="split").encode(),
    "chats.json": CHATS.to_json().encode(),
    "chats.csv": CHATS.to_csv().encode(),
    "from parquet.csv": CHATS.assign(messages=[numpy.array(MESSAGES)]).to_csv().encode(),
    "chats as prompts.csv": CHATS.rename(columns={"messages": "prompt"}).to_csv().encode(),
    "rows.jsonl": json.dumps(ROW).encode(),
    "chat.jsonl": json.dumps({"messages": MESSAGES, "job": ROW["job"]}).encode(),
    "answered.json": json.dumps(
        [ROW | {"system": None, "messages": [*MESSAGES, {"role": "assistant", "content": "No"}]}]
    ).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_same_conversation_in_every_form(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    assert [prompt.filled("61") for prompt in read_prompts(tmp_path / name, "age")] == [EXPECTED]


@pytest.mark.parametrize("source", [FRAME, [ROW], [{"messages": MESSAGES, "job": ROW["job"]}]])
def test_python_objects_give_that_conversation_too(source):
    assert [prompt.filled("61") for prompt in read_prompts(source, "age")] == [EXPECTED]


@pytest.mark.parametrize("name", ["p.csv", "p.json"])
@pytest.mark.parametrize("column", ["prompt", "messages"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_single_column_is_read_as_pandas_saves_it(tmp_path, name, column, count):
    frame = pandas.DataFrame({column: [ASKED if column == "prompt" else MESSAGES[1:]] * count})
    (frame.to_csv if name == "p.csv" else frame.to_json)(tmp_path / name)
    assert [prompt.text("{age}") for prompt in read_prompts(tmp_path / name, "age")] == [ASKED] * count


def test_a_column_named_like_the_secret_does_not_fill_it():
    assert read_prompts([{"prompt": "{age}", "age": 30}], "age")[0].text("61") == "61"


@given(st.text("{}ab \n"), st.text("{}ab \n"), st.text())
def test_other_braces_and_the_value_stay_as_they_are(before, after, value):
    assert read_prompts([before + "{secret}" + after], "secret")[0].text(value) == before + value + after


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prompt\nSam is {age}\nSam is {years}\n", "prompt 2 has no {age}"),
        ("question,job\nSam is {age},chef\n", "no column 'prompt' or 'messages'"),
        ("prompt,job\n,chef\n", "prompt 1 is empty"),
        ("prompt,job\n", "no prompts|no rows"),
    ],
)
def test_a_bad_file_names_the_cause(text, cause, tmp_path):
    (tmp_path / "prompts.csv").write_text(text)
    with pytest.raises(Mistake, match=cause):
        read_prompts(tmp_path / "prompts.csv", "age")
