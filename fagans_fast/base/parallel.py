"""Work that another core may take while the caller gets on with its own."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

Result = TypeVar("Result")

_pool: ThreadPoolExecutor


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(thread_name_prefix="fagans")


_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # A child has none of the parent's threads.


class BackgroundTask(Generic[Result]):
    """Offered to a helper if `alongside`. If none has begun when it is due, the caller does it."""

    def __init__(self, work: Callable[[], Result], *, alongside: bool = True) -> None:
        self._work = work
        self._future: Future[Result] | None = None
        if alongside:
            with suppress(RuntimeError):  # The pool closes when the main thread ends.
                self._future = _pool.submit(work)

    def result(self) -> Result:
        if self._future is None or self._future.cancel():
            return self._work()
        return self._future.result()


def parallel_map(works: list[Callable[[], Result]], threads: int) -> list[Result]:
    """The results in order, from at most `threads` threads."""
    if len(works) < 2 or threads < 2:
        return [work() for work in works]
    cut = len(works) // min(threads, len(works))
    first = BackgroundTask(lambda: [work() for work in works[:cut]])
    rest = parallel_map(works[cut:], threads - 1)
    return first.result() + rest
