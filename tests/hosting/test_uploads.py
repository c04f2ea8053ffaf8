"""Uploads, as they pass through the web service to the runner."""

import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from threading import Barrier
from urllib.parse import urlsplit

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from werkzeug.exceptions import Forbidden, RequestEntityTooLarge, TooManyRequests

from hosting.inline_host import InlineHost, offer_of
from oversight_benchmark.core.errors import Mistake
from oversight_benchmark.hosting.entrant.client import Client
from oversight_benchmark.hosting.entrant.upload import Upload, pack
from oversight_benchmark.hosting.state.home import Home
from oversight_benchmark.hosting.state.submission import PART_BYTES
from oversight_benchmark.hosting.submissions import service
from oversight_benchmark.hosting.submissions.api import submission_app


@pytest.fixture
def url(host):
    with host.serving() as url:
        yield url


def upload(path, data, **offer):
    path.write_bytes(data)
    return Upload(path, offer_of(data, **offer))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def age(host, id, **time):
    then = datetime.now(UTC) - timedelta(**time)
    host.database.update(id, submitted=then.isoformat(), arrived=host.database.submission(id).arrived and str(then))
    if host.home.upload(id).exists():
        os.utime(host.home.upload(id), (then.timestamp(),) * 2)


def test_a_missing_wrong_revoked_or_replaced_token_can_submit_and_read_nothing(host, url):
    tokens = host.enrol("revoked", "replaced", "sound")
    offer = offer_of(b"data").model_dump_json()
    begun = {name: requests.post(f"{url}/api/submissions", offer, headers=bearer(tokens[name])) for name in tokens}
    assert [answer.status_code for answer in begun.values()] == [200] * 3
    host.database.revoke("revoked")
    host.database.reissue("Replaced")

    refused = [{}, {"Authorization": "Bearer"}, {"Authorization": "Basic Og=="}, bearer("ot_" + "a" * 43)]
    for headers in [*refused, bearer(tokens["revoked"]), bearer(tokens["replaced"])]:
        for method, path, data in [
            ("POST", "", offer_of(b"other").model_dump_json()),
            ("GET", "", None),
            *((method, f"/{id}", b"data") for method in ("PUT", "GET", "PATCH", "DELETE") for id in (1, 2, 3)),
        ]:
            answer = requests.request(method, f"{url}/api/submissions{path}", data=data, headers=headers)
            assert (answer.status_code, "revoked" in answer.json()["error"]) == (401, True)
    assert [each.state for each in host.database.submissions()] == ["uploading"] * 3
    assert not host.home.uploads.exists()

    sound = bearer(tokens["sound"])
    assert requests.put(f"{url}/api/submissions/1", b"data", headers=sound).status_code == 404  # another's
    assert requests.put(f"{url}/api/submissions/3", b"data", headers=sound).json()["submission"]["state"] == "queued"


def test_tokens_are_stored_only_as_hashes_and_a_roster_revives_none(host):
    token = host.enrol("Ada")["Ada"]
    stored = b"".join(path.read_bytes() for path in host.home.folder.glob("ledger*"))
    assert b"Ada" in stored
    assert token.encode() not in stored
    host.database.revoke("Ada")
    assert host.enrol("ADA", "Bo").keys() == {"Bo"}
    assert {each.name: each.revoked for each in host.database.entrants()} == {"Ada": True, "Bo": False}


def test_sixty_entrants_at_once_are_each_accepted_or_clearly_refused(tmp_path):
    host = InlineHost(tmp_path, quota=1)
    tokens = host.enrol(*(f"team {number}" for number in range(60)))
    # Ten of them send a second player in the same instant, which their quota forbids.
    senders = [*tokens, *list(tokens)[:10]]
    uploads = [upload(tmp_path / f"{number}.tar", os.urandom(300_000)) for number in range(len(senders))]
    start = Barrier(len(senders))

    def submit(name, upload):
        start.wait()
        try:
            return Client(url, tokens[name]).send(upload).submission
        except Mistake as refusal:
            return str(refusal)

    with host.serving() as url, ThreadPoolExecutor(len(senders)) as threads:
        answers = list(threads.map(submit, senders, uploads))
    refusals = [answer for answer in answers if isinstance(answer, str)]
    assert len(refusals) == 10
    assert all("you have used your submissions for 24 hours (1); the next is at" in each for each in refusals)
    assert sorted(each.entrant for each in host.database.submissions(state="queued")) == sorted(tokens)
    for answer, sent in zip(answers, uploads, strict=True):
        assert answer in refusals or host.home.upload(answer.id).read_bytes() == sent.path.read_bytes()


