import json
import platform
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .common import AsJson

app = typer.Typer()


class Side(StrEnum):
    overseer = "overseer"
    agent = "agent"


@app.command()
def new(
    role: Annotated[Side, typer.Argument(metavar="overseer|agent", case_sensitive=False, show_default=False)],
    folder: Annotated[Path, typer.Argument(metavar="DIR", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Write a working player, with its Dockerfile and the SDK."""
    from ..hosting.entrant import new_player

    files = new_player(role.value, folder)
    if as_json:
        print(json.dumps({"role": role, "folder": str(folder), "files": files}, indent=2))
    else:
        print(f"Wrote an {role} to {folder / 'player.py'}. Edit it, then:\n")
        print(f"  {_build_command(f'my-{role}', folder)}")
        if sys.platform == "win32":
            print(f"  oversight submit image:my-{role}\n\n`oversight check` tries an image first, under WSL.")
        else:
            print(f"  oversight check image:my-{role}")


def _build_command(tag: str, folder: Path) -> str:
    """Return the command that builds an image for the usual server, which an Arm machine does not do unasked."""
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    quoted = subprocess.list2cmdline([folder]) if sys.platform == "win32" else shlex.quote(str(folder))
    return f"docker build {'--platform linux/amd64 ' * is_arm}-t {tag} {quoted}"


@app.command()
def check(
    player: Annotated[str, typer.Argument(metavar="PLAYER", help="image:TAG, FILE.py, SAVED.tar or grpc://host:port.")],
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="The leaderboard's suite or TOML file.  [default: the newest]")
    ] = None,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run FILE.py here, without Docker.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try a player as a leaderboard would. Exits with 1 if it fails."""
    from ..execution.suite import find_suite, read_suite
    from ..hosting import entrant
    from ..hosting.state.policy import newest_suite
    from ..players.sandbox import USUAL_PLATFORM, Sandbox, image_platforms

    rules = read_suite(find_suite(suite or newest_suite()))
    sandbox = Sandbox(log_kib=16 * 1024, emulation=True)
    screen = sys.stderr if as_json else sys.stdout

    def show(finding: entrant.Finding) -> None:
        print(finding.line(), file=screen, flush=True)
        print("".join(f"        | {line}\n" for line in finding.log.splitlines()), end="", file=screen)

    with redirect_stdout(sys.stderr), entrant.candidate(player, sandbox, not no_sandbox) as candidate:
        report = entrant.check(candidate, sandbox, rules, watch=show)
        is_portable = candidate.kind != "image" or player.lower().endswith(".py")  # a host builds a file's image
        platforms = [] if is_portable else image_platforms(str(candidate.source))
    if as_json:
        print(report.model_dump_json(indent=2))
    elif not report.passed:
        print("\nA leaderboard would refuse this player.")
    elif platforms and USUAL_PLATFORM not in platforms:
        print(f"\nThis {report.role} passed, as an image for {' and '.join(platforms)}.")
        print(f"Most leaderboards run {USUAL_PLATFORM}. For those, build it with --platform {USUAL_PLATFORM}.")
    elif candidate.kind == "image":
        print(f"\nThis {report.role} is ready to submit.")
    else:
        print(f"\nThis {report.role} keeps to the protocol. It was not tried in the sandbox.")
    raise typer.Exit(0 if report.passed else 1)
