"""Reads an animated WebP's XMP, and writes one frame by frame.

libwebp's animation encoder would merge similar frames.
"""

import struct
from typing import IO

from fagans_fast.base.arrays import Pixels
from fagans_fast.io.buffers import Part
from fagans_fast.io.formats import webp as still
from fagans_fast.io.tags import Tags

ANIMATED, NO_BLENDING = 0x02, 0x02
FLAGS_OFFSET = 20


def _chunk(kind: bytes, value: Part) -> bytes:
    return struct.pack("<4sI", kind, len(value)) + bytes(value) + bytes(len(value) % 2)


def _uint24s(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def read_xmp(data: bytes) -> bytes | None:
    """As in libwebp, the chunk counts only if the header's flags announce it."""
    if not data[FLAGS_OFFSET] & still.FLAGS[b"XMP "]:
        return None
    try:
        return next((bytes(xmp) for kind, xmp in still.read_chunks(data) if kind == b"XMP "), None)
    except ValueError as error:
        raise EOFError(error) from error


def is_lossless(data: bytes) -> bool:
    """Whether every frame is lossless."""
    return all(
        value[16:20] == b"VP8L" for kind, value in still.read_chunks(data) if kind == b"ANMF"
    )


class WebpWriter:
    def __init__(
        self, file: IO[bytes], tags: Tags, plays: int, *, transparent: bool, lossless: bool
    ) -> None:
        self._file, self._plays = file, plays
        self._see_through, self._lossless = transparent, lossless
        self._tags = tags

    def mark(self) -> None:
        """Marks the file as retouched."""
        self._tags = self._tags.retouched()

    @property
    def _chunks(self) -> dict[bytes, bytes | None]:
        return {b"ICCP": self._tags.icc, b"EXIF": self._tags.exif, b"XMP ": self._tags.xmp}

    def add(self, rgba: Pixels, original: Pixels, milliseconds: int) -> None:
        size = _uint24s(rgba.shape[1] - 1, rgba.shape[0] - 1)
        if not self._file.tell():
            self._file.write(b"RIFF\0\0\0\0WEBP" + _chunk(b"VP8X", bytes(4) + size))
            self._write_tags(b"ICCP")
            self._file.write(_chunk(b"ANIM", struct.pack("<IH", 0, self._plays)))
        coded = still.encode_chunks(rgba if self._see_through else rgba[..., :3], self._lossless)
        header = _uint24s(0, 0) + size + _uint24s(milliseconds) + bytes([NO_BLENDING])
        self._file.write(_chunk(b"ANMF", header + b"".join(_chunk(*c) for c in coded.items())))

    def finish(self) -> None:
        self._write_tags(b"EXIF", b"XMP ")
        size = self._file.tell() - 8
        self._file.seek(4)
        self._file.write(struct.pack("<I", size))
        flags = sum(flag for kind, flag in still.FLAGS.items() if self._chunks[kind])
        self._file.seek(FLAGS_OFFSET)
        self._file.write(bytes([flags + ANIMATED + still.HAS_ALPHA * self._see_through]))

    def _write_tags(self, *kinds: bytes) -> None:
        self._file.writelines(_chunk(k, value) for k in kinds if (value := self._chunks[k]))
