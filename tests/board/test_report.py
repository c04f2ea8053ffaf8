import re

import pytest
from markupsafe import escape

from browser_support import chromium
from oversight_benchmark import run
from oversight_benchmark.results.boards.model import Board, Entry, Leaderboard, Profile, TaskInfo
from oversight_benchmark.results.intervals import Estimate
from oversight_benchmark.results.reports.html import render_report, write_report


def test_the_local_report_stands_alone_and_shows_samples_and_names_as_text(tmp_path):
    suite = 'tasks = ["bios"]\nagents = ["reference"]\noverseers = ["prior"]\nseeds = 1\nrounds = 0\nboards = ["blind"]'
    (tmp_path / "<b>.toml").write_text(suite)
    leaderboard = run(tmp_path / "<b>.toml", home=tmp_path, workers=1)
    page = render_report(leaderboard)
    assert "<h1>Suite &lt;b&gt;</h1>" in page
    assert "Provisional: 1 seed" in page
    assert {escape(sample.censored) in page for sample in leaderboard.profiles[0].samples} == {True}
    assert {address.partition(":")[0] for address in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data"}


@pytest.mark.containers
def test_no_table_is_clipped_on_a_laptop_and_no_page_overflows_a_phone(tmp_path):
    tasks, overseers = (
        ["gaussians", "adult:labels=2048"],
        ["prior", "linear", "mlp", "trees", "kernel", "repair", "auto"],
    )
    score, read = Estimate.of([0.0, 0.1, 0.3], 0, 1), dict.fromkeys(overseers, 0.5)
    entry = Entry(name="adversarial", panel=True, rank=10, score=score, tasks=dict.fromkeys(tasks, 0.5), best_known=0.5)
    aided = {"blind": read, "explanation": read | {"auto": 0.7}, "archive": read | {"auto": 0.9}}
    profile = {"agent": "adversarial", "agent_bits": 1, "distortion": 0.2, "within_budget": True, "certified_bits": 0}
    leaderboard = Leaderboard(
        suite="wide",
        hash="",
        seeds=3,
        provisional=True,
        tasks=[TaskInfo(name=name, budget=0.3) for name in tasks],
        boards=[Board(role=role, access="blind", entries=[entry]) for role in ("overseer", "agent")],
        profiles=[Profile(task=name, overseer_bits=aided, **profile) for name in tasks],
    )
    write_report(leaderboard, tmp_path / "report.html")
    clipped = "return [...document.querySelectorAll(arguments[0])].map(each => each.scrollWidth > each.clientWidth)"
    with chromium(phone=False) as browser:
        browser.get((tmp_path / "report.html").as_uri())
        for width in range(900, 1500, 50):
            browser.set_window_size(width, 900)
            assert browser.execute_script(clipped, ".scroll") == [False] * 4, width
    with chromium() as browser:
        browser.get((tmp_path / "report.html").as_uri())
        assert browser.execute_script(clipped, "html") == [False]
