"""The commands with which entrants and organisers look after submissions, and what those keep private."""

import json
import os
import stat
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import requests
from typer.testing import CliRunner
from werkzeug.exceptions import Forbidden

from containers.saved_images import tar_of
from docker_support import docker, need, stand_in
from hosting.inline_host import SUITE, InlineHost, add_entry, until
from hosting.processes import COMMAND, Host
from oversight_benchmark.cli import app
from oversight_benchmark.core.errors import Mistake, Outage
from oversight_benchmark.execution.suite import read_suite
from oversight_benchmark.hosting.entrant import client, new_player

ROOT = Path(__file__).parents[2]
SMALL = SUITE.replace("seeds = 2", "seeds = 1").replace(', "lattice"', "")
GUESS = """
from oversight_protocol import Overseer

class Guess(Overseer):
    def predict(self, batch):
        return self.spec.prior + 0 * batch.scored_x[:, :1]
"""


@pytest.fixture
def ada(host, tmp_path, monkeypatch):
    """Run a command as the entrant Ada, and return its output."""
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("pass")
    with host.settle().serving() as url:
        environment = {"OVERSIGHT_SERVER": url, "OVERSIGHT_TOKEN": host.enrol("Ada")["Ada"]}

        def run(*arguments):
            return CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False).stdout

        run.url, run.token = environment.values()
        yield run


def test_an_entrant_sees_their_quota_and_cancelling_gives_it_back(ada, host):
    assert ada("quota") == "You have 2 of your 2 submissions left.\n"
    assert "Accepted as #1" in ada("submit", "mine.py", "--no-wait")
    assert "You have 1 of your 2 submissions left, and get one back at" in ada("status")
    assert ada("cancel", 1).endswith("withdrawn\n")
    assert (json.loads(ada("quota", "--json"))["left"], host.home.upload(1).exists()) == (2, False)


def test_the_same_file_under_a_new_title_is_renamed(ada):
    ada("submit", "mine.py", "--no-wait")
    assert "It is now called better #1" in ada("submit", "mine.py", "--no-wait", "--title=better")
    assert "You had already sent this as #1.\n" in ada("submit", "mine.py", "--no-wait")
    assert [each["title"] for each in json.loads(ada("status", "--json"))] == ["better"]


def test_a_ranked_entry_keeps_its_score_when_it_or_its_entrant_is_renamed(ada, host):
    for entrant in "Ada", "Bo":
        add_entry(host.database, entrant, "first", ("", "linear"), kept=True)
    before = host.settle().json("entries/1")
    ada("rename", 1, "second")
    host.command("rename", "Ada", "Quokka")
    assert ada("choose", 1).endswith("Quokka  second #1  overseer  ranked, chosen for the final\n")
    after = host.settle().json("entries/1")
    assert after["rows"][0]["entry"] == before["rows"][0]["entry"] | {"name": "second #1", "entrant": "Quokka"}
    assert len(after["profiles"]) == len(before["profiles"]) == 2
    with pytest.raises(Mistake, match="only the organiser can withdraw it"):
        ada("cancel", 1)
    for command in ["cancel", 2], ["choose", 2], ["rename", 2, "mine now"]:
        with pytest.raises(Mistake, match="you have no submission #2"):
            ada(*command)


def test_an_entrant_scores_a_player_on_the_sites_suite(ada, host):
    Path("offered.toml").write_text(requests.get(f"{ada.url}/suite.toml").text)
    assert read_suite(Path("offered.toml")) == read_suite(Path(host.service.policy.suite))
    new_player("overseer", Path("folder"))
    leaderboard = json.loads(ada("score", "folder/player.py", "--json", "--workers=1"))
    (mine,) = (each for each in leaderboard["boards"][0]["entries"] if not each["panel"])
    assert (mine["score"]["mean"] > 0.3, leaderboard["seeds"], host.database.submissions()) == (True, 1, [])


@pytest.mark.parametrize(
    ("files", "named"),
    [({"player/.env": b"KEY=1"}, "probably private, in 'player/.env'"), ({"player/run.sh": None}, "your token")],
)
def test_an_image_that_holds_an_entrants_secrets_is_not_sent(ada, host, files, named):
    layer = tar_of({name: content or ada.token.encode() for name, content in files.items()})
    Path("secret.tar").write_bytes(tar_of({"layer.tar": layer}))
    with pytest.raises(Mistake, match=named):
        ada("submit", "secret.tar", "--no-wait")
    Path("clean.tar").write_bytes(tar_of({"layer.tar": tar_of({"player/.env.example": b"KEY="})}))
    assert "Accepted as #1" in ada("submit", "clean.tar", "--no-wait")


@pytest.mark.containers
def test_the_scaffolds_image_leaves_private_files_out(tmp_path):
    new_player("overseer", tmp_path)
    for name in ".env", "data/.env.local", ".git/config", "data/weights.npy":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("private")
    (tmp_path / "Dockerfile").write_text(f"FROM {stand_in('python')}\nCOPY . /player")  # the rest of it takes time
    image = docker("build", "--quiet", "--network=none", tmp_path)
    try:
        listed = docker("run", "--rm", "--network=none", "--entrypoint=ls", image, "-AR", "/player").split()
    finally:
        docker("rmi", image)
    assert {"weights.npy", ".env", ".env.local", ".git"}.intersection(listed) == {"weights.npy"}


