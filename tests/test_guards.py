"""What both servers refuse. All of them listen on loopback."""

import argparse
import http.client
import socket
import time
from contextlib import closing, contextmanager

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from fagans_fast import FagansError
from fagans_fast.cli import main
from fagans_fast.commands import serve
from fagans_fast.study import app as study_app
from fagans_fast.web.access import Access, new_token
from fagans_fast.web.guard import Limits
from tests import raters
from tests.photos import portrait
from tests.samples import encoded
from tests.serving import OPEN, PATIENCE, serving, studio

TOKEN = "a-token-for-the-tests"


@pytest.fixture(params=["studio", "study"])
def either(request, tmp_path):
    def study(access):
        made = raters.new_study(tmp_path, raters.design(), 1)
        return serving(study_app.create_app(made, access), access)

    return studio if request.param == "studio" else study


def test_foreign_hosts_and_origins_are_refused(either):
    with either(OPEN) as client:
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


def test_the_token_is_taken_as_a_header_or_from_the_link(either):
    with either(Access(names=("photos.example",), token=TOKEN)) as client:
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


def test_only_loopback_goes_without_a_token(monkeypatch):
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


def test_a_shared_server_knows_its_addresses_but_no_strange_name():
    def check(host):
        headers = [(b"host", host.encode()), (b"authorization", f"Bearer {TOKEN}".encode())]
        scope = {"type": "http", "path": "/docs", "headers": headers}
        return Access("0.0.0.0", token=TOKEN).check(HTTPConnection(scope))

    assert check("192.0.2.1:8421") is check(socket.gethostname()) is None
    with pytest.raises(HTTPException, match="403"):
        check("photos.example:8421")


@contextmanager
def unfinished_upload(client, length):
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=PATIENCE)
    with closing(connection):
        connection.request("POST", "/api/faces", b"\xff", {"Content-Length": str(length)})
        yield connection


def eventually(ask, status):
    deadline = time.monotonic() + PATIENCE
    while (response := ask()).status_code != status:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return response


def test_a_large_upload_is_refused_before_it_has_come():
    with studio(limits=Limits(upload=10**5)) as client:
        with unfinished_upload(client, 10**12) as connection:
            assert connection.getresponse().status == 413
        chunked = client.post("/api/enhance", content=(bytes(10**4) for _ in range(11)))
        assert chunked.status_code == 413
        assert "0.1 MB" in chunked.json()["detail"]
        assert client.post("/api/enhance", content=bytes(10**5)).status_code == 415


def test_a_full_queue_answers_503_and_recovers():
    with studio(limits=Limits(queue=2)) as client:
        with unfinished_upload(client, 100), unfinished_upload(client, 100):
            busy = eventually(lambda: client.get("/api/about"), 503)
        assert "queue" in busy.json()["detail"]
        assert busy.headers["retry-after"] == "1"
        eventually(lambda: client.get("/api/about"), 200)


def test_waiting_uploads_share_one_allowance_of_memory():
    with studio(limits=Limits(upload=1000, memory=1500)) as client:
        with unfinished_upload(client, 1000):
            client.get("/api/about")
            busy = eventually(lambda: client.post("/api/faces", content=bytes(600)), 503)
            assert client.post("/api/faces", content=bytes(500)).status_code == 415
        assert "memory" in busy.json()["detail"]
        eventually(lambda: client.post("/api/faces", content=bytes(1000)), 415)


def test_a_client_that_stalls_loses_its_place():
    with studio(limits=Limits(queue=1, patience=1)) as client:
        with unfinished_upload(client, 100) as connection:
            assert connection.getresponse().status == 408
        eventually(lambda: client.get("/api/about"), 200)
        # It comes back as it is, and is more than a socket holds.
        large = encoded(portrait()[:8, :8], "JPEG") + bytes(30_000_000)
        with closing(http.client.HTTPConnection("127.0.0.1", client.base_url.port)) as deaf:
            deaf.request("POST", "/api/enhance", large)
            eventually(lambda: client.get("/api/about"), 200)
            with pytest.raises(http.client.IncompleteRead):
                deaf.getresponse().read()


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
