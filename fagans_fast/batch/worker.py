"""Processes one file. The thread pool and Ray's workers both call `retouch_file`."""

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Outcome, Result
from fagans_fast.batch.photo_task import PhotoTask
from fagans_fast.batch.progress import Progress, no_progress
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.storage import suffix_of
from fagans_fast.batch.task import Task
from fagans_fast.batch.video_task import VideoTask
from fagans_fast.errors import FagansError, saying
from fagans_fast.io import format_detection
from fagans_fast.video import containers


def retouch_file(job: Job, recipe: Recipe, progress: Progress = no_progress) -> Outcome:
    """Never raises: any error is returned in the outcome."""
    status, cause = Result.FAILED, job.problem
    try:
        if cause is None:
            return _task(job, recipe, progress).run()
    except format_detection.NotAnImageError as error:
        cause = str(error)
        if not job.named and suffix_of(job.source) not in format_detection.SUFFIXES:
            status = Result.IGNORED
    except (FagansError, ValueError, OSError) as error:
        cause = str(error)
    except Exception as error:  # Even a bug must not stop the other files.
        cause = f"{type(error).__name__}: {error}"
    return Outcome(str(job.source), None, status, error=cause)


def _task(job: Job, recipe: Recipe, progress: Progress) -> Task:
    if recipe.enhancer is None:
        return PhotoTask(job, recipe)
    # A pipe can be read only once, and only a photo can come through one.
    head = b""
    with saying("cannot read it"):
        if (status := job.source.status()) and status.size:
            with job.source.open() as file:
                head = file.read(containers.HEAD)
    if kind := containers.identify(head):
        return VideoTask(job, recipe, recipe.enhancer, kind, progress)
    if status:
        containers.check_name(suffix_of(job.source), head)
    return PhotoTask(job, recipe)
