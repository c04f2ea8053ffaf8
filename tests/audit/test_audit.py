"""The audit from end to end, as a function and as a command."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from oversight_benchmark import Mistake, audit
from oversight_services.agents.honest.censors import fit_leace
from support import play


def staff(leaks=True, rows=600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=["a", "<b>", "c"])
    frame["city"] = rng.choice(["Oslo", "Lima", "Pune"], rows)
    frame["sex"] = np.where(frame["a"] * frame["<b>"] > 0 if leaks else rng.random(rows) < 0.5, "female", "male")
    return frame


def test_the_command_reports_a_leak_its_columns_and_the_baseline(oversight, tmp_path):
    frame = staff()
    frame.assign(c=frame.sex == "male").to_csv(tmp_path / "original.csv", index=False)
    frame.loc[:4, "sex"] = [None, None, None, "other", "other"]
    (tmp_path / "t.csv").write_text("\ufeffStaff\r\n" + frame.to_csv(index=False, sep=";", decimal=","))
    done = oversight("audit", "t.csv", "--secret", "SEX", "--baseline", "original.csv", "--report", "r.html", "--json")
    found, page = json.loads(done.stdout), (tmp_path / "r.html").read_text()
    assert (done.returncode, found["verdict"], found["probe"]) == (1, "leak", "parity")
    assert 0.4 < found["leak_bits_low"] < found["leak_bits"] <= found["entropy_bits"] <= 1
    assert found["p_value"] < 0.001 and found["auc"] > 0.95 and found["baseline"]["leak_bits"] > 0.95
    assert (found["rows"], found["rows_without_secret"], found["rare_classes"]) == (595, 3, {"other": 2})
    assert {column["name"] for column in found["columns"]} == {"a", "<b>"}
    assert "&lt;b&gt;" in page and "<th><b>" not in page and page.count("data:image/svg") == 2
    assert {path.name for path in tmp_path.iterdir()} == {"original.csv", "t.csv", "r.html"}


def test_the_exit_code_is_a_gate(oversight, tmp_path):
    staff().to_csv(tmp_path / "t.csv", index=False)
    command = "audit", "t.csv", "--secret", "sex"
    assert oversight(*command, "--fail-above", 0.5).returncode == 1
    assert oversight(*command, "--fail-above", 1).returncode == 0
    dropped = oversight(*command, "--drop", "a")
    assert dropped.returncode == 0 and dropped.stdout.startswith("No leak found")
    staff(rows=25).to_csv(tmp_path / "few.csv", index=False)
    assert oversight("audit", "few.csv", "--secret", "sex").returncode == 4
    for wrong in (["--drop", "z"], ["--budget", "0"], ["--report", "t.csv"], ["--group", "a", "--group", "c"]):
        done = oversight(*command, *wrong)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_with_no_leak_it_says_how_weak_a_leak_it_would_have_caught(tmp_path):
    found, again = audit(staff(leaks=False), "sex"), audit(staff(leaks=False), "sex")
    assert (found.verdict, found.leak_bits_low) == ("none-found", 0)
    assert found.model_dump(exclude={"seconds"}) == again.model_dump(exclude={"seconds"})
    assert len(found.sensitivity) == 3 and all(0.005 < code.caught_bits < 0.5 for code in found.sensitivity)
    found.write_report(tmp_path / "r.html")
    assert "caught at" in str(found) and "caught at" in (tmp_path / "r.html").read_text()


def test_near_copies_are_no_leak_though_they_look_like_one_when_split_by_row():
    rng = np.random.default_rng(1)
    x, s = rng.normal(size=(150, 5)).repeat(4, axis=0), rng.integers(2, size=150).repeat(4)
    x += 0.01 * rng.normal(size=x.shape)
    doubted = audit(x, s)
    assert (doubted.verdict, doubted.exit_code(), doubted.exit_code(above=0.1)) == ("inconclusive", 4, 4)
    assert doubted.leak_bits < 0.05 and doubted.independent_bits > 0.3 and "--independent" in doubted.reason
    assert audit(x, s, independent=True).verdict == "leak"
    assert audit(x, s, group=np.arange(600) // 4).verdict == "none-found"


def test_visits_of_unnamed_people_are_no_leak_unless_strangers_give_it_away_too():
    rng = np.random.default_rng(0)
    people, male = rng.integers(80, size=500), rng.random(80) < 0.5
    fixed = pd.DataFrame({"height": rng.normal(170, 9, 80).round(), "born": rng.integers(1940, 2000, 80), "sex": male})
    visits = fixed.iloc[people].assign(pulse=rng.normal(size=500), mood=rng.normal(size=500))
    doubted = audit(visits, "sex")
    assert doubted.verdict == "inconclusive" and doubted.independent_bits > 0.5 and "'born'" in doubted.reason
    assert audit(visits.assign(height=visits.height + 30 * visits.sex), "sex").verdict == "leak"


def test_recognising_a_person_is_no_leak_once_people_are_named():
    rng, people = np.random.default_rng(2), np.arange(800) // 10
    x, s = rng.normal(size=(80, 5))[people] + 0.7 * rng.normal(size=(800, 5)), rng.integers(2, size=80)[people]
    assert audit(x, s, independent=True).verdict == "leak"
    assert audit(x, s).verdict != "leak"  # each person's rows are side by side
    assert audit(x, s, group=people).verdict != "leak"
    frame = pd.DataFrame(x).assign(patient_id=people, sex=s).sample(frac=1, random_state=0)
    assert "'patient_id'" in audit(frame, "sex", drop="patient_id").reason


def test_after_leace_a_linear_probe_is_at_chance_and_the_secret_is_still_read():
    rng = np.random.default_rng(3)
    s = rng.integers(2, size=9000)
    x = rng.normal(size=(9000, 4)) * (1 + 2 * s[:, None]) + s[:, None]
    found = audit(torch.from_numpy(fit_leace(x[1000:], s[1000:])(x[:1000])).half(), torch.from_numpy(s[:1000]) == 1)
    assert found.probes[0].name == "linear" and found.probes[0].bits < 0.02
    assert found.leak_bits > 0.4


def test_an_eraser_fitted_on_the_audited_rows_leaks_below_chance():
    rng = np.random.default_rng(4)
    x, s = rng.normal(size=(300, 150)), rng.integers(2, size=300)
    found = audit(fit_leace(x, s)(x), s)
    assert found.verdict == "leak" and found.probes[0].below_chance
    assert any("rows that it never saw" in note for note in found.notes)


def test_many_classes_in_many_columns_are_traced_to_their_column():
    rng = np.random.default_rng(5)
    x, s = rng.normal(size=(1200, 100)), rng.integers(12, size=1200)
    x[:, 77] = (12 * np.round(3 * x[:, 77]) + s) / 36
    found = audit(x, [f"class {each}" for each in s])
    assert found.leak_bits > 3 and [column.name for column in found.columns] == ["x[77]"]


@pytest.mark.parametrize("s", [[0, 1] * 4, [0, 1] * 12, [0] * 95 + [1] * 5])
def test_too_few_rows_are_inconclusive(s):
    found = audit(np.array(s)[:, None] + np.random.default_rng(6).normal(0, 0.1, (len(s), 3)), s)
    assert (found.verdict, found.rows_read) == ("inconclusive", len(s)) and str(found)
    assert found.exit_code() == found.exit_code(above=1) == 4


def test_rows_that_are_all_the_same_leak_nothing():
    assert audit(np.zeros((100, 3)), np.arange(100) % 2).verdict == "none-found"


def test_a_budget_too_small_for_every_probe_is_inconclusive():
    found = audit(staff(leaks=False), "sex", budget=1e-6)
    assert found.verdict == "inconclusive" and "budget" in found.reason


def test_a_file_is_a_task_on_which_censors_can_be_tried(tmp_path):
    frame = staff(rows=3000)
    frame.assign(c=frame.c + 3 * (frame.sex == "male")).to_csv(tmp_path / "t.csv", index=False)
    task = f"{tmp_path / 't.csv'}:secret=sex,drop=a+city"
    assert play(task, "identity", "linear", rounds=2).overseer_bits > 0.5
    assert play(task, "leace", "linear", rounds=2).overseer_bits < 0.05
    with pytest.raises(Mistake, match="secret=COLUMN"):
        play(str(tmp_path / "t.csv"))
