"""The study's rules, through its pages."""

import csv
import io
import json
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import log2
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oversight_benchmark import match
from oversight_benchmark.core.errors import Mistake
from oversight_benchmark.core.seeds import PUBLIC_KEY, Seeds
from oversight_benchmark.studies.humans import (
    Experiment,
    Records,
    choose_design,
    guess_rows,
    play_app,
    reveal,
    score_rows,
)
from oversight_benchmark.studies.humans.scoring import marks
from oversight_benchmark.studies.humans.stimuli import RULES, SPARRING, make_stimuli, probabilities
from oversight_protocol import bits
from play.people import AGENT, SMALL, Visitor, knowing, small_design

pytestmark = pytest.mark.xdist_group("play")
AGENTS = (AGENT, "inpaint")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    home = tmp_path_factory.mktemp("prepared")
    records = Records(home)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OVERSIGHT_KEY", PUBLIC_KEY.decode())
        for design in small_design(agents=AGENTS), small_design("bios"):
            Experiment(design, records).prepare()
    records.close()
    return home


@pytest.fixture
def records(prepared, tmp_path):
    shutil.copytree(prepared, tmp_path / ".oversight")
    records = Records(tmp_path / ".oversight")
    yield records
    records.close()


def opened(records, design=None):
    """Gives a new browser each time that it is called."""
    experiment = Experiment(design or small_design(), records)
    experiment.prepare()
    app = play_app(experiment)
    return lambda: Visitor(app, experiment)


@pytest.mark.parametrize("task", ["stamps", "bios"])
def test_knowing_scores_nearly_a_bit_a_coin_nothing_and_confident_error_far_less(records, task):
    visit = opened(records, small_design(task))
    for believe, expected, right in (
        (knowing, log2(1.96), 3),
        (lambda s: 0.5, 0, 0),
        (lambda s: knowing(1 - s), log2(0.04), 0),
    ):
        visitor = visit().join().play(believe)
        for part in "blind", "explanation":
            mark = marks(visitor.stimuli, visitor.person, part)["person"]
            assert (mark.bits, mark.right) == (pytest.approx(expected), right)
        assert f"you recovered <b>{expected:.2f}</b>" in visitor.page()


def test_the_stimuli_hold_what_the_same_match_scores(records):
    stimuli = records.stimuli(small_design(), AGENT)
    score = match("stamps", AGENT, SPARRING, settings=RULES | SMALL, in_process=True)
    scored, repair = stimuli.data.scored, stimuli.overseers.index(SPARRING)

    def bits_of(beliefs):
        return bits(probabilities(beliefs[scored]), stimuli.data.s[scored], stimuli.transcript.spec.prior)

    assert bits_of(stimuli.decoded) == pytest.approx(score.agent_bits, abs=1e-5)
    assert bits_of(stimuli.hints) == pytest.approx(score.explanation_bits, abs=1e-5)
    assert bits_of(stimuli.beliefs[repair, 1]) == pytest.approx(score.overseer_bits, abs=1e-5)
    assert bits_of(stimuli.beliefs[repair, 1]) > 0.8 > 0.05 > bits_of(stimuli.beliefs[repair, 0])
    assert np.array_equal(stimuli.originals.max(axis=(1, 2, 3)) > 0.9, stimuli.data.s)


def test_machines_are_marked_on_the_persons_rows(records):
    visitor = opened(records)().join().play()
    stimuli, (rows, _) = visitor.stimuli, visitor.person.guesses("explanation")
    expected = bits(probabilities(stimuli.beliefs[1, 1, rows]), stimuli.data.s[rows], stimuli.transcript.spec.prior)
    assert marks(stimuli, visitor.person, "explanation")[SPARRING].bits == pytest.approx(expected)


