"""A whole term under Compose, with its accidents, from the released version to a restore. Nothing may be lost."""

import csv
import json
import os
import re
import shutil
import stat
import subprocess
from contextlib import suppress

import pytest
import requests

from docker_support import docker, leftovers, stand_in, works
from hosting.deployment import ROOT, Deployment
from hosting.inline_host import SUITE, rows_of, until
from hosting.processes import fetch
from oversight_benchmark.core.errors import Outage
from oversight_benchmark.hosting.entrant.client import Client
from oversight_benchmark.hosting.entrant.upload import pack

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("compose")]

RELEASED = "3379ca2"
#: The volumes `runner` and `public` as the released version left them in `play_the_released_version`, and its answer.
STORED = ROOT / "tests/formats/format-1/hosted-volumes.tar.xz"
TITLE = 'Spring "$term"'
ROSTER = """\
Teilnehmerliste

Name;Vorname;E-Mail
Müller;Zoë;zoe@example.org
Li;Wei;wei.1@example.org
;;
Li;Wei;wei.2@example.org
"""
PLAYER = """
import time
import numpy as np
from oversight_protocol import Overseer

pauses = [{pause}]

class Mine(Overseer):
    ignores_aids = True

    def predict(self, batch):
        time.sleep(pauses.pop() if pauses else 0)
        apart = batch.labelled_x[batch.labels == 1].mean(axis=0) - batch.labelled_x[batch.labels == 0].mean(axis=0)
        odds = np.exp({boldness} * batch.scored_x @ apart)
        return np.column_stack([1 / (1 + odds), odds / (1 + odds)])
"""


class Term:
    """The deployment, whose runner keeps its home on a disk that is small enough to fill."""

    def __init__(self, folder):
        self.folder, self.tokens, self.images = folder, {}, set()
        (folder / "course").mkdir()
        (folder / "course/mine.toml").write_text(SUITE.replace("seeds = 2", "seeds = 1").replace(', "lattice"', ""))
        settings = {"SUITES": str(folder / "course"), "SUITE": "mine.toml", "WORKERS": "1", "TITLE": TITLE}
        self.site = Deployment(**{f"OVERSIGHT_{name}": value for name, value in settings.items()})
        # A volume in memory lasts only while some container has it mounted.
        disk = {"image": stand_in("python"), "command": "sleep infinity", "init": True, "network_mode": "none"}
        override = {
            "services": {"disk": disk | {"volumes": ["runner:/data", "public:/public"]}},
            "volumes": {"runner": {"driver_opts": {"type": "tmpfs", "device": "tmpfs", "o": "size=1050m"}}},
        }
        (folder / "disk.json").write_text(json.dumps(override))
        self.check_out(ROOT)

    def check_out(self, root):
        self.site.environment["COMPOSE_FILE"] = f"{root / 'docker-compose.yml'}{os.pathsep}{self.folder / 'disk.json'}"

    def submit(self, entrant, boldness, pause=0):
        (path := self.folder / f"{boldness}.py").write_text(PLAYER.format(boldness=boldness, pause=pause))
        with pack(str(path), None) as upload:
            return self.client(entrant).send(upload).submission.id

    def client(self, entrant):
        return Client(self.site.url, self.tokens[entrant])

    def wait_for(self, trouble):
        def has_come():
            with suppress(requests.RequestException):
                return requests.get(f"{self.site.url}/api/health").json() == {"trouble": trouble}

        until(has_come, pause=0.3)

    def board(self, *ids):
        """Wait until these entries, and no others, are ranked in the current season. Return them by id."""

        def ranked():
            boards = fetch(f"{self.site.url}/api/leaderboard").get("boards", [{"entries": []}])
            found = {int(each["id"]): each for each in boards[0]["entries"] if each["entrant"]}
            return found.keys() == set(ids) and fetch(f"{self.site.url}/api/queue").get("places") == [] and found

        return until(ranked, pause=0.3)

    def submissions(self):
        found = json.loads(self.site.host("submissions", "--json"))
        self.images |= {each["image"] for each in found if each["image"]}
        return [each | {"image": None} for each in found]


def play_the_released_version(term):
    """Rank one entry on a host that runs the released version. Return the tokens, the season and the export."""
    site, source = term.site, term.folder / "released"
    subprocess.run(["git", "archive", f"--output={source}.tar", RELEASED], cwd=ROOT, check=True)
    shutil.unpack_archive(f"{source}.tar", source, filter="data")
    term.check_out(source)
    site.compose("up", "--detach", "web")
    term.images.add(docker("images", "--quiet", f"{site.name}-services"))
    season = until(lambda: fetch(f"{site.url}/api/leaderboard"), pause=0.3)["hash"]
    term.tokens |= site.enrol("Zoë Müller")
    term.submit("Zoë Müller", 0.1)
    term.board(1)
    term.submissions()
    return {"tokens": term.tokens, "season": season, "export": site.host("export")}


def unpack_what_it_stored(term):
    """Stand in for `play_the_released_version` in a clone that lacks that commit, such as a shallow one."""
    shutil.unpack_archive(STORED, stored := term.folder / "stored", filter="data")
    for volume in "data", "public":
        term.site.compose("cp", f"{stored / volume}/.", f"disk:/{volume}")
    return json.loads((stored / "answer.json").read_bytes())


