"""Processes one file. The thread pool and Ray's workers both call `retouch_file`."""

from contextlib import suppress
from functools import cache

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Outcome, Result
from fagans_fast.batch.photo_task import PhotoTask
from fagans_fast.batch.progress import Progress, no_progress
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.storage import Location, suffix_of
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
            return _make_task(job, recipe, progress).run()
    except format_detection.NotAnImageError as error:
        cause = str(error)
        if not job.named and suffix_of(job.source) not in format_detection.SUFFIXES:
            status = Result.IGNORED
    except (FagansError, ValueError, OSError) as error:
        cause = str(error)
    except Exception as error:  # Even a bug must not stop the other files.
        cause = f"{type(error).__name__}: {error}"
    return Outcome(str(job.source), None, status, error=cause)


def _make_task(job: Job, recipe: Recipe, progress: Progress) -> Task:
    if (enhancer := recipe.enhancer) is None:
        return PhotoTask(job, recipe)

    @cache  # A task keeps the record that it has read.
    def task_for(kind: containers.ContainerFormat | None) -> Task:
        return VideoTask(job, recipe, enhancer, kind, progress) if kind else PhotoTask(job, recipe)

    # A record is up to date only for the type of task that wrote it. So it confirms a guess from
    # the suffix, and a finished file need not be opened. A thumbnail needs the exact format.
    if not (recipe.single_file or job.thumbnail):
        for kind in _kinds_for_suffix(suffix_of(job.source)):
            with suppress(FagansError):  # The right task raises it again, if it applies.
                if task_for(kind).finished_record():
                    return task_for(kind)
    return task_for(_detect_video(job.source))


def _kinds_for_suffix(suffix: str) -> list[containers.ContainerFormat | None]:
    """The formats that a file with this suffix usually has. None stands for a photo."""
    videos = [kind for kind in containers.FORMATS if suffix in kind.suffixes.split()]
    return [None, *videos] if suffix in format_detection.SUFFIXES or not videos else [*videos]


def _detect_video(source: Location) -> containers.ContainerFormat | None:
    """The format of a video or an animation, from its first bytes. None for any other file."""
    head = b""
    with saying("cannot read it"):
        # A pipe has no size. It can be read only once, so it is taken to be a photo.
        if (status := source.status()) and status.size:
            with source.open() as file:
                head = file.read(containers.HEADER_SIZE)
    kind = containers.identify(head)
    if status and not kind:
        containers.check_name(suffix_of(source), head)
    return kind
