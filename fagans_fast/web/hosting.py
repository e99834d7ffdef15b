"""Builds the FastAPI app that both servers start from, and runs it with uvicorn."""

import mimetypes
import socket
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from fagans_fast.errors import FagansError
from fagans_fast.web.access import Access
from fagans_fast.web.connections import LimitedConnection, max_connections
from fagans_fast.web.guard import Guard, error_response
from fagans_fast.web.limits import Limits

ALL_INTERFACES = ("0.0.0.0", "::")
GRACE_SECONDS = 5
VALIDATION_MESSAGES = {
    "extra_forbidden": "there is no such option",
    "string_pattern_mismatch": "it holds signs that are not allowed",
}


async def _handle_validation_error(request: Request, error: RequestValidationError) -> Response:
    causes = [
        f"{cause['loc'][-1]}: {VALIDATION_MESSAGES.get(cause['type'], cause['msg'])}"
        for cause in error.errors()
    ]
    return error_response(HTTPException(422, "; ".join(causes)))


def create_base_app(
    access: Access,
    limits: Limits,
    pages: Mapping[str, Response],
    folders: Mapping[str, Path],
    *,
    health: str | None = None,
    **settings: Any,
) -> FastAPI:
    """An app behind `Guard` that serves `pages` and `folders`, which are keyed by URL path.

    These, and the `health` path, bypass the request queue. `settings` go to `FastAPI`.
    """
    app = FastAPI(
        docs_url=None,  # The built-in pages load their scripts from a CDN.
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={RequestValidationError: _handle_validation_error},
        **settings,
    )
    folders = {"/common/": Path(__file__).with_name("common"), **folders}

    def skips_queue(path: str) -> bool:
        return path == health or path in pages or path.startswith(tuple(folders))

    app.add_middleware(Guard, access=access, limits=limits, skips_queue=skips_queue)
    app.state.limits = limits
    # The Windows registry often maps these to text/plain, which browsers then reject.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    for path, folder in folders.items():
        app.mount(path, StaticFiles(directory=folder))
    for path, page in pages.items():
        app.add_route(path, page, ["GET"], include_in_schema=False)  # type: ignore[arg-type]
    return app


class Server:
    """Listens as soon as it is constructed, so `link` is valid before `run` is called."""

    def __init__(self, app: FastAPI, access: Access, port: int) -> None:
        if not 0 <= port <= 65535:
            raise FagansError(f"the port must be from 0 to 65535, not {port}")
        family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        try:
            self._socket = socket.create_server((access.host, port), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise FagansError(
                f"cannot listen on {access.host}, port {port}: {cause}. See --host and --port"
            ) from None
        # Accepted sockets inherit this. Without it, a small response lags its headers by 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = socket.gethostname() if access.host in ALL_INTERFACES else access.host
        self.port: int = self._socket.getsockname()[1]
        self.link = f"http://{f'[{name}]' if ':' in name else name}:{self.port}/"
        if access.token:
            self.link += f"?{urlencode({'token': access.token})}"
        limit = max_connections()
        protocol: Any = partial(LimitedConnection, timeout=app.state.limits.timeout, limit=limit)
        config = uvicorn.Config(
            app,
            lifespan="off",
            http=protocol,  # h11 bounds the size of the headers.
            backlog=limit // 4,  # This many are accepted before any can be dropped.
            ws="none",
            log_level="warning",
            access_log=False,  # It would record the token in the link.
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Blocks until the server is stopped or interrupted."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
