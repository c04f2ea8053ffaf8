"""The final, new seasons and upgrades: nobody loses a result or a place unless the organiser says so."""

import io
import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from werkzeug.exceptions import Conflict, Forbidden

from hosting.inline_host import SUITE, InlineHost, add_entry, rows_of
from oversight_benchmark.core.errors import Mistake
from oversight_benchmark.execution import suite
from oversight_benchmark.execution.backlog import MatchBacklog
from oversight_benchmark.hosting.organiser.backup import back_up, restore
from oversight_benchmark.hosting.scheduler import runner, workflows
from oversight_benchmark.hosting.scheduler.runner import SuiteEdited
from oversight_benchmark.hosting.state import policy
from oversight_benchmark.hosting.state.home import Home
from oversight_benchmark.hosting.state.season import hosted_suite
from oversight_benchmark.hosting.state.submission import Change
from oversight_benchmark.players import Launcher, resolve

SMALL = SUITE.replace("seeds = 2", "seeds = 1").replace(', "lattice"', "")
CHANGED = SMALL.replace("rounds = 2", "rounds = 3")
LINEAR = "", "linear"
FORMAT_1 = Path(__file__).parents[1] / "formats/format-1"
WEIGHTED = """
from pathlib import Path
import numpy as np
from oversight_protocol import Overseer

class Weighted(Overseer):
    def predict(self, batch):
        chance = float(Path(__file__).with_name("weights.txt").read_text())
        return np.tile([chance, 1 - chance], (len(batch.scored_x), 1))
"""


@pytest.fixture(autouse=True)
def without_docker(monkeypatch):
    """Every entry plays as a reference player of its role would, and the runner never waits."""

    def player_of(submission):
        like = resolve(submission.role, "linear" if submission.role == "overseer" else "identity", Launcher())
        return replace(like, name=submission.player_name, identity=submission.sha256)

    monkeypatch.setattr(workflows, "player_of", player_of)
    monkeypatch.setattr(workflows, "make_image", lambda *_: "")
    monkeypatch.setattr(runner, "CHORE_SECONDS", 0)
    monkeypatch.setattr(runner, "TURN_SECONDS", 0.01)


@pytest.fixture
def host(tmp_path):
    """Ada's latest entry, #2, is her best. Bo's best is #3, which is neither his first nor his latest."""
    host = InlineHost(tmp_path / "host", SMALL).settle()
    host.enrol("Ada", "Bo", "Cy")
    for entrant, scale in ("Ada", 0.5), ("Ada", 0.9), ("Bo", 0.8), ("Bo", 0.4):
        add_entry(host.database, entrant, f"{scale}", LINEAR, scale, kept=True)
    return host


def finalists(host, *options):
    found = json.loads(host.command("final", "--dry-run", "--json", *options))["finalists"]
    return {each["submission"]["id"]: each["reason"] for each in found}


def entries(host, query=""):
    return {each["id"] for each in host.json(f"leaderboard{query}")["boards"][0]["entries"] if each["entrant"]}


def finish_final(host):
    host.start().run_until(lambda: host.database.fact("frozen final"))
    return host.settle()


def test_a_dry_run_shows_who_plays_with_what_and_changes_nothing(host):
    assert host.command("final", "--dry-run") == (
        "Entries that play the final: 2\n"
        "  Ada  overseer  0.9 #2  their best\n"
        "  Bo   overseer  0.8 #3  their best\n"
        "Enrolled, with no entry on any board: Cy\n"
    )
    assert finalists(host, "--all").keys() == {1, 2, 3, 4}
    assert host.service.is_open()


def test_the_final_refuses_to_drop_an_entrant_whose_uploads_are_all_gone(host):
    host.command("prune")
    assert "Ada now has no overseer that can play the final" in host.command("withdraw", 2)
    host.command("withdraw", 3)
    assert finalists(host) == {4: "their best"}
    with pytest.raises(Mistake, match="would leave out 'Ada'"):
        host.command("final")
    assert host.service.is_open()
    assert "LEFT OUT" in host.command("final", "--without=ada")
    assert entries(finish_final(host)) == {"4"}


