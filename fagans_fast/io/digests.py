"""Content digests, by which batch records and caches recognise unchanged files."""

from collections.abc import Iterable, Iterator
from typing import IO

import xxhash

from fagans_fast.io.buffers import Part


def digest(parts: Iterable[Part]) -> str:
    """In hexadecimal. XXH3, since SHA-256 would add a thirtieth to a JPEG's time."""
    hash = xxhash.xxh3_128()
    for part in parts:
        hash.update(part)
    return hash.hexdigest()


def read_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Reads a file from its start, in chunks."""
    file.seek(0)
    while chunk := file.read(2**22):
        yield chunk
