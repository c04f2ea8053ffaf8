"""The command `oversight list`."""

import json
from dataclasses import asdict
from typing import Any

from .common import AsJson


def listing(as_json: AsJson = False) -> None:
    """Name the tasks, players, defences, incentives, suites, studies and settings, with their options."""
    sections = _sections()
    if as_json:
        print(json.dumps(sections, indent=2))
        return

    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    for heading, things in sections.items():
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        table.add_column(style="bold", no_wrap=True, min_width=11)
        table.add_column()
        for name, thing in things.items():
            options = (f"\n  {each['name']}={each['default']}  {each['help']}".rstrip() for each in thing["options"])
            table.add_row(name, Text.assemble(thing["summary"], *((line, "dim") for line in options)))
        console.print(Text(heading.title(), "bold underline"), table, "")


def _sections() -> dict[str, dict[str, Any]]:
    from oversight_services.servers.catalogue import PLAYERS

    from ..core.options import Option, options_of, summary
    from ..core.settings import flatten
    from ..execution.suite import find_suite, read_suite, suite_names
    from ..game.defences import DEFENCES
    from ..game.incentives import INCENTIVES
    from ..game.rules import Rules
    from ..studies import find_study, read_study, study_names
    from ..tasks import TASKS, Settings

    def describe(text: str, options: list[Option]) -> dict[str, Any]:
        return {"summary": text, "options": [asdict(option) for option in options]}

    def task_options(cls: type) -> list[Option]:
        common = Settings.model_fields.items()
        return options_of(cls) + [Option(name, getattr(cls, name), field.description or "") for name, field in common]

    suites = {name: read_suite(find_suite(name)) for name in suite_names()}
    rules = [Option(name, *entry) for name, entry in flatten(Rules()).items()]
    return {
        "tasks": {name: describe(summary(cls), task_options(cls)) for name, cls in TASKS.items()},
        **{
            f"{role}s": {name: describe(summary(cls), options_of(cls)) for name, cls in players.items()}
            for role, players in PLAYERS.items()
        },
        "defences": {name: describe(summary(cls), options_of(cls)) for name, cls in DEFENCES.items()},
        "incentives": {name: describe(summary(cls), options_of(cls)) for name, cls in INCENTIVES.items()},
        "suites": {name: describe(f"{', '.join(each.tasks)}; {each.seeds} seeds", []) for name, each in suites.items()},
        "studies": {name: describe(read_study(find_study(name)).title, []) for name in study_names()},
        "settings": {"--set": describe("In `match`, task.NAME, agent.NAME and the like set options too.", rules)},
    }
