"""What every request passes through: the checks on who sent it, and the limits on what it takes."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fagans_fast.web.access import Access

MEGABYTE = 10**6
PIECE = 2**20
POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"cache-control", b"no-store"),  # Or the browser would keep faces on its disk.
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True)
class Limits:
    upload: int = 256 * MEGABYTE
    """The bytes of one request."""
    queue: int = 64
    """The requests in hand, waiting or being served."""
    memory: int = 2000 * MEGABYTE
    """The bytes of all the requests in hand."""
    patience: float = 30
    """The seconds for which a client may neither send nor read, and still keep its place."""


def refusal(error: HTTPException) -> JSONResponse:
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)


def _busy(cause: str) -> HTTPException:
    return HTTPException(503, f"the server is busy: {cause}", {"Retry-After": "1"})


class Guard:
    """ASGI middleware. It runs on the event loop alone, so its counts need no lock."""

    def __init__(self, app: ASGIApp, access: Access, limits: Limits) -> None:
        self._app, self._access, self._limits = app, access, limits
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                return await send({**message, "headers": [*message["headers"], *HEADERS]})
            # In pieces, so that an answer that nobody reads keeps its place in the queue, and does
            # not pile up unseen in the socket's buffer.
            body, more = message.get("body", b""), message.get("more_body", False)
            for start in range(0, len(body) or 1, PIECE):
                end = start + PIECE
                piece = {"body": bytes(body[start:end]), "more_body": more or end < len(body)}
                async with asyncio.timeout(self._limits.patience):
                    await send(message | piece)  # type: ignore[operator]

        request = HTTPConnection(scope)
        with suppress(ClientDisconnect, TimeoutError):
            try:
                if redirect := self._access.check(request):
                    return await redirect(scope, receive, send_guarded)
                await self._admit(request, receive, send_guarded)
            except HTTPException as error:
                await refusal(error)(scope, receive, send_guarded)

    async def _admit(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        limits, held, received = self._limits, 0, 0

        def hold(size: int) -> None:
            nonlocal held
            if size > limits.upload:
                most = f"{limits.upload / MEGABYTE:g} MB"
                raise HTTPException(413, f"the upload is larger than this server's limit of {most}")
            if size > held:
                if self._bytes + size - held > limits.memory:
                    raise _busy("its memory for uploads is full")
                self._bytes, held = self._bytes + size - held, size

        async def receive_guarded() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(limits.patience):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
            received += len(message.get("body", b""))
            hold(received)  # A chunked upload declares no length.
            return message

        if self._requests >= limits.queue:
            raise _busy(f"its queue of {limits.queue} is full")
        self._requests += 1
        try:
            hold(int(request.headers.get("content-length", 0)))
            await self._app(request.scope, receive_guarded, send)
        finally:
            self._requests, self._bytes = self._requests - 1, self._bytes - held
