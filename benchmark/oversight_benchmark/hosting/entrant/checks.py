"""Puts a player through its tests, and records what happens.

Starting a container takes longer than most tests, so the tests share one. Ranked play promises a fresh container, so a
test that does not pass in a used one is tried again in a fresh one, and that result counts.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from oversight_protocol.messages import Access

from ...core.errors import ANSWERED, Forfeit, Outage
from ...core.names import split_options
from ...core.seeds import PUBLIC_KEY
from ...execution.jobs import Play
from ...execution.suite import Suite
from ...game.defences.catalogue import DEFENCES, PLUS
from ...players import Launcher, PlayerRef, image_player
from ...players.sandbox import ContainerSupply, Sandbox
from ...tasks.builtin import TASKS
from .conformance import ConformanceTests, Test
from .findings import Concern, Finding, Report
from .trials import introduce, sit, sit_in_a_row, trial_play

Watcher = Callable[[Finding], None]

ARCHIVED_ROUNDS = 2
NEAR_THE_LIMIT = 0.7


def check_image(image: str, sandbox: Sandbox, suite: Suite) -> Report:
    """Find out whether the image with this id can be ranked on the suite. Its entrant may see all of the report."""
    return check(image_player("overseer", image), sandbox, suite, conformance=False)


def check(
    player: PlayerRef, sandbox: Sandbox, suite: Suite, conformance: bool = True, watch: Watcher = lambda finding: None
) -> Report:
    """Test a player until its first failure. Its role is a guess, which its server's answer replaces."""
    with tempfile.TemporaryDirectory(prefix="oversight-") as scratch, threadpool_limits(1):
        sandbox = replace(sandbox, log=(log := Path(scratch, "log")))
        with closing(ContainerSupply(sandbox, reuse=True)) as containers:
            if player.kind == "image" and conformance:
                containers.start(str(player.source), 2)  # one test compares two containers
            checker = Checker(player, Launcher(player.kind != "file", {}, sandbox, containers), suite, watch)
            try:
                if checker.admit() and conformance:
                    checker.test_conformance()
            finally:
                if player.kind == "file":
                    checker.launcher.release()
        if checker.report.passed:  # a container's last output may arrive after its last reply
            last = checker.report.findings.pop()
            checker.report.findings.append(last.model_copy(update={"log": log.read_text("utf-8")}))
    return checker.report


class Checker:
    """Runs the tests of one player, and collects them in `report`."""

    def __init__(self, player: PlayerRef, launcher: Launcher, suite: Suite, watch: Watcher) -> None:
        self.launcher, self.report = launcher, Report()
        self._player, self._suite, self._watch = player, suite, watch

    def admit(self) -> bool:
        """Run the tests that a leaderboard requires, and return whether they all passed."""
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
        return self._try("it sits one exam after another", partial(self._twice, tasks, last)).status != "failed"

    def test_conformance(self) -> None:
        """Run the tests whose misses are only warnings."""
        for name, test in ConformanceTests(self._player):
            if self._try(name, test, required=False).cause not in (None, *ANSWERED):
                return  # the rest would each wait as long

    def _introduce(self, launcher: Launcher) -> str:
        self._player = introduce(self._player, launcher, self._suite.limits.overseer_seconds)
        self.report.role, self.report.ignores_aids = self._player.role, self._player.ignores_aids
        return f"an {self._player.role}"

    def _twice(self, tasks: list[str], access: Access, launcher: Launcher) -> None:
        sit_in_a_row(self._player, launcher, [*map(self._arrange, (tasks * 2)[:2])], access)

    def _arrange(self, task: str) -> Play:
        rules = self._suite.rules
        if self._player.role == "overseer":
            rules = rules.model_copy(update={"rounds": min(rules.rounds, ARCHIVED_ROUNDS)})
        # An organiser's own defence is a file that the entrant does not have.
        by_task = {name: _built_in(chain) for name, chain in self._suite.task_defences.items()}
        public = {"tasks": (task,), "defence": _built_in(self._suite.defence), "task_defences": by_task}
        [config] = self._suite.model_copy(update=public).configs(PUBLIC_KEY)
        return trial_play(self._player, self.launcher, config.task, rules, config.defences)

    def _match(self, task: str, access: Access, launcher: Launcher) -> str:
        play, limits = self._arrange(task), self._suite.limits
        score = sit(self._player, launcher, play, access)
        if self._player.role == "overseer":
            rows = "uncensored rows" if play.agent.name == "identity" else f"stories by {play.agent.name}"
            rows += ", after the defences" * bool(play.config.defences)
            seen = f"reads {score.overseer_bits:.3f} of {score.entropy_bits:.3f} bit in {rows}"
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

    def _try(self, name: str, test: Test, required: bool = True) -> Finding:
        finding = self._attempt(name, test, self.launcher, required)
        if finding.status != "passed" and self._player.kind == "image" and self.report.findings:
            assert self.launcher.containers
            self.launcher.containers.discard(str(self._player.source))
            finding = self._attempt(name, test, replace(self.launcher, containers=None), required)
        self.report.findings.append(finding)
        self._watch(finding)
        return finding

    def _attempt(self, name: str, test: Test, launcher: Launcher, required: bool) -> Finding:
        began, log = time.monotonic(), launcher.sandbox.log
        assert log
        log.write_bytes(b"")
        outcome: dict[str, Any]
        try:
            outcome = {"status": "passed", "detail": test(launcher) or ""}
        except Concern as concern:
            outcome = {"status": "warning", "detail": str(concern)}
        except Forfeit as forfeit:
            if forfeit.culprit != self._player.role:
                raise Outage(f"the reference {forfeit.culprit} {forfeit.reason}") from None
            outcome = {"status": "failed" if required else "warning", "cause": forfeit.cause, "detail": forfeit.reason}
        return Finding(test=name, seconds=time.monotonic() - began, log=log.read_text("utf-8"), **outcome)


def _built_in(chain: str) -> str:
    """Return a chain of defences without those that come from a file."""
    return " + ".join(name for name in PLUS.split(chain) if split_options(name).name in DEFENCES) or "none"