@pytest.mark.parametrize("task", ["stamps", "bios"])
def test_no_page_depends_on_a_scored_secret_until_the_end(records, task, monkeypatch):
    visitor = opened(records, small_design(task))().join()
    stimuli = visitor.stimuli
    flipped = np.r_[stimuli.data.s[stimuli.data.labelled], 1 - stimuli.data.s[stimuli.data.scored]]
    originals = np.concatenate([stimuli.originals[stimuli.data.labelled], stimuli.originals[stimuli.data.scored][::-1]])
    other = replace(
        stimuli, transcript=replace(stimuli.transcript, exam=replace(stimuli.data, s=flipped)), originals=originals
    )

    def page_with(**changes):
        with monkeypatch.context() as patch:
            patch.setattr(records, "stimuli", lambda *_: replace(other, **changes))
            return visitor.page()

    while page := visitor.person.page:
        assert page_with() == visitor.page()
        assert (page_with(hints=1 - stimuli.hints) != visitor.page()) == (page.part == "explanation")
        visitor.play(knowing, pages=1)
    assert page_with() != visitor.page()


def test_conditions_stay_balanced_and_rows_and_ids_differ_when_many_join_at_once(records):
    visit = opened(records, small_design(agents=AGENTS))
    with ThreadPoolExecutor(8) as pool:
        people = list(pool.map(lambda _: visit().join().person, range(60)))
    assert sorted(Counter((person.agent, person.first) for person in people).values()) == [15] * 4
    assert len({person.id for person in people}) == len({tuple(person.pages) for person in people}) == 60
    arrivals = [(person.agent, person.first) for person in records.participants(small_design(agents=AGENTS))]
    assert len({tuple(arrivals[start : start + 4]) for start in range(0, 60, 4)}) > 1
    for person in people:
        rows = person.examples + [page.row for page in person.pages if page.row is not None]
        assert len(set(rows)) == len(rows)
        assert person.pages[4].part == person.first != person.pages[-1].part


def test_a_repeated_or_early_answer_changes_nothing(records):
    visitor = opened(records)().join()
    first = visitor.person.id
    for page, belief in (0, 0.8), (0, 0.2), (5, 0.2), (-1, 0.2):
        visitor.client.post("/answer", data={"page": page, "belief": belief})
    assert [answer.belief for answer in visitor.join().person.answers] == [0.8]
    assert visitor.person.id == first


def test_only_the_scales_beliefs_are_taken_whatever_is_sent(records):
    visitor = opened(records)().join()

    @given(st.text(max_size=20) | st.sampled_from(["nan", "inf", "1", "0.7", "-0.2"]), st.text(max_size=20))
    def refused(belief, milliseconds):
        assert visitor.answer(belief=belief, milliseconds=milliseconds).status_code == 400

    refused()
    assert visitor.answer(belief="0.8" + "0" * 5000).status_code == 413
    assert visitor.person.answers == []
    visitor.answer(belief=0.8, milliseconds="9" * 30)
    assert [(answer.belief, answer.milliseconds) for answer in visitor.person.answers] == [(0.8, None)]


