"""Content digests, by which batch records and reports recognise unchanged files."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import xxhash

from fagans_fast.io.buffers import Part


def digest(parts: Iterable[Part], algorithm: Callable[[], Any] = xxhash.xxh3_128) -> str:
    """In hexadecimal. XXH3 is the default, since SHA-256 would add a thirtieth to a JPEG's time."""
    hash = algorithm()
    for part in parts:
        hash.update(part)
    return str(hash.hexdigest())


def read_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Reads a file from its start, in chunks."""
    file.seek(0)
    while chunk := file.read(2**22):
        yield chunk