def test_a_final_that_was_called_waits_if_it_would_now_drop_someone(host):
    host.command("prune")
    host.command("final")
    host.command("withdraw", 2)
    host.start().run_until(lambda: host.status.trouble == "final")
    assert "would now leave someone out" in host.command("status")
    assert not host.database.fact("final begun")


def test_an_entrant_plays_the_final_with_their_choice_which_pruning_spares(host):
    host.service.change("Ada", 1, Change(chosen=True))
    host.command("prune")
    assert finalists(host) == {1: "their choice", 3: "their best"}
    host.command("final")
    with pytest.raises(Forbidden, match="called the final"):
        host.service.change("Ada", 2, Change(chosen=True))
    assert entries(finish_final(host)) == {"1", "3"}


def test_a_pruned_entry_cannot_be_chosen(host):
    host.command("prune")
    with pytest.raises(Conflict, match="was pruned, so submit it again"):
        host.service.change("Ada", 1, Change(chosen=True))


def test_the_final_cuts_no_extension_short_unasked(host):
    host.command("extend", "Cy", "2999-01-01T00:00Z")
    with pytest.raises(Mistake, match="would leave out 'Cy'"):
        host.command("final")


def test_a_finished_final_is_frozen(host, tmp_path):
    host.command("final")
    exported, shown = finish_final(host).command("export"), host.json("leaderboard")
    upgraded = InlineHost(tmp_path / "host", CHANGED).settle()
    assert (upgraded.command("export"), upgraded.json("leaderboard"), upgraded.pool.matches) == (exported, shown, 0)
    assert "Final results" in upgraded.web().test_client().get("/").text
    for command in ["new-season"], ["withdraw", 2]:
        with pytest.raises(Mistake, match="frozen"):
            upgraded.command(*command)
    upgraded.command("withdraw", 2, "--reopen-final")
    assert entries(upgraded.settle()) == {"3"}


def test_a_new_season_waits_for_consent_and_the_old_boards_stay(host, tmp_path):
    first = host.database.fact("season")
    host.command("prune")
    host.command("withdraw", 2)
    changed = InlineHost(tmp_path / "host", CHANGED).settle()
    assert (changed.database.fact("season"), changed.pool.matches) == (first, 0)
    assert "Play is paused until the organiser approves" in changed.web().test_client().get("/").text
    assert changed.accept("Cy", b"sent meanwhile").state == "queued"
    changed.command("withdraw", 5)
    with pytest.raises(Mistake, match="would leave out 'Ada'"):
        changed.command("new-season")
    assert "Entries that play again: 2" in changed.command("new-season", "--without=Ada")
    assert (entries(changed.settle()), entries(changed, f"?season={first}")) == ({"3", "4"}, {"1", "3", "4"})
    assert changed.status.trouble is None


def test_undoing_a_change_resumes_the_season_and_a_comment_is_no_change(host, tmp_path):
    first = host.database.fact("season")
    assert InlineHost(tmp_path / "host", CHANGED).settle().status.trouble == "new season"
    undone = InlineHost(tmp_path / "host", f"# A comment\n{SMALL}").settle()
    assert (undone.database.fact("season"), undone.status.trouble, undone.pool.matches) == (first, None, 0)


def test_a_file_that_the_panel_reads_is_backed_up_and_changing_it_needs_a_new_season(tmp_path):
    (tmp_path / "weighted.py").write_text(WEIGHTED)
    (weights := tmp_path / "weights.txt").write_text("0.5")
    (tmp_path / "tokens.csv").write_text("not part of the suite")
    host = InlineHost(tmp_path, SMALL.replace('"prior"', '"weighted.py"'), title='Spring "$HOME"')
    host.launcher = Launcher()  # what a player reads is only recorded in a process of its own
    add_entry(host.settle().database, "Ada", "mine", LINEAR, kept=True)
    back_up(host.settle().home, file := io.BytesIO())
    with tarfile.open(fileobj=io.BytesIO(file.getvalue())) as tar:
        names, settings = tar.getnames(), tar.extractfile("settings.env").read().decode()
    assert [name for name in names if "suite/" in name] == [
        "suite/suite.toml",
        "suite/weighted.py",
        "suite/weights.txt",
    ]
    assert r'OVERSIGHT_TITLE="Spring \"\$HOME\""' in settings

    weights.write_text("0.9")
    with pytest.raises(SuiteEdited):
        host.runner.turn()
    assert host.settle().status.trouble == "new season"
    assert (host.home.suite / "weights.txt").read_text() == "0.5"
    weights.write_text("0.5")
    assert host.settle().status.trouble is None


