"""A thread pool for work that another core can take while the caller does its own."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool: ThreadPoolExecutor


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(thread_name_prefix="fagans")


_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # A child has none of the parent's threads.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(asked: int | None) -> int:
    """As many as were asked for, up to the cores that the process may use."""
    return min(int(asked or usable_cores()), usable_cores())


class BackgroundTask(Generic[Result]):
    """If the pool has not started it when its result is needed, the caller runs it."""

    def __init__(self, work: Callable[[], Result], *, submit: bool = True) -> None:
        """Without `submit`, the work waits for `result`."""
        self._work = work
        self._future: Future[Result] | None = None
        if submit:
            with suppress(RuntimeError):  # The pool closes when the main thread ends.
                self._future = _pool.submit(work)

    def result(self) -> Result:
        if self._future is None or self._future.cancel():
            return self._work()
        return self._future.result()


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """The results in order, from at most `threads` threads."""
    if len(items) < 2 or threads < 2:
        return [function(item) for item in items]
    cut = len(items) // min(threads, len(items))
    first = BackgroundTask(lambda: [function(item) for item in items[:cut]])
    rest = parallel_map(function, items[cut:], threads - 1)
    return first.result() + rest
