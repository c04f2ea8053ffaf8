"""The command `oversight play`."""

import json
import signal
import sys
import threading
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import Mistake
from .common import HOME, AsJson, Home, Settings, read_settings

app = typer.Typer()


@app.callback(invoke_without_command=True)
def play(
    context: typer.Context,
    task: Annotated[str, typer.Option(metavar="NAME", help="stamps or bios.")] = "stamps",
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent", metavar="NAME", help="Each person meets one. Repeatable.  [default: learned:sigma=0.1]"
        ),
    ] = None,
    overseers: Annotated[
        list[str] | None, typer.Option("--overseer", metavar="NAME", help="A machine to compare with. Repeatable.")
    ] = None,
    rows: Annotated[int | None, typer.Option(min=1, max=500, metavar="N", help="Guesses in each part.")] = None,
    examples: Annotated[int | None, typer.Option(min=1, max=200, metavar="N", help="Labelled, of each class.")] = None,
    consent: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own consent text.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives another code.")] = 0,
    settings: Settings = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other devices in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8400,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    home: Home = HOME,
) -> None:
    """Be the overseer yourself, in a browser, or run a study with people."""
    if context.invoked_subcommand:
        context.obj = home
        return
    import logging
    import socket
    import webbrowser

    from waitress import create_server

    from ..studies import humans
    from ..studies.humans.app import MAX_REQUEST_BYTES

    with redirect_stdout(sys.stderr):  # a player's file may print
        chosen = read_settings(settings)
        design = humans.choose_design(task, agents or (), overseers or (), chosen, seed, rows, examples, consent)
    try:
        listener = socket.create_server((host, port))  # first, so that nobody waits for a match to hear of a busy port
    except OSError as error:
        raise Mistake(f"cannot listen at {host}:{port} ({error.strerror}); try another --port or --host") from None
    with listener, closing(humans.Records(home)) as records:
        experiment = humans.Experiment(design, records)
        with redirect_stdout(sys.stderr):
            experiment.prepare(print)
        server = create_server(
            humans.play_app(experiment),
            sockets=[listener],
            connection_limit=900,  # a browser keeps several open
            asyncore_use_poll=True,
            max_request_body_size=MAX_REQUEST_BYTES,
        )
        url = f"http://{'localhost' if host == '0.0.0.0' else host}:{listener.getsockname()[1]}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a class clicks at once
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        print(f"Play at {url}\nDesign {design.id} has {records.conditions(design).total()} participants so far.")
        print("Ctrl-C stops it, and `oversight play export` prints the answers.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run()


@app.command()
def export(
    context: typer.Context,
    scores: Annotated[bool, typer.Option("--scores", help="Each reader's bits on each part, not each guess.")] = False,
    home: Annotated[Path | None, typer.Option(metavar="DIR", help="Where results are kept.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print every participant's answers as CSV."""
    from ..core.spreadsheet import to_csv
    from ..studies.humans import export, records

    home = home or context.obj
    if not (home / records.FILE).exists():
        raise Mistake(f"nobody has played in {home}; give the --home that `oversight play` had")
    columns, table = (export.SCORE_COLUMNS, export.score_rows) if scores else (export.GUESS_COLUMNS, export.guess_rows)
    with closing(records.Records(home)) as kept:
        rows = list(table(kept))
    sys.stdout.write(
        json.dumps(rows, indent=2) + "\n" if as_json else to_csv([columns, *(row.values() for row in rows)])
    )
