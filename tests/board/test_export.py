"""Results leave the product as files and tables."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from oversight_benchmark import run
from oversight_benchmark.results.reports.terminal import print_score
from support import play_small

SUITE = """
tasks = ["cramped:labels=256,training_rows=256"]
agents = ["identity", "argmax"]
overseers = ["linear"]
seeds = 2
rounds = 1
boards = ["blind"]
"""


def test_an_export_holds_every_match_of_every_version(oversight, tmp_path):
    (home := tmp_path / ".oversight").mkdir()
    with closing(sqlite3.connect(home / "results.sqlite")) as database:
        database.executescript((Path(__file__).parents[1] / "formats/format-1/results.sql").read_text())
    (tmp_path / "suite.toml").write_text(SUITE)
    for fresh in (False, True):
        boards = run(tmp_path / "suite.toml", home=home, workers=1, fresh=fresh)
    for name in ("all.csv", "all.parquet"):
        assert oversight("export", name).stdout == f"Wrote 10 matches to {name}\n"
    table = pd.read_csv(tmp_path / "all.csv")
    assert table.overseer_bits[:2].notna().all()
    assert duckdb.read_parquet(str(tmp_path / "all.parquet")).df().agent_bits.tolist() == pytest.approx(
        table.agent_bits
    )

    latest = table[2:][~table.superseded[2:]].set_index("agent")
    assert latest.status.to_dict() == {"identity": "ok", "argmax": "forfeit"}
    assert table.columns[-1] == "ceiling_bits"
    assert latest.ceiling_bits["identity"].tolist() == pytest.approx([1, 1], abs=0.01)
    ranked = pd.DataFrame(boards.rows()).set_index("name")
    assert latest.overseer_bits["identity"].mean() == pytest.approx(ranked.score["linear"])
    assert "<td>linear</td>" in boards._repr_html_()


@pytest.mark.parametrize(("name", "named"), [("all.xls", ".csv or .parquet"), ("all.csv", "holds no results")])
def test_an_export_that_cannot_be_made_says_why_and_leaves_nothing(name, named, oversight, tmp_path):
    done = oversight("export", name)
    assert (done.returncode, named in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(("agent", "verdict"), [("identity", "leak"), ("reference", "none-found")])
def test_a_saved_exam_can_be_audited(agent, verdict, oversight, tmp_path):
    arguments = "--task=cramped", f"--agent={agent}", "--overseer=linear", "--set=rounds=3", "--save=exam.npz", "--json"
    score = json.loads(oversight("match", *arguments).stdout)
    assert [set(each) >= {"agent_bits", "overseer_bits", "reward"} for each in score["rounds"]] == [True] * 3
    assert np.load(tmp_path / "exam.npz")["x"].shape == (2048, 3)
    assert json.loads(oversight("audit", "exam.npz", "--json").stdout)["verdict"] == verdict


def test_a_score_is_one_row_and_a_players_words_stay_text():
    score = play_small().model_copy(update={"reason": "<script>"})
    assert pd.DataFrame(score.rows()).agent_bits.tolist() == [score.agent_bits]
    assert "&lt;script&gt;" in score._repr_html_()


def test_a_printed_score_shows_the_meaning_that_a_defence_kept():
    print_score(play_small().model_copy(update={"meaning_kept": 0.625}), console := Console(record=True, width=120))
    assert ["meaning_kept", "0.625"] in [line.split()[:2] for line in console.export_text().splitlines()]


def test_version_is_printed(oversight):
    assert oversight("--version").stdout.startswith("informed-oversight 0.")
