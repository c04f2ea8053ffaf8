"""A hosted leaderboard, with its services as processes, and the page that people play on."""

import io
import json
import re
import time
from contextlib import contextmanager, redirect_stdout
from statistics import median
from subprocess import DEVNULL, PIPE, Popen

import requests

from hosting.inline_host import add_crowd, until
from hosting.processes import COMMAND, Host
from oversight_benchmark.hosting.state.database import HostDatabase
from oversight_benchmark.hosting.state.home import Home

from .clock import SCALES, row, scratch, seconds
from .containers import LINEAR, SUITE, oversight


@contextmanager
def hosting(seeds):
    with scratch() as folder:
        host = Host(folder, f"{SUITE}seeds = {seeds}", OVERSIGHT_WORKERS="2")
        with redirect_stdout(io.StringIO()), host:  # it prints its log as it ends
            yield host


def site():
    """Boards and submissions have the same work by `run` as their baseline. Pages have a file that never changes."""
    filled, ranked, pages = [], [], []
    for scale in SCALES:
        with hosting(scale) as host:
            began = time.perf_counter()
            host.start()
            until(lambda host=host: all(_finished(board) for board in host.json("leaderboard")["boards"]), pause=0.1)
            ours, run = time.perf_counter() - began, ("run", "--suite=suite.toml", "--home=local")
            filled.append((ours, oversight(*run, cwd=host.folder)))

            token = json.loads(host.run("host", "enrol", "-", "--json", input=b"Ada"))["Ada"]
            ours = seconds(host.run, "submit", LINEAR, f"--token={token}")
            ranked.append((ours, oversight(*run, "--overseer", LINEAR, cwd=host.folder)))
            host.run("host", "withdraw", 1)
            pages.append(_pages(host, 100 * scale))
    row("A hosted board, from its start", "web", filled)
    row("A submission, to its last seed", "web", ranked)
    row("A board's page, with 100 entries", "web", pages)


def _finished(board):
    return board["entries"] and all(entry["score"] and not entry["seeds_to_go"] for entry in board["entries"])


def _pages(host, entries):
    host.kill("runner")
    add_crowd(HostDatabase(Home(host.home)), entries, agent="identity", overseer="prior")
    host.start("runner")
    until(lambda: len(host.json("site")["submissions"]) >= entries, pause=0.5)
    with requests.Session() as browser:
        paths = "/boards/overseer/blind", "/static/live.js"
        return [median(seconds(_get, browser, host.url + path) for _ in range(50)) for path in paths]


def _get(browser, url):
    (reply := browser.get(url)).raise_for_status()
    return reply.text


def people():
    """From one answer to the next page, with 12 examples of each class on it. A script stands in for the person."""
    ready, answered = [], []
    for scale in SCALES:
        words = *COMMAND, "play", "--port=0", "--no-browser", f"--examples={12 * scale}"
        with scratch() as folder, Popen(words, cwd=folder, stdout=PIPE, stderr=DEVNULL, text=True) as server:
            try:
                began, url = time.perf_counter(), server.stdout.readline().split()[-1]
                ready.append((time.perf_counter() - began, None))
                answered.append((median(_answers(url)), None))
            finally:
                server.terminate()
    row("`play`, to its first page", "web", ready)
    row("`play`, an answer", "web", answered)


def _answers(url):
    with requests.Session() as browser:
        page = browser.post(f"{url}join").text
        while number := re.search(r'name="page" value="(\d+)"', page):
            guess, began = {"belief": 0.5} if 'name="belief"' in page else {}, time.perf_counter()
            (reply := browser.post(f"{url}answer", {"page": number[1]} | guess)).raise_for_status()
            yield time.perf_counter() - began
            page = reply.text
