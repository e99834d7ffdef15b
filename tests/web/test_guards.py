"""Access control and resource limits of both servers. Every test listens on loopback."""

import argparse
import asyncio
import http.client
import socket
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cache

import numpy as np
import pytest
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from fagans_fast import FagansError
from fagans_fast.cli import main, serve
from fagans_fast.study import app as study_app
from fagans_fast.web import connections
from fagans_fast.web.access import Access, new_token
from fagans_fast.web.limits import Limits
from fagans_fast.web.worker_pool import WorkerPool
from tests.support import raters
from tests.support.photos import portrait
from tests.support.samples import encoded
from tests.support.serving import OPEN, TIMEOUT, serving, studio

TOKEN = "a-token-for-the-tests"


@pytest.fixture(params=["studio", "study"])
def start_server(request, tmp_path):
    def study(access):
        made = raters.new_study(tmp_path, raters.design(), 1)
        return serving(study_app.create_app(made, access), access)

    return studio if request.param == "studio" else study


def test_foreign_hosts_and_origins_are_refused(start_server):
    with start_server(OPEN) as client:
        own = f"127.0.0.1:{client.base_url.port}"
        for host in (own, "localhost:9000", "LOCALHOST", "[::1]:80"):
            assert client.get("/", headers={"Host": host}).status_code == 200
        for host in ("photos.example", "localhost.example", "127.0.0.1.example", "a@localhost", ""):
            refused = client.get("/common/base.css", headers={"Host": host})
            assert refused.status_code == 403
            assert "host" in refused.json()["detail"]
        assert client.get("/", headers={"Origin": f"http://{own}"}).status_code == 200
        for origin in ("https://photos.example", "null", "http://127.0.0.1:1", ""):
            assert client.post("/next", headers={"Origin": origin}).status_code == 403
        headers = client.get("/").headers
        assert headers["cache-control"] == "no-store"
        assert "default-src 'self'" in headers["content-security-policy"]


def test_the_token_is_taken_as_a_header_or_from_the_link(start_server):
    with start_server(Access(names=("photos.example",), token=TOKEN)) as client:
        for path in ("/", "/common/base.css", "/api/about", "/?token=wrong", "/?token=é"):
            assert client.get(path).status_code == 401
        assert client.get("/", headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
        proxied = {"Host": "photos.example", "Origin": "https://photos.example"}
        assert client.get("/", headers=proxied | {"Authorization": f"Bearer {TOKEN}"}).is_success
        moved = client.get("/", params={"token": TOKEN, "rater": "a b"})
        assert moved.headers["location"] == "./?rater=a+b"
        assert "HttpOnly" in moved.headers["set-cookie"]
        assert client.get("/common/base.css").status_code == 200


def access_for(*words):
    parser = argparse.ArgumentParser()
    serve.add_arguments(parser)
    return serve.access_from(parser.parse_args(words), new_token)


def test_only_loopback_needs_no_token(monkeypatch):
    monkeypatch.delenv("FAGANS_TOKEN", raising=False)
    assert access_for() == Access("127.0.0.1")
    assert access_for("--host", "::1").token is None
    shared = [
        "--host=0.0.0.0",
        "--host=",
        "--host=::",
        "--host=192.0.2.1",
        "--allow-host=a.example",
    ]
    assert len({access_for(word).token for word in shared} - {None}) == len(shared)
    with pytest.raises(FagansError, match="needs a token"):
        Access("0.0.0.0")
    monkeypatch.setenv("FAGANS_TOKEN", TOKEN)
    assert access_for().token == TOKEN
    monkeypatch.setenv("FAGANS_TOKEN", "short")
    with pytest.raises(FagansError, match="16 or more"):
        access_for()


def test_a_shared_server_accepts_ip_addresses_but_no_unknown_host_name():
    def check(host):
        headers = [(b"host", host.encode()), (b"authorization", f"Bearer {TOKEN}".encode())]
        scope = {"type": "http", "path": "/docs", "headers": headers}
        return Access("0.0.0.0", token=TOKEN).check(HTTPConnection(scope))

    assert check("192.0.2.1:8421") is check(socket.gethostname()) is None
    with pytest.raises(HTTPException, match="403"):
        check("photos.example:8421")


@contextmanager
def unfinished_upload(client, length, sent=b"\xff", path="/api/faces"):
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=TIMEOUT)
    with closing(connection):
        connection.request("POST", path, sent, {"Content-Length": str(length)})
        yield connection


def wait_for_status(send, status):
    deadline = time.monotonic() + TIMEOUT
    while (response := send()).status_code != status:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return response


def test_a_large_upload_is_refused_before_it_is_received():
    with studio(limits=Limits(upload=10**5)) as client:
        with unfinished_upload(client, 10**12) as connection:
            assert connection.getresponse().status == 413
        chunked = client.post("/api/enhance", content=(bytes(10**4) for _ in range(11)))
        assert chunked.status_code == 413
        assert "0.1 MB" in chunked.json()["detail"]
        assert client.post("/api/enhance", content=bytes(10**5)).status_code == 415


