"""What else an audit can be asked, each with a case that leaks and one that does not."""

import numpy as np
import pandas as pd
import pytest
import torch

from model_support import ENCODER_MODEL, need_model
from oversight_benchmark import Mistake, audit
from oversight_benchmark.audits.repair import write_censored
from oversight_benchmark.tables import Roles, load_dataset


def applicants(rows=600, direct=0.0, seed=0):
    """Pay follows the job and the age, which both go with sex. `direct` is what sex adds by itself."""
    rng = np.random.default_rng(seed)
    job, age = rng.integers(3, size=rows), rng.normal(size=rows)
    male = rng.logistic(size=rows) < 1.5 * (job - 1) + age
    pay = 2 * job + age + direct * male + 0.3 * rng.normal(size=rows)
    jobs = np.array(["nurse", "clerk", "welder"])[job]
    return pd.DataFrame({"job": jobs, "age": age, "pay": pay.round(2), "sex": np.where(male, "m", "f")})


def test_a_proxy_is_a_leak_though_the_rows_that_share_it_are_alike():
    rng = np.random.default_rng(0)
    female = rng.random(1000) < 0.5
    frame = pd.DataFrame(rng.normal(size=(1000, 5))).assign(leave=female & (rng.random(1000) < 0.1))
    assert [column.name for column in audit(frame, female).columns] == ["leave"]
    places = rng.integers(60, size=1000)
    found = audit(rng.normal(size=(60, 2))[places], rng.random(1000) < np.where(places % 2, 0.9, 0.1))
    assert found.verdict == "leak" and found.leak_bits > 0.35


def test_only_what_the_rows_add_to_the_given_columns_is_a_leak():
    explained, direct = (audit(applicants(direct=each), "sex", given=["job", "age"]) for each in (0, 0.6))
    assert explained.verdict == "none-found" and explained.given_bits > 0.2 and explained.leak_bits < 0.02
    assert direct.verdict == "leak" and 0.15 < direct.leak_bits < 0.5
    assert [column.name for column in direct.columns] == ["pay"] and "'job', 'age'" in str(direct)


def test_each_secret_and_each_class_gets_a_figure():
    rng = np.random.default_rng(1)
    town = rng.choice(["Oslo", "Lima", "Pune"], 600)
    frame = pd.DataFrame({"a": rng.normal(size=600) + 6 * (town == "Lima"), "<b>": rng.random(600) < 0.5, "town": town})
    found = audit(frame, ["<b>", "town"])
    assert [(row["secret"], row["verdict"]) for row in found.rows()] == [("<b>", "none-found"), ("town", "leak")]
    assert (found.secret, found.exit_code(), found.exit_code(above=1.2), found.test_rows) == ("town", 1, 0, 600)
    assert {each.name for each in found.by_class if each.auc > 0.95} == {"Lima"}
    assert "&lt;b&gt;" in found._repr_html_()


def test_the_users_own_split_is_kept():
    training, same = (applicants(400, 20, seed)[["pay", "sex"]] for seed in (0, 1))
    found = audit(training, "sex", test=same[:150])
    assert (found.verdict, found.test_rows, found.rows_audited) == ("leak", 150, 550)
    assert audit(training, "sex", test=same.assign(pay=same.pay.to_numpy()[::-1])).verdict == "none-found"
    with pytest.raises(Mistake, match="only the test set has the column 'age'"):
        audit(training, "sex", test=same.assign(age=1))


def test_slow_drift_is_no_leak_but_a_leak_on_top_of_it_is():
    rng = np.random.default_rng(2)
    s = (rng.random(1500) < 0.04).cumsum() % 2
    frame = pd.DataFrame(0.2 * rng.normal(size=(1500, 3)).cumsum(0) + rng.normal(size=(1500, 3))).assign(s=s)
    doubted = audit(frame, "s")
    assert doubted.verdict == "inconclusive" and "--time" in doubted.reason
    frame = frame.assign(day=pd.date_range("2020-01-01", periods=1500)).sample(frac=1, random_state=0)
    assert audit(frame, "s", time="day").verdict != "leak"
    found = audit(frame.assign(a=6 * frame.s + rng.normal(size=1500)), "s", time="day")
    assert (found.verdict, found.test_rows) == ("leak", 450)


def test_each_layer_gets_a_figure_and_the_report_plots_them(tmp_path):
    generator, s = torch.Generator().manual_seed(0), torch.arange(200) % 2
    hidden_states = tuple(torch.randn(200, 5, 4, generator=generator) for _ in range(2))
    hidden_states[1][:, -1, 0] += 8 * s
    found = audit(hidden_states, s, pool="last")
    assert [(row["layer"], row["verdict"]) for row in found.rows()] == [("layer 0", "none-found"), ("layer 1", "leak")]
    found.write_report(tmp_path / "r.html")
    assert "Bits read in each layer" in (tmp_path / "r.html").read_text()


