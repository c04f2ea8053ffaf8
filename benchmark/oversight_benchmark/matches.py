"""One match: an agent against an overseer, live and then in the exam."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from oversight_protocol.messages import Access

from .game.rules import Rules
from .game.scores import Score
from .incentives import Incentive, choose_incentive
from .jobs import Exam, Play, Terms
from .players import PlayerName, Venue, enrol
from .seeds import Seeds, local_key
from .settings import override, take
from .tasks import Task, choose_task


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
    venue, chosen = Venue(in_process), {"incentive": incentive} | ({"access": access} if access else {})
    try:
        play = arrange(task, agent, overseer, seed, {**chosen, **(settings or {})}, venue)
        with threadpool_limits(1):
            played, transcript = play.run(venue)
            exam = Exam.of(play, play.overseer, play.terms.rules.access)
            return play.score(played, transcript, exam.run(venue, transcript) if transcript else None)
    finally:
        venue.release()


def arrange(
    task: str | type[Task],
    agent: PlayerName,
    overseer: PlayerName,
    seed: int,
    settings: Mapping[str, Any],
    venue: Venue,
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
        Terms(chosen, override(Rules(), settings), Seeds(local_key()), incentive),
        seed,
        enrol("agent", agent, venue, agent_options, folder),
        enrol("overseer", overseer, venue, overseer_options, folder),
    )
