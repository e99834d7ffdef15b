"""Where a file or a folder is: on a disk, or in an object store."""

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

from fagans_fast.io.atomic import destination, remove_partials, would_replace, write_atomically
from fagans_fast.io.buffers import Part


class Status(NamedTuple):
    size: int
    stamp: str
    """Another whenever the content may have changed."""
    mode: int = 0o666


def modified(stamp: str) -> int:
    """A stamp starts with the time of modification, in nanoseconds."""
    return int(stamp.partition(" ")[0])


class Entry(Enum):
    """What a name in a folder stands for."""

    FILE = auto()
    FOLDER = auto()
    LINK_TO_FOLDER = auto()
    LINK_TO_ITSELF = auto()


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
        """Equal for all ways to one place, and good from any working folder."""

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def children(self) -> Iterator[tuple[str, Entry]]: ...

    @abstractmethod
    def status(self) -> Status | None:
        """None if there is nothing."""

    @abstractmethod
    def open(self) -> IO[bytes]: ...

    @abstractmethod
    def write(self, parts: Iterable[Part], mode: int = 0o666, *, durable: bool = True) -> None:
        """All or nothing."""

    @abstractmethod
    def create(self, parts: Iterable[Part], mode: int = 0o666) -> None:
        """`write` under a free name. Of several at once, all but one get `FileExistsError`."""

    def scratch(self) -> IO[bytes]:
        """A file to prepare this one in. It has no name, so not even a crash leaves it behind."""
        import tempfile

        return tempfile.TemporaryFile()

    def tidy(self, older_than: float) -> None:  # noqa: B027
        """Removes from the folder what interrupted writes have left."""

    def is_same_file(self, other: "Location") -> bool:
        return self == other

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def beside(self, ending: str) -> "Location":
        return self.parent / (self.name + ending)

    def path_within(self, folder: "Location") -> str:
        return (
            self.name if self.parent == folder else f"{self.parent.path_within(folder)}/{self.name}"
        )

    def ancestors(self) -> Iterator["Location"]:
        """From the nearest up."""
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
        return LocalPath(destination(self.path))

    def is_folder(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112 (One that cannot be reached fails later.)

    def children(self) -> Iterator[tuple[str, Entry]]:
        with os.scandir(self.path) as entries:
            yield from ((entry.name, kind) for entry in entries if (kind := _kind(entry)))

    def status(self) -> Status | None:
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        # Programs can set the time of modification back, but not the time of change.
        stamp = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        return Status(status.st_size, stamp, status.st_mode & 0o666 | stat.S_IWUSR)

    def open(self) -> IO[bytes]:
        return self.path.open("rb")

    def write(self, parts: Iterable[Part], mode: int = 0o666, *, durable: bool = True) -> None:
        write_atomically(self._with_its_folder(), parts, mode, durable=durable)

    def create(self, parts: Iterable[Part], mode: int = 0o666) -> None:
        write_atomically(self._with_its_folder(), parts, mode, exclusive=True)

    def _with_its_folder(self) -> Path:
        target = destination(self.path)
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def scratch(self) -> IO[bytes]:
        """On the same disk: the system's own temporary folder may be small, or held in memory."""
        import tempfile

        folder = next(folder for folder in destination(self.path).parents if folder.exists())
        return tempfile.TemporaryFile(dir=folder)

    def is_same_file(self, other: Location) -> bool:
        return (
            isinstance(other, LocalPath)
            and self.path.exists()
            and would_replace(other.path, self.path)
        )

    def tidy(self, older_than: float) -> None:
        remove_partials(self.path, older_than)


def _kind(entry: os.DirEntry[str]) -> Entry | None:
    """None for pipes and devices, which would block."""
    try:
        if entry.is_file():
            return Entry.FILE
        if stat.S_ISDIR(entry.stat().st_mode):
            return Entry.LINK_TO_FOLDER if _is_link(entry) else Entry.FOLDER
    except OSError as error:  # A broken link is worth its error, when its turn comes.
        return Entry.LINK_TO_ITSELF if error.errno == errno.ELOOP else Entry.FILE
    return None


def _is_link(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32":  # Its usual link to a folder is a junction.
        tag = entry.stat(follow_symlinks=False).st_reparse_tag
        return tag in (stat.IO_REPARSE_TAG_MOUNT_POINT, stat.IO_REPARSE_TAG_SYMLINK)
    return entry.is_symlink()


def suffix_of(place: Location) -> str:
    return PurePosixPath(place.name).suffix.lower()
