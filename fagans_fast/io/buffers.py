"""Zero-copy byte buffers and bounds checks, shared by the file parsers."""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol

from fagans_fast.errors import ImageError

Part = bytes | memoryview
Parts = list[Part]
"""A file's content, as buffers to be written in order."""


HEAD_SIZE = 2**17
"""Bytes read up front. Most headers fit, and each read from an object store is a request."""


class Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> Part: ...


class FileView:
    """Slices a file lazily, so that a header can be parsed without reading the rest."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        file.seek(0)
        self._head = file.read(HEAD_SIZE)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        if stop <= len(self._head):
            return self._head[start:stop]
        self._file.seek(start)
        return self._file.read(max(stop - start, 0))


def slice_exact(data: Sliceable, start: int, size: int) -> Part:
    if size < 0 or start + size > len(data):
        raise ValueError("it is cut short")
    return data[start : start + size]


class ReadBudget:
    """Caps the bytes that parsing reads. Thousands of offsets can point at one large block."""

    def __init__(self, size: int, what: str, factor: int = 2) -> None:
        # Valid files reuse little data: a profile shared by their pages, or an empty tile.
        self.remaining, self._what = factor * size + 2**22, what

    def spend(self, size: int) -> None:
        self.remaining -= size
        if self.remaining < 0:
            raise ImageError(f"its {self._what} ask for far more data than the file holds")


def check_tile_area(tile_area: int, image_area: int) -> None:
    """Both are in pixels. Tiles may overhang an image, but must not defeat the size limit."""
    if tile_area > 4 * image_area + 2**24:
        raise ImageError("its tiles are far larger than its picture")


@contextmanager
def ignore_damage() -> Iterator[None]:
    """Suppresses parse errors in an optional part of a file. `ImageError` still propagates."""
    try:
        yield
    except ImageError:
        raise
    except (ValueError, LookupError, struct.error, zlib.error):
        pass


def total_size(parts: Parts) -> int:
    return sum(map(len, parts))
