"""Reads and writes still WebP files, keeping their unknown chunks."""

import struct
from collections.abc import Iterable, Iterator

import imagecodecs

from fagans_fast.base.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.io import exif, photoshop
from fagans_fast.io.buffers import Part, Parts, Sliceable, slice_exact, total_size
from fagans_fast.io.formats.container import (
    ANIMATED,
    CREDENTIALS,
    Container,
    as_codec_array,
    encode_with_pillow,
)
from fagans_fast.io.tags import Tags

PIXELS = (b"ALPH", b"VP8 ", b"VP8L")
# Flags of the VP8X header.
FLAGS = {b"ICCP": 0x20, b"EXIF": 0x08, b"XMP ": 0x04}
HAS_ALPHA = 0x10
QUALITY, METHOD = 95, 2
Chunks = dict[bytes, Part]


def read_chunks(data: bytes) -> Iterator[tuple[bytes, Part]]:
    position, end = 12, min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while position < end:
        fourcc, size = struct.unpack("<4sI", slice_exact(data, position, 8))
        yield fourcc, slice_exact(memoryview(data), position + 8, size)
        position += 8 + size + size % 2


def encode_chunks(stored: Pixels, lossless: bool) -> Chunks:
    if lossless:
        # Only Pillow keeps the colour of transparent pixels. Here, the quality is the effort.
        mode = "RGBA" if stored.shape[2] == 4 else "RGB"
        data = encode_with_pillow(
            stored, mode, "WEBP", lossless=True, exact=True, quality=25, method=METHOD
        )
    else:
        data = bytes(
            imagecodecs.webp_encode(as_codec_array(stored), QUALITY, lossless=False, method=METHOD)
        )
    return {fourcc: value for fourcc, value in read_chunks(data) if fourcc in PIXELS}


def _assemble(
    stored: Pixels, pixel_chunks: Chunks, tags: Tags, others: Iterable[tuple[bytes, Part]]
) -> Parts:
    chunks = {b"ICCP": tags.icc, **pixel_chunks, b"EXIF": tags.exif, b"XMP ": tags.xmp}
    height, width, channels = stored.shape
    flags = sum(flag for fourcc, flag in FLAGS.items() if chunks[fourcc]) + HAS_ALPHA * (
        channels == 4
    )
    header = struct.pack("<I", flags) + b"".join(
        (n - 1).to_bytes(3, "little") for n in (width, height)
    )
    parts: Parts = [b"WEBP"]
    for fourcc, value in [(b"VP8X", header), *chunks.items(), *others]:
        if value:
            parts += [struct.pack("<4sI", fourcc, len(value)), value, bytes(len(value) % 2)]
    return [struct.pack("<4sI", b"RIFF", total_size(parts)), *parts]


class Webp(Container):
    NAME = "WebP"
    GREY = False

    @staticmethod
    def read_size(data: Sliceable) -> tuple[int, int]:
        fourcc, head = struct.unpack("4s4x10s", slice_exact(data, 12, 18))
        if fourcc == b"VP8X":
            return int.from_bytes(head[4:7], "little") + 1, int.from_bytes(head[7:], "little") + 1
        if fourcc == b"VP8L":
            bits = int.from_bytes(head[1:5], "little")
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        width, height = struct.unpack("<6xHH", head)
        return width & 0x3FFF, height & 0x3FFF

    def _read(self, data: bytes) -> None:
        listed = list(read_chunks(data))
        chunks = dict(listed)
        if b"ANIM" in chunks:
            raise ImageError(ANIMATED.format(self.NAME))
        self.stored = imagecodecs.webp_decode(data)
        self._pixel_chunks = {fourcc: chunks.pop(fourcc) for fourcc in PIXELS if fourcc in chunks}
        icc, tags, xmp = (bytes(chunks.pop(fourcc, b"")) for fourcc in FLAGS)
        self.tags = Tags(icc or None, tags.removeprefix(exif.PREFIX) or None, xmp or None)
        self.extras = [CREDENTIALS] * (b"C2PA" in chunks)
        known = (b"VP8X", b"ANMF", b"C2PA", *PIXELS, *FLAGS)
        self._others = [(fourcc, value) for fourcc, value in listed if fourcc not in known]

    @property
    def lossless(self) -> bool:
        return b"VP8L" in self._pixel_chunks

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self.note_dropped(*self.extras)
        pixel_chunks = encode_chunks(self.stored, self.lossless) if changed else self._pixel_chunks
        # Photoshop keeps its resources in a chunk of its own.
        others = (
            (fourcc, photoshop.without_previews(bytes(value))) for fourcc, value in self._others
        )
        return _assemble(self.stored, pixel_chunks, tags, [] if strip else others)

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        return _assemble(stored, encode_chunks(stored, lossless), tags, [])
