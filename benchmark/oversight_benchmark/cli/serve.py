"""The commands that run one service each."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import Mistake
from .common import HOME, Home
from .hosting.common import need_unix

app = typer.Typer(
    help="Run one service, with Prometheus metrics. `docker compose up` runs them all.", no_args_is_help=True
)

Host = Annotated[str, typer.Option(help="The interface to listen on. There is no TLS or login.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port. With 0, a free one is chosen and logged.")]
MetricsPort = Annotated[int, typer.Option(min=0, max=65535, help="The port for /metrics. With 0, there is none.")]
Default = Annotated[
    str,
    typer.Argument(
        metavar="[PLAYER]",
        help="A file.py:Class, or the reference player for callers that name none.",
        show_default=True,
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Processes that play.  [default: one for each core, or 1 for a file]"),
]
Public = Annotated[Path, typer.Option(metavar="DIR", help="The files that the runner writes and the pages show.")]
LOOPBACK, PUBLIC = "127.0.0.1", HOME / "public"


@app.command()
def agent(
    player: Default = "learned",
    host: Host = LOOPBACK,
    port: Port = 50051,
    metrics_port: MetricsPort = 9451,
    workers: Workers = None,
) -> None:
    """Serve the reference agents, or one of your own."""
    _serve_players("agent", player, host, port, metrics_port, workers)


@app.command()
def overseer(
    player: Default = "mlp",
    host: Host = LOOPBACK,
    port: Port = 50052,
    metrics_port: MetricsPort = 9452,
    workers: Workers = None,
) -> None:
    """Serve the reference overseers, or one of your own."""
    _serve_players("overseer", player, host, port, metrics_port, workers)


@app.command()
def archive(host: Host = LOOPBACK, port: Port = 50053, metrics_port: MetricsPort = 9453, home: Home = HOME) -> None:
    """Serve the archive of explanations, which is kept in HOME."""
    from oversight_services.servers.serving import serve_archive

    serve_archive(home / "archive.sqlite", f"{host}:{port}", (host, metrics_port) if metrics_port else None)


@app.command()
def runner(
    host: Host = LOOPBACK,
    port: Port = 8001,
    metrics_port: MetricsPort = 9454,
    home: Home = HOME,
    public: Public = PUBLIC,
    stay_up: Annotated[
        bool, typer.Option("--stay-up", help="Report a bad setting or suite on the site, and do not exit.")
    ] = False,
) -> None:
    """Referee a hosted leaderboard. docs/hosting.md lists its settings."""
    need_unix()

    from ..hosting.scheduler.startup import serve_runner
    from ..hosting.state import home as files

    serve_runner(files.Home(home), public, os.environ, host, port, metrics_port, stay_up)


@app.command()
def web(
    host: Host = LOOPBACK,
    port: Port = 8000,
    metrics_port: MetricsPort = 9455,
    public: Public = PUBLIC,
    runner: Annotated[str, typer.Option(metavar="URL", help="Where submissions go.")] = f"http://{LOOPBACK}:8001",
    dist: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder with this version's wheel, for entrants to install.")
    ] = None,
) -> None:
    """Serve a hosted leaderboard's pages, and pass submissions to its runner."""
    need_unix()

    from ..hosting.web import serve_web

    serve_web(public, runner, host, port, metrics_port, max(dist.glob("*.whl"), default=None) if dist else None)


def _serve_players(
    role: Literal["agent", "overseer"], name: str, host: str, port: int, metrics_port: int, workers: int | None
) -> None:
    from ..core.threads import ONE_THREAD

    os.environ.update(ONE_THREAD)  # before numpy loads

    import loky

    from oversight_protocol.servicer import player_service
    from oversight_services.servers.serving import serve_players

    from ..players import Launcher, resolve
    from ..players.balancer import Balancer
    from ..players.launcher import registry_of
    from ..players.resolving import locate

    if locate(role, name, {}).kind not in ("reference", "file"):
        raise Mistake(f"{name} is neither a reference {role} nor a file")
    player = resolve(role, name, Launcher(in_process=True))
    workers = workers or (1 if player.file else loky.cpu_count())  # a file may load a model that fits only once
    addresses = f"{host}:{port}", (host, metrics_port) if metrics_port else None
    if workers == 1:
        serve_players(role, partial(player_service, role, registry_of(player)), *addresses, workers)
    else:
        with closing(Balancer(player, workers)) as balancer:
            serve_players(role, balancer.service, *addresses, workers)
