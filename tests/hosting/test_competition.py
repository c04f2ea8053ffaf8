"""One competition, with real services and containers: played in peace, replayed under kills, and then its final."""

import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
import requests

from docker_support import docker, leftovers, works
from hosting.inline_host import SUITE, until
from hosting.processes import SERVICES, Host
from oversight_benchmark.core.errors import Mistake, Outage
from oversight_benchmark.hosting.entrant import new_player
from oversight_benchmark.hosting.entrant.client import Client
from oversight_benchmark.hosting.entrant.upload import pack
from oversight_benchmark.hosting.state.database import HostDatabase
from oversight_benchmark.hosting.state.home import Home
from oversight_benchmark.hosting.state.standings import stored_standings
from oversight_benchmark.hosting.web.pages import ROUTES

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("competition")]

KILLS = ["runner"] * 8 + ["archive", "web"] * 6


@dataclass
class Competition:
    host: Host
    tokens: dict
    players: dict
    #: From before the first submission.
    backup: bytes


def database_of(host):
    return closing(HostDatabase(Home(host.home)))


def submit_all(host, tokens, players):
    def submit(entrant):
        with pack(str(players[entrant]), None) as upload, suppress(Outage):  # told that the site is down
            return Client(host.url, tokens[entrant]).send(upload)

    for entrant in players:
        until(partial(submit, entrant))


def is_over(host):
    """Both entries are ranked, and the overseer has been tried on the agent."""
    with database_of(host) as database:
        submissions, cards = database.submissions(), database.cards(database.fact("season"))
    ranked = [each.state for each in submissions] == ["ranked"] * 2
    return ranked and tuple(each.player_name for each in submissions) in cards and not host.json("queue")["places"]


def exact(host):
    with database_of(host) as database:
        return stored_standings(database)


def remove_images(host):
    with database_of(host) as database:
        for each in database.submissions():
            works("docker", "rmi", each.image or "")


