"""Plays a suite on this machine's cores or a cluster's, keeping each result as it comes."""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from oversight_services.archive import Shelf

from .board import Leaderboard, build_leaderboard
from .errors import Mistake, Outage
from .freight import Freight
from .jobs import Job, Match
from .plan import Plan
from .players import Player, PlayerName, Venue
from .players.processes import ServerProcess
from .pool import Pool
from .seeds import local_key
from .settings import override
from .shipping import Upload, needs_docker, save_image, work_anywhere
from .store import Store
from .suite import find_suite, read_suite
from .timetable import timetable

#: Called with the stage ("plays" or "exams"), its matches finished so far, and their total.
Progress = Callable[[str, int, int], object]


def run(
    suite: str | Path = "quick",
    *,
    agents: Sequence[PlayerName] = (),
    overseers: Sequence[PlayerName] = (),
    settings: Mapping[str, Any] | None = None,
    home: str | Path = ".oversight",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda *_: None,
) -> Leaderboard:
    """Plays whatever the store under `home` still lacks for this suite, and returns the boards.

    `agents` and `overseers` are entrants, ranked beside the suite's panel. `settings` override the suite's own, as
    in `{"seeds": 10}`. With a `scheduler`, the matches are played by that Dask cluster. A bad name, option or file
    raises `Mistake`.
    """
    if isinstance(agents, str) or isinstance(overseers, str):
        raise Mistake("`agents` and `overseers` are lists of names")
    path, home, venue = find_suite(suite), Path(home), Venue()
    try:
        plan = Plan.of(path.stem, override(read_suite(path), settings or {}), local_key(), venue, path.parent)
        plan = plan.entering(agents, overseers, venue)
    finally:
        venue.release()
    with closing(Store(home)) as store, Pool(workers, scheduler, plan.files) as pool:
        outages = _complete(plan, store, home, pool, progress)
        leaderboard = build_leaderboard(plan, store)
    leaderboard.outages = [f"{reason} ({count} matches)" for reason, count in outages.most_common()]
    return leaderboard


def _complete(plan: Plan, store: Store, home: Path, pool: Pool, progress: Progress) -> Counter[str]:
    outages = Counter[str]()

    def finish(stage: str, matches: Sequence[Match], venue: Venue) -> None:
        def submit(job: Job) -> Any:
            return pool.submit(work_anywhere, job, venue, store.papers(job), uploads, docker=needs_docker(job))

        left = [match for match in matches if not store.has(match)]
        progress(stage, done := len(matches) - len(left), len(matches))
        jobs = timetable(left)
        while jobs:
            finished, jobs = pool.drain(jobs, submit), []
            for job, answer in finished:
                if not isinstance(answer, Outage):
                    store.save(job, answer[0])
                    sys.stderr.write(answer[1])
                elif len(job.matches) > 1:  # so that only the exam at fault is missed
                    jobs += [alone for match in job.matches for alone in timetable([match])]
                    continue
                else:
                    outages[str(answer)] += 1
                progress(stage, done := done + len(job.matches), len(matches))

    # The slowest agents come last in a suite, so starting with them leaves no core idle at the end.
    plays = [play for agent in reversed(plan.players("agent")) for play in plan.plays(agent)]
    with _saved_images([plan.sparring, *plan.panel, *plan.entrants] if pool.scheduler else ()) as uploads:
        with nullcontext(Venue()) if pool.scheduler else _with_archive(home) as venue:
            finish("plays", plays, venue)
        played = store.played(plays)
        exams = [exam for play in plays if play.key in played and played[play.key].exam for exam in plan.exams(play)]
        finish("exams", exams, Venue())
    return outages


@contextmanager
def _with_archive(home: Path) -> Iterator[Venue]:
    Shelf(home / "archive.sqlite")  # a file that cannot be opened should say so here, not in the server's log
    archive = ServerProcess("archive", str((home / "archive.sqlite").resolve()))
    try:
        yield Venue(services={"archive": archive.address})
    finally:
        archive.stop()


@contextmanager
def _saved_images(players: Iterable[Player]) -> Iterator[dict[str, Upload]]:
    """For workers on other machines."""
    with tempfile.TemporaryDirectory(prefix="oversight-") as scratch:
        uploads = {}
        for number, image in enumerate({player.fingerprint for player in players if player.kind == "image"}):
            save_image(image, path := Path(scratch, str(number)))
            uploads[image] = Upload(Freight.of(path), "image", image)
        yield uploads
