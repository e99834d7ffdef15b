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
from fagans_fast.web.guard import Limits
from fagans_fast.web.hosting import Server
from fagans_fast.web.worker_pool import Workshop
from tests.support.samples import FAGANS

OPEN, LIMITS = Access(), Limits()
PATIENCE = 60
# The last one leaves the browser no name that it could look up.
QUIET = [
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
def workshop():
    return Workshop(Enhancer(), 20)


def client_of(url):
    return httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False, verify=False)


@contextmanager
def serving(app, access=OPEN, port=0):
    """Gives a client of it."""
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
    return serving(create_app(workshop(), access, limits), access)


@contextmanager
def command(*words, before=(), **environment):
    """`fagans ...` as a process of its own. Gives the process, and the link that it printed."""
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

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def page_at(browser, url, width=1280, height=800, **options):
    """It fails if a script breaks, or if the page so much as tries another host."""
    own, faults = re.match(r"http://[^/]+", str(url))[0], []

    def watch(request):
        if not request.url.startswith((own, "blob:", "data:")):
            faults.append(request.url)

    with browser.new_context(viewport={"width": width, "height": height}, **options) as context:
        context.set_default_timeout(1000 * PATIENCE)
        page = context.new_page()
        page.on("request", watch)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(str(url))
        yield page
    assert not faults


def add_photos(page, files):
    """Through the Studio's file chooser. It returns when the first is on the screen."""
    payloads = [{"name": name, "mimeType": "image/*", "buffer": data} for name, data in files]
    page.set_input_files("#files", payloads)
    page.wait_for_selector("#download-all:enabled", state="attached")
    settle(page)


def settle(page):
    page.wait_for_selector("#stage[aria-busy=false]")
