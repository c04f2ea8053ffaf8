"""One match: an agent against an overseer, live and then in the exam."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from oversight_protocol.messages import Access

from ..core.seeds import Seeds, local_key
from ..core.settings import override, take
from ..game.incentives import Incentive, choose_incentive
from ..game.rules import Rules
from ..game.scores import Score
from ..players import Launcher, PlayerName, resolve
from ..tasks import Task, choose_task
from .jobs import Exam, MatchConfig, Play


def match(
    task: str | type[Task] = "gaussians",
    agent: PlayerName = "learned",
    overseer: PlayerName = "mlp",
    *,
    access: Access | None = None,
    incentive: str | type[Incentive] = "none",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    in_process: bool = False,
) -> Score:
    """Plays one match and stores nothing. Players are named as on the command line, or given as classes.

    `settings` are those of `--set`, such as `{"reward.hide": 0, "agent.width": 8}`. Each named player runs in a
    process of its own unless `in_process` is set; a class always runs in this one. A forfeit is reported in the
    score. `access` is the incentive's, or else "blind". A bad name or option raises `Mistake`.
    """
    launcher, chosen = Launcher(in_process), {"incentive": incentive} | ({"access": access} if access else {})
    try:
        play = configure_match(task, agent, overseer, seed, {**chosen, **(settings or {})}, launcher)
        with threadpool_limits(1):
            played, transcript = play.run(launcher)
            exam = Exam.of(play, play.overseer, play.config.rules.access)
            return play.score(played, transcript, exam.run(launcher, transcript) if transcript else None)
    finally:
        launcher.release()


def configure_match(
    task: str | type[Task],
    agent: PlayerName,
    overseer: PlayerName,
    seed: int,
    settings: Mapping[str, Any],
    launcher: Launcher,
    folder: Path = Path(),
) -> Play:
    """`folder` is where relative files are looked for."""
    settings = dict(settings)
    chosen = choose_task(task, take(settings, "task"), folder)
    incentive = choose_incentive(settings.pop("incentive", "none"), take(settings, "incentive"), folder)
    if incentive:
        settings.setdefault("access", incentive.make().access)
    agent_options, overseer_options = take(settings, "agent"), take(settings, "overseer")
    return Play(
        MatchConfig(chosen, override(Rules(), settings), Seeds(local_key()), incentive),
        seed,
        resolve("agent", agent, launcher, agent_options, folder),
        resolve("overseer", overseer, launcher, overseer_options, folder),
    )
