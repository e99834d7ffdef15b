"""Middleware that applies access control, resource limits and security headers to every request."""

from collections.abc import Callable
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fagans_fast.web.access import Access
from fagans_fast.web.admission import Capacity, Reservation
from fagans_fast.web.limits import MEGABYTE, Limits

CHUNK_BYTES = 2**18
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


def error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)


class Guard:
    """ASGI middleware. Paths for which `skips_queue` is true take no queue slot."""

    def __init__(
        self, app: ASGIApp, access: Access, limits: Limits, skips_queue: Callable[[str], bool]
    ) -> None:
        self._app, self._access, self._limits, self._skips_queue = app, access, limits, skips_queue
        self._capacity = Capacity(limits.queue, limits.memory)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, reservation = (
            HTTPConnection(scope),
            Reservation(self._capacity, self._limits.timeout),
        )
        channel = _MeteredChannel(reservation, self._limits.upload, receive, send)
        try:
            with suppress(ClientDisconnect, TimeoutError):
                try:
                    app = self._access.check(request) or self._app
                    channel.check_size(int(request.headers.get("content-length", 0)))
                    if not self._skips_queue(scope["path"]):
                        reservation.join_queue()
                    await app(scope, channel.receive, channel.send)
                except HTTPException as error:
                    await error_response(error)(scope, channel.receive, channel.send)
        finally:
            reservation.leave_queue()
            reservation.hold(0)


class _MeteredChannel:
    """Wraps one request's `receive` and `send`, and counts their bytes against its reservation."""

    def __init__(
        self, reservation: Reservation, max_upload: int, receive: Receive, send: Send
    ) -> None:
        self._reservation, self._max_upload, self._receive, self._send = (
            reservation,
            max_upload,
            receive,
            send,
        )
        self._received, self._uploading = 0, True

    def check_size(self, size: int) -> None:
        if size > self._max_upload:
            limit = f"{self._max_upload / MEGABYTE:g} MB"
            raise HTTPException(413, f"the upload is larger than this server's limit of {limit}")

    async def receive(self) -> Message:
        reservation = self._reservation
        if not self._uploading:  # The application is waiting for a disconnect.
            return await self._receive()
        try:
            message = await reservation.wait_for_client(self._receive())
        except TimeoutError:
            raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
        size = len(message.get("body", b""))
        self._received += size
        self.check_size(self._received)  # A chunked upload declares no length.
        reservation.make_room(self._received - reservation.held)
        reservation.hold(self._received)
        reservation.record_transfer(size)
        if self._uploading and message["type"] == "http.request" and not message.get("more_body"):
            self._uploading = False
            reservation.join_queue()
        return message

    async def send(self, message: Message) -> None:
        reservation, self._uploading = self._reservation, False
        if message["type"] == "http.response.start":
            reservation.reset_stall_timer()
            own = dict(message["headers"])
            defaults = [(name, value) for name, value in DEFAULT_HEADERS.items() if name not in own]
            headers = [*message["headers"], *defaults]
            return await reservation.wait_for_client(self._send({**message, "headers": headers}))
        body = message.get("body", b"")
        # Sent in chunks, so that an unread response stays counted here instead of piling up in the
        # transport's buffer.
        for start in range(0, len(body) or 1, CHUNK_BYTES):
            reservation.hold(self._received + len(body))
            chunk = bytes(body[start : start + CHUNK_BYTES])
            more = message.get("more_body", False) or start + CHUNK_BYTES < len(body)
            await reservation.wait_for_client(
                self._send({**message, "body": chunk, "more_body": more})
            )
            reservation.record_transfer(len(chunk))
