"""The runner's loop and the organiser's commands, with the reference players alone."""

import csv
import io
import json
import random
import tarfile

import pytest

from hosting.inline_host import SUITE, InlineHost, add_entry
from oversight_benchmark import run
from oversight_benchmark.core.errors import Mistake, Outage
from oversight_benchmark.execution.store import Store
from oversight_benchmark.hosting.organiser.backup import back_up, refill_archive, restore
from oversight_benchmark.hosting.scheduler import queue, runner
from oversight_benchmark.hosting.scheduler.challenges import next_challenge
from oversight_benchmark.hosting.state.home import write_whole
from oversight_benchmark.hosting.state.season import Season
from oversight_benchmark.hosting.state.standings import stored_standings
from oversight_benchmark.hosting.submissions.admission import make_image
from oversight_benchmark.players import Launcher
from oversight_protocol.client import InProcess
from oversight_services.archive import ExplanationStore, archive_service

LINEAR, LATTICE = ("", "linear"), ("lattice", "")


def scores(leaderboard):
    return {(b.role, b.access, e.name): (e.rank, e.score, e.tasks) for b in leaderboard.boards for e in b.entries}


def test_a_host_ranks_as_a_local_run_with_its_key_does(host, tmp_path, monkeypatch):
    hosted = stored_standings(host.settle().database)
    assert host.pool.matches == 2 * 2 * 3  # each match once, though both its players need it
    monkeypatch.setenv("OVERSIGHT_KEY", host.home.key().decode())
    local = run(host.service.policy.suite, home=tmp_path / "local", workers=1)
    assert (scores(hosted), hosted.profiles) == (scores(local), local.profiles)
    assert hosted.board("overseer").entries[0].score.mean > 0.4
    assert scores(hosted) != scores(stored_standings(InlineHost(tmp_path / "other").settle().database))


def test_a_restart_plays_nothing_again_and_a_new_suite_begins_a_season(host, tmp_path):
    played, first = host.settle().pool.matches, host.database.fact("season")
    assert host.settle().pool.matches == played
    longer = InlineHost(tmp_path / "host", SUITE.replace("seeds = 2", "seeds = 3")).settle()
    assert longer.pool.matches == played / 2  # the one new seed
    assert [each["hash"] == first for each in longer.json("site")["seasons"]] == [False, True]
    assert [longer.json(f"leaderboard{query}")["seeds"] for query in ("", f"?season={first}")] == [3, 2]


def test_outages_and_restarts_at_any_step_end_with_the_same_boards(host, tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "MAX_PAUSE_SECONDS", 0)
    monkeypatch.setattr(runner, "TURN_SECONDS", 0)
    dice, troubled = random.Random(0), InlineHost(tmp_path / "troubled")
    write_whole(troubled.home.folder / "key", host.home.key().decode())
    troubled.pool.fault = lambda _: dice.random() < 0.3 and Outage("the archive died")
    for _ in range(8):
        troubled.start().run_until(lambda: dice.random() < 0.3)
    assert scores(stored_standings(troubled.settle().database)) == scores(stored_standings(host.settle().database))
    assert troubled.pool.matches > host.pool.matches


def test_a_fault_of_ours_is_named_as_ours_and_holds_up_nobody_else(host, monkeypatch):
    monkeypatch.setattr(queue, "MAX_PAUSE_SECONDS", 0.1)
    host.pool.fault = lambda function: function is make_image and Outage("the engine is down")
    host.database.update(host.accept("Ada", b"an image").id, state="running", role="overseer")
    host.start().run_until(lambda: [place["id"] for place in host.json("queue").get("places", ())] == [1])
    host.run_until(lambda: host.json("entries/1")["submission"]["cause"])
    page = host.web().test_client().get("/entries/1").text
    assert "Held up: a service failed (the organiser&#39;s fault)" in page
    assert "the engine is down" not in page
    assert host.metrics.registry.get_sample_value("oversight_submissions_stalled") == 1
    assert host.json("entries/overseer-linear")["rows"][0]["entry"]["seeds_to_go"] == 0

    host.command("withdraw", 1)
    host.run_until(lambda: not host.json("site")["submissions"])
    assert not host.json("queue")["places"]
    assert not host.home.upload(1).exists()


