"""A container's log, without an engine."""

from types import SimpleNamespace

from oversight_benchmark.players.sandbox import Sandbox
from oversight_benchmark.players.sandbox.output import ContainerLog


def test_a_flush_between_two_matches_splits_no_line_and_loses_none(tmp_path):
    streams = SimpleNamespace(output=lambda: [b"one\ntw", b"o\nthr"], close=lambda: None)
    log = ContainerLog(streams, Sandbox(log=tmp_path / "log"))
    log._reader.join()
    log.flush()
    assert (tmp_path / "log").read_text() == "one\ntwo\n"
    log.close()
    assert (tmp_path / "log").read_text() == "one\ntwo\nthr\n"
