"""Which file goes where."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePosixPath

from fagans_fast.batch.places import Place

# What is written beside an output, by the ending that is added to its name.
COMPARISON, GAIN, DISPLACEMENT = ".compare.jpg", ".gain.tif", ".displacement.tif"
EDITS = ".edits.npz"
REPORT = "fagans-report.html"
OURS = (COMPARISON, GAIN, DISPLACEMENT, EDITS, REPORT)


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
    folders = [one for one in inputs if one.is_folder()]
    seen = {output.resolved()} - {folder.resolved() for folder in folders}
    several = len({folder.resolved() for folder in folders}) > 1
    found: dict[tuple[Place, str], Job] = {}
    for one in inputs:
        prefix = f"{one.resolved().name or 'root'}/" * several
        for job in _walk(one, prefix, seen) if one in folders else [Job(one, one.name)]:
            found.setdefault((job.source.parent.resolved(), job.source.name), job)
    return _protecting_inputs(_with_distinct_names(list(found.values())), output)


def _walk(folder: Place, prefix: str, seen: set[Place]) -> Iterator[Job]:
    """`seen` keeps links from leading in a circle, or into the output."""
    if (real := folder.resolved()) in seen:
        return
    seen.add(real)
    try:
        children = sorted(folder.children())
    except OSError as error:
        yield Job(folder, prefix, problem=f"cannot list the folder: {error.strerror or error}")
        return
    for name, is_folder in children:
        if name.startswith("."):
            continue
        if is_folder:
            yield from _walk(folder / name, f"{prefix}{name}/", seen)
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


def _protecting_inputs(jobs: list[Job], output: Place) -> list[Job]:
    """Through links, or with the output above the input, a name can lead to any file."""
    sources = [job.source.resolved() for job in jobs]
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
