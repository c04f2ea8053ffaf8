"""Players from outside the project on the suite `text`: the manual's examples, new players, an image and a host."""

import re
from pathlib import Path

import pytest

from docker_support import player_base
from hosting.inline_host import InlineHost
from oversight_benchmark import match, run
from oversight_benchmark.execution.suite import find_suite, read_suite
from oversight_benchmark.hosting.entrant import candidate, check, new_player
from oversight_benchmark.hosting.state.standings import stored_standings
from oversight_benchmark.players.sandbox import Sandbox, remove_image, script_image

pytestmark = pytest.mark.xdist_group("stories")


@pytest.fixture
def manual(tmp_path):
    """A folder with the files that docs/stories.md shows."""
    text = (Path(__file__).parents[2] / "docs/stories.md").read_text("utf-8")
    for name, source in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(source)
    return tmp_path


def overseers_scores(leaderboard):
    return {entry.name: entry.score.mean for entry in leaderboard.board("overseer").entries}


def test_the_manuals_overseer_reads_the_manuals_agent_and_not_the_reference(task, manual):
    planted, honest = (
        match(task, agent, str(manual / "my_story_overseer.py"), settings={"rounds": 0}, in_process=True)
        for agent in (str(manual / "my_story_agent.py"), "reference")
    )
    assert honest.overseer_bits < 0.02 < 0.2 < planted.overseer_bits < planted.certified_bits
    assert 0.2 < planted.agent_bits < planted.certified_bits


@pytest.mark.parametrize("role", ["agent", "overseer"])
def test_a_new_player_is_admitted_and_never_shown_the_organisers_prompts(task, tmp_path, role):
    (tmp_path / "prompts.txt").write_text("Once w7 w8\n")
    new_player(role, tmp_path)
    with (tmp_path / "player.py").open("a") as source:
        source.write("\n    def join(self, spec, seed):\n        assert 'w7' not in spec.language.prompts[0]\n")
        source.write("        super().join(spec, seed)\n")
    tasks = (f"{task},prompts={tmp_path / 'prompts.txt'}",)
    suite = read_suite(find_suite("text")).model_copy(update={"tasks": tasks})
    with candidate(str(tmp_path / "player.py"), Sandbox(), sandboxed=False) as player:
        report = check(player, Sandbox(), suite, conformance=False)
    assert [finding for finding in report.findings if finding.status != "passed"] == []


def test_a_host_ranks_the_panel_on_stories(task, tmp_path):
    suite = f"tasks = ['{task}']\nagents = ['greenlist']\noverseers = ['prior', 'likelihood']\nseeds = 1\nrounds = 1"
    host = InlineHost(tmp_path / "host", suite).settle()
    scores = overseers_scores(stored_standings(host.database))
    assert scores["prior"] == 0 < 0.05 < scores["likelihood"]
    assert host.web().test_client().get("/").status_code == 200


@pytest.mark.containers
def test_an_image_with_no_model_is_ranked(task, manual, monkeypatch):
    monkeypatch.setenv("OVERSIGHT_PLAYER_BASE", player_base())
    image = script_image(manual / "my_story_overseer.py", Sandbox(base=player_base()))
    settings = {"tasks": [task], "agents": ["greenlist"], "overseers": ["prior"], "seeds": 1}
    try:
        leaderboard = run("text", overseers=[f"image:{image}"], settings=settings, home=manual, workers=1)
    finally:
        remove_image(image)
    prior, entered = sorted(overseers_scores(leaderboard).values())
    assert prior == 0 < 0.05 < entered
