"""Runs an `AttributeReader` or a `Scorer` on many files in parallel."""

import os
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, NamedTuple

from fagans_fast.attributes.predictors import Predictor, Record
from fagans_fast.base.checks import check_number
from fagans_fast.batch.jobs import Job, find_jobs
from fagans_fast.batch.storage import LocalPath
from fagans_fast.errors import FagansError, ImageError, saying
from fagans_fast.io import format_detection
from fagans_fast.io.image_file import ImageFile, read_checked
from fagans_fast.io.sources import FilePath
from fagans_fast.options import MAX_MEGAPIXELS


class Reading(NamedTuple, Generic[Record]):
    """The result for one file."""

    path: Path
    faces: list[Record]
    error: str | None
    """Why the file could not be read. A photo without a face is no error."""


def _list_jobs(paths: Iterable[FilePath]) -> Iterator[Job]:
    for path in paths:
        if (source := LocalPath(Path(path))).is_folder():
            yield from find_jobs([source], LocalPath(Path(os.devnull)))
        else:
            yield Job(source, source.name)


def read_folder(
    paths: FilePath | Iterable[FilePath],
    reader: Predictor[Record],
    *,
    max_megapixels: float = MAX_MEGAPIXELS,
    **options: Any,
) -> Generator[Reading[Record], None, None]:
    """Yields the result for each file, in order. Folders are searched recursively.

    `options` go to `reader`. As many photos are processed at once as it has threads.
    """
    check_number("max_megapixels", max_megapixels, 0)
    jobs = list(_list_jobs([paths] if isinstance(paths, str | os.PathLike) else paths))
    threads_each = max(reader.threads // max(len(jobs), 1), 1)

    def predict(job: Job) -> list[Record]:
        if job.problem:
            raise ImageError(job.problem)
        with saying("cannot read it"), job.source.open() as stream:
            data = read_checked(stream, max_megapixels)
        return reader(ImageFile(data, max_megapixels, threads_each), **options)

    def read(job: Job) -> Reading[Record] | None:
        path = Path(str(job.source))
        try:
            return Reading(path, predict(job), None)
        except FagansError as error:
            is_expected = job.named or path.suffix.lower() in format_detection.SUFFIXES
            is_ignored = isinstance(error, format_detection.NotAnImageError) and not is_expected
            return None if is_ignored else Reading(path, [], str(error))

    pool = ThreadPoolExecutor(reader.threads, thread_name_prefix="fagans-file")
    try:
        yield from filter(None, pool.map(read, jobs))
    finally:
        pool.shutdown(cancel_futures=True)
