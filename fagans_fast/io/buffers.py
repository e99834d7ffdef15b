"""Bytes that are not copied, or not even read, until they are needed."""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol

from fagans_fast.errors import ImageError

Part = bytes | memoryview
Parts = list[Part]
"""A file's content, to be written one after another."""


HEAD = 2**17
"""Most headers end within this. In an object store, every read is a request."""


class Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> Part: ...


class FileView:
    """Reads only the slices that are asked for, so that a header costs no more than its size."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        file.seek(0)
        self._head = file.read(HEAD)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        if stop <= len(self._head):
            return self._head[start:stop]
        self._file.seek(start)
        return self._file.read(max(stop - start, 0))


def take(data: Sliceable, start: int, size: int) -> Part:
    if size < 0 or start + size > len(data):
        raise ValueError("it is cut short")
    return data[start : start + size]


class Budget:
    """Of bytes that a file asks for. Thousands of its pointers can lead to one large block."""

    def __init__(self, size: int, what: str, times: int = 2) -> None:
        # Honest files share little: a profile among their pages, or an empty tile.
        self.left, self._what = times * size + 2**22, what

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise ImageError(f"its {self._what} ask for far more data than the file holds")


def check_padding(coded: int, shown: int) -> None:
    """In pixels. Tiles overhang a picture, but the limit on its size must hold for them too."""
    if coded > 4 * shown + 2**24:
        raise ImageError("its tiles are far larger than its picture")


@contextmanager
def if_intact() -> Iterator[None]:
    """Goes round the reading of a part that the picture can do without. A refusal still holds."""
    try:
        yield
    except ImageError:
        raise
    except (ValueError, LookupError, struct.error, zlib.error):
        pass


def size_of(parts: Parts) -> int:
    return sum(map(len, parts))
