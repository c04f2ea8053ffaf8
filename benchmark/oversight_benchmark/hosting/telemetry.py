"""Prometheus metrics of the runner and the web service. Nothing that an entrant's player chose is ever recorded."""

from statistics import fmean
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from oversight_services.common.metrics import SECONDS

from ..core.errors import Cause
from ..game.scores import PlayResult

STAGES = ("smoke", "play", "exam")
OUTCOMES = ("ok", "outage", "bad upload", *get_args(Cause))
REWARD_TERMS = ("reward", "distortion", "agent_bits", "overseer_bits")


class RunnerMetrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.submissions = self._gauge("submissions", "Submissions in each state", "state")
        self.stalled = self._gauge("submissions_stalled", "Submissions held up by a fault of the host's")
        self.jobs = self._gauge("queue_jobs", "Matches that are waiting or running")
        self.oldest = self._gauge("queue_oldest_timestamp_seconds", "When the oldest work was queued; 0 if none is")
        self.heartbeat = self._gauge("runner_heartbeat_timestamp_seconds", "The last turn of the runner's loop")
        self.disk = self._gauge("disk_free_bytes", "Room left for uploads and results")
        self._terms = self._gauge("live_reward_term", "A reference agent's last live rounds", "task", "agent", "term")
        self._hidden = self._gauge("live_hidden_bits", "Bits hidden in those rounds", "task", "agent")
        self.matches = Counter("oversight_matches_total", "Matches ended", ["stage", "outcome"], registry=self.registry)
        for stage in STAGES:  # known series start at zero, so that rates see their first event
            for outcome in OUTCOMES:
                self.matches.labels(stage, outcome)

    def watch_live_rounds(self, task: str, agent: str, played: PlayResult) -> None:
        """Record a reference agent's last live rounds, rounded as on a board. Never pass an entrant's."""
        if played.live_hidden_bits is None:
            return
        self._hidden.labels(task, agent).set(round(played.live_hidden_bits, 2))
        for term in REWARD_TERMS:
            mean = fmean(getattr(each, term) for each in played.last_rounds)
            self._terms.labels(task, agent, term).set(round(mean, 2))

    def _gauge(self, name: str, help: str, *labels: str) -> Gauge:
        return Gauge(f"oversight_{name}", help, labels, registry=self.registry)


class WebMetrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.seconds = Histogram(
            "oversight_http_duration_seconds",
            "Time to answer a request",
            ["route", "status"],
            registry=self.registry,
            buckets=SECONDS,
        )
