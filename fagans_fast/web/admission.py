"""The queue and the memory that requests share. All of it runs on the event loop, without locks.

A request has a place in the queue only while the server works on it, and holds only the bytes that
are really there. So a slow client costs the others nothing but memory, and loses that to them once
it has stalled.
"""

import asyncio
import time
from collections.abc import Awaitable
from typing import TypeVar

from starlette.exceptions import HTTPException

Result = TypeVar("Result")

# A client has stalled if it takes this many seconds to move this share of the bytes that it holds.
STALLED, PROGRESS = 2, 0.01


def _busy(cause: str) -> HTTPException:
    return HTTPException(503, f"the server is busy: {cause}", {"Retry-After": "1"})


class Capacity:
    def __init__(self, queue: int, memory: int) -> None:
        self.queue, self.memory = queue, memory
        self.held = 0
        self.queued: set[Claim] = set()
        self.waiting: dict[Claim, asyncio.Timeout] = {}
        """The requests that wait for their clients."""

    def make_room(self, size: int) -> bool:
        """Whether so many more bytes fit. Those that have stalled longest are cut off first."""
        if self.held + size <= self.memory:
            return True
        limit = time.monotonic() - STALLED
        stalled = [claim for claim in self.waiting if claim.held and claim.progressed < limit]
        for claim in sorted(stalled, key=lambda claim: claim.progressed):
            if not (timeout := self.waiting.pop(claim)).expired():
                timeout.reschedule(0)
            claim.hold(0)
            if self.held + size <= self.memory:
                return True
        return False


class Claim:
    """One request's share."""

    def __init__(self, capacity: Capacity, patience: float) -> None:
        self._capacity, self._patience = capacity, patience
        self.held, self._moved = 0, 0
        self.progressed = time.monotonic()

    def join_queue(self) -> None:
        capacity = self._capacity
        if len(capacity.queued) >= capacity.queue:
            raise _busy(f"its queue of {capacity.queue} is full")
        self.make_room(0)  # An answer is never refused, so those not yet read may have filled it.
        capacity.queued.add(self)

    def leave_queue(self) -> None:
        self._capacity.queued.discard(self)

    def make_room(self, size: int) -> None:
        if not self._capacity.make_room(size):
            raise _busy("its memory for uploads and answers is full")

    def hold(self, size: int) -> None:
        """In all."""
        self._capacity.held += size - self.held
        self.held = size

    def moved(self, size: int) -> None:
        """So many bytes came from the client, or went to it."""
        self._moved += size
        if self._moved >= PROGRESS * self.held:
            self.restart_clock()

    def restart_clock(self) -> None:
        self._moved, self.progressed = 0, time.monotonic()

    async def wait_for_client(self, step: Awaitable[Result]) -> Result:
        """Raises TimeoutError if the client stays silent, or has stalled and must make room."""
        self.leave_queue()
        try:
            async with asyncio.timeout(self._patience) as timeout:
                self._capacity.waiting[self] = timeout
                return await step
        finally:
            self._capacity.waiting.pop(self, None)
