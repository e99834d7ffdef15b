"""Servers on free loopback ports, and a real browser, for the tests and the benchmarks."""

import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import cache

import httpx
import pytest

from fagans_fast import Enhancer
from fagans_fast.web.access import Access
from fagans_fast.web.app import create_app
from fagans_fast.web.hosting import Server
from fagans_fast.web.limits import Limits
from fagans_fast.web.worker_pool import WorkerPool
from tests.support.samples import FAGANS

OPEN, LIMITS = Access(), Limits()
TIMEOUT = 60
# The last flag makes every host name fail to resolve.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@cache
def worker_pool():
    return WorkerPool(Enhancer(), 20)


def client_of(url):
    return httpx.Client(base_url=url, timeout=TIMEOUT, trust_env=False, verify=False)


@contextmanager
def serving(app, access=OPEN, port=0):
    """Serves the app on a thread, and yields a client."""
    server = Server(app, access, port)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        with client_of(f"http://127.0.0.1:{server.port}") as client:
            yield client
    finally:
        server.stop()
        thread.join()


def studio(access=OPEN, limits=LIMITS):
    return serving(create_app(worker_pool(), access, limits), access)


@contextmanager
def command(*words, before=(), **environment):
    """Runs `fagans ...` as a subprocess. Yields the process and the link that it printed."""
    line = [*map(str, (*before, FAGANS, *words, "--port", 0))]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=os.environ | environment, **pipes) as process:
        try:
            link = re.search(r"http://\S+", process.stdout.readline())
            assert link, process.stderr.read()
            yield process, link[0]
        finally:
            process.terminate()


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * TIMEOUT)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@contextmanager
def page_at(browser, url, width=1280, height=800, **options):
    """Yields a page. Fails on a script error, a CSP violation or a request to another host."""
    own, errors = re.match(r"http://[^/]+", str(url))[0], []

    def watch(request):
        if not request.url.startswith((own, "blob:", "data:")):
            errors.append(request.url)

    with browser.new_context(viewport={"width": width, "height": height}, **options) as context:
        context.set_default_timeout(1000 * TIMEOUT)
        page = context.new_page()
        page.on("request", watch)
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        page.goto(str(url))
        yield page
    assert not errors


def add_photos(page, files):
    """Adds files through the Studio's file input, and waits until the first is displayed."""
    payloads = [{"name": name, "mimeType": "image/*", "buffer": data} for name, data in files]
    page.set_input_files("#files", payloads)
    page.wait_for_selector("#download-all:enabled", state="attached")
    settle(page)


def settle(page):
    """Waits until the Studio's preview is up to date."""
    page.wait_for_selector("#stage[aria-busy=false]")
