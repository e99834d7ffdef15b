"""Lists a run's jobs: each input file, with a distinct and safe output name."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePath, PurePosixPath

from fagans_fast.batch.storage import EntryType, Location, suffix_of
from fagans_fast.batch.walk import Found, walk
from fagans_fast.io.format_detection import SUFFIXES as STILL_SUFFIXES
from fagans_fast.video.containers import SUFFIXES as VIDEO_SUFFIXES

MEDIA_SUFFIXES = {*STILL_SUFFIXES, *VIDEO_SUFFIXES}

# Suffixes of the sidecar files, which are appended to the output's name.
COMPARISON, GAIN, DISPLACEMENT = ".compare.jpg", ".gain.tif", ".displacement.tif"
EDITS = ".edits.npz"
REPORT = "fagans-report.html"
VIDEO_COMPARISON = ".compare{}"
"""The comparison of a video or an animation, to be filled with its format's suffix."""
GENERATED_SUFFIXES = (
    COMPARISON,
    GAIN,
    DISPLACEMENT,
    EDITS,
    REPORT,
    *map(VIDEO_COMPARISON.format, VIDEO_SUFFIXES),
)


@dataclass(frozen=True, slots=True)
class Job:
    source: Location
    name: str
    """The output's path within the output folder."""
    named: bool = True
    """Whether the user named the file, rather than a folder that contains it."""
    depth: int = 0
    """How many subfolders down it was found."""
    problem: str | None = None
    thumbnail: bool = False


def find_jobs(inputs: Sequence[Location], output: Location) -> list[Job]:
    """A single input folder is mirrored into `output`. With several, each gets a subfolder."""
    folders = {location: location.resolved() for location in inputs if location.is_folder()}
    several = len(set(folders.values())) > 1
    excluded = None if output.resolved() in folders.values() else output.resolved()
    by_input = {
        location: [] if location in folders else [Job(location, location.name)]
        for location in inputs
    }
    roots = list(folders)
    for file in walk(roots, excluded):
        root = roots[file.root]
        by_input[root] += _jobs_for(file, f"{folders[root].name or 'root'}/" * several)
    # A file that is given twice with the same output name is one job.
    unique = {
        (job.source.resolved(), job.name): job for group in by_input.values() for job in group
    }
    in_place: dict[Location, Job] = {}
    for (source, name), job in list(unique.items()):
        # So is a file with several names through links, if each would be written in place.
        if (output / name).resolved() == source and in_place.setdefault(source, job) is not job:
            del unique[source, name]
    jobs = _with_distinct_names(list(unique.values()), set(in_place.values()))
    return _fail_collisions(jobs, [source for source, _ in unique], output)


def _jobs_for(file: Found, prefix: str) -> list[Job]:
    name = prefix + "/".join(file.path)
    if error := file.error:
        return [
            Job(file.location, name, problem=f"cannot list the folder: {error.strerror or error}")
        ]
    could_be_a_photo = suffix_of(file.location) in MEDIA_SUFFIXES
    if name.endswith(GENERATED_SUFFIXES) or (
        file.entry is EntryType.LINK_LOOP and not could_be_a_photo
    ):
        return []
    # On Windows, an object's name with a backslash or a drive would lead out of the output.
    if any(PurePath(part).name != part for part in file.path):
        return [Job(file.location, name, problem="no file can have its name on this system")]
    return [Job(file.location, name, named=False, depth=len(file.path) - 1)]


def _normalise_name(name: str) -> str:
    """Many file systems ignore letter case and Unicode normalisation."""
    return unicodedata.normalize("NFC", name).casefold()


def _with_distinct_names(jobs: list[Job], in_place: set[Job]) -> list[Job]:
    """Renames a second `a.jpg` to `a-2.jpg`, or to the next number that no input has."""
    reserved = {_normalise_name(job.name) for job in jobs}
    numbers: dict[str, Iterator[int]] = {_normalise_name(job.name): count(2) for job in in_place}
    distinct = []
    for job in jobs:
        key = _normalise_name(job.name)
        if key not in numbers:
            numbers[key] = count(2)
        elif job not in in_place:
            path = PurePosixPath(job.name)
            names = (str(path.with_stem(f"{path.stem}-{number}")) for number in numbers[key])
            job = replace(
                job, name=next(name for name in names if _normalise_name(name) not in reserved)
            )
        distinct.append(job)
    return distinct


def _fail_collisions(jobs: list[Job], sources: list[Location], output: Location) -> list[Job]:
    """Fails the jobs whose output is another input or output, as links or nested folders cause."""
    inputs, targets, safe = set(sources), set(), []
    for job, source in zip(jobs, sources, strict=True):
        target = (output / job.name).resolved()
        if target in targets or (target in inputs and target != source):
            taken = "another input's output" if target in targets else "another input"
            job = replace(job, problem=job.problem or f"its output {output / job.name} is {taken}")
        else:
            targets.add(target)
        safe.append(job)
    return safe
