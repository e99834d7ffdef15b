"""Which file goes where."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePath, PurePosixPath

from fagans_fast.batch.storage import Entry, Location, suffix_of
from fagans_fast.batch.walk import Found, walk
from fagans_fast.io.format_detection import SUFFIXES as STILL
from fagans_fast.video.containers import SUFFIXES as MOVING

MEDIA_SUFFIXES = {*STILL, *MOVING}

# What is written beside an output, by the ending that is added to its name.
COMPARISON, GAIN, DISPLACEMENT = ".compare.jpg", ".gain.tif", ".displacement.tif"
EDITS = ".edits.npz"
REPORT = "fagans-report.html"
MOVING_COMPARISON = ".compare{}"
"""Of a video or an animation, with the ending of its format."""
OURS = (COMPARISON, GAIN, DISPLACEMENT, EDITS, REPORT, *map(MOVING_COMPARISON.format, MOVING))


@dataclass(frozen=True, slots=True)
class Job:
    source: Location
    name: str
    """The output's path within the output folder."""
    named: bool = True
    """By the user, and not just found in a folder."""
    depth: int = 0
    """How many subfolders down it was found."""
    problem: str | None = None
    thumbnail: bool = False


def find_jobs(inputs: Sequence[Location], output: Location) -> list[Job]:
    """One folder's tree is mirrored in the output itself. Of several, each keeps its name."""
    folders = {one: one.resolved() for one in inputs if one.is_folder()}
    several = len(set(folders.values())) > 1
    barred = None if output.resolved() in folders.values() else output.resolved()
    by_input = {one: [] if one in folders else [Job(one, one.name)] for one in inputs}
    roots = list(folders)
    for file in walk(roots, barred):
        root = roots[file.root]
        by_input[root] += _found(file, f"{folders[root].name or 'root'}/" * several)
    # A file that is given twice, for one output, is one job.
    once = {(job.source.resolved(), job.name): job for own in by_input.values() for job in own}
    in_place: dict[Location, Job] = {}
    for (source, name), job in list(once.items()):
        # So is one that links give several names, if each of them would replace it.
        if (output / name).resolved() == source and in_place.setdefault(source, job) is not job:
            del once[source, name]
    jobs = _with_distinct_names(list(once.values()), set(in_place.values()))
    return _protecting_inputs(jobs, [source for source, _ in once], output)


def _found(file: Found, prefix: str) -> list[Job]:
    name = prefix + "/".join(file.path)
    if error := file.error:
        return [Job(file.place, name, problem=f"cannot list the folder: {error.strerror or error}")]
    could_be_a_photo = suffix_of(file.place) in MEDIA_SUFFIXES
    if name.endswith(OURS) or (file.entry is Entry.LINK_TO_ITSELF and not could_be_a_photo):
        return []
    # On Windows, an object's name with a backslash or a drive would lead out of the output.
    if any(PurePath(part).name != part for part in file.path):
        return [Job(file.place, name, problem="no file can have its name on this system")]
    return [Job(file.place, name, named=False, depth=len(file.path) - 1)]


def _folded(name: str) -> str:
    """Many disks tell names apart by neither their letter case nor the coding of their accents."""
    return unicodedata.normalize("NFC", name).casefold()


def _with_distinct_names(jobs: list[Job], in_place: set[Job]) -> list[Job]:
    """A second `a.jpg` becomes `a-2.jpg`, unless some file has that name by right."""
    reserved = {_folded(job.name) for job in jobs}
    numbers: dict[str, Iterator[int]] = {_folded(job.name): count(2) for job in in_place}
    distinct = []
    for job in jobs:
        key = _folded(job.name)
        if key not in numbers:
            numbers[key] = count(2)
        elif job not in in_place:
            path = PurePosixPath(job.name)
            names = (str(path.with_stem(f"{path.stem}-{number}")) for number in numbers[key])
            job = replace(job, name=next(name for name in names if _folded(name) not in reserved))
        distinct.append(job)
    return distinct


def _protecting_inputs(jobs: list[Job], sources: list[Location], output: Location) -> list[Job]:
    """Through links, or with the output above the input, a name can lead to any file."""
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
