"""Stores records, and finds the record of a file whichever run wrote it."""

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
"""The cache is trimmed once in this many runs, on average."""


class Key(NamedTuple):
    """An output folder, and a name within it."""

    folder: Location
    name: str

    def read(self) -> Record | None:
        return Record.read(Record.location(self.folder, self.name))

    def by_content(self, content: Fingerprint) -> "Key":
        """A key for lookup by content. The NUL keeps it distinct from any file name."""
        return Key(self.folder, f"\0{content.digest}")


class RecordIndex:
    """Records are stored in the output folder, or in the user's cache if `-o` names a file."""

    def __init__(self) -> None:
        self._cache = LocalPath(user_cache() / "records")
        self._folders_above = cache(_folders_with_records)
        self._retouched_in = cache(_retouched_outputs)

    def in_cache(self, file: Location) -> Key:
        return Key(self._cache, str(file.resolved()))

    def in_folders(self, file: Location) -> Iterator[Key]:
        """The file's key in each output folder that contains it, nearest first."""
        real = file.resolved()
        for folder in self._folders_above(real.parent):
            yield Key(folder, real.path_within(folder))

    def find(self, file: Location, content: Fingerprint, *first: Key) -> Record | None:
        """The record of an output with this content, found by name or else by content alone."""
        keys = list(dict.fromkeys([*first, *self.in_folders(file), self.in_cache(file)]))
        for key in [*keys, *(key.by_content(content) for key in keys)]:
            if (record := key.read()) and record.output.digest == content.digest:
                return record
        return None

    def lists_as_retouched(self, file: Location, content: Fingerprint) -> bool:
        """Scans all records above the file, since format 1 has no lookup by content."""
        return any(content.digest in self._retouched_in(k.folder) for k in self.in_folders(file))

    def write(self, key: Key, record: Record) -> None:
        location = Record.location(*key)
        if key.folder != self._cache:
            with saying(f"cannot write {location}"):
                return record.write(location)
        with suppress(
            OSError
        ):  # Without its record, an output only needs --overwrite to be replaced.
            record.write(location)
            if int(record.run, 16) % TRIM_EVERY == 0:
                self._trim_cache()

    def _trim_cache(self) -> None:
        paths = list((self._cache.path / FOLDER).iterdir())
        for path in heapq.nsmallest(len(paths) - MAX_IN_CACHE, paths, key=os.path.getmtime):
            path.unlink()


def _retouched_outputs(folder: Location) -> set[str]:
    records = (Record.read(folder / FOLDER / name) for name, _ in (folder / FOLDER).children())
    return {
        record.output.digest for record in records if record and record.status == Result.RETOUCHED
    }


def _folders_with_records(folder: Location) -> list[Location]:
    found = []
    with suppress(OSError):  # An object store may forbid listing above the inputs.
        for candidate in (folder, *folder.ancestors()):
            found += [candidate] * (candidate / FOLDER).is_folder()
    return found