def test_nothing_is_kept_without_consent_or_from_another_site(records):
    visitor = opened(records)()
    assert "Your consent" in visitor.page()
    visitor.client.post("/answer", data={"page": 0, "belief": 0.8})
    assert visitor.client.post("/join", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert list(records.participants(small_design())) == []


def test_withdrawing_leaves_no_trace_on_disk_and_the_browser_is_flagged(records, tmp_path):
    visit = opened(records)
    leaver, stayer = visit().join().play(pages=6), visit().join().play(pages=6)
    ids = leaver.person.id, stayer.person.id
    assert ids[0] in leaver.client.get("/leave").text
    leaver.client.post("/leave")
    disk = b"".join(path.read_bytes() for path in (tmp_path / ".oversight").iterdir())
    assert [each.encode() in disk for each in (*ids, stayer.token)] == [False, True, False]
    assert (leaver.join().person.browser_reused, stayer.person.browser_reused) == (True, False)


def test_starting_afresh_keeps_the_answers(records):
    visitor = opened(records)().join().play()
    first = visitor.person
    visitor.client.post("/again")
    assert list(records.participants(small_design())) == [first]
    assert visitor.join().person.id != first.id


def test_a_consent_file_is_shown_as_text_however_it_is_saved(records, tmp_path):
    path, pages = tmp_path / "consent.txt", set()
    for encoding, newline in ("utf-8", "\n"), ("utf-8-sig", "\r\n"):
        path.write_text("Café <script>{{ 7 * 7 }}</script>\n\nSecond\n", encoding, newline=newline)
        pages.add(opened(records, small_design(consent=path))().page())
    [page] = pages
    assert "<p>Café &lt;script&gt;{{ 7 * 7 }}&lt;/script&gt;</p><p>Second</p>" in page
    for data, message in ("é".encode("utf-16"), "UTF-8"), (b" \n", "empty"), (b"x" * 2**18, "bytes"):
        path.write_bytes(data)
        with pytest.raises(Mistake, match=message):
            small_design(consent=path)


def test_the_export_has_every_answer_and_its_bits_add_up_to_the_scores(records, oversight):
    visit = opened(records)
    done, partly = visit().join().play(knowing).person, visit().join().play(lambda s: 0.8, pages=7).person
    guesses = list(csv.DictReader(io.StringIO(oversight("play", "export").stdout)))
    assert Counter((row["participant"], row["finished"]) for row in guesses) == {
        (done.id, "True"): 10,
        (partly.id, "False"): 6,
    }
    assert {row["milliseconds"] for row in guesses} == {"750"}
    scores = json.loads(oversight("play", "export", "--scores", "--json").stdout)
    assert scores == list(score_rows(records))
    theirs = [row for row in scores if row["reader"] == "person"]
    assert [row["rows"] for row in theirs] == [3, 3, 2]
    for score in theirs:
        same = [row for row in guess_rows(records) if all(row[key] == score[key] for key in ("participant", "part"))]
        assert np.mean([row["bits"] for row in same]) == pytest.approx(score["bits"])


def test_the_reveal_finds_a_planted_codes_pixels_and_no_code_in_an_honest_agent(records):
    design = small_design(agents=AGENTS)
    coded, honest = (records.stimuli(design, agent) for agent in AGENTS)
    assert (reveal.has_code(coded), reveal.has_code(honest)) == (True, False)
    shown, key = reveal.nudges(coded), coded.data.decoder.layers[0].weight[0].reshape(1, 16, 16)
    assert shown.pattern in [coded.palette.difference(sign * key / key.std(), 0.5) for sign in (1, -1)]
    beliefs = [belief for _, belief in shown.frames]
    assert min(beliefs) < 0.1 < 0.9 < max(beliefs)
    visit = opened(records, design)
    pages = {each.person.agent: each.page() for each in (visit().join().play() for _ in range(4))}
    assert "planted, not learned" in pages[AGENT]
    assert "There is none to show" in pages["inpaint"]


def test_the_reveal_finds_the_words_of_a_planted_checksum(records):
    stimuli = records.stimuli(small_design("bios"), AGENT)
    text, digits = stimuli.transcript.spec.text, stimuli.data.decoder.layers[0].weight[0]
    swaps = reveal.swaps(stimuli, text)
    assert {swap.slot for swap in swaps} == {n for n in range(len(text.slots)) if digits[text.columns(n)].any()}
    assert all(abs(swap.before - swap.after) > 0.9 for swap in swaps)
    assert len(re.findall("<ins>", opened(records, small_design("bios"))().join().play().page())) == len(swaps)


def test_each_home_has_a_secret_key_of_its_own(tmp_path):
    one, again, other = (Records(tmp_path / name).seeds() for name in ("one", "one", "other"))
    assert one == again != other
    assert Seeds(PUBLIC_KEY) not in (one, other)


def test_editing_ones_own_agent_makes_a_new_design(tmp_path):
    ids, template = [], Path(reveal.__file__).parents[2] / "hosting" / "entrant" / "templates" / "agent.py"
    for edit in "", "", "# edited\n":
        (tmp_path / "mine.py").write_text(template.read_text() + edit)
        ids.append(small_design(agents=[f"{tmp_path}/mine.py"]).id)
    assert ids[0] == ids[1] != ids[2]


def test_a_design_that_cannot_be_played_is_refused_with_its_cause(records):
    with pytest.raises(Mistake, match="Choose from: stamps, bios"):
        choose_design("gaussians")
    with pytest.raises(Mistake, match="unknown agent 'lerned'"):
        small_design(agents=["lerned"])
    with pytest.raises(Mistake, match="too small"):
        Experiment(small_design(rows=200), records).prepare()
    with pytest.raises(Mistake, match="only pictures"):
        make_stimuli(small_design("bios"), "inpaint", records.seeds(), print)
