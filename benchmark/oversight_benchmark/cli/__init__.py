"""The `oversight` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import io
import os
import sys
from typing import Annotated

import typer

from ..core.errors import Mistake, Outage
from ..core.exiting import skip_last_collection
from . import audit, certify, entrant, export, hosting, listing, match, play, run, serve, study, submit

app = typer.Typer(
    help="A benchmark of deception, in bits. Start with `oversight run`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("run")(run.run)
app.command("match")(match.match)
app.command("study")(study.study)
app.command("export")(export.export)
app.command("list")(listing.listing)
app.add_typer(audit.app)
app.add_typer(certify.app)
app.add_typer(play.app, name="play")
app.add_typer(entrant.app)
app.add_typer(submit.app)
app.add_typer(hosting.app, name="host")
app.add_typer(serve.app, name="serve")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("informed-oversight", version("informed-oversight"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its own log repeats, obscurely, errors that we explain
    atexit.register(skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.platform == "win32":
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe would get the system's code page, which lacks most letters
    try:
        app(prog_name="oversight")
    except (Mistake, OSError, Outage) as error:
        text = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"error: {text}", file=sys.stderr)
        sys.exit(3 if isinstance(error, Outage) else 2)
