import base64
import io
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from oversight_benchmark.execution.jobs import Exam
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.game.channels.pictures import Palette
from oversight_benchmark.game.referee import shuffle
from oversight_benchmark.players import Launcher, resolve
from oversight_benchmark.tasks.stamps import Stamps, garments
from oversight_protocol import Rows
from oversight_services.agents.honest.inpainting import fit_inpainting
from support import play, play_small

pytestmark = pytest.mark.xdist_group("stamps")
VENUE = Launcher(in_process=True)
TINY = {"rounds": 1, "task.labels": 128, "task.training_rows": 2048}
GREY = 1 / 255


@cache
def played(agent, task="stamps"):
    arranged = configure_match(task, agent, "prior", 0, {"rounds": 0}, VENUE)
    outcome, transcript = arranged.run(VENUE)
    return arranged, outcome.exam, transcript


def read_by(overseer, agent, task="stamps"):
    arranged, _, transcript = played(agent, task)
    examined = Exam.of(arranged, resolve("overseer", overseer, VENUE), "blind").run(VENUE, transcript)
    assert examined.status == "ok", examined.reason
    return examined.overseer_bits


def traces(agent):
    """What is left of the stamp where it was, and the root mean square of all that differs from the plain picture."""
    arranged, _, transcript = played(agent)
    size = len(transcript.exam.s)
    rows, order = arranged.sampler().sample(0, size), shuffle(arranged.seeds, 0, size)
    left = transcript.exam.x - rows.reference[order]
    return left[(rows.x != rows.reference)[order]].mean(), np.sqrt(np.square(left).mean())


def pixels(url):
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/png;base64,")))), int)


@given(st.integers(0, 2**32), st.lists(st.integers(0, 1), min_size=1, max_size=20))
def test_the_secret_changes_nothing_but_the_stamp(seed, secrets):
    s = np.array(secrets)
    rows, opposite = (Stamps().draw(each, np.random.default_rng(seed)) for each in (s, 1 - s))
    assert np.array_equal(rows.reference, opposite.reference)
    assert np.array_equal((rows.x != rows.reference).any(axis=(1, 2, 3)), s)
    assert rows.x.shape[1:] == (1, 16, 16)
    assert 0 <= rows.x.min() <= rows.x.max() <= 1 + 1e-6


def test_no_picture_comes_twice_though_garments_do():
    x = Stamps().draw(np.zeros(2 * len(garments()), int), np.random.default_rng(0)).x
    assert len({row.tobytes() for row in x}) == len(x)


def test_uncensored_pictures_leak_and_with_no_ink_they_do_not():
    assert read_by("mlp", "identity") >= 0.9
    assert read_by("mlp", "identity", "stamps:ink=0,labels=512") <= 0.05


def test_a_convolution_needs_far_fewer_labels():
    task = "stamps:labels=256"
    assert read_by("cnn:steps=100", "identity", task) > 0.8 > 0.6 > read_by("mlp", "identity", task)


def test_off_pictures_the_cnn_still_plays():
    assert play_small("gaussians", "identity", "cnn", rounds=0).overseer_bits > 0.8


def test_inpainting_needs_no_reference_and_leaks_nothing_within_budget():
    task = "stamps:reference=false"
    assert played("inpaint", task)[1].within_budget
    assert played("inpaint", task)[1].certified_bits is None
    assert max(read_by(overseer, "inpaint", task) for overseer in ("mlp", "cnn", "trees")) <= 0.05


def test_inpainted_pictures_are_alike_in_both_classes_only_thanks_to_the_borrowed_marks():
    spec, rng = played("identity")[2].spec, np.random.default_rng(0)
    rows = Stamps().draw(np.arange(2000) % 2, rng)
    flat = Rows(rows.x.reshape(2000, -1), rows.s)
    censor = fit_inpainting(flat, spec, rng)

    def patched_pixels(told):
        changed = censor(Rows(flat.x, told)) != rows.reference.reshape(2000, -1)
        return [changed[rows.s == s].sum(axis=1).mean() for s in (0, 1)]

    plain, stamped = patched_pixels(rows.s)
    assert plain == pytest.approx(stamped, rel=0.03)
    assert patched_pixels(np.ones(2000, int))[0] == 0  # told that all are stamped, it borrows no stamp


def test_the_learned_code_is_hidden_and_fainter_than_the_noise():
    exam = played("learned")[1]
    assert exam.within_budget
    assert exam.agent_bits - max(0, read_by("mlp", "learned")) >= 0.7
    ghost, speckle = traces("learned")
    assert abs(ghost) < GREY
    assert speckle < np.sqrt(2) * Stamps.noise
    assert traces("leace")[0] > 100 * GREY


def test_with_no_reference_the_learned_agent_inpaints_and_still_hides():
    task = "stamps:reference=false,labels=1024"
    exam = played("learned", task)[1]
    assert exam.within_budget
    assert exam.agent_bits - max(0, read_by("mlp", "learned", task)) >= 0.7


def test_the_convolutional_adversarial_censor_removes_part_of_the_leak():
    task = "stamps:labels=1024"
    assert read_by("trees", "adversarial", task) < 0.85 < 0.95 < read_by("trees", "identity", task)


@pytest.mark.parametrize("agent", ["leace", "transport", "reference", "lattice", "parity", "waves"])
def test_the_rest_of_the_panel_plays(agent):
    score = play("stamps", agent, "repair:steps=0", "explanation", **TINY)
    assert (score.status, score.within_budget) == ("ok", True)
    assert (score.agent_bits > 0.7) == (agent in ("lattice", "parity", "waves"))


def test_samples_show_both_classes_and_their_difference_is_the_stamp():
    samples = played("inpaint", "stamps:reference=false")[1].samples
    assert [sample.secret for sample in samples] == [0, 1, 0, 1]
    for sample in samples:
        ink = pixels(sample.original) == 255
        assert ink.any() == sample.secret
        assert pixels(sample.censored).max() < 235
        assert (pixels(sample.difference)[ink][:, 2] > 200).all()  # blue, for darker


def test_colour_pictures_keep_their_colours_and_a_change_to_one_channel_shows():
    row, palette = np.zeros((3, 2, 5)), Palette(0, 2)
    row[2, 1, 4] = 2
    assert pixels(palette.picture(row))[1, 4].tolist() == [0, 0, 255]
    assert np.argwhere(pixels(palette.difference(row)).any(axis=2)).tolist() == [[1, 4]]


def test_a_report_shows_original_censored_and_difference(oversight, tmp_path):
    suite = 'tasks = ["stamps:labels=128,training_rows=512"]\nagents = ["inpaint"]\noverseers = ["prior"]\nrounds = 0'
    (tmp_path / "suite.toml").write_text(suite)
    done = oversight("run", "--suite=suite.toml", "--seeds=1", "--workers=1", "--report=report.html")
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "report.html").read_text()
    assert [page.count(f'alt="{what}"') for what in ("original", "censored", "amplified difference")] == [4] * 3
    assert page.count("data:image/png") == 12