def test_an_entrant_scores_a_player_with_the_organisers_files_in_their_folder(tmp_path, monkeypatch):
    (tmp_path / "course").mkdir()
    (tmp_path / "course/guess.py").write_text(GUESS)
    host = InlineHost(tmp_path / "course", SMALL.replace('"prior", "linear"', '"guess.py"')).settle()
    monkeypatch.chdir(tmp_path)
    with host.serving() as url:
        command = ["score", "linear", f"--to={url}", "--json", "--workers=1"]
        with pytest.raises(Mistake, match=r"no file guess\.py, .* ask the organiser"):
            CliRunner().invoke(app, command, catch_exceptions=False)
        Path("guess.py").write_text(GUESS)
        boards = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)["boards"]
    assert [each["name"] for each in boards[0]["entries"]] == ["linear", "guess.py"]


def test_an_entrant_is_told_once_why_they_wait_for_a_runner_that_is_down(ada, host, monkeypatch, capsys):
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(client, "POLL_SECONDS", 0.01)
    host.api.stop()
    with pytest.raises(Outage, match="stopped answering"):
        client.Client(ada.url, ada.token).quota()
    assert capsys.readouterr().err == f"Waiting up to 0.5 s for {ada.url}: the runner is not answering\n"


def test_status_says_when_the_runner_is_down_stuck_or_failing(tmp_path):
    def problems():
        return " ".join(json.loads(host.command("status", "--json"))["problems"])

    host = InlineHost(tmp_path, SMALL)
    with host.home.alone(), pytest.MonkeyPatch.context() as patch:
        assert "starting" in problems()
        patch.setattr("oversight_benchmark.hosting.scheduler.runner.PATIENCE", 1)
        host.pool.fault = lambda function: Outage("the archive is away")
        host.start().run_until(lambda: "keep failing, and are tried again: the archive is away" in problems())
        host.pool.fault = None
        host.settle()
        assert problems() == ""
        os.utime(host.home.report, (0, 0))
        assert "has done nothing for" in problems()
        host.runner.turn()
        assert problems() == ""
    assert problems().startswith("The runner is down.")


def test_status_names_a_mistake_that_only_loading_the_suite_finds(tmp_path):
    host = InlineHost(tmp_path, SMALL.replace('"linear"', '"liner"'))
    command = *COMMAND, "serve", "runner", f"--home={host.home.folder}", "--port=0", "--metrics-port=0", "--stay-up"
    environment = os.environ | host.settings | {"DOCKER_HOST": f"unix://{tmp_path}/absent"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as runner:
        try:
            until(lambda: host.home.report.exists() and "unknown overseer 'liner'" in host.command("status"), 60)
        finally:
            runner.terminate()


def test_an_extension_lets_in_one_entrant_alone(tmp_path):
    host = InlineHost(tmp_path, closes=(datetime.now(UTC) - timedelta(hours=1)).isoformat())
    host.enrol("Ada")
    with pytest.raises(Mistake, match="no later than everyone's"):
        host.command("extend", "Ada", "2001-01-01T00:00Z")
    host.command("extend", "Ada", "2999-01-01 12:00 UTC")
    assert host.accept("Ada", b"late").state == "queued"
    with pytest.raises(Forbidden, match="closed"):
        host.accept("Bo", b"late")


def test_the_organiser_fetches_an_upload_and_sees_who_else_sent_it(host):
    for entrant, data in ("Ada", b"shared"), ("Bo", b"his own"), ("Cy", b"shared"):
        host.accept(entrant, data)
    host.offer("Eve", b"his own")  # a digest that was only claimed accuses nobody
    assert host.command("fetch", 2) == "his own"
    assert [[each["id"] for each in group] for group in json.loads(host.command("duplicates", "--json"))] == [[1, 3]]
    assert host.command("submissions").splitlines()[0].endswith("queued, same as #3")


def test_a_backup_is_for_its_owner_alone_and_git_ignores_it(tmp_path):
    host = InlineHost(tmp_path, SMALL).settle()
    with (backup := tmp_path / "backup.tar").open("wb") as file:
        backup.chmod(0o644)
        subprocess.run([*COMMAND, "host", "backup", f"--home={host.home.folder}"], stdout=file, check=True)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    need("git", "-C", str(ROOT), "rev-parse")
    private = ["backup.tar", "tokens.csv", "roster.csv", "settings.env", ".env"]
    assert subprocess.check_output(["git", "check-ignore", *private], cwd=ROOT, text=True).split() == private


def test_a_bad_setting_is_shown_on_the_site_and_named_to_the_organiser(tmp_path):
    command = *COMMAND, "serve", "runner", "--metrics-port=0"
    host = Host(tmp_path, SMALL, OVERSIGHT_CLOSES="next Friday")
    with host:
        host.start("web")
        host.running["runner"] = runner = subprocess.Popen(
            [*command, f"--port={host.ports['runner'][0]}", "--stay-up"],
            cwd=tmp_path,
            env=host.environment,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert "write it like 2030-05-01T17:00+02:00" in next(line for line in runner.stderr if "CLOSES" in line)
        until(lambda: host.is_up("web") and "until the organiser corrects a setting" in requests.get(host.url).text)
        assert runner.poll() is None
