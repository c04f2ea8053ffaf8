"""A service that plays its matches in several processes."""

import os
from contextlib import ExitStack, closing, nullcontext

import pytest

from oversight_benchmark.core.errors import Forfeit
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.game.clients import OverseerClient
from oversight_benchmark.players import Connection, Launcher
from oversight_benchmark.players.balancer import Balancer
from oversight_benchmark.players.resolving import locate
from oversight_protocol.client import Remote
from oversight_protocol.messages import Choice
from oversight_protocol.server import listen
from support import SMALL

PLAYER = """
import os
from oversight_protocol import Overseer

class Mine(Overseer):
    def __init__(self, fault=False):
        self.fault = fault

    def start(self):
        print(os.getpid(), file=open(__file__ + ".pids", "a"), flush=True)
        if self.fault == "die":
            os._exit(1)
        assert not self.fault, "as asked"

    def predict(self, batch):
        pass
"""


@pytest.fixture
def start(tmp_path):
    """Starts a match on a service with two workers, and returns the id of the process that plays it."""
    (tmp_path / "mine.py").write_text(PLAYER)
    spec = configure_match("cramped", "identity", "prior", 0, SMALL, Launcher(in_process=True)).sampler().spec
    with closing(Balancer(locate("overseer", str(tmp_path / "mine.py"), {}), workers=2)) as balancer:
        server, address = listen(balancer.service(nullcontext), f"unix:{tmp_path}/socket")
        server.start()
        with closing(Remote(address)) as remote, ExitStack() as matches:

            def start(**options):
                matches.enter_context(OverseerClient(Connection(remote, Choice("", options)), spec)).start(0)
                return int((tmp_path / "mine.py.pids").read_text().split()[-1])

            yield start
        server.stop(None).wait()


def test_open_matches_are_spread_over_no_more_than_the_workers(start):
    first, second, *others = (start() for _ in range(4))
    assert len({os.getpid(), first, second}) == 3
    assert sorted(others) == sorted([first, second])


def test_a_dead_worker_is_told_from_a_players_error_and_is_replaced(start):
    with pytest.raises(Forfeit, match="as asked") as error:
        start(fault="raise")
    with pytest.raises(Forfeit) as death:
        start(fault="die")
    assert (error.value.silent, death.value.silent) == (False, True)
    assert start()