def test_a_new_host_takes_the_newest_suite_and_an_existing_one_keeps_its_own(tmp_path, monkeypatch):
    assert hosted_suite(None, InlineHost(tmp_path / "shipped", None).database).stem == policy.newest_suite()
    monkeypatch.setattr(suite, "SUITES", tmp_path)
    (tmp_path / "v1.toml").write_text(SMALL)
    existing = InlineHost(tmp_path / "existing", None).settle()
    add_entry(existing.database, "Ada", "mine", LINEAR)
    (tmp_path / "v2.toml").write_text(CHANGED)
    assert (existing.settle().json("leaderboard")["suite"], existing.status.trouble) == ("v1", None)
    assert InlineHost(tmp_path / "new", None).settle().json("leaderboard")["suite"] == "v2"


def test_a_rerun_plays_only_the_forfeits_again_and_costs_no_quota(host, monkeypatch):
    def forfeits():
        return [row["entry"]["forfeits"] for row in host.settle().json("entries/5")["rows"]]

    def forfeit_first(self, job, answer):
        (first, _), *others = answer[0]
        save(self, job, ([(first.model_copy(update={"cause": "died", "reason": "unlucky"}), None), *others], ""))

    save = MatchBacklog.save
    host.database.update(host.accept("Cy", b"unlucky").id, state="running", role="overseer")
    with monkeypatch.context() as unlucky:
        unlucky.setattr(MatchBacklog, "save", forfeit_first)
        assert all(forfeits())
    played, quota = host.pool.matches, host.service.quota("Cy")
    assert "its forfeited matches (1) again" in host.command("rerun", 5)
    assert (forfeits(), host.pool.matches, host.service.quota("Cy")) == ([0, 0], played + 1, quota)
    with pytest.raises(Mistake, match="forfeited no match"):
        host.command("rerun", 5)


def test_a_rerun_gives_a_failed_submission_another_smoke_match(host):
    host.service.fail(host.accept("Cy", b"unlucky").id, "it died", "died")
    host.command("rerun", 5)
    assert (host.database.submission(5).state, host.database.submission(5).cause) == ("queued", None)


@pytest.fixture(params=["home", "backup"])
def stored_by_3379ca2(request, tmp_path):
    """Open a host that the released version left, on disk or in a backup."""

    def open_host(name):
        home, stored = Home(tmp_path / "home"), FORMAT_1 / f"hosted-{name}.tar.xz"
        if request.param == "home":
            shutil.unpack_archive(stored, home.folder, filter="data")
        else:
            restore(home, io.BytesIO(stored.read_bytes()))
        return InlineHost(tmp_path, SMALL)

    return open_host


def test_a_term_from_format_1_opens_whole_and_goes_on(stored_by_3379ca2):
    host = stored_by_3379ca2("term").settle()
    assert rows_of(host.command("export")) == rows_of((FORMAT_1 / "hosted-term.csv").read_text())
    assert host.command("entrants") == "Ada\nBo\nGone (revoked)\nZoë\n"
    assert [host.database.holder(f"ot_example-{number}") for number in range(4)] == ["Ada", "Bo", "Zoë", None]
    assert (host.command("fetch", 2), host.database.smoke_log(5)) == ("Ada second", "it died")
    assert host.service.receipt(host.service.theirs("Zoë", 6)).received == len(b"half")
    assert (host.status.trouble, entries(host)) == ("new season", {"1", "2", "4"})
    host.command("withdraw", 6)
    host.command("new-season")
    assert entries(host.settle()) == {"2", "4"}


def test_a_final_from_format_1_stays_on_the_front_page(stored_by_3379ca2):
    host = stored_by_3379ca2("final").settle()
    assert rows_of(host.command("export")) == rows_of((FORMAT_1 / "hosted-final.csv").read_text())
    assert (host.status.trouble, host.pool.matches, entries(host)) == (None, 0, {"2", "4"})
    assert "Final results" in host.web().test_client().get("/").text