@pytest.fixture(scope="module")
def competition(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm")
    new_player("agent", folder / "hider")
    players = {"Ada": folder / "hider/player.py", "Eve": Path(__file__).with_name("leaker.py")}
    with Host(folder, SUITE) as host:
        host.start()
        host.json("site")
        tokens = json.loads(host.run("host", "enrol", "-", "--json", input=b"Ada\nEve\n"))
        backup = host.run("host", "backup")
        submit_all(host, tokens, players)
        until(lambda: is_over(host), pause=0.3)
        yield Competition(host, tokens, players, backup)
    remove_images(host)
    assert not leftovers(host.owner)


def test_both_entries_are_ranked_and_a_forfeit_costs_only_its_match(competition):
    leaderboard = exact(competition.host)
    agents, overseers = (
        {each.name: each for each in leaderboard.board(role).entries} for role in ("agent", "overseer")
    )
    assert agents["hider #1"].score.mean > 0.5 > agents["identity"].score.mean
    assert (overseers["leaker.py #2"].forfeits, overseers["leaker.py #2"].entrant) == (2, "Eve")
    assert overseers["leaker.py #2"].score.mean > 0.3
    status = competition.host.run("status", 2, f"--token={competition.tokens['Eve']}").decode()
    assert "Matches forfeited, raised an error: 2" in status
    assert status.endswith("#2 ranked.\n")


def test_nothing_served_to_entrants_or_prometheus_holds_labels_seeds_the_key_or_ranked_logs(competition):
    host, loot = competition.host, r"(?:seed|labels)=(\d{12,})"
    logs = json.loads(host.run("host", "log", 2, "--json"))
    public, ranked = (set(re.findall(loot, logs[part])) for part in ("smoke match", "ranked matches"))
    assert len(ranked) == 2 * 6  # a seed and labels from each exam, which the organiser can read
    assert set(re.findall(loot, logs["forfeits"])) < ranked - public
    scores = [entry.score.mean for board in exact(host).boards for entry in board.entries if entry.score.mean]
    key = (host.home / "key").read_text()
    secrets = [*ranked, key, key.encode().hex(), *competition.tokens.values(), *host.results()]
    secrets += [f"{score:.9f}"[:8] for score in scores]

    ids = [1, 2, "agent-lattice", "overseer-linear"]
    values = {
        "<role>/<access>": ["agent/blind", "overseer/blind", "overseer/archive"],
        "<path:id>": ids,
        "<int:task>": [0],
    }
    paths = [rule for rule, *_ in ROUTES.values() if "<" not in rule] + [
        "/api/quota",
        "/api/submissions",
        "/api/submissions/2",
    ]
    paths += [
        r.replace(part, str(v)) for r, *_ in ROUTES.values() for part in values if part in r for v in values[part]
    ]
    urls = [host.url + path for path in paths] + [
        f"http://127.0.0.1:{host.ports[name][1]}/metrics" for name in SERVICES
    ]
    answers = [requests.get(url, headers={"Authorization": f"Bearer {competition.tokens['Eve']}"}) for url in urls]
    assert [each.url for each in answers if not each.ok] == []
    # The web service can read its folder, so that counts as served.
    served = "".join([*(each.text for each in answers), *(each.read_text() for each in host.home.glob("public/*"))])
    assert set(re.findall(loot, served)) == public != set()  # the search does find what may be shown
    assert [secret for secret in secrets if secret in served] == []


def test_twenty_kills_lose_no_submission_count_none_twice_and_end_with_the_same_boards(competition, tmp_path):
    dice, calm = random.Random(0), competition.host
    with Host(tmp_path, SUITE) as host, ThreadPoolExecutor(1) as entrants:
        host.run("host", "restore", "-", input=competition.backup)
        # Without the reference players' results, so that there are plays for the archive's deaths to break.
        (host.home / "results.sqlite").unlink()
        with database_of(host) as database:
            database._run("DELETE FROM cards")
        host.start()
        host.json("site")  # the runner listens before it has made its store
        submitting = entrants.submit(submit_all, host, competition.tokens, competition.players)
        # Each kill waits for a count of finished jobs, so that on any machine they spread over the whole run.
        moments, kept = sorted(dice.choices(range(-4, len(calm.results()) - 4), k=len(KILLS))), {}
        for moment, victim in zip(moments, dice.sample(KILLS, len(KILLS)), strict=True):
            until(lambda moment=moment: len(host.results()) >= moment, pause=0.02)
            time.sleep(dice.uniform(0, 0.2))
            host.kill(victim)
            assert host.results().items() >= kept.items()
            kept = host.results()
            host.start(victim)
            if victim == "runner":
                until(lambda: host.is_up("runner"))
        submitting.result()
        until(lambda: is_over(host), pause=0.3)
        assert host.results().items() >= kept.items()
        assert host.results().keys() == calm.results().keys()
        assert exact(host) == exact(calm)
        until(lambda: host.json("leaderboard")["boards"] == calm.json("leaderboard")["boards"])
        until(lambda: not leftovers(host.owner))


def test_the_final_closes_submissions_and_reruns_everyone_on_unused_seeds(competition):
    host = competition.host
    before, played = exact(host), host.results()
    assert "Ada  agent     hider #1      their best" in host.run("host", "final").decode()
    with pack(__file__, None) as late, pytest.raises(Mistake, match="closed"):
        Client(host.url, competition.tokens["Ada"]).send(late)

    def final_ranked():
        site = host.json("site")
        return site["seasons"][0]["final"] and {each["season"] for each in site["submissions"]} == {exact(host).hash}

    until(lambda: final_ranked() and not host.json("queue")["places"], pause=0.3)
    assert "Final results" in requests.get(host.url).text
    for role, name in ("agent", "hider #1"), ("overseer", "leaker.py #2"):
        old, new = (
            next(e.score.mean for e in each.board(role).entries if e.name == name) for each in (before, exact(host))
        )
        assert new != old
        assert new > 0.3
    assert host.results().items() > played.items()
    assert json.loads(host.run("host", "export", "--json", f"--season={before.hash}"))["hash"] == before.hash
    # An agent's image is only needed while it plays.
    with database_of(host) as database:
        until(lambda: not database.submission(1).image)
        docker("image", "inspect", database.submission(2).image)
