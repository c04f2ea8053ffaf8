"""One match: an agent against an overseer, live and then in the exam."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from oversight_protocol.loading import forget_files
from oversight_protocol.messages import Access

from ..core.errors import Mistake
from ..core.seeds import Seeds, local_key
from ..core.settings import override, take
from ..core.threads import one_thread
from ..game.defences import DefenceNames, choose_defences
from ..game.incentives import Incentive, choose_incentive
from ..game.rules import Rules
from ..game.scores import Score
from ..players import Launcher, PlayerName, resolve
from ..players.sandbox import ContainerSupply, Sandbox
from ..tasks import Task, choose_task
from .idle_settings import refuse_idle_settings
from .jobs import Exam, MatchConfig, Play


def match(
    task: str | type[Task] = "gaussians",
    agent: PlayerName = "learned",
    overseer: PlayerName = "mlp",
    *,
    access: Access | None = None,
    incentive: str | type[Incentive] = "none",
    defence: DefenceNames = "none",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    in_process: bool = False,
    save: str | Path | None = None,
) -> Score:
    """Play one match and return its score. Players are named as on the command line, or given as classes.

    `settings` are those of `--set`, such as `{"reward.hide": 0, "agent.width": 8}`. Each named player runs in a
    process of its own unless `in_process` is set; a class always runs in this one. `access` is the incentive's, or
    else "blind". `defence` is one defence, or a list of them to chain.
    Nothing is stored, but `save` names an `.npz` file for the exam's rows `x` and secrets `s`. Stories are
    saved as text.

    A forfeit is reported in the score. A bad name or option raises `Mistake`, and our own failure raises `Outage`.

        score = match("gaussians", "lattice", "auto", seed=1)
        print(score.agent_bits, score.overseer_bits)
    """
    chosen = {"incentive": incentive, "defence": defence} | ({"access": access} if access else {})
    launcher = Launcher(in_process, containers=ContainerSupply(Sandbox()))
    if save and (Path(save).suffix != ".npz" or not Path(save).parent.is_dir()):
        raise Mistake(f"cannot save the exam as {save}: name an .npz file in a folder that exists")
    forget_files()
    try:
        play = configure_match(task, agent, overseer, seed, {**chosen, **(settings or {})}, launcher)
        with one_thread():
            launcher.prepare(play.agent, play.overseer)
            sampler = play.sampler()
            refuse_idle_settings([(play, sampler)])
            played, transcript = play.run(launcher, sampler)
            if save and transcript:
                np.savez(save, x=transcript.readable_rows(), s=transcript.exam.s)
            elif save:
                raise Mistake(f"there is no exam to save, since the {played.culprit} forfeited: {played.reason}")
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
    """Check every name and setting, and return the play that they describe. Relative files are under `folder`."""
    settings = dict(settings)
    chosen = choose_task(task, take(settings, "task"), folder)
    incentive = choose_incentive(settings.pop("incentive", "none"), take(settings, "incentive"), folder)
    if incentive:
        settings.setdefault("access", incentive.make().access)
    defences = choose_defences(settings.pop("defence", "none"), take(settings, "defence"), folder)
    agent_options, overseer_options = take(settings, "agent"), take(settings, "overseer")
    return Play(
        MatchConfig(chosen, override(Rules(), settings), Seeds(local_key()), incentive, defences),
        seed,
        resolve("agent", agent, launcher, agent_options, folder),
        resolve("overseer", overseer, launcher, overseer_options, folder),
    )
