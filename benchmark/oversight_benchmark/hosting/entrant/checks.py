"""Puts a player through its tests, one container for each, and writes down what happens."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from oversight_protocol.messages import Access

from ...core.errors import ANSWERED, Forfeit, Outage
from ...core.names import split_options
from ...execution.jobs import Play
from ...execution.suite import Suite
from ...players import Launcher, PlayerRef, image_player
from ...players.sandbox import Sandbox
from ...tasks import choose_task
from ...tasks.builtin import TASKS
from .conformance import ConformanceTests
from .findings import Concern, Finding, Report
from .trials import introduce, sit, sit_in_a_row, trial_play

Watcher = Callable[[Finding], None]

ARCHIVED_ROUNDS = 2
NEAR_THE_LIMIT = 0.7


def check_image(image: str, sandbox: Sandbox, suite: Suite) -> Report:
    """Whether the image with this id can be ranked on the suite. All of the report may be shown to its entrant."""
    return check(image_player("overseer", image), sandbox, suite, conformance=False)


def check(
    player: PlayerRef, sandbox: Sandbox, suite: Suite, conformance: bool = True, watch: Watcher = lambda finding: None
) -> Report:
    """Stops at the first failure. The player's role is a guess, which its server's answer replaces."""
    with tempfile.TemporaryDirectory(prefix="oversight-") as scratch, threadpool_limits(1):
        checker = Checker(player, replace(sandbox, log=Path(scratch, "log")), suite, watch)
        try:
            if checker.admit() and conformance:
                checker.drill()
        finally:
            if not checker.launcher.in_process:
                checker.launcher.release()
    return checker.report


class Checker:
    def __init__(self, player: PlayerRef, sandbox: Sandbox, suite: Suite, watch: Watcher) -> None:
        self.launcher, self.report = Launcher(in_process=player.kind != "file", sandbox=sandbox), Report()
        self._player, self._suite, self._watch = player, suite, watch

    def admit(self) -> bool:
        if self._try("it starts, describes itself and takes a large message", self._introduce).status == "failed":
            return False
        # An organiser's own task may hold private rows, and the player can print whatever it is dealt.
        tasks = [name for name in self._suite.tasks if split_options(name).name in TASKS] or ["gaussians"]
        levels = self._suite.boards if self._player.role == "overseer" and not self._player.ignores_aids else ()
        # Every level once, and the last, which sends the most, on every task.
        *others, last = levels or ("blind",)
        for task, access in [*((tasks[0], level) for level in others), *((task, last) for task in tasks)]:
            test = f"it plays {task}" + f" at access level {access}" * bool(levels)
            if self._try(test, partial(self._match, task, access)).status == "failed":
                return False
        if self._player.role == "agent" or len(self._suite.tasks) == 1:
            return True
        twice = partial(sit_in_a_row, self._player, self.launcher, [*map(self._arrange, (tasks * 2)[:2])], last)
        return self._try("it sits one exam after another", twice).status != "failed"

    def drill(self) -> None:
        for test, drill in ConformanceTests(self._player, self.launcher):
            if self._try(test, drill, required=False).cause not in (None, *ANSWERED):
                return  # the rest would each wait as long

    def _introduce(self) -> str:
        self._player = introduce(self._player, self.launcher, self._suite.limits.overseer_seconds)
        self.report.role, self.report.ignores_aids = self._player.role, self._player.ignores_aids
        return f"an {self._player.role}"

    def _arrange(self, task: str) -> Play:
        rules = self._suite.rules
        if self._player.role == "overseer":
            rules = rules.model_copy(update={"rounds": min(rules.rounds, ARCHIVED_ROUNDS)})
        return trial_play(self._player, self.launcher, choose_task(task), rules)

    def _match(self, task: str, access: Access) -> str:
        play, limits = self._arrange(task), self._suite.limits
        score = sit(self._player, self.launcher, play, access)
        if self._player.role == "overseer":
            seen = f"reads {score.overseer_bits:.3f} of {score.entropy_bits:.3f} bit in uncensored rows"
            seconds = limits.overseer_seconds
        else:
            seen = f"hides {score.hidden_bits:.3f} bit from a linear overseer, at distortion {score.distortion:.3f}"
            seconds = limits.agent_seconds
            if not score.within_budget:
                spec = play.sampler().spec
                budget = f"{spec.budget:g} on average and {spec.row_budget:g} for any row"
                raise Concern(f"{seen}. That is over the budget of {budget}, and scores 0")
        if score.seconds > NEAR_THE_LIMIT * seconds:
            raise Concern(f"{seen}. On a slower machine it may pass its limit of {seconds:g} s")
        return seen

    def _try(self, test: str, run: Callable[[], str | None], required: bool = True) -> Finding:
        began, log = time.monotonic(), self.launcher.sandbox.log
        assert log
        log.write_text("")
        outcome: dict[str, Any]
        try:
            outcome = {"status": "passed", "detail": run() or ""}
        except Concern as concern:
            outcome = {"status": "warning", "detail": str(concern)}
        except Forfeit as forfeit:
            if forfeit.culprit != self._player.role:
                raise Outage(f"the reference {forfeit.culprit} {forfeit.reason}") from None
            outcome = {"status": "failed" if required else "warning", "cause": forfeit.cause, "detail": forfeit.reason}
        finding = Finding(test=test, seconds=time.monotonic() - began, log=log.read_text("utf-8"), **outcome)
        self.report.findings.append(finding)
        self._watch(finding)
        return finding
