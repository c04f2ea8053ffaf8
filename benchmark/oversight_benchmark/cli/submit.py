"""The commands with which an entrant talks to a leaderboard."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import Mistake
from .common import HOME, AsJson, Home, Workers, progress_bars
from .run import play_suite

if TYPE_CHECKING:
    from ..hosting.entrant.client import Status
    from ..hosting.state.submission import Listing

app = typer.Typer()

LOCAL = "http://localhost:8000"
Server = Annotated[str, typer.Option("--to", envvar="OVERSIGHT_SERVER", metavar="URL", help="The leaderboard.")]
Token = Annotated[str | None, typer.Option(envvar="OVERSIGHT_TOKEN", metavar="TEXT", help="From the organiser.")]
AllowHttp = Annotated[bool, typer.Option("--allow-http", help="Send the token to another machine unencrypted.")]
Id = Annotated[int, typer.Argument(metavar="ID", min=1, help="The number of one of your submissions.")]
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
    from ..hosting.entrant.privacy import check_no_secrets
    from ..hosting.entrant.progress_text import shown_name
    from ..hosting.entrant.upload import pack
    from ..hosting.state.submission import Change

    client, say = Client(server, token, allow_http), _printer(as_json)
    # This also finds a wrong token before an image is packed.
    earlier = {each.id: each.title for each in client.submissions() if each.state != "uploading"}
    say(f"Packing {player}")
    with pack(player, title, client.site().platform) as upload, progress_bars() as progress:
        check_no_secrets(upload, client.token)
        sent = client.send(upload, lambda done, size: progress("MB sent", done // 10**6, size // 10**6)).submission
    if title and sent.title != upload.offer.title:
        sent = client.change(sent.id, Change(title=title))
    if (id := sent.id) not in earlier:
        say(f"Accepted as #{id}.")
    elif sent.title == earlier[id]:
        say(f"You had already sent this as #{id}.")
    else:
        say(f"You had already sent this as #{id}. It is now called {shown_name(sent)}")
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
    """List your submissions and your quota, or follow one submission with the log of its smoke match."""
    from ..hosting.entrant.client import Client
    from ..hosting.entrant.progress_text import listing_line, quota_line

    client = Client(server, token, allow_http)
    if id:
        _report(client.follow(id), no_wait, as_json)
    elif as_json:
        print(json.dumps([each.model_dump(mode="json") for each in client.submissions()], indent=2))
    else:
        print("\n".join(map(listing_line, client.submissions())) or "You have submitted nothing.")
        print(quota_line(client.quota()))


@app.command()
def quota(server: Server = LOCAL, token: Token = None, allow_http: AllowHttp = False, as_json: AsJson = False) -> None:
    """Say how many submissions you have left, and when you get the next."""
    from ..hosting.entrant.client import Client
    from ..hosting.entrant.progress_text import quota_line

    found = Client(server, token, allow_http).quota()
    print(found.model_dump_json(indent=2) if as_json else quota_line(found))


@app.command()
def cancel(
    id: Id, server: Server = LOCAL, token: Token = None, allow_http: AllowHttp = False, as_json: AsJson = False
) -> None:
    """Take back a submission that is not ranked yet. Before its smoke match has passed, that costs no quota."""
    from ..hosting.entrant.client import Client

    _show(Client(server, token, allow_http).cancel(id), as_json)


@app.command()
def rename(
    id: Id,
    title: Annotated[str, typer.Argument(metavar="TITLE", help="Its new name on the boards.")],
    server: Server = LOCAL,
    token: Token = None,
    allow_http: AllowHttp = False,
    as_json: AsJson = False,
) -> None:
    """Give one of your submissions a new title."""
    from ..hosting.entrant.client import Client
    from ..hosting.state.submission import Change, tidy_name

    try:
        title = tidy_name(title)
    except ValueError as error:
        raise Mistake(str(error)) from None
    _show(Client(server, token, allow_http).change(id, Change(title=title)), as_json)


@app.command()
def choose(
    id: Id,
    undo: Annotated[bool, typer.Option("--undo", help="Let your best entry play the final again.")] = False,
    server: Server = LOCAL,
    token: Token = None,
    allow_http: AllowHttp = False,
    as_json: AsJson = False,
) -> None:
    """Choose the agent or the overseer with which you play the final, in place of your best."""
    from ..hosting.entrant.client import Client
    from ..hosting.state.submission import Change

    _show(Client(server, token, allow_http).change(id, Change(chosen=not undo)), as_json)


@app.command()
def score(
    player: Annotated[str, typer.Argument(metavar="PLAYER", help="FILE.py, image:TAG or grpc://host:port.")],
    server: Server = LOCAL,
    suite: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="A suite to use.  [default: the leaderboard's]")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="How many public seeds.")] = 1,
    workers: Workers = None,
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Score a player on this machine, beside the leaderboard's reference players. It uses no token or quota."""
    from ..hosting.entrant.client import Client
    from ..hosting.entrant.scoring import fetch_suite, role_of

    with redirect_stdout(sys.stderr):  # the player's file may print as it loads
        role = role_of(player)
    options = {f"{role}s": [player], "settings": {"seeds": str(seeds)}, "workers": workers}
    with tempfile.TemporaryDirectory(prefix="oversight-") as scratch:
        file = suite or fetch_suite(Client(server, None, public=True), Path(scratch))
        play_suite(file, home, None, as_json, folder=None if suite else Path(), **options)


def _show(submission: "Listing", as_json: bool) -> None:
    from ..hosting.entrant.progress_text import listing_line

    print(submission.model_dump_json(indent=2) if as_json else listing_line(submission))


def _printer(as_json: bool) -> Callable[[str], None]:
    """Return the function that prints progress. With --json, standard output is kept for the document."""
    return partial(print, file=sys.stderr if as_json else sys.stdout, flush=True)


def _report(statuses: Iterable["Status"], once: bool, as_json: bool) -> None:
    from ..hosting.entrant.progress_text import progress_lines

    say, said = _printer(as_json), set[object]()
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
