"""Runs jobs on a local thread pool."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Event

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Outcome
from fagans_fast.batch.progress import progress_bar
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.worker import retouch_file

# Queued jobs for each thread, so that one slow file does not leave the other threads idle.
JOBS_PER_THREAD = 32


def run_in_threads(
    jobs: Sequence[Job], recipe: Recipe, threads: int
) -> Generator[Outcome, None, None]:
    """Yields the outcomes in order. A thread processes a whole file, mostly without the GIL."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="fagans-file")
    stopping = Event()
    progress = partial(progress_bar, stopping=stopping)
    pending: deque[Future[Outcome]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(retouch_file, job, recipe, progress))
            if len(pending) >= JOBS_PER_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