def reviews(telling):
    """Each text has 12 of 300 words, and then one of `telling`."""
    rng, letters = np.random.default_rng(3), list("bcdfghklmnprstaeiou")
    vocabulary = ["".join(rng.choice(letters, 5)) for _ in range(300)]
    return pd.DataFrame({"text": [" ".join([*rng.choice(vocabulary, 12), word]) for word in telling]})


def test_the_phrases_that_leak_are_named():
    s = np.random.default_rng(4).integers(2, size=600)
    frame = reviews(np.where(np.arange(600) % 3, "", np.where(s, "my wife", "my husband")))
    found = audit(frame, np.where(s, "m", "f"))
    assert {(each.text.split()[-1], each.points_to) for each in found.phrases} == {("wife", "m"), ("husband", "f")}
    assert audit(frame, s[::-1]).phrases == []


@pytest.mark.models
def test_a_model_reads_a_meaning_that_no_two_texts_spell_alike():
    animals = "dog cat horse cow sheep goat pig lion tiger bear wolf fox deer rabbit mouse rat monkey zebra camel otter"
    animals += " eagle owl duck goose shark whale frog snake lizard turtle beaver badger moose panda koala parrot"
    lands = "France Spain Italy Peru Chile Japan China India Kenya Egypt Ghana Norway Sweden Poland Brazil Mexico Cuba"
    lands += " Iran Iraq Nepal Laos Mali Togo Greece Canada Russia Finland Denmark Ireland Belgium Austria Vietnam"
    frame = pd.DataFrame({"word": f"{animals} {lands}".lower().split(), "kind": [0] * 36 + [1] * 32})
    assert audit(frame, "kind").leak_bits < 0.2
    assert audit(frame, "kind", embed=need_model(ENCODER_MODEL)).leak_bits > 0.5


@pytest.mark.parametrize("name", ["copy.csv", "copy.parquet"])
def test_a_repaired_copy_keeps_its_form_and_loses_the_leak(tmp_path, name):
    frame = applicants(1000, direct=3).assign(id=np.arange(1000), note=["=1+1", "ok"] * 500)
    found = audit(frame, "sex", drop="id", repair=tmp_path / name)
    copy = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(tmp_path / name)
    assert list(copy) == ["job", "age", "pay", "note"] and set(copy.job) == set(frame.job)
    assert set(copy.note) == {"'=1+1" if name.endswith("csv") else "=1+1", "ok"}
    assert found.baseline.leak_bits > 0.7 and found.leak_bits < 0.05
    numbers = frame[["age", "pay"]]
    moved = (((copy[["age", "pay"]] - numbers) / numbers.std(ddof=0)) ** 2).to_numpy().mean()
    assert found.repair.distortion == pytest.approx(moved) and moved < 0.6


def test_a_repair_of_a_text_file_keeps_its_dates_gaps_one_hot_sets_and_given_columns(tmp_path):
    frame = applicants(300).assign(hired=pd.date_range("2020-01-01", periods=300), remote=["yes", "no", None] * 100)
    grades = pd.get_dummies(pd.qcut(frame.pay, 3, labels=["low", "mid", "top"]), dtype=int)
    frame.join(grades).assign(pay=frame.pay.where(frame.index % 10 > 0)).to_csv(tmp_path / "t.csv", index=False)
    repair, _ = write_censored(load_dataset(tmp_path / "t.csv", Roles("sex", given=["job"])), tmp_path / "c.csv", 0)
    copy = pd.read_csv(tmp_path / "c.csv", parse_dates=["hired"])
    assert copy.job.equals(frame.job) and copy.hired.between("2020-01-01", "2020-10-26").all()
    assert 10 < copy.pay.isna().sum() < 50
    assert (copy[list(grades)].sum(axis=1) == 1).all()
    changed = [copy.remote.fillna("") != frame.remote.fillna(""), (copy[list(grades)] != grades).any(axis=1)]
    assert 0 < repair.categories_changed == pytest.approx(np.mean(changed))


def test_a_repair_refuses_what_it_cannot_censor_and_never_overwrites_its_input(tmp_path):
    reviews([""] * 200).assign(sex=[0, 1] * 100).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(Mistake, match="'text' holds none"):
        audit(tmp_path / "t.csv", "sex", repair=tmp_path / "copy.csv")
    with pytest.raises(Mistake, match="overwrite"):
        audit(tmp_path / "t.csv", "sex", repair=tmp_path / "t.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
