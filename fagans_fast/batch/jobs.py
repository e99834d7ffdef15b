"""Which file goes where."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePosixPath

from fagans_fast.batch.places import Place
from fagans_fast.video.kinds import SUFFIXES

# What is written beside an output, by the ending that is added to its name.
COMPARISON, GAIN, DISPLACEMENT = ".compare.jpg", ".gain.tif", ".displacement.tif"
EDITS = ".edits.npz"
REPORT = "fagans-report.html"
MOVING_COMPARISON = ".compare{}"
"""Of a video or an animation, with the ending of its format."""
OURS = (COMPARISON, GAIN, DISPLACEMENT, EDITS, REPORT, *map(MOVING_COMPARISON.format, SUFFIXES))


@dataclass(frozen=True, slots=True)
class Job:
    source: Place
    name: str
    """The output's path within the output folder."""
    named: bool = True
    """By the user, and not just found in a folder."""
    problem: str | None = None
    thumbnail: bool = False


def find_jobs(inputs: Sequence[Place], output: Place) -> list[Job]:
    """One folder's tree is mirrored in the output itself. Of several, each keeps its name."""
    folders = {one: one.resolved() for one in inputs if one.is_folder()}
    barred = frozenset({output.resolved()} - set(folders.values()))
    several = len(set(folders.values())) > 1
    found: list[Job] = []
    for one in inputs:
        if one in folders:
            found += _walk(one, f"{folders[one].name or 'root'}/" * several, barred)
        else:
            found.append(Job(one, one.name))
    # A file that is given twice, for one output, is one job.
    once = {(job.source.resolved(), job.name): job for job in found}
    jobs = _with_distinct_names(list(once.values()))
    return _protecting_inputs(jobs, [source for source, _ in once], output)


def _walk(folder: Place, prefix: str, barred: frozenset[Place]) -> Iterator[Job]:
    """`barred` keeps the walk out of the output, and links from leading it in a circle."""
    if (real := folder.resolved()) in barred:
        return
    try:
        children = sorted(folder.children())
    except OSError as error:
        yield Job(folder, prefix, problem=f"cannot list the folder: {error.strerror or error}")
        return
    for name, is_folder in children:
        if name.startswith("."):
            continue
        if is_folder:
            yield from _walk(folder / name, f"{prefix}{name}/", barred | {real})
        elif not name.endswith(OURS):
            yield Job(folder / name, prefix + name, named=False)


def _folded(name: str) -> str:
    """Many disks tell names apart by neither their letter case nor the coding of their accents."""
    return unicodedata.normalize("NFC", name).casefold()


def _with_distinct_names(jobs: list[Job]) -> list[Job]:
    """A second `a.jpg` becomes `a-2.jpg`, unless some file has that name by right."""
    reserved = {_folded(job.name) for job in jobs}
    numbers: dict[str, Iterator[int]] = {}
    distinct = []
    for job in jobs:
        key = _folded(job.name)
        if key in numbers:
            path = PurePosixPath(job.name)
            names = (str(path.with_stem(f"{path.stem}-{number}")) for number in numbers[key])
            job = replace(job, name=next(name for name in names if _folded(name) not in reserved))
        else:
            numbers[key] = count(2)
        distinct.append(job)
    return distinct


def _protecting_inputs(jobs: list[Job], sources: list[Place], output: Place) -> list[Job]:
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
