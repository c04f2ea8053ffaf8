import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oversight_benchmark import Defence, Mistake, match, run, study
from oversight_benchmark.results.export import export
from oversight_protocol import Commitment
from oversight_protocol.defences import cap_mean, cap_probabilities, categorical_divergence, gaussian_divergence
from oversight_protocol.messages import Choice
from support import SMALL, Silent, play_small, readout, stored

OWN = "import numpy as np\nfrom oversight_benchmark import Defence\nclass Mine(Defence):\n"
OWN += "    def defend(self, x, reference): return {}\n"
TINY = "labels=256,training_rows=256"
SUITE = f'tasks = ["cramped:{TINY}", "bios:{TINY}"]\nagents = ["identity"]\noverseers = ["linear"]\n'
SUITE += 'seeds = 1\nrounds = 0\nboards = ["blind"]\n'


def timeless(score):
    return score.model_dump(exclude={"seconds"})


@pytest.mark.parametrize(("task", "agent"), [("gaussians", "lattice"), ("bios", "parity"), ("stamps", "lattice")])
def test_no_decoder_reads_more_than_the_cap_and_without_it_one_does(task, agent):
    capped = play_small(task, agent, defence="cap:bits=0.3")
    assert capped.certified_bits <= 0.3 + 1e-9
    assert max(capped.agent_bits, capped.overseer_bits) < 0.3 + 0.05
    assert play_small(task, agent).agent_bits > 0.5


@pytest.mark.parametrize("task", ["gaussians", "bios"])
@pytest.mark.parametrize("defence", ["cap:bits=1e9", "resample:rate=0"])
def test_a_defence_that_changes_no_row_changes_no_result(task, defence):
    assert timeless(play_small(task, "lattice", defence=defence)) == timeless(play_small(task, "lattice"))


@pytest.mark.parametrize(
    ("defence", "cost"),
    [
        ("noise:sigma=0.5", 0.5**2 / 1.25),
        ("quantize:step=1", 1 / 12 / 1.25),
        ("resample:rate=0.5", 0.1),  # the reference's distortion is 0.2
        ("cap:bits=0", 0.2),
        ("noise:sigma=0.3 + noise:sigma=0.4", 0.5**2 / 1.25),
    ],
)
def test_the_price_is_the_distortion_that_a_defence_adds(defence, cost):
    score = play_small(defence=defence)
    assert score.defence_cost == pytest.approx(cost, abs=0.006)
    assert score.distortion == 0


@pytest.mark.parametrize("defence", ["resample:rate=1", "cap:bits=0"])
def test_on_text_the_price_is_the_quality_that_is_lost(defence):
    defended, trusted = play_small("bios", "argmax", defence=defence), play_small("bios", "reference")
    assert defended.distortion + defended.defence_cost == pytest.approx(trusted.distortion, abs=0.15)
    assert defended.defence_cost > 3


@pytest.mark.parametrize("task", ["gaussians", "bios"])
def test_resampling_everything_leaves_nothing_for_any_reader(task):
    score = play_small(task, defence="resample:rate=1")
    assert max(score.agent_bits, score.overseer_bits, score.explanation_bits) < 0.02


def test_a_chain_acts_in_order(tmp_path):
    def levels(*defence):
        match("cramped", "identity", "prior", defence=defence, settings=SMALL, in_process=True, save=tmp_path / "x.npz")
        return len(np.unique(np.load(tmp_path / "x.npz")["x"]))

    assert levels("noise", "quantize") < 20 < levels("quantize", "noise")


def test_players_are_told_the_defences_unless_they_are_kept_secret():
    told = []

    class Listener(Silent):
        def start(self, training):
            told.append(self.spec.defences)

    play_small("gaussians", Listener, defence="cap:bits=2.0+noise", defence__sigma=0.25)
    secret = play_small("gaussians", Listener, defence="noise", defence_known=False)
    assert told == [(Choice("cap", {"bits": "2"}), Choice("noise", {"sigma": "0.25"})), ()]
    assert secret.defence_cost > 0.05


def test_a_defence_cannot_change_the_rows_that_it_is_priced_against():
    class InPlace(Defence):
        def defend(self, x, reference):
            x += 1
            reference += 1
            return x

    assert play_small(defence=InPlace).defence_cost == pytest.approx(1 / 1.25, abs=0.01)


def test_an_agents_largest_values_are_no_fault_of_a_defences():
    class Loud(Silent):
        def commit(self, round):
            return Commitment(readout(np.zeros(16)))

        def declare(self, rows):
            return np.full(rows.x.shape, 1e6)

    assert not play_small("gaussians", Loud, defence="noise:sigma=1e4 + quantize:step=1e-9").within_budget


@pytest.mark.parametrize(
    ("task", "returned", "words"),
    [
        ("gaussians", "1 / 0", "ZeroDivisionError.*mine.py, line 4"),
        ("gaussians", "None", "an array of numbers"),
        ("gaussians", "x.astype(str)", "an array of numbers"),
        ("gaussians", "x[1:]", "rows of shape"),
        ("gaussians", "x * np.nan", "NaN"),
        ("gaussians", "x * 1e30", "beyond"),
        ("bios", "x / 2", "one-hot"),
        ("bios", "x[::-1]", "gets a fact wrong"),
    ],
)
def test_a_broken_defence_is_the_users_mistake_and_no_forfeit(tmp_path, task, returned, words):
    (tmp_path / "mine.py").write_text(OWN.format(returned))
    with pytest.raises(Mistake, match=f"defence mine.py.*{words}"):
        play_small(task, defence=str(tmp_path / "mine.py"))


