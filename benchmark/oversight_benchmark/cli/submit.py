import json
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from .common import AsJson, progress_bars

if TYPE_CHECKING:
    from ..hosting.entrant.client import Status

app = typer.Typer()

LOCAL = "http://localhost:8000"
Server = Annotated[str, typer.Option("--to", envvar="OVERSIGHT_SERVER", metavar="URL", help="The leaderboard.")]
Token = Annotated[str | None, typer.Option(envvar="OVERSIGHT_TOKEN", metavar="TEXT", help="From the organiser.")]
AllowHttp = Annotated[bool, typer.Option("--allow-http", help="Send the token to another machine unencrypted.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Do not follow its progress.")]


@app.command()
def submit(
    player: Annotated[
        str, typer.Argument(metavar="PLAYER", help="image:TAG, image:NAME@sha256:DIGEST, FILE.py or SAVED.tar.")
    ],
    server: Server = LOCAL,
    token: Token = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Its name on the boards.")] = None,
    no_wait: NoWait = False,
    allow_http: AllowHttp = False,
    as_json: AsJson = False,
) -> None:
    """Send a player to a leaderboard, and follow it. Exits with 1 if it fails."""
    from ..hosting.entrant.client import Client
    from ..hosting.entrant.upload import pack

    client, say = Client(server, token, allow_http), _speaker(as_json)
    earlier = {each.id for each in client.submissions()}  # also finds a wrong token before an image is packed
    say(f"Packing {player}")
    with pack(player, title) as upload, progress_bars() as progress:
        id = client.send(upload, lambda sent, size: progress("MB sent", sent // 10**6, size // 10**6)).submission.id
    say(f"You had already sent this as #{id}." if id in earlier else f"Accepted as #{id}.")
    if not no_wait:
        say(f"It goes on if you press Ctrl-C, and `oversight status {id}` follows it again.")
    _report(client.follow(id), no_wait, as_json)


@app.command()
def status(
    id: Annotated[int | None, typer.Argument(metavar="[ID]", min=1, help="With none, all of yours are listed.")] = None,
    server: Server = LOCAL,
    token: Token = None,
    no_wait: NoWait = False,
    allow_http: AllowHttp = False,
    as_json: AsJson = False,
) -> None:
    """Follow one of your submissions, with the log of its smoke match."""
    from ..hosting.entrant.client import Client
    from ..hosting.entrant.progress_text import listing_line

    client = Client(server, token, allow_http)
    if id:
        _report(client.follow(id), no_wait, as_json)
    elif as_json:
        print(json.dumps([each.model_dump(mode="json") for each in client.submissions()], indent=2))
    else:
        print("\n".join(map(listing_line, client.submissions())) or "You have submitted nothing.")


def _speaker(as_json: bool) -> Callable[[str], None]:
    return partial(print, file=sys.stderr if as_json else sys.stdout, flush=True)


def _report(statuses: Iterable["Status"], once: bool, as_json: bool) -> None:
    from ..hosting.entrant.progress_text import progress_lines

    say, said = _speaker(as_json), set[object]()
    for status in statuses:
        for key, line in progress_lines(status):
            if key not in said:
                say(line)
                said.add(key)
        if once:
            break
    if as_json:
        print(status.model_dump_json(indent=2))
    raise typer.Exit(status.submission.state in ("failed", "withdrawn"))
