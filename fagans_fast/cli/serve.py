"""Open the Studio in a browser, and serve the HTTP API."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from fagans_fast.base.checks import check_number
from fagans_fast.cli.arguments import add_options, given
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import needing
from fagans_fast.options import MAX_MEGAPIXELS, EngineOptions, declared
from fagans_fast.web.limits import MEGABYTE, Limits

if TYPE_CHECKING:
    from fagans_fast.web.access import Access


def add_address_arguments(parser: argparse.ArgumentParser, port: int) -> None:
    address = parser.add_argument_group(
        "address",
        "A server that other machines can reach requires a token, which is in the link that it "
        "prints. The variable FAGANS_TOKEN sets your own.",
    )
    address.add_argument(
        "--host", default="127.0.0.1", help="0.0.0.0 for other machines (default: %(default)s)"
    )
    address.add_argument(
        "--port", type=int, default=port, help="0 for any free port (default: %(default)s)"
    )
    address.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another host name to accept, such as a proxy's",
    )


def access_from(arguments: argparse.Namespace, make_token: Callable[[], str]) -> "Access":
    from fagans_fast.web.access import TOKEN_VARIABLE, Access, is_shared

    host, names = arguments.host or "0.0.0.0", tuple(arguments.allow_host)
    token = os.environ.get(TOKEN_VARIABLE) or (make_token() if is_shared(host, names) else None)
    return Access(host, names, token)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    add_address_arguments(parser, 8421)
    limits = parser.add_argument_group("limits")
    for name, kind, default, meaning in [
        ("max-upload", float, Limits.upload / MEGABYTE, "megabytes in one upload"),
        ("queue", int, Limits.queue, "requests waiting or being processed"),
        (
            "memory",
            float,
            Limits.memory / MEGABYTE,
            "megabytes of uploads and responses; the Studio may cache as much again",
        ),
    ]:
        meaning += f" (default: {default:g})"
        limits.add_argument(f"--{name}", type=kind, default=default, metavar="N", help=meaning)
    add_options(limits, ["max_megapixels"])
    parser.set_defaults(max_megapixels=MAX_MEGAPIXELS)
    add_options(parser.add_argument_group("engine"), declared(EngineOptions))


def _has_desktop() -> bool:
    """Without one, Linux would start a text browser in the server's own terminal."""
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(has_display) and sys.stdout.isatty()


def run(arguments: argparse.Namespace) -> int:
    import threading
    import webbrowser

    with needing("web"):
        from fagans_fast.web.access import new_token
        from fagans_fast.web.app import create_app
        from fagans_fast.web.hosting import Server
        from fagans_fast.web.worker_pool import WorkerPool

    check_number("--max-upload", arguments.max_upload, 0.001)
    check_number("--max-megapixels", arguments.max_megapixels, 0.001)
    check_number("--queue", arguments.queue, 1)
    check_number("--memory, which must hold one upload,", arguments.memory, arguments.max_upload)
    limits = Limits(
        round(arguments.max_upload * MEGABYTE), arguments.queue, round(arguments.memory * MEGABYTE)
    )
    access = access_from(arguments, new_token)
    enhancer = Enhancer(**given(arguments, declared(EngineOptions)))
    app = create_app(WorkerPool(enhancer, arguments.max_megapixels), access, limits)
    server = Server(app, access, arguments.port)
    print(f"The Studio is at {server.link}", flush=True)
    print("The API is described at /docs. Ctrl+C stops the server.", flush=True)
    if not arguments.no_browser and _has_desktop():
        threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
    server.run()
    return 0