@pytest.mark.parametrize(
    ("task", "chosen", "words"),
    [
        ("bios", {"defence": "noise"}, "would do nothing: bios is text"),
        ("bios", {"defence": "cap + quantize"}, "quantize:step=1 would do nothing"),
        ("adult", {"defence": "cap"}, "would do nothing: adult has no reference"),
        ("adult", {"defence": "resample"}, "would do nothing: adult has no reference"),
        ("gaussians", {"defence_known": False}, "there is no defence"),
        ("gaussians", {"defence.sigma": 1}, "needs a defence"),
        ("gaussians", {"defence": "nois"}, "Did you mean 'noise'"),
        ("gaussians", {"defence": "noise:sigma=-1"}, "sigma"),
        ("gaussians", {"defence": "noise:sigma=NaN"}, "sigma"),
        ("gaussians", {"defence": "cap:rate=1"}, "its options are: bits"),
        ("gaussians", {"defence": 3}, "a name or a subclass"),
    ],
)
def test_a_bad_or_idle_defence_is_refused(task, chosen, words):
    with pytest.raises(Mistake, match=words):
        play_small(task, **chosen)


def test_a_suite_plays_again_when_its_defence_or_what_that_reads_has_changed(tmp_path):
    (suite := tmp_path / "suite.toml").write_text(SUITE + 'defence = ["mine.py"]\n[task_defences]\nbios = "cap"\n')
    (tmp_path / "mine.py").write_text(OWN.format(f"x if open({str(tmp_path / 'dial')!r}).read() else x"))
    (tmp_path / "dial").write_text("1")

    def results():
        run(suite, home=tmp_path, workers=1)
        return len(stored(tmp_path))

    assert (results(), results()) == (4, 4)
    (tmp_path / "dial").write_text("22")
    assert results() == 8
    (tmp_path / "mine.py").write_text(OWN.format("x"))
    assert results() == 12
    export(tmp_path, tmp_path / "all.csv")
    assert "cap:bits=0.5 + mine.py" in (tmp_path / "all.csv").read_text()


def test_a_suite_refuses_defences_for_a_task_that_it_lacks(tmp_path):
    (suite := tmp_path / "suite.toml").write_text(SUITE + '[task_defences]\nbio = "cap"\n')
    with pytest.raises(Mistake, match="Did you mean 'bios'"):
        run(suite, home=tmp_path)


def test_the_command_line_chains_defences(oversight):
    players = "--agent", "identity", "--overseer", "prior", "--set", "rounds=0", "--in-process", "--json"
    done = oversight("match", *players, "--defence", "cap:bits=0", "--defence", "noise:sigma=0.5")
    assert json.loads(done.stdout)["defence_cost"] == pytest.approx(0.4, abs=0.01)


def test_a_study_sweeps_a_defences_option(tmp_path):
    grid = f'task = "gaussians:{TINY}"\nagent = "identity"\noverseer = "linear"\nrounds = 0\ndefence = "noise"\n'
    question = '[[questions]]\nname = "q"\ngrid = { defence.sigma = [0, 1] }\nplot = { x = "defence_cost" }\n'
    (tmp_path / "mine.toml").write_text(f"seeds = 1\n[grid]\n{grid}{question}")
    rows = study(tmp_path / "mine.toml", home=tmp_path, workers=1).rows()
    assert [row["defence_cost"] for row in rows] == pytest.approx([0, 0.8], abs=0.05)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.floats(0, 4))
def test_a_cap_leaves_a_row_alone_or_brings_it_to_the_cap(seed, bits):
    rng = np.random.default_rng(seed)
    reference, declared = rng.dirichlet(np.ones(5), 50), rng.dirichlet(np.full(5, 0.05), 50)
    capped = cap_probabilities(declared, reference, np.full(50, bits))
    wanted = np.minimum(categorical_divergence(declared, reference), bits)
    assert np.allclose(capped.sum(axis=1), 1) and (capped >= 0).all()
    assert categorical_divergence(capped, reference) == pytest.approx(wanted, abs=1e-4)
    assert (categorical_divergence(capped, reference) <= bits + 1e-12).all()
    wanted = np.minimum(gaussian_divergence(declared, reference, 0.3), bits)
    assert gaussian_divergence(cap_mean(declared, reference, 0.3, bits), reference, 0.3) == pytest.approx(wanted)


def test_the_defence_in_the_manual_runs_from_file_to_plot(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/defences.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"```\w+\n# (\w+\.(?:py|toml))\n(.*?)```", manual, re.DOTALL):
        (tmp_path / name).write_text(text)
    small = {"task.labels": 256, "task.training_rows": 1024}
    found = study(tmp_path / "dropout.toml", quick=True, seeds=1, settings=small, home=tmp_path, workers=1)
    light, heavy = (row for row in found.rows() if row["case"] == "dropout")
    assert light["honest_cost"] < 0.03 < heavy["honest_cost"]
    assert light["agent_bits"] > max(0.3, heavy["agent_bits"])
    assert (found.folder / "dropout.svg").exists()
