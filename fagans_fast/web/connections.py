"""Limits the number of connections, and closes idle ones, which the middleware cannot see."""

import asyncio
import os
import time
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 1024
MIN_PROGRESS_BYTES = 1024
"""A client counts as idle until it has sent this many more bytes."""


def max_connections() -> int:
    """Leaves two thirds of the descriptors for files and for connections being accepted."""
    return (
        min(MAX_CONNECTIONS, os.sysconf("SC_OPEN_MAX") // 3)
        if hasattr(os, "sysconf")
        else MAX_CONNECTIONS
    )


class LimitedConnection(H11Protocol):
    """Adds timeouts that uvicorn lacks: for headers, rejected bodies and unread responses."""

    def __init__(self, *, timeout: float, limit: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._timeout, self._limit = timeout, limit
        self._received, self._last_progress = 0, time.monotonic()
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_deadline()
        if len(self.connections) > self._limit:
            waiting = (
                c for c in self.connections if isinstance(c, LimitedConnection) and c._is_waiting
            )
            slowest = min(waiting, key=lambda connection: connection._last_progress)
            self.connections.discard(slowest)
            slowest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._deadline:
            self._deadline.cancel()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self._received >= MIN_PROGRESS_BYTES:
            self._received, self._last_progress = 0, time.monotonic()
        super().data_received(data)

    def pause_writing(self) -> None:
        self._last_progress = time.monotonic()  # The client has read the earlier data.
        super().pause_writing()

    def on_response_complete(self) -> None:
        self._last_progress = time.monotonic()
        self._set_deadline()
        super().on_response_complete()

    @property
    def _has_request(self) -> bool:
        return bool(self.cycle) and not (
            self.cycle.response_complete or self.transport.is_closing()
        )

    @property
    def _is_waiting(self) -> bool:
        """Whether it is waiting for the client, rather than for the server."""
        return not self._has_request or self.cycle.more_body or self.flow.write_paused

    def _set_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(self._timeout, self._expire)

    def _expire(self) -> None:
        if self._has_request:
            self._set_deadline()
        else:
            self.transport.abort()
