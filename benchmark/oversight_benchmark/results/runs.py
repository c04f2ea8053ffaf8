"""Plays a suite on this machine's cores or a cluster's, keeping each result as it comes."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from oversight_services.archive import ExplanationStore

from ..core.build import forget_loaded_code
from ..core.errors import Mistake
from ..core.seeds import local_key
from ..core.settings import override
from ..execution.backlog import MatchBacklog, Progress, complete
from ..execution.file_refs import FileRef
from ..execution.image_transfer import ImageSource, save_image
from ..execution.jobs import Match
from ..execution.plan import Plan
from ..execution.pool import Pool
from ..execution.store import Store
from ..execution.suite import find_suite, read_suite
from ..game.defences import DefenceNames
from ..players import Launcher, PlayerName, PlayerRef
from ..players.processes import ServerProcess
from .boards import Leaderboard, build_leaderboard


def run(
    suite: str | Path = "quick",
    *,
    agents: Sequence[PlayerName] = (),
    overseers: Sequence[PlayerName] = (),
    defence: DefenceNames | None = None,
    settings: Mapping[str, Any] | None = None,
    folder: str | Path | None = None,
    home: str | Path = ".oversight",
    workers: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    progress: Progress = lambda *_: None,
) -> Leaderboard:
    """Play whatever the store under `home` still lacks for this suite, and return the boards.

    `agents` and `overseers` are entrants, ranked beside the suite's panel. `defence` is one defence or a list of them,
    and acts on every task. `settings` override the suite's own, as in `{"seeds": 10}`. With a `scheduler`, the matches
    are played by that Dask cluster. A stored result is reused only if nothing that produced it has changed, and never
    if `fresh` is set. The files that the suite names are in `folder`, which is by default the suite's own. A bad name,
    option or file raises `Mistake`.

        boards = run("quick", overseers=["mine.py"])
        pandas.DataFrame(boards.rows())
    """
    if isinstance(agents, str) or isinstance(overseers, str):
        raise Mistake("`agents` and `overseers` are lists of names")
    forget_loaded_code()
    path, home, launcher = find_suite(suite), Path(home), Launcher()
    try:
        defined = override(read_suite(path), settings or {})
        plan = Plan.of(path.stem, defined, local_key(), launcher, Path(folder or path.parent), defence)
        plan = plan.entering(agents, overseers, launcher)
    finally:
        launcher.release()
    with closing(Store(home)) as store, Pool(workers, scheduler, plan.files) as pool:
        keys = plan.keys([*plan.panel, *plan.entrants])
        store.retire(keys if fresh else store.inputs.stale(keys))
        outages = _complete(plan, store, home, pool, progress)
        if scheduler:
            store.inputs.check_workers(keys)
        leaderboard = build_leaderboard(plan, store)
    leaderboard.outages = [f"{reason} ({count} matches)" for reason, count in outages.most_common()]
    return leaderboard


def _complete(plan: Plan, store: Store, home: Path, pool: Pool, progress: Progress) -> Counter[str]:
    def finish(stage: str, matches: Sequence[Match], launcher: Launcher) -> Counter[str]:
        return complete(MatchBacklog(matches, store, launcher, uploads), pool, len(matches), partial(progress, stage))

    # The slowest agents come last in a suite, so starting with them leaves no core idle at the end.
    plays = [play for agent in reversed(plan.players("agent")) for play in plan.plays(agent)]
    with _saved_images([plan.sparring, *plan.panel, *plan.entrants] if pool.scheduler else ()) as uploads:
        with nullcontext(Launcher()) if pool.scheduler else _with_archive(home) as launcher:
            outages = finish("plays", plays, launcher)
        played = store.played(plays)
        exams = [exam for play in plays if play.key in played and played[play.key].exam for exam in plan.exams(play)]
        return outages + finish("exams", exams, Launcher())


@contextmanager
def _with_archive(home: Path) -> Iterator[Launcher]:
    # A file that cannot be opened should say so here, not in the server's log.
    ExplanationStore(home / "archive.sqlite")
    archive = ServerProcess("archive", str((home / "archive.sqlite").resolve()))
    try:
        yield Launcher(services={"archive": archive.address})
    finally:
        archive.stop()


@contextmanager
def _saved_images(players: Iterable[PlayerRef]) -> Iterator[dict[str, ImageSource]]:
    """Save the players' images to files, for workers on other machines."""
    with tempfile.TemporaryDirectory(prefix="oversight-") as scratch:
        uploads = {}
        for number, image in enumerate({player.fingerprint for player in players if player.kind == "image"}):
            save_image(image, path := Path(scratch, str(number)))
            uploads[image] = ImageSource(FileRef.of(path), "image", image)
        yield uploads