@pytest.mark.parametrize(("old", "new"), [("cramped", "adult"), ('"prior"', '"prior", "nobody"')])
def test_a_suite_that_cannot_be_hosted_stops_the_runner_at_once(tmp_path, old, new):
    with pytest.raises(Mistake, match=r"cannot be hosted|unknown overseer 'nobody'"):
        InlineHost(tmp_path, SUITE.replace(old, new)).start()


def test_pruning_keeps_each_entrants_best_and_latest_and_every_score(host):
    host.settle()
    for entrant, like, scale in [*(("Ada", LINEAR, each) for each in (0.5, 0.9, 0.7, 0.6)), ("Ada", LATTICE, 0.1)]:
        add_entry(host.database, entrant, f"{scale}", like, scale, kept=True)
    before = host.command("export")
    assert json.loads(host.command("prune", "--dry-run", "--json"))["submissions"] == [1, 3]
    assert len(list(host.home.uploads.iterdir())) == 5
    host.command("prune")
    assert sorted(path.name for path in host.home.uploads.iterdir()) == ["2", "4", "5"]
    assert host.command("export") == before
    assert len(list(csv.DictReader(io.StringIO(before)))) == 2 * (2 + 4) + (2 + 1)


def test_the_best_entrants_are_the_first_to_meet(host):
    host.settle()
    for like in LINEAR, LATTICE:
        for scale in 0.5, 0.9:
            add_entry(host.database, "Ada", f"{scale}", like, scale, kept=True)
    add_entry(host.database, "Ada", "hides nothing", LATTICE, 0, kept=True)
    season, met = Season(host.home.suite / "suite.toml", False, host.database, Store(host.home.folder), Launcher()), {}
    while pair := next_challenge(season, host.database.submissions(), met):
        met[pair[0].name, pair[1].name] = pair[0].id, pair[1].id
    assert list(met.values()) == [(4, 2), (3, 2), (4, 1), (3, 1)]


def test_a_roster_is_enrolled_from_standard_input(host):
    printed = host.command("enrol", "-", input="Name;Mail\nAda;a\n=cmd();b\n")
    rows = list(csv.reader(io.StringIO(printed)))
    assert [row[0] for row in rows] == ["entrant", "Ada", "'=cmd()"]
    assert host.database.holder(rows[1][1]) == "Ada"
    host.command("revoke", "ada")
    assert host.command("entrants") == "=cmd()\nAda (revoked)\n"
    assert host.database.holder(json.loads(host.command("reissue", "Ada", "--json"))["Ada"]) == "Ada"
    with pytest.raises(Mistake, match="no entrant 'Bo'"):
        host.command("revoke", "Bo")


@pytest.fixture
def backup(host):
    host.settle()
    host.accept("Ada", b"an image")
    back_up(host.home, file := io.BytesIO())
    return file.getvalue()


def test_a_backup_restores_the_key_the_boards_the_queue_and_the_archive(host, backup, tmp_path):
    InlineHost(tmp_path / "new").start().database.close()  # a fresh host has a key of its own
    restore(InlineHost(tmp_path / "new").home, io.BytesIO(backup))
    new = InlineHost(tmp_path / "new")
    assert new.home.key() == host.home.key()
    assert stored_standings(new.database) == stored_standings(host.database)
    assert new.database.submissions() == host.database.submissions()
    assert new.home.upload(1).read_bytes() == b"an image"
    store = ExplanationStore(None)
    assert refill_archive(new.home, InProcess(archive_service(store))) == store.count() == 2 * 2 * 3
    with pytest.raises(Mistake, match="has entrants"):
        restore(new.home, io.BytesIO(backup))


def test_a_damaged_backup_changes_nothing(backup, tmp_path):
    new = InlineHost(tmp_path / "new").home
    key, stray = new.key(), io.BytesIO()
    with tarfile.open(fileobj=stray, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("../stray"))
    for damaged in b"", b"text", backup[:1024], backup[: len(backup) // 2], backup[:-20_000], stray.getvalue():
        with pytest.raises(Mistake, match="not a whole backup"):
            restore(new, io.BytesIO(damaged))
    assert new.key() == key
    assert not list(tmp_path.rglob("stray"))


def test_a_second_runner_is_kept_out(host):
    with host.home.alone(), pytest.raises(Mistake, match="a runner is using"), host.home.alone():
        pass