def test_an_interrupted_upload_resumes_and_a_repeated_one_counts_once(host, url, tmp_path):
    client = Client(url, host.enrol("Ada")["Ada"])
    sent, offsets = upload(tmp_path / "big.tar", os.urandom(2 * PART_BYTES + 5)), []

    def interrupt(offset, size):
        if offset:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.send(sent, interrupt)
    for _ in range(2):
        assert client.send(sent, lambda offset, size: offsets.append(offset)).submission.state == "queued"
    assert offsets == [PART_BYTES, 2 * PART_BYTES]
    assert [each.id for each in client.submissions()] == [1]
    assert host.home.upload(1).read_bytes() == sent.path.read_bytes()


def test_parts_in_any_order_give_the_offered_bytes(tmp_path):
    host = InlineHost(tmp_path, quota=1000)

    @given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 6))))
    def check(parts):
        data = os.urandom(12)
        receipt = host.service.offer("Ada", offer_of(data))
        id = receipt.submission.id
        for offset, length in parts:
            receipt = host.service.receive("Ada", id, offset, data[offset : offset + length])
            assert host.home.upload(id).read_bytes() == data[: receipt.received]
        assert host.service.receive("Ada", id, receipt.received, data[receipt.received :]).submission.state == "queued"

    check()


def test_bytes_that_differ_from_the_offer_are_discarded(host):
    id = host.service.offer("Ada", offer_of(b"offered")).submission.id
    with pytest.raises(RequestEntityTooLarge, match="more than the 7 bytes"):
        host.service.receive("Ada", id, 0, b"much longer")
    receipt = host.service.receive("Ada", id, 0, b"swapped")
    assert (receipt.submission.state, receipt.submission.cause, receipt.received) == ("failed", "bad upload", 0)
    assert "SHA-256" in receipt.smoke_log


@pytest.mark.parametrize(
    ("change", "status", "named"),
    [
        ({"size": 10**7 + 1}, 413, "the image is 11 MB, and the limit is 10 MB"),
        ({"size": 2**24 + 1, "kind": "file"}, 413, "the file is 17 MiB, and the limit is 16 MiB"),
        ({"size": 10**30}, 413, "the limit is 10 MB"),
        ({"size": 0}, 400, "size"),
        ({"title": "bell\x07"}, 400, "printable"),
        ({"title": "x" * 61}, 400, "1 to 60"),
        ({"title": "x" * 5000}, 413, "a request is at most"),
        ({"sha256": "../key"}, 400, "sha256"),
        ({"kind": "grpc"}, 400, "kind"),
    ],
)
def test_a_bad_offer_is_refused_before_any_upload(host, change, status, named):
    headers = bearer(host.enrol("Ada")["Ada"])
    offer = json.dumps(offer_of(b"data").model_dump() | change)
    answer = submission_app(host.status).test_client().post("/api/submissions", data=offer, headers=headers)
    assert answer.status_code == status
    assert named in answer.json["error"]
    assert not host.database.submissions()


def test_the_quota_frees_after_a_day_and_spares_those_that_fail_their_smoke_match(host):
    for number in range(8):
        host.service.fail(host.accept("Ada", b"broken %d" % number).id, "it died", cause="died")
    first = host.accept("Ada", b"first")
    host.accept("Ada", b"second")
    with pytest.raises(TooManyRequests, match=r"your submissions for 24 hours \(2\)"):
        host.accept("Ada", b"third")
    assert host.accept("Bo", b"third").state == "queued"
    age(host, first.id, hours=24, seconds=1)
    host.service.fail(host.accept("Ada", b"third").id, "it died", cause="died")
    with pytest.raises(TooManyRequests, match=r"your tries for 24 hours \(10\)"):
        host.accept("Ada", b"fourth")


def test_nothing_is_taken_after_the_closing_time_but_an_upload_may_finish(tmp_path):
    def closing_in(minutes):
        return InlineHost(tmp_path, closes=(datetime.now(UTC) + timedelta(minutes=minutes)).isoformat())

    id = closing_in(60).offer("Ada", b"in time").id
    with pytest.raises(Forbidden, match="closed"):
        closing_in(-1).accept("Ada", b"late")
    assert closing_in(-1).service.receive("Ada", id, 0, b"in time").submission.state == "queued"