def test_a_full_queue_answers_503_and_recovers(monkeypatch):
    started, finish = threading.Semaphore(0), threading.Event()

    async def slow_work(*_):
        started.release()
        await asyncio.to_thread(finish.wait, TIMEOUT)
        raise ValueError("done")

    with studio(limits=Limits(queue=2)) as client:
        monkeypatch.setattr(WorkerPool, "process", slow_work)
        with unfinished_upload(client, 1) as first, unfinished_upload(client, 1):
            assert all(started.acquire(timeout=TIMEOUT) for _ in range(2))
            busy, health = client.post("/api/faces", content=b"a"), client.get("/api/about")
            finish.set()
            assert first.getresponse().status == 422
        assert (busy.status_code, health.status_code) == (503, 200)
        assert "queue" in busy.json()["detail"]
        assert busy.headers["retry-after"] == "1"
        wait_for_status(lambda: client.post("/api/faces", content=b"a"), 422)


def test_memory_is_charged_for_received_bytes_not_declared_length():
    with studio() as client, ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(unfinished_upload(client, 250_000_000))
        assert client.get("/api/about").status_code == 200
        assert client.post("/api/faces", content=encoded(portrait(), "JPEG")).status_code == 200


def test_unfinished_uploads_do_not_fill_the_studys_queue(tmp_path, monkeypatch):
    monkeypatch.setattr(study_app, "LIMITS", Limits(upload=4000, queue=2))
    app = study_app.create_app(raters.new_study(tmp_path, raters.design(), 1), OPEN)
    with serving(app) as client, ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(unfinished_upload(client, 100, path="/next"))
        assert [client.get("/").status_code for _ in range(3)] == [200] * 3
        assert client.post("/next", json={}).status_code != 503


def test_uploads_share_a_memory_budget_and_a_stalled_one_is_dropped():
    limits = Limits(upload=1000, memory=1500)
    with studio(limits=limits) as client, unfinished_upload(client, 1000, bytes(900)) as stalled:
        client.get("/api/about")
        busy = wait_for_status(lambda: client.post("/api/faces", content=bytes(700)), 503)
        assert "memory" in busy.json()["detail"]
        assert client.post("/api/faces", content=bytes(600)).status_code == 415
        stalled.send(b"a")  # One byte does not count as progress.
        wait_for_status(lambda: client.post("/api/faces", content=bytes(1000)), 415)
        assert stalled.getresponse().status == 408


def test_a_slow_but_steady_upload_does_not_time_out():
    photo = encoded(portrait(), "JPEG")

    def slowly():
        for part in np.array_split(np.frombuffer(photo, np.uint8), 10):
            time.sleep(0.25)
            yield part.tobytes()

    with studio(limits=Limits(timeout=1)) as client:
        assert len(client.post("/api/faces", content=slowly()).json()["faces"]) == 1


@cache
def large_file():
    """A file without a face, so it is returned unchanged, and larger than a socket's buffer."""
    return encoded(portrait()[:8, :8], "JPEG") + bytes(20_000_000)


@contextmanager
def unread_response(client):
    with unfinished_upload(client, len(large_file()), large_file(), "/api/enhance") as connection:
        yield connection.getresponse()


def test_a_slow_reader_takes_no_queue_slot_and_is_dropped_for_memory():
    limits = Limits(upload=25_000_000, queue=1, memory=45_000_000)
    with studio(limits=limits) as client, unread_response(client) as response:
        assert client.post("/api/faces", content=b"a").status_code == 415
        wait_for_status(lambda: client.post("/api/faces", content=bytes(10**7)), 415)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()


def is_closed_soon(connection, trickle=b""):
    """Whether the server closes it within 10 s, while `trickle` is sent ten times a second."""
    connection.settimeout(0.1)
    for _ in range(100):
        try:
            connection.sendall(trickle)
            if not connection.recv(10**6):
                return True
        except TimeoutError:
            continue
        except ConnectionError:
            return True
    return False


def test_a_stalled_client_times_out():
    with studio(limits=Limits(timeout=1)) as client, unread_response(client) as response:
        with unfinished_upload(client, 100) as connection:
            assert connection.getresponse().status == 408
        time.sleep(0.5)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()


@pytest.mark.parametrize(
    ("start", "trickle"),
    [
        (b"", b""),
        (b"GET / HTTP/1.1\r\nX: ", b"a"),
        (b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\nGET /", b"a"),
        (b"POST /nowhere HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n", b"a"),
    ],
    ids=["idle", "headers", "second headers", "refused body"],
)
def test_a_connection_without_a_request_is_closed(start, trickle):
    with (
        studio(limits=Limits(timeout=0.3)) as client,
        socket.create_connection(("127.0.0.1", client.base_url.port)) as connection,
    ):
        connection.sendall(start)
        assert is_closed_soon(connection, trickle)


def test_the_slowest_connection_is_dropped_for_a_new_one(monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 16)
    with studio() as client, ExitStack() as stack:
        active = stack.enter_context(unfinished_upload(client, 1 + 40 * 2000))
        slow = []
        for _ in range(40):
            slow.append(stack.enter_context(unfinished_upload(client, 100)))
            active.send(bytes(2000))
            assert client.get("/api/about").status_code == 200
        assert active.getresponse().status == 415
        assert is_closed_soon(slow[0].sock)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--queue 0", "--queue"),
        ("--max-upload nan", "--max-upload"),
        ("--memory 10", "hold one upload"),
        ("--port 70000", "65535"),
        ("--model nowhere", "model must be"),
        ("--allow-host https://a.example/", "takes a name"),
        ("--port {taken}", "already in use"),
    ],
)
def test_a_server_that_cannot_start_says_why(words, cause, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", *words.format(taken=taken.getsockname()[1]).split()]) == 1
    assert cause in capsys.readouterr().err
