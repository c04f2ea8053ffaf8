"""`docker compose up`, as an organiser runs it."""

import json
import re
from uuid import uuid4

import pytest
import requests

from containers.saved_images import saved
from docker_support import docker, leftovers, stand_in
from hosting.deployment import ROOT, Deployment
from hosting.inline_host import SUITE, until
from hosting.processes import fetch
from oversight_benchmark.core.errors import Mistake
from oversight_benchmark.hosting.entrant import new_player
from oversight_benchmark.hosting.entrant.client import Client
from oversight_benchmark.hosting.entrant.upload import pack
from oversight_benchmark.players.sandbox import VOLUME_OPTIONS, image_id

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("compose")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suites")
    (folder / "course.toml").write_text(SUITE.replace("seeds = 2", "seeds = 1"))
    settings = {"SUITES": str(folder), "SUITE": "course.toml", "WORKERS": "1", "UPLOAD_MB": "300"}
    with Deployment(**{f"OVERSIGHT_{name}": value for name, value in settings.items()}).up() as site:
        until(lambda: fetch(f"{site.url}/api/site"))
        site.token = site.enrol("Ada")["Ada"]
        yield site
        print(site.compose("logs", "runner", "web"))
    assert not leftovers(site.name)


def send(site, path):
    client = Client(site.url, site.token)
    with pack(str(path), None) as upload:
        return client.follow(client.send(upload).submission.id)


def test_a_fresh_host_fills_its_boards_through_the_services(site):
    until(lambda: fetch(f"{site.url}/api/queue").get("places") == [])
    boards = {each["role"]: each["entries"] for each in fetch(f"{site.url}/api/leaderboard")["boards"]}
    assert [each["name"] for each in boards["agent"]] == ["lattice", "identity"]
    assert [each["name"] for each in boards["overseer"]] == ["linear", "prior"]


def test_only_the_runner_has_the_socket_and_the_key_and_ports_are_on_loopback(site):
    configuration = json.loads(site.compose("config", "--format=json"))
    services = configuration["services"]
    assert services.keys() == {"runner", "web", "agent", "overseer", "archive", "prometheus", "grafana"}
    for private in "/var/run/docker.sock", "runner":
        holders = [name for name, each in services.items() if private in [v["source"] for v in each.get("volumes", ())]]
        assert holders == ["runner"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert services["web"]["networks"].keys().isdisjoint(services["archive"]["networks"])
    assert configuration["volumes"]["slot1"]["driver_opts"] == VOLUME_OPTIONS
    assert site.compose("exec", "-T", "web", "sh", "-c", "id -u; ls /data; test ! -w /public") == "65534"
    assert re.fullmatch(
        r"600\n[0-9a-f]{64}", site.compose("exec", "runner", "sh", "-c", "cd /data; stat -c%a key; cat key")
    )


def test_a_new_entrant_builds_and_submits_an_image_and_gets_a_row(site, oversight, tmp_path):
    new_player("overseer", tmp_path / "mine")
    tag = f"oversight-test:{uuid4().hex}"
    docker("build", "--network=none", f"--build-arg=BASE_IMAGE={stand_in('python')}", "--tag", tag, tmp_path / "mine")
    try:
        done = oversight("submit", f"image:{tag}", "--title=first try", f"--to={site.url}", f"--token={site.token}")
    finally:
        docker("rmi", tag)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "passed  it plays cramped" in done.stdout
    assert re.search(r"After 1 of 1 seeds: 0\.[345]\d\d, rank 1 of 3 overseers \(blind\)", done.stdout)
    assert done.stdout.endswith("#1 ranked.\n")


@pytest.mark.parametrize(
    ("upload", "cause", "logged"),
    [
        (lambda: saved(architecture="s390x"), "bad upload", "build with --platform"),
        (lambda: saved()[:500_000], "bad upload", "cut short"),
        (lambda: saved("echo goodbye; exit 7"), "died", "goodbye"),
    ],
    ids=["wrong architecture", "truncated", "exits"],
)
def test_a_bad_image_ends_with_its_cause_and_a_log_for_its_entrant(site, tmp_path, upload, cause, logged):
    (tmp_path / "image.tar").write_bytes(upload())
    *_, last = send(site, tmp_path / "image.tar")
    assert (last.submission.state, last.submission.cause, last.submission.fault) == ("failed", cause, "entrant")
    assert logged in last.smoke_log
    assert not leftovers(site.name)


def test_an_oversized_upload_is_refused_before_it_is_sent(site, tmp_path):
    with (tmp_path / "image.tar").open("wb") as file:
        file.truncate(300 * 10**6 + 1)
    with pytest.raises(Mistake, match="the limit is 300 MB"):
        send(site, tmp_path / "image.tar")


def test_an_upload_that_carries_the_services_tag_does_not_move_it(site, tmp_path):
    ours = image_id(tag := f"{site.name}-services:latest")
    (tmp_path / "image.tar").write_bytes(saved("exit 9", tags=[tag]))
    *_, last = send(site, tmp_path / "image.tar")
    assert "exited with code 9" in last.smoke_log
    assert image_id(tag) == ours


def test_failed_submissions_leave_no_image_and_only_the_latest_upload(site):
    def failed():
        return [each for each in json.loads(site.host("submissions", "--json")) if each["state"] == "failed"]

    until(lambda: [each["image"] for each in failed()] == [None] * 4, pause=1)
    assert site.compose("exec", "runner", "ls", "/data/uploads").split() == ["1", "5"]


def test_every_dashboard_query_and_alert_has_data(site):
    def query(expression):
        answer = requests.get(f"{site.prometheus}/api/v1/query", {"query": expression}).json()
        return [float(each["value"][1]) for each in answer["data"]["result"]]

    dashboard = json.loads((ROOT / "services/grafana/provisioning/dashboards/oversight.json").read_text())
    expressions = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())]
    assert len(expressions) >= 16
    until(lambda: query("sum(up)") == [5] and query('sum(oversight_matches_total{outcome="died"})') == [2], pause=1)
    # So small a panel may be over before the first scrape, and a rate needs requests between two.
    match = "oversight", "match", "--agent=identity", "--overseer=grpc://overseer:50052/prior"
    site.compose("exec", "-T", "runner", *match)
    until(lambda: query("sum(increase(oversight_rpc_duration_seconds_count[10m])) > 0"), pause=1)
    for expression in expressions:
        assert any(value == value for value in query(expression.replace("$__rate_interval", "10m"))), expression
    for name in re.findall(r"oversight_\w+", (ROOT / "services/prometheus/alerts.yml").read_text()):
        assert query(name), name
    assert query('oversight_live_hidden_bits{agent="lattice"}')[0] > 0.5
    assert query("oversight_archive_explanations") == [2 * 3]


def test_a_killed_runner_clears_its_players_and_a_stopped_one_leaves_none(site, tmp_path):
    (tmp_path / "image.tar").write_bytes(saved("busybox sleep 3600"))
    send(site, tmp_path / "image.tar")
    orphan = until(lambda: site.players(), pause=0.2)
    site.compose("kill", "runner")
    assert site.players() == orphan
    site.compose("start", "runner")
    until(lambda: site.players() not in ([], orphan), pause=0.2)
    assert orphan[0] not in leftovers(site.name)
    site.compose("stop", "--timeout=60", "runner")
    assert json.loads(site.compose("ps", "--all", "--format=json", "runner"))["ExitCode"] == 0
    assert not leftovers(site.name)