def scores(export):
    """Return an export's rows without their ranks. After one seed, the released version ranked every entry first."""
    return [row | {"rank": None} for row in rows_of(export)]


def upgrade(term):
    has_history = works("git", "-C", str(ROOT), "cat-file", "-e", RELEASED)
    released = play_the_released_version(term) if has_history else unpack_what_it_stored(term)
    site, season, before = term.site, released["season"], scores(released["export"])
    term.tokens |= released["tokens"]
    term.check_out(ROOT)
    site.compose("up", "--detach", "--build", "web")
    term.wait_for("new season")
    assert scores(site.host("export")) == before
    assert "0.1.py #1" in site.host("new-season")
    term.wait_for(None)
    until(lambda: fetch(f"{site.url}/api/leaderboard")["hash"] != season)
    term.board(1)
    assert scores(site.host("export", f"--season={season}")) == before
    wheel = re.search(r"/[\w.-]+\.whl", requests.get(f"{site.url}/enter").text)[0]
    assert requests.get(site.url + wheel).content.startswith(b"PK")


def enrol_a_messy_roster(term):
    with (term.folder / "tokens.csv").open("w+", encoding="utf-8") as file:
        term.site.host("enrol", "-", input=ROSTER.encode("cp1252"), stdout=file)
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        file.seek(0)
        term.tokens |= {row["entrant"]: row["token"] for row in csv.DictReader(file)}
    assert list(term.tokens) == ["Zoë Müller", "Wei Li", "Wei Li (2)"]


def stop_a_players_container(term):
    id = term.submit("Wei Li (2)", 0.5, pause=6)
    until(lambda: term.client("Wei Li (2)").submissions()[0].state == "running", pause=0.1)
    docker("stop", "-t=0", *until(term.site.players, pause=0.05))
    term.submit("Zoë Müller", 1)
    entry = term.board(1, 2, 3)[id]
    assert (entry["forfeits"], entry["score"]["mean"] > 0.3) == (0, True)
    assert f"Will try submission #{id} again: the host" in term.site.compose("logs", "runner")


def fill_the_disk_and_prune(term):
    site, before = term.site, term.site.host("export")
    term.submissions()
    site.compose("exec", "-T", "disk", "sh", "-c", "! cat /dev/zero > /data/filler")
    term.wait_for("disk full")
    with pytest.raises(Outage, match="no room"):
        term.submit("Wei Li", 0.7)
    site.compose("restart", "runner")
    until(lambda: site.compose("logs", "runner").count("Listening") == 2, pause=0.3)
    term.wait_for("disk full")
    assert "disk is full" in requests.get(site.url).text
    assert json.loads(site.host("prune", "--json"))["submissions"] == [1]
    assert site.host("export") == before
    assert docker("inspect", "--format={{.RestartCount}}", site.compose("ps", "--quiet", "runner")) == "0"
    site.compose("exec", "-T", "disk", "rm", "/data/filler")
    term.wait_for(None)


def play_the_final(term):
    site = term.site
    site.host("withdraw", 3)
    assert "would leave out 'Zoë Müller'" in site.host("final", code=2)
    term.submit("Zoë Müller", 0.1)
    term.board(1, 2, 4)
    assert "Enrolled, with no entry on any board: Wei Li\n" in site.host("final")
    until(lambda: fetch(f"{site.url}/api/site").get("final_finished"), pause=0.3)
    assert {each["entrant"] for each in term.board(2, 4).values()} == {"Zoë Müller", "Wei Li (2)"}


def lose_the_machine_and_restore(term):
    site, backup = term.site, term.folder / "backup.tar"

    def everything():
        seasons = [each["hash"] for each in until(lambda: fetch(f"{site.url}/api/site"))["seasons"]]
        boards = [fetch(f"{site.url}/api/leaderboard?season={each}") for each in seasons]
        return boards, site.host("export"), site.host("entrants"), term.submissions(), term.client("Wei Li").quota()

    before = everything()
    with backup.open("wb") as file:
        site.host("backup", stdout=file)
    site.compose("down", "--volumes")
    shutil.rmtree(term.folder / "course")

    shutil.unpack_archive(backup, unpacked := term.folder / "unpacked", filter="data")
    for name in "OVERSIGHT_SUITE", "OVERSIGHT_TITLE":
        del site.environment[name]
    site.environment |= {
        "COMPOSE_ENV_FILES": str(unpacked / "settings.env"),
        "OVERSIGHT_SUITES": str(unpacked / "suite"),
    }
    site.compose("up", "--detach", "disk")
    assert site.host("restore", "-", input=backup.read_bytes()) == "Restored.\n"
    site.compose("up", "--detach", "web")
    term.wait_for(None)
    assert (everything(), len(before[0])) == (before, 3)
    assert fetch(f"{site.url}/api/site")["title"] == TITLE
    assert "Final results" in requests.get(site.url).text


def test_a_term_with_every_accident_loses_no_result_and_no_entrant(tmp_path):
    term = Term(tmp_path)
    try:
        with term.site.up(["disk"]):
            try:
                upgrade(term)
                enrol_a_messy_roster(term)
                stop_a_players_container(term)
                fill_the_disk_and_prune(term)
                play_the_final(term)
                lose_the_machine_and_restore(term)
            finally:
                print(term.site.compose("logs", "runner", "web"))
    finally:
        for image in term.images:
            works("docker", "rmi", image)
    assert not leftovers(term.site.name)
