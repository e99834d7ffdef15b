"""Admission control: the request queue and the memory budget that all requests share.

A request takes a queue slot only while the server is processing it, and is charged only for bytes
that have arrived. A slow client therefore costs only memory, and is dropped if it stalls while that
memory is needed. Everything runs on the event loop, so there are no locks.
"""

import asyncio
import time
from collections.abc import Awaitable
from typing import TypeVar

from starlette.exceptions import HTTPException

Result = TypeVar("Result")

# A client has stalled if it takes this many seconds to transfer this fraction of its held bytes.
STALL_SECONDS, MIN_PROGRESS = 2, 0.01


def _busy_error(cause: str) -> HTTPException:
    return HTTPException(503, f"the server is busy: {cause}", {"Retry-After": "1"})


class Capacity:
    def __init__(self, queue: int, memory: int) -> None:
        self.queue, self.memory = queue, memory
        self.held = 0
        self.queued: set[Reservation] = set()
        self.waiting: dict[Reservation, asyncio.Timeout] = {}
        """Requests that are waiting for their client to send or read."""

    def make_room(self, size: int) -> bool:
        """Whether `size` more bytes fit, after dropping stalled clients, longest stalled first."""
        if self.held + size <= self.memory:
            return True
        limit = time.monotonic() - STALL_SECONDS
        stalled = [
            reservation
            for reservation in self.waiting
            if reservation.held and reservation.last_progress < limit
        ]
        for reservation in sorted(stalled, key=lambda reservation: reservation.last_progress):
            if not (timeout := self.waiting.pop(reservation)).expired():
                timeout.reschedule(0)
            reservation.hold(0)
            if self.held + size <= self.memory:
                return True
        return False


class Reservation:
    """One request's queue slot and memory."""

    def __init__(self, capacity: Capacity, timeout: float) -> None:
        self._capacity, self._timeout = capacity, timeout
        self.held, self._transferred = 0, 0
        self.last_progress = time.monotonic()

    def join_queue(self) -> None:
        capacity = self._capacity
        if len(capacity.queued) >= capacity.queue:
            raise _busy_error(f"its queue of {capacity.queue} is full")
        # Responses are never rejected, so unread ones may have exceeded the memory budget.
        self.make_room(0)
        capacity.queued.add(self)

    def leave_queue(self) -> None:
        self._capacity.queued.discard(self)

    def make_room(self, size: int) -> None:
        if not self._capacity.make_room(size):
            raise _busy_error("its memory for uploads and answers is full")

    def hold(self, size: int) -> None:
        """Sets the total number of bytes that this request holds."""
        self._capacity.held += size - self.held
        self.held = size

    def record_transfer(self, size: int) -> None:
        """Records `size` bytes received from the client or sent to it."""
        self._transferred += size
        if self._transferred >= MIN_PROGRESS * self.held:
            self.reset_stall_timer()

    def reset_stall_timer(self) -> None:
        self._transferred, self.last_progress = 0, time.monotonic()

    async def wait_for_client(self, step: Awaitable[Result]) -> Result:
        """Raises TimeoutError if the client is idle too long, or is dropped as stalled."""
        self.leave_queue()
        try:
            async with asyncio.timeout(self._timeout) as timeout:
                self._capacity.waiting[self] = timeout
                return await step
        finally:
            self._capacity.waiting.pop(self, None)
