"""Prints the dashboard. After a change, save its output as provisioning/dashboards/oversight.json."""

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueColorMode
from grafana_foundation_sdk.models.dashboard import DataSourceRef

PROMETHEUS = DataSourceRef(type_val="prometheus", uid="prometheus")
OLDEST = "oversight_queue_oldest_timestamp_seconds"
MEMORY, WORKERS_MEMORY = "process_resident_memory_bytes", "oversight_workers_resident_memory_bytes"
RECENT = "[$__rate_interval]"


def number(title: str, unit: str, query: str) -> stat.Panel:
    panel = stat.Panel().title(title).unit(unit).datasource(PROMETHEUS).color_mode(BigValueColorMode.NONE)
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.span(4).height(4).with_target(prometheus.Dataquery().expr(query).ref_id("A"))


def graph(title: str, unit: str, query: str, legend: str) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).unit(unit).datasource(PROMETHEUS).span(12).height(8)
    target = prometheus.Dataquery().expr(query).legend_format(legend).ref_id("A")
    return panel.legend(common.VizLegendOptions().show_legend(True)).with_target(target)


def p95(histogram: str, labels: str) -> str:
    return f"histogram_quantile(0.95, sum by (le, {labels}) (rate({histogram}_bucket{RECENT})))"


ROWS: dict[str, list[stat.Panel | timeseries.Panel]] = {
    "Now": [
        number("Services up, of 5", "none", "sum(up)"),
        number("Matches queued", "none", "oversight_queue_jobs"),
        number("Oldest job", "s", f"(time() - {OLDEST}) * ({OLDEST} > bool 0)"),
        number("Held up by the host", "none", "oversight_submissions_stalled"),
        number("Explanations archived", "none", "oversight_archive_explanations"),
        number("Free disk", "decbytes", "oversight_disk_free_bytes"),
    ],
    "Queue": [
        graph("Queue depth", "none", "oversight_queue_jobs", "matches"),
        graph("Submissions", "none", "oversight_submissions", "{{state}}"),
        graph(
            "Matches a minute, by outcome",
            "none",
            f"60 * sum by (outcome) (rate(oversight_matches_total{RECENT}))",
            "{{outcome}}",
        ),
        graph("Archive size", "decbytes", "oversight_archive_size_bytes", "archive"),
    ],
    "Services": [
        graph(
            "RPC latency, 95th percentile",
            "s",
            p95("oversight_rpc_duration_seconds", "service, request"),
            "{{service}} {{request}}",
        ),
        graph("Page latency, 95th percentile", "s", p95("oversight_http_duration_seconds", "route"), "{{route}}"),
        graph("RPC errors", "ops", f"sum by (service) (rate(oversight_rpc_errors_total{RECENT}))", "{{service}}"),
        graph("Memory", "decbytes", f"{MEMORY} + {WORKERS_MEMORY} or {MEMORY}", "{{job}}"),
    ],
    "Live rounds of the reference agents": [
        graph("Hidden bits", "none", "avg by (agent) (oversight_live_hidden_bits)", "{{agent}}"),
        graph("Reward terms", "none", "avg by (agent, term) (oversight_live_reward_term)", "{{agent}} {{term}}"),
    ],
}


def build() -> dashboard.Dashboard:
    board = dashboard.Dashboard("informed-oversight").uid("oversight").refresh("10s").time("now-1h", "now").readonly()
    for title, panels in ROWS.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board


if __name__ == "__main__":
    print(JSONEncoder(sort_keys=True, indent=2).encode(build().build()))
