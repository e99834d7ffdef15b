"""What every request passes through: the checks on who sent it, and the limits on what it takes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fagans_fast.web.access import Access
from fagans_fast.web.admission import Capacity, Claim

MEGABYTE = 10**6
PIECE = 2**18
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
DEFAULT_HEADERS = {
    b"content-security-policy": CONTENT_SECURITY_POLICY.encode(),
    b"cache-control": b"no-store",  # Keeps photos out of the browser's disk cache.
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
}


@dataclass(frozen=True)
class Limits:
    upload: int = 256 * MEGABYTE
    """The bytes of one request."""
    queue: int = 64
    """The requests that have arrived whole, and are waiting or being worked on."""
    memory: int = 2000 * MEGABYTE
    """The bytes that have come of all uploads, and of the answers that are not yet read."""
    patience: float = 30
    """The seconds for which a client may neither send nor read, and that its headers may take."""


def refusal(error: HTTPException) -> JSONResponse:
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)


class Guard:
    """ASGI middleware. Paths for which `is_light` holds need no place in the queue."""

    def __init__(
        self, app: ASGIApp, access: Access, limits: Limits, is_light: Callable[[str], bool]
    ) -> None:
        self._app, self._access, self._limits, self._is_light = app, access, limits, is_light
        self._capacity = Capacity(limits.queue, limits.memory)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, claim = HTTPConnection(scope), Claim(self._capacity, self._limits.patience)
        exchange = _Exchange(claim, self._limits.upload, receive, send)
        try:
            with suppress(ClientDisconnect, TimeoutError):
                try:
                    app = self._access.check(request) or self._app
                    exchange.check_size(int(request.headers.get("content-length", 0)))
                    if not self._is_light(scope["path"]):
                        claim.join_queue()
                    await app(scope, exchange.receive, exchange.send)
                except HTTPException as error:
                    await refusal(error)(scope, exchange.receive, exchange.send)
        finally:
            claim.leave_queue()
            claim.hold(0)


class _Exchange:
    """One request's messages, each counted against its claim."""

    def __init__(self, claim: Claim, largest: int, receive: Receive, send: Send) -> None:
        self._claim, self._largest, self._receive, self._send = claim, largest, receive, send
        self._received, self._uploading = 0, True

    def check_size(self, size: int) -> None:
        if size > self._largest:
            most = f"{self._largest / MEGABYTE:g} MB"
            raise HTTPException(413, f"the upload is larger than this server's limit of {most}")

    async def receive(self) -> Message:
        claim = self._claim
        if not self._uploading:  # The application listens for the connection's end.
            return await self._receive()
        try:
            message = await claim.wait_for_client(self._receive())
        except TimeoutError:
            raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
        size = len(message.get("body", b""))
        self._received += size
        self.check_size(self._received)  # A chunked upload declares no length.
        claim.make_room(self._received - claim.held)
        claim.hold(self._received)
        claim.moved(size)
        if self._uploading and message["type"] == "http.request" and not message.get("more_body"):
            self._uploading = False
            claim.join_queue()
        return message

    async def send(self, message: Message) -> None:
        claim, self._uploading = self._claim, False
        if message["type"] == "http.response.start":
            claim.restart_clock()
            own = dict(message["headers"])
            defaults = [(name, value) for name, value in DEFAULT_HEADERS.items() if name not in own]
            headers = [*message["headers"], *defaults]
            return await claim.wait_for_client(self._send({**message, "headers": headers}))
        body = message.get("body", b"")
        # In pieces, so that an answer that nobody reads is counted, and does not pile up unseen in
        # the socket's buffer.
        for start in range(0, len(body) or 1, PIECE):
            claim.hold(self._received + len(body))
            piece = bytes(body[start : start + PIECE])
            more = message.get("more_body", False) or start + PIECE < len(body)
            await claim.wait_for_client(self._send({**message, "body": piece, "more_body": more}))
            claim.moved(len(piece))
