"""A whole host inside the test's process, with no Docker: its runner plays the reference players inline."""

import csv
import hashlib
import io
import time
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager

import numpy as np
from typer.testing import CliRunner

from oversight_benchmark.cli import app
from oversight_benchmark.hosting.organiser import enrolment
from oversight_benchmark.hosting.scheduler.runner import Runner
from oversight_benchmark.hosting.server import Server
from oversight_benchmark.hosting.state.database import HostDatabase
from oversight_benchmark.hosting.state.entrant import Entrant
from oversight_benchmark.hosting.state.home import Home
from oversight_benchmark.hosting.state.policy import Policy
from oversight_benchmark.hosting.state.public import SITE
from oversight_benchmark.hosting.state.submission import PART_BYTES, Offer
from oversight_benchmark.hosting.submissions.api import RunnerStatus, submission_app
from oversight_benchmark.hosting.submissions.service import SubmissionService
from oversight_benchmark.hosting.telemetry import RunnerMetrics, WebMetrics
from oversight_benchmark.hosting.web import web_app, web_server
from oversight_benchmark.hosting.web.relay import RunnerLink
from oversight_benchmark.players import Launcher

SUITE = """
tasks = ["cramped"]
agents = ["identity", "lattice"]
overseers = ["prior", "linear"]
seeds = 2
rounds = 2
boards = ["blind", "archive"]
"""


def offer_of(data, title="player", kind="image"):
    return Offer(title=title, kind=kind, size=len(data), sha256=hashlib.sha256(data).hexdigest())


def until(condition, seconds=240, pause=0.05):
    """Gives the first true answer. The limit is only there to end a test that is broken."""
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return answer


def rows_of(export):
    """Return the rows of `host export` in a form that compares with 3379ca2's: no ceiling, and intervals cut to 0-1."""
    rows = [row | {"ceiling": None} for row in csv.DictReader(io.StringIO(export))]
    return [row | {end: min(max(float(row[end] or 0), 0), 1) for end in ("low", "high")} for row in rows]


class InlinePool:
    workers, scheduler = 1, None

    def __init__(self):
        self.matches, self.fault = 0, None

    def is_near(self, image, copies):
        return True

    def submit(self, function, *arguments, **needs):
        self.matches += len(getattr(arguments[0], "matches", ()))
        future = Future()
        if fault := self.fault and self.fault(function):
            future.set_exception(fault)
        else:
            future.set_result(function(*arguments))
        return future


class InlineHost:
    def __init__(self, folder, suite=SUITE, **settings):
        folder.mkdir(exist_ok=True)
        if suite:
            (folder / "suite.toml").write_text(suite)
            settings["suite"] = folder / "suite.toml"
        settings = {f"OVERSIGHT_{name.upper()}": str(value) for name, value in settings.items()}
        self.home, self.public, self.pool = Home(folder / "home"), folder / "public", InlinePool()
        self.launcher = Launcher(in_process=True)
        self.database = HostDatabase(self.home)
        self.service = SubmissionService(self.home, self.database, Policy.read(settings))
        self.settings, self.status = settings, RunnerStatus(self.service, trouble=None, file=self.home.report)

    def start(self):
        self.metrics = RunnerMetrics()
        self.runner = Runner(self.service, self.launcher, self.pool, self.public, self.metrics, self.status)
        return self

    def run_until(self, condition):
        return until(lambda: self.runner.turn() or condition(), pause=0)

    def settle(self):
        """Starts the runner afresh, and turns it until all is played and published."""
        (self.public / SITE).unlink(missing_ok=True)
        self.start().run_until(lambda: (self.public / SITE).exists() and not self.json("queue")["places"])
        return self

    def web(self):
        return web_app(self.public, RunnerLink("", self.status.trouble), WebMetrics())

    @contextmanager
    def serving(self):
        """Serve the runner's interface and the site as the services do, and yield the site's address."""
        with ExitStack() as stack:
            self.api = Server(submission_app(self.status), "127.0.0.1", 0, max_body_bytes=PART_BYTES)
            stack.callback(self.api.stop)
            web = web_server(self.public, f"http://127.0.0.1:{self.api.port}", WebMetrics(), "127.0.0.1", 0)
            stack.callback(web.stop)
            yield f"http://127.0.0.1:{web.port}"

    def command(self, *arguments, **keywords):
        """Run one of the organiser's commands, and return its output."""
        words = ["host", *map(str, arguments), f"--home={self.home.folder}"]
        done = CliRunner().invoke(app, words, env=self.settings, **keywords)
        if done.exit_code and not isinstance(done.exception, SystemExit):
            raise done.exception
        return done.stdout

    def enrol(self, *names):
        tokens = enrolment.enrol(self.database, [Entrant(name=name, roster_name=name) for name in names])
        return {each.name: token for each, token in tokens.items()}

    def json(self, path):
        return self.web().test_client().get(f"/api/{path}").json

    def offer(self, entrant, data, **offer):
        self.enrol(entrant)
        return self.service.offer(entrant, offer_of(data, **offer)).submission

    def accept(self, entrant, data, **offer):
        id = self.offer(entrant, data, **offer).id
        return self.service.receive(entrant, id, 0, data).submission


def add_entry(database, entrant, title, like, scale=1.0, **values):
    """A ranked entry whose card is a reference player's, with its scores scaled. `like` is that player's pairing."""
    season, role, name = database.fact("season"), "agent" if like[0] else "overseer", "".join(like)
    submission = database.add(entrant, offer_of(f"{entrant} {title}".encode(), title))
    card = database.card(season, like)
    for standing in card.standings.values():
        standing.entry.name, standing.entry.panel = submission.player_name, False
        standing.by_seed = (scale * np.array(standing.by_seed)).tolist()
    for profile in card.profiles:
        if role == "agent":
            profile.agent = submission.player_name
        else:
            profile.overseer_bits = {
                level: {submission.player_name: row[name]} for level, row in profile.overseer_bits.items()
            }
    card.least_hidden = {submission.player_name: card.least_hidden[name]} if role == "agent" else {}
    database.save_card(season, tuple(part and submission.player_name for part in like), card)
    database.update(submission.id, **{"state": "ranked", "role": role, "season": season, "kept": False} | values)
    if values.get("kept"):
        database.home.uploads.mkdir(exist_ok=True)
        database.home.upload(submission.id).write_text(f"{entrant} {title}")
    return database.submission(submission.id)


def add_crowd(database, count, agent="lattice", overseer="linear"):
    scales = np.random.default_rng(0).uniform(0.2, 1.2, count)
    with database.transaction():
        for number, scale in enumerate(scales):
            like = (agent, "") if number % 2 else ("", overseer)
            add_entry(database, f"team {number % 60}", f"try {number // 60}", like, scale)
