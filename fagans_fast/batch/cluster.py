"""Runs jobs on a Ray cluster. Workers do the file I/O; only paths and outcomes are sent."""

import logging
import os
import pickle
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import redirect_stdout
from functools import lru_cache
from typing import Any

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Outcome
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.worker import retouch_file
from fagans_fast.errors import FagansError, needing

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
with needing("cluster"):
    import ray

# A Ray task should take a few seconds, and every core should get several.
MAX_FILES_PER_TASK, TASKS_PER_CORE = 64, 4
# A file that crashes every worker must not block the run for ever.
RETRIES = 10


@lru_cache(maxsize=1)
def _load_recipe(reference: Any) -> Recipe:
    """Cached, so that a worker loads the model once."""
    recipe: Recipe = pickle.loads(ray.get(reference))
    return recipe


def run_on_ray(jobs: Sequence[Job], recipe: Recipe, address: str) -> Generator[Outcome, None, None]:
    """Yields each job's outcome once, in any order."""
    # Ray reports dead workers on stdout, which would corrupt the JSON lines.
    with redirect_stdout(sys.stderr):
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError) as error:
            raise FagansError(f"cannot reach Ray at {address}: {error}") from error
        try:
            yield from _run_jobs(jobs, recipe)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise FagansError(
                f"Ray has stopped; a second run goes on from here: {cause}"
            ) from error
        finally:
            ray.shutdown()


def _run_jobs(jobs: Sequence[Job], recipe: Recipe) -> Iterator[Outcome]:
    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    reference = ray.put(pickle.dumps(recipe))

    def work(row: dict[str, bytes]) -> list[dict[str, bytes]]:
        outcomes = (retouch_file(job, _load_recipe(reference)) for job in pickle.loads(row["jobs"]))
        return [{"outcome": pickle.dumps(outcome)} for outcome in outcomes]

    tasks = TASKS_PER_CORE * max(int(ray.cluster_resources().get("CPU", 0)), 1)
    size = min(max(len(jobs) // tasks, 1), MAX_FILES_PER_TASK)
    rows = [{"jobs": pickle.dumps(jobs[i : i + size])} for i in range(0, len(jobs), size)]
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    for row in dataset.flat_map(work, num_cpus=1, max_retries=RETRIES).iter_rows():
        yield pickle.loads(row["outcome"])
