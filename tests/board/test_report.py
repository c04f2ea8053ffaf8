import re

from markupsafe import escape

from oversight_benchmark import run
from oversight_benchmark.results.reports.html import render_report


def test_the_local_report_stands_alone_and_shows_samples_and_names_as_text(tmp_path):
    suite = 'tasks = ["bios"]\nagents = ["reference"]\noverseers = ["prior"]\nseeds = 1\nrounds = 0\nboards = ["blind"]'
    (tmp_path / "<b>.toml").write_text(suite)
    leaderboard = run(tmp_path / "<b>.toml", home=tmp_path, workers=1)
    page = render_report(leaderboard)
    assert "<h1>Suite &lt;b&gt;</h1>" in page
    assert "Provisional: 1 seed" in page
    assert {escape(sample.censored) in page for sample in leaderboard.profiles[0].samples} == {True}
    assert {address.partition(":")[0] for address in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data"}
