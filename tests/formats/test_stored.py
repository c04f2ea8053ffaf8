"""What users stored must open in every later version. The files in `format-1` are never regenerated."""

import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from oversight_benchmark import Mistake
from oversight_benchmark.execution.store import Store
from oversight_benchmark.game.referee import examine
from oversight_benchmark.game.rules import Limits
from oversight_benchmark.game.transcript import Transcript
from oversight_benchmark.players import Launcher, resolve
from oversight_benchmark.studies.store import StudyStore
from oversight_protocol import bits, codec, softmax
from oversight_protocol.v1 import game_pb2 as pb
from oversight_services.archive import ExplanationStore

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture
def home(tmp_path):
    for dump in FORMAT_1.glob("*.sql"):
        with closing(sqlite3.connect(tmp_path / f"{dump.stem}.sqlite")) as database:
            database.executescript(dump.read_text())
    return tmp_path


def keys(home, file, table):
    with closing(sqlite3.connect(home / file)) as database:
        return [SimpleNamespace(key=key) for (key,) in database.execute(f"SELECT key FROM {table}")]


def test_a_store_and_its_archive_open_whole(home):
    plays, exams = (keys(home, "results.sqlite", table) for table in ("plays", "exams"))
    store, archive = Store(home), ExplanationStore(home / "archive.sqlite")
    assert len(store.played(plays)) == len(store.examined(exams)) == 2
    for play in plays:
        transcript = Transcript.from_bytes(dict(store.transcripts())[play.key])
        data = transcript.exam
        read = bits(softmax(data.decoder(data.x[data.scored])), data.s[data.scored], transcript.spec.prior)
        assert read == pytest.approx(store.played([play])[play.key].exam.agent_bits, abs=1e-4)
        archived = [codec.parse(pb.Explanation, each).round for each in archive.before(play.key, 2)]
        assert archived == [each.round for each in transcript.earlier] == [0, 1]


def test_a_studys_readings_open_whole(home):
    [observation] = StudyStore(home).read(each.key for each in keys(home, "studies.sqlite", "readings")).values()
    assert observation.measures["quality_gain"] == pytest.approx(1)


def test_a_new_overseer_can_be_examined_on_a_stored_transcript():
    transcript, launcher = Transcript.from_bytes((FORMAT_1 / "transcript.bin").read_bytes()), Launcher(in_process=True)
    with launcher.connect(resolve("overseer", "repair", launcher)) as overseer:
        assert examine(transcript, overseer, "archive", Limits(), 0) > 0.5


def test_a_newer_transcript_is_refused():
    stored = pb.Transcript.FromString((FORMAT_1 / "transcript.bin").read_bytes())
    stored.format = 99
    with pytest.raises(Mistake, match="newer informed-oversight: upgrade"):
        Transcript.from_bytes(stored.SerializeToString())


def test_a_newer_store_is_refused_and_left_as_it_was(home, oversight):
    with closing(sqlite3.connect(home / "results.sqlite")) as database, database:
        database.execute("INSERT INTO _sqlite_migrations (migration_set, name, applied_at) VALUES ('results', 'x', '')")
    done = oversight("run", "--home", home)
    assert done.returncode == 2
    assert "newer informed-oversight: upgrade" in done.stderr
    assert len(keys(home, "results.sqlite", "plays")) == 2
