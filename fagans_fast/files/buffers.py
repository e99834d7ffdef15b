"""Bytes that are not copied, or not even read, until they are needed."""

import os
from typing import IO, Protocol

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


def size_of(parts: Parts) -> int:
    return sum(map(len, parts))
