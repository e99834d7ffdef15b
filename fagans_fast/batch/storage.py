"""`Location`, the interface to a file on a disk or in an object store, and its local form."""

import errno
import os
import stat
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from fagans_fast.io.atomic import (
    real_path,
    remove_stale_temp_files,
    would_replace,
    write_atomically,
)
from fagans_fast.io.buffers import Part


class Status(NamedTuple):
    size: int
    stamp: str
    """Changes whenever the content may have changed."""
    mode: int = 0o666


def mtime_of(stamp: str) -> int:
    """The modification time in nanoseconds, with which a stamp starts."""
    return int(stamp.partition(" ")[0])


class EntryType(Enum):
    """The type of an entry in a folder."""

    FILE = auto()
    FOLDER = auto()
    LINK_TO_FOLDER = auto()
    LINK_LOOP = auto()


class Location(ABC):
    @abstractmethod
    def __truediv__(self, name: str) -> "Location": ...

    @property
    @abstractmethod
    def parent(self) -> "Location": ...

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def resolved(self) -> "Location":
        """The canonical location: absolute, and with links resolved."""

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def children(self) -> Iterator[tuple[str, EntryType]]: ...

    @abstractmethod
    def status(self) -> Status | None:
        """None if the file does not exist."""

    @abstractmethod
    def open(self) -> IO[bytes]: ...

    @abstractmethod
    def write(self, parts: Iterable[Part], mode: int = 0o666, *, durable: bool = True) -> None:
        """Writes atomically, replacing any existing file."""

    @abstractmethod
    def create(self, parts: Iterable[Part], mode: int = 0o666) -> None:
        """Like `write`, for a new file. Of concurrent calls, all but one get `FileExistsError`."""

    def temp_file(self) -> IO[bytes]:
        """An anonymous temporary file for this one's content. Not even a crash leaves it behind."""
        import tempfile

        return tempfile.TemporaryFile()

    def remove_temp_files(self, older_than: float) -> None:  # noqa: B027
        """Removes the temporary files that interrupted writes left in this folder."""

    def is_same_file(self, other: "Location") -> bool:
        return self == other

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def with_appended(self, suffix: str) -> "Location":
        return self.parent / (self.name + suffix)

    def path_within(self, folder: "Location") -> str:
        return (
            self.name if self.parent == folder else f"{self.parent.path_within(folder)}/{self.name}"
        )

    def ancestors(self) -> Iterator["Location"]:
        """The parent folders, nearest first."""
        if (parent := self.parent) != self:
            yield parent
            yield from parent.ancestors()


@dataclass(frozen=True, slots=True)
class LocalPath(Location):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Location:
        return LocalPath(self.path / name)

    @property
    def parent(self) -> Location:
        return LocalPath(self.path.parent)

    @property
    def name(self) -> str:
        return self.path.name

    def resolved(self) -> Location:
        return LocalPath(real_path(self.path))

    def is_folder(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112 (Path.is_dir raises if access is denied.)

    def children(self) -> Iterator[tuple[str, EntryType]]:
        with os.scandir(self.path) as entries:
            yield from (
                (entry.name, entry_type) for entry in entries if (entry_type := _entry_type(entry))
            )

    def status(self) -> Status | None:
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        # Programs can reset mtime, but not ctime.
        stamp = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        return Status(status.st_size, stamp, status.st_mode & 0o666 | stat.S_IWUSR)

    def open(self) -> IO[bytes]:
        return self.path.open("rb")

    def write(self, parts: Iterable[Part], mode: int = 0o666, *, durable: bool = True) -> None:
        write_atomically(self._make_parent(), parts, mode, durable=durable)

    def create(self, parts: Iterable[Part], mode: int = 0o666) -> None:
        write_atomically(self._make_parent(), parts, mode, exclusive=True)

    def _make_parent(self) -> Path:
        target = real_path(self.path)
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def temp_file(self) -> IO[bytes]:
        """On the target's disk: the system's temporary folder may be small, or in memory."""
        import tempfile

        folder = next(folder for folder in real_path(self.path).parents if folder.exists())
        return tempfile.TemporaryFile(dir=folder)

    def is_same_file(self, other: Location) -> bool:
        return (
            isinstance(other, LocalPath)
            and self.path.exists()
            and would_replace(other.path, self.path)
        )

    def remove_temp_files(self, older_than: float) -> None:
        remove_stale_temp_files(self.path, older_than)


def _entry_type(entry: os.DirEntry[str]) -> EntryType | None:
    """None for pipes and devices, which would block."""
    try:
        if entry.is_file():
            return EntryType.FILE
        if stat.S_ISDIR(entry.stat().st_mode):
            return EntryType.LINK_TO_FOLDER if _is_link(entry) else EntryType.FOLDER
    except OSError as error:  # List a broken link, so that opening it reports the error.
        return EntryType.LINK_LOOP if error.errno == errno.ELOOP else EntryType.FILE
    return None


def _is_link(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32":  # Links to folders are usually junctions there.
        tag = entry.stat(follow_symlinks=False).st_reparse_tag
        return tag in (stat.IO_REPARSE_TAG_MOUNT_POINT, stat.IO_REPARSE_TAG_SYMLINK)
    return entry.is_symlink()


def suffix_of(location: Location) -> str:
    return PurePosixPath(location.name).suffix.lower()