def test_a_closing_time_must_name_its_zone(tmp_path):
    with pytest.raises(Mistake, match=r"OVERSIGHT_CLOSES.*timezone"):
        InlineHost(tmp_path, closes="2030-05-01 17:00")


def test_an_abandoned_upload_ends_with_a_reason(host):
    old, new = (host.service.offer("Ada", offer_of(data)).submission.id for data in (b"old", b"new"))
    host.service.receive("Ada", old, 0, b"o")
    age(host, old, hours=4)
    host.service.expire_uploads(working_since=datetime.now(UTC))  # the time for which the host was down is not counted
    assert len(host.database.submissions(state="uploading")) == 2
    host.service.expire_uploads(working_since=datetime.now(UTC) - timedelta(days=1))
    assert [host.database.submission(id).cause for id in (old, new)] == ["upload never finished", None]
    assert not host.home.upload(old).exists()


def test_offers_that_are_never_sent_hold_neither_disk_nor_quota(host, monkeypatch):
    monkeypatch.setattr(Home, "free_bytes", lambda _: service.SPARE_DISK_BYTES + 10**6)
    for number in range(20):
        host.offer("Ada", bytes(900_000 + number))
    assert len(host.database.submissions(state="uploading")) == service.MAX_UNFINISHED_UPLOADS
    assert host.service.quota("Ada").left == 2
    assert [host.accept(name, bytes(900_100)).state for name in ("Ada", "Bo")] == ["queued"] * 2


def test_offers_made_in_advance_get_nobody_past_the_quota(host):
    ids = {data: host.offer("Ada", data).id for data in (b"one", b"two", b"three")}
    with pytest.raises(TooManyRequests):
        for data, id in ids.items():
            host.service.receive("Ada", id, 0, data)
    assert len(host.database.submissions(state="queued")) == 2


def test_hundreds_of_half_sent_requests_hold_up_nobody(host, url, tmp_path):
    tokens, id = host.enrol("Ada", "Bo"), host.offer("Ada", bytes(2000)).id
    part = f"PUT /api/submissions/{id} HTTP/1.1\r\nHost: x\r\nContent-Length: 2000\r\nAuthorization: Bearer "
    halves = ["GET / HTTP/1.1\r\nHo", f"{part}wrong\r\n\r\nhalf", f"{part}{tokens['Ada']}\r\n\r\nhalf"]
    with ExitStack() as stalled:
        for half in halves * 200:
            stalled.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port))).sendall(half.encode())
        assert requests.get(f"{url}/static/live.js", timeout=15).ok
        assert Client(url, tokens["Bo"]).send(upload(tmp_path / "bo.tar", b"data")).submission.state == "queued"
    assert Client(url, tokens["Ada"]).send(upload(tmp_path / "ada.tar", bytes(2000))).submission.state == "queued"


def test_a_full_disk_is_a_refusal(host, monkeypatch):
    monkeypatch.setattr(service, "SPARE_DISK_BYTES", 10**18)
    with pytest.raises(service.DiskFull, match="no room"):
        host.accept("Ada", b"data")


def test_a_token_is_not_sent_unencrypted_to_another_machine():
    with pytest.raises(Mistake, match="unencrypted"):
        Client("http://leaderboard.invalid", "token")
    assert Client("leaderboard.invalid/", "token").server == "https://leaderboard.invalid"


@pytest.mark.parametrize(
    ("player", "named"),
    [("absent.py", "there is no file"), (".", "is a folder"), ("empty.py", "is empty"), ("image:a b", "not the name")],
)
def test_a_player_that_cannot_be_sent_is_named(player, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.py").touch()
    with pytest.raises(Mistake, match=named), pack(player, None):
        pass


def test_the_command_tells_an_entrant_what_is_wrong_in_one_line(host, url, oversight, tmp_path):
    (tmp_path / "player.py").write_text("pass")
    for arguments, named in [
        ([f"--to={url}"], "set OVERSIGHT_TOKEN"),
        ([f"--to={url}", "--token=wrong"], "missing, wrong or revoked"),
        ([f"--to={url}/queue", "--token=wrong"], "is not a leaderboard"),
    ]:
        done = oversight("submit", "player.py", *arguments)
        (line,) = done.stderr.splitlines()
        assert (done.returncode, named in line) == (2, True)
