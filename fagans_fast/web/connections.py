"""Bounds the connections, in number and in time, where no request is there for the guard to see."""

import asyncio
import os
import time
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

MOST = 1024
PROGRESS = 1024
"""Bytes. A client that trickles fewer is no better than an idle one."""


def max_connections() -> int:
    """The other descriptors are for files, and for connections that are just being accepted."""
    return min(MOST, os.sysconf("SC_OPEN_MAX") // 3) if hasattr(os, "sysconf") else MOST


class Connection(H11Protocol):
    """uvicorn would wait for ever: for headers, a refused body's end, or an answer to be read."""

    def __init__(self, *, patience: float, most: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._patience, self._most = patience, most
        self._received, self._progressed = 0, time.monotonic()
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_deadline()
        if len(self.connections) > self._most:
            waiting = (c for c in self.connections if isinstance(c, Connection) and c._is_waiting)
            slowest = min(waiting, key=lambda connection: connection._progressed)
            self.connections.discard(slowest)
            slowest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._deadline:
            self._deadline.cancel()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self._received >= PROGRESS:
            self._received, self._progressed = 0, time.monotonic()
        super().data_received(data)

    def pause_writing(self) -> None:
        self._progressed = time.monotonic()  # It took all that came before.
        super().pause_writing()

    def on_response_complete(self) -> None:
        self._progressed = time.monotonic()
        self._set_deadline()
        super().on_response_complete()

    @property
    def _has_request(self) -> bool:
        return bool(self.cycle) and not (
            self.cycle.response_complete or self.transport.is_closing()
        )

    @property
    def _is_waiting(self) -> bool:
        """For the client, and not for the server's own work."""
        return not self._has_request or self.cycle.more_body or self.flow.write_paused

    def _set_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(self._patience, self._expire)

    def _expire(self) -> None:
        if self._has_request:
            self._set_deadline()
        else:
            self.transport.abort()
