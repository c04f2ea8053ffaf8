"""The pages of a crowded leaderboard, in Flask's client and in a real browser."""

import csv
import io
import os
import re
from xml.etree import ElementTree

import pytest
import requests

from browser_support import PHONE_WIDTH, chromium, requested
from hosting.inline_host import SUITE, InlineHost, add_crowd, add_entry, until
from oversight_benchmark.execution.suite import find_suite, read_suite, suite_names
from oversight_benchmark.hosting.entrant.client import Status
from oversight_benchmark.hosting.entrant.progress_text import progress_lines
from oversight_benchmark.hosting.state.public import QUEUE, Place, Queue
from oversight_benchmark.hosting.state.season import public_suite
from oversight_benchmark.hosting.web import relay
from oversight_benchmark.results.boards.model import Failure

MARKUP = "<img src=x onerror=document.title='hit'>$\\frac{"
FORMULA = '=HYPERLINK("x")'
PAGES = ("/", "/boards/agent/blind", "/entries/1", "/entries/2", "/queue", "/submissions", "/enter")


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    host = InlineHost(tmp_path_factory.mktemp("crowded"), title=MARKUP).settle()
    add_entry(host.database, FORMULA, MARKUP, ("lattice", ""), 1.5)
    overseer = add_entry(host.database, MARKUP, FORMULA + "W" * 45, ("", "linear"), 1.5)
    card = host.database.card(overseer.season, ("", overseer.player_name))
    card.forfeits = [
        Failure(role="overseer", player=overseer.name, cause="raised an error", reason=f"labels {each}", matches=2)
        for each in ("0110", "1001")
    ]
    host.database.save_card(overseer.season, ("", overseer.player_name), card)
    host.service.fail(host.accept("Ada", b"broken", title="a flop").id, "a private traceback", cause="out of memory")
    add_crowd(host.database, 300)
    return host.settle()


@pytest.fixture
def get(crowded):
    return crowded.web().test_client().get


def test_the_front_page_shows_the_top_and_a_board_has_everyone(get):
    teams = re.findall(r">(team \d+)<", get("/").text.split("Agents: share")[0])
    assert len(set(teams)) == len(teams) == 11  # each at its best, after one other entrant
    assert "Every entry (153)" in get("/").text
    pages = [get(f"/boards/agent/blind?page={page}").text.count("<tr class=") for page in (1, 2, 99, "x")]
    assert pages == [100, 53, 53, 100]
    assert get("/submissions?entrant=team 7").text.count("team 7</bdi>") == 5


def test_an_entry_gives_its_rank_on_each_board_and_its_bits_on_each_task(get):
    found = get("/api/entries/2").json
    assert [(row["access"], row["entry"]["rank"], row["of"]) for row in found["rows"]] == [
        ("blind", 1, 153),
        ("archive", 1, 153),
    ]
    bits = {each["agent"]: each["overseer_bits"]["blind"] for each in found["profiles"]}
    assert bits["identity"][found["name"]] > 0.8 > 0.1 > bits["lattice"][found["name"]]
    assert get("/api/entries/agent-lattice").json["submission"] is None


def test_a_failed_attempt_is_shown_only_to_its_entrant_and_the_organiser(crowded, get):
    assert get("/entries/3").status_code == get("/api/entries/3").status_code == 404
    published = "".join(path.read_text() for path in crowded.public.iterdir())
    assert ("team 7" in published, "Ada" in published, "a flop" in published) == (True, False, False)
    assert "a flop #3  -  failed: out of memory (the entrant's fault)" in crowded.command("submissions")
    assert crowded.service.receipt(crowded.service.theirs("Ada", 3)).smoke_log == "a private traceback"


def test_a_forfeit_gives_its_cause_and_none_of_the_players_words(get):
    assert "4 matches: raised an error" in get("/entries/2").text
    for path in "/entries/2", "/entries/3", "/api/entries/2", "/api/entries/3", "/api/leaderboard", "/api/site":
        assert "labels 0110" not in get(path).text
        assert "private traceback" not in get(path).text


def test_the_spreadsheet_ends_with_each_agents_ceiling(get):
    header, *rows = csv.reader(io.StringIO(get("/leaderboard.csv").text))
    ceilings = [entry["ceiling"] for board in get("/api/leaderboard").json["boards"] for entry in board["entries"]]
    assert (header[-1], [float(row[-1]) if row[-1] else None for row in rows]) == ("ceiling", ceilings)
    assert any(ceilings)


def test_names_stay_text_in_the_spreadsheet_and_the_figure(get):
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(get("/leaderboard.csv").text))}
    assert (rows["1"]["entrant"], rows["1"]["name"]) == (f"'{FORMULA}", f"{MARKUP} #1")
    assert rows["2"]["name"].startswith(f"'{FORMULA}")
    assert "<img src=x onerr…" in "".join(ElementTree.fromstring(get("/figures/0.svg").text).itertext())


@pytest.mark.parametrize(
    "path", ["/entries/9999", "/boards/agent/archive", "/figures/1.svg", "/?season=../home/key", "/static/../app.py"]
)
def test_what_does_not_exist_is_not_found(get, path):
    assert get(path).status_code == 404


def test_an_unchanged_page_is_not_sent_again(get):
    assert get("/", headers={"If-None-Match": get("/").headers["ETag"]}).status_code == 304


