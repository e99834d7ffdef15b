"""Where records are kept, and how a file's is found whichever run has written it."""

import heapq
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from fagans_fast.batch.outcome import Result
from fagans_fast.batch.records import FOLDER, Fingerprint, Record
from fagans_fast.batch.storage import LocalPath, Location
from fagans_fast.errors import saying
from fagans_fast.io.user_cache import user_cache

MAX_IN_CACHE = 10_000
TRIM_EVERY = 256
"""Runs, on average."""


class Key(NamedTuple):
    """An output folder, and a name within it."""

    folder: Location
    name: str

    def read(self) -> Record | None:
        return Record.read(Record.place(self.folder, self.name))

    def by_content(self, content: Fingerprint) -> "Key":
        """No file has such a name."""
        return Key(self.folder, f"\0{content.digest}")


class RecordIndex:
    """An output folder holds its own records. That of a lone output file is in the user's cache."""

    def __init__(self) -> None:
        self._cache = LocalPath(user_cache() / "records")
        self._folders_above = cache(_folders_with_records)
        self._retouched_in = cache(_retouched_outputs)

    def in_cache(self, file: Location) -> Key:
        return Key(self._cache, str(file.resolved()))

    def in_folders(self, file: Location) -> Iterator[Key]:
        """Under each output folder that it lies in, from the nearest up."""
        real = file.resolved()
        for folder in self._folders_above(real.parent):
            yield Key(folder, real.path_within(folder))

    def find(self, file: Location, content: Fingerprint, *first: Key) -> Record | None:
        """The record of an output that had this name, or else only this content."""
        keys = list(dict.fromkeys([*first, *self.in_folders(file), self.in_cache(file)]))
        for key in [*keys, *(key.by_content(content) for key in keys)]:
            if (record := key.read()) and record.output.digest == content.digest:
                return record
        return None

    def lists_as_retouched(self, file: Location, content: Fingerprint) -> bool:
        """Reads every record above the file, since those of format 1 go by name alone."""
        return any(content.digest in self._retouched_in(k.folder) for k in self.in_folders(file))

    def write(self, key: Key, record: Record) -> None:
        place = Record.place(*key)
        if key.folder != self._cache:
            with saying(f"cannot write {place}"):
                return record.write(place)
        with suppress(OSError):  # Without its record, an output is only harder to replace.
            record.write(place)
            if int(record.run, 16) % TRIM_EVERY == 0:
                self._trim_cache()

    def _trim_cache(self) -> None:
        paths = list((self._cache.path / FOLDER).iterdir())
        for path in heapq.nsmallest(len(paths) - MAX_IN_CACHE, paths, key=os.path.getmtime):
            path.unlink()


def _retouched_outputs(folder: Location) -> set[str]:
    records = (Record.read(folder / FOLDER / name) for name, _ in (folder / FOLDER).children())
    return {one.output.digest for one in records if one and one.status == Result.RETOUCHED}


def _folders_with_records(folder: Location) -> list[Location]:
    found = []
    with suppress(OSError):  # A store may let us list nothing above the inputs.
        for one in (folder, *folder.ancestors()):
            found += [one] * (one / FOLDER).is_folder()
    return found
