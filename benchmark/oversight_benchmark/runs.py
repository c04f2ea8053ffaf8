"""Plays a suite on this machine's cores, keeping each result as it comes."""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from oversight_services.archive import Shelf

from .board import Leaderboard, build_leaderboard
from .errors import Mistake, Outage
from .jobs import Exam, Job, work
from .plan import Plan
from .players import PlayerName, Venue
from .players.processes import ServerProcess
from .pool import Pool
from .seeds import local_key
from .settings import override
from .store import Store
from .suite import find_suite, read_suite

#: Called with the stage ("plays" or "exams"), its jobs finished so far, and their total.
Progress = Callable[[str, int, int], object]


def run(
    suite: str | Path = "quick",
    *,
    agents: Sequence[PlayerName] = (),
    overseers: Sequence[PlayerName] = (),
    settings: Mapping[str, Any] | None = None,
    home: str | Path = ".oversight",
    workers: int | None = None,
    progress: Progress = lambda *_: None,
) -> Leaderboard:
    """Plays whatever the store under `home` still lacks for this suite, and returns the boards.

    `agents` and `overseers` are entrants, ranked beside the suite's panel. `settings` override the suite's own, as
    in `{"seeds": 10}`. A bad name, option or file raises `Mistake`.
    """
    if isinstance(agents, str) or isinstance(overseers, str):
        raise Mistake("`agents` and `overseers` are lists of names")
    path, home, venue = find_suite(suite), Path(home), Venue()
    try:
        plan = Plan.of(path.stem, override(read_suite(path), settings or {}), local_key(), venue, path.parent)
        plan = plan.entering(agents, overseers, venue)
    finally:
        venue.release()
    with closing(Store(home)) as store:
        outages = _complete(plan, store, home, workers, progress)
        leaderboard = build_leaderboard(plan, store)
    leaderboard.outages = [f"{reason} ({count} jobs)" for reason, count in outages.most_common()]
    return leaderboard


def _complete(plan: Plan, store: Store, home: Path, workers: int | None, progress: Progress) -> Counter[str]:
    outages = Counter[str]()

    def finish(stage: str, jobs: Sequence[Job], done: Container[str], venue: Venue) -> None:
        def submit(job: Job) -> Any:
            return pool.submit(work, job, venue, store.transcript(job.play) if isinstance(job, Exam) else None)

        left = [job for job in jobs if job.key not in done]
        progress(stage, len(jobs) - len(left), len(jobs))
        for count, (job, result) in enumerate(pool.drain(left, submit), len(jobs) - len(left) + 1):
            if isinstance(result, Outage):
                outages[str(result)] += 1
            else:
                store.save(job, result)
            progress(stage, count, len(jobs))

    # The slowest agents come last in a suite, so starting with them leaves no core idle at the end.
    plays = [play for agent in reversed(plan.players("agent")) for play in plan.plays(agent)]
    Shelf(home / "archive.sqlite")  # a file that cannot be opened should say so here, not in the server's log
    with Pool(workers) as pool:
        archive = ServerProcess("archive", str((home / "archive.sqlite").resolve()))
        try:
            finish("plays", plays, store.played(plays), Venue(services={"archive": archive.address}))
        finally:
            archive.stop()
        played = store.played(plays)
        exams = [exam for play in plays if play.key in played and played[play.key].exam for exam in plan.exams(play)]
        finish("exams", exams, store.examined(exams), Venue())
    return outages