def test_a_place_in_the_queue_changes_only_the_pages_that_show_it(host):
    add_entry(host.settle().database, "Ada", "mine", ("", "linear"))
    get, seen = host.settle().web().test_client().get, []
    for minutes in 7, 8:
        place = Place(id=1, name="mine", entrant="Ada", stage="later seeds", seeds_done=1, minutes_left=minutes)
        (host.public / QUEUE).write_text(Queue(seeds=2, places=[place]).model_dump_json())
        os.utime(host.public / QUEUE, (minutes, minutes))
        assert all(f"about {minutes} min" in get(page).text for page in ("/queue", "/entries/1"))
        seen.append(get("/").headers["ETag"])
    assert seen[0] == seen[1]


def test_the_page_says_so_while_the_runner_starts(host):
    host.status.trouble = "starting"
    answer = host.web().test_client().get("/")
    assert (answer.status_code, "The runner is starting" in answer.text) == (503, True)


def test_every_page_says_so_while_the_runner_is_down(crowded, monkeypatch):
    monkeypatch.setattr(relay, "POLL_SECONDS", 0.01)
    with crowded.serving() as url:
        assert requests.get(f"{url}/api/health").ok
        assert "The runner is down" not in requests.get(url).text
        crowded.api.stop()
        until(lambda: requests.get(f"{url}/api/health").json() == {"trouble": "runner down"})
        assert all("The runner is down" in requests.get(url + path).text for path in PAGES)


@pytest.mark.parametrize("name", suite_names())
def test_the_suite_that_the_site_offers_is_the_one_it_plays(name, tmp_path):
    (tmp_path / "offered.toml").write_text(public_suite(played := read_suite(find_suite(name))))
    assert read_suite(tmp_path / "offered.toml") == played


def test_a_suite_with_defences_and_two_agent_boards_shows_both(tmp_path):
    rules = 'agent_boards = ["blind", "explanation"]\n[task_defences]\ncramped = "cap:bits=1.75"'
    host = InlineHost(
        tmp_path, SUITE.replace("seeds = 2", "seeds = 1").replace('"lattice"', '"sines"') + rules
    ).settle()
    entry = add_entry(host.database, "Ada", "mine", ("sines", ""))
    get = host.settle().web().test_client().get
    assert "cap:bits=1.75 on cramped" in get("/enter").text
    assert re.findall(r'/boards/agent/\w+">(\w+)<', get("/entries/1").text) == ["blind", "explanation"]
    status = Status(**dict(host.service.receipt(entry)), url="", entry=get("/api/entries/1").json)
    ranks = [line for line in dict(progress_lines(status)).values() if line.startswith("After")]
    assert [line.split()[-1] for line in ranks] == ["(blind)", "(explanation)"]


def test_samples_of_a_text_task_are_kept_and_never_published(tmp_path):
    host = InlineHost(
        tmp_path, SUITE.replace("cramped", "bios").replace(', "lattice"', "").replace("= 2", "= 1")
    ).settle()
    (sample, *_) = host.database.card(host.database.fact("season"), ("identity", "")).profiles[0].samples
    published = "".join(path.read_text() for path in host.public.iterdir())
    assert '"task":"bios"' in published
    assert sample.censored not in published


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
        browser.get("about:blank")


@pytest.mark.containers
@pytest.mark.xdist_group("browser")
def test_on_a_phone_every_page_fits_keeps_names_as_text_and_loads_nothing_from_elsewhere(crowded, browser):
    texts = {}
    with crowded.serving() as url:
        for path in PAGES:
            browser.get(url + path)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE_WIDTH, path
            assert browser.execute_script("return [...document.images].every(image => image.naturalWidth)"), path
            assert browser.title != "hit"
            texts[path] = browser.execute_script("return document.body.innerText")
        browser.get(url)
        scores = "[...document.querySelectorAll('.score')].map(cell => cell.getBoundingClientRect().right)"
        assert browser.execute_script(f"return Math.max(...{scores})") <= PHONE_WIDTH
        assert browser.get_log("browser") == []
        browser.get("about:blank")
    assert all(MARKUP in texts[path] for path in PAGES[:4])
    assert f"OVERSIGHT_SERVER={url}" in texts["/enter"]
    asked = requested(browser)
    assert f"{url}/static/live.js" in asked
    assert all(each.startswith((url, "data:")) for each in asked)


@pytest.mark.containers
@pytest.mark.xdist_group("browser")
def test_a_right_to_left_title_leaves_the_rest_of_its_row_in_order(host, browser):
    add_entry(host.settle().database, "دانا", "שלום עולם", ("", "linear"))
    left_of = """
        const text = [...document.querySelectorAll("th a")].find(a => a.textContent.includes("#1")).firstChild;
        return [..."ש#1"].map(character => {
            const range = new Range(), at = text.data.indexOf(character);
            range.setStart(text, at), range.setEnd(text, at + 1);
            return range.getBoundingClientRect().left;
        });"""
    with host.settle().serving() as url:
        for path in "/", "/boards/overseer/blind", "/submissions":
            browser.get(url + path)
            assert (lefts := browser.execute_script(left_of)) == sorted(lefts), path
        browser.get("about:blank")
    browser.get_log("browser"), browser.get_log("performance")


@pytest.mark.containers
@pytest.mark.xdist_group("browser")
def test_an_open_page_fills_as_results_arrive(host, browser):
    def rows():
        return browser.execute_script("return document.querySelectorAll('tr.reference').length")

    with host.serving() as url:
        browser.get(url)
        assert rows() == 0
        host.settle()
        until(lambda: rows() == 6)
        browser.get("about:blank")
    browser.get_log("browser"), browser.get_log("performance")
