"""WebP."""

import struct
from collections.abc import Iterable, Iterator

import imagecodecs

from fagans_fast.base.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.io import exif, photoshop
from fagans_fast.io.buffers import Part, Parts, Sliceable, size_of, take
from fagans_fast.io.formats.container import (
    ANIMATED,
    CREDENTIALS,
    Container,
    packed,
    saved_by_pillow,
)
from fagans_fast.io.tags import Tags

PIXELS = (b"ALPH", b"VP8 ", b"VP8L")
# The bits of the extended header.
FLAGS = {b"ICCP": 0x20, b"EXIF": 0x08, b"XMP ": 0x04}
HAS_ALPHA = 0x10
QUALITY, METHOD = 95, 2
Chunks = dict[bytes, Part]


def read_chunks(data: bytes) -> Iterator[tuple[bytes, Part]]:
    position, end = 12, min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while position < end:
        kind, size = struct.unpack("<4sI", take(data, position, 8))
        yield kind, take(memoryview(data), position + 8, size)
        position += 8 + size + size % 2


def coded_chunks(stored: Pixels, lossless: bool) -> Chunks:
    if lossless:
        # Only Pillow keeps the colour of transparent pixels. Here, the quality is the effort.
        mode = "RGBA" if stored.shape[2] == 4 else "RGB"
        data = saved_by_pillow(
            stored, mode, "WEBP", lossless=True, exact=True, quality=25, method=METHOD
        )
    else:
        data = bytes(
            imagecodecs.webp_encode(packed(stored), QUALITY, lossless=False, method=METHOD)
        )
    return {kind: value for kind, value in read_chunks(data) if kind in PIXELS}


def _file(stored: Pixels, coded: Chunks, tags: Tags, others: Iterable[tuple[bytes, Part]]) -> Parts:
    chunks = {b"ICCP": tags.icc, **coded, b"EXIF": tags.exif, b"XMP ": tags.xmp}
    height, width, channels = stored.shape
    flags = sum(flag for kind, flag in FLAGS.items() if chunks[kind]) + HAS_ALPHA * (channels == 4)
    header = struct.pack("<I", flags) + b"".join(
        (n - 1).to_bytes(3, "little") for n in (width, height)
    )
    parts: Parts = [b"WEBP"]
    for kind, value in [(b"VP8X", header), *chunks.items(), *others]:
        if value:
            parts += [struct.pack("<4sI", kind, len(value)), value, bytes(len(value) % 2)]
    return [struct.pack("<4sI", b"RIFF", size_of(parts)), *parts]


class Webp(Container):
    NAME = "WebP"
    GREY = False

    @staticmethod
    def measure(data: Sliceable) -> tuple[int, int]:
        kind, head = struct.unpack("4s4x10s", take(data, 12, 18))
        if kind == b"VP8X":
            return int.from_bytes(head[4:7], "little") + 1, int.from_bytes(head[7:], "little") + 1
        if kind == b"VP8L":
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
        self._coded = {kind: chunks.pop(kind) for kind in PIXELS if kind in chunks}
        icc, tags, xmp = (bytes(chunks.pop(kind, b"")) for kind in FLAGS)
        self.tags = Tags(icc or None, tags.removeprefix(exif.PREFIX) or None, xmp or None)
        self.extras = [CREDENTIALS] * (b"C2PA" in chunks)
        known = (b"VP8X", b"ANMF", b"C2PA", *PIXELS, *FLAGS)
        self._others = [(kind, value) for kind, value in listed if kind not in known]

    @property
    def lossless(self) -> bool:
        return b"VP8L" in self._coded

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self.lacks(*self.extras)
        coded = coded_chunks(self.stored, self.lossless) if changed else self._coded
        # Photoshop keeps its resources in a chunk of its own.
        others = ((kind, photoshop.without_previews(bytes(value))) for kind, value in self._others)
        return _file(self.stored, coded, tags, [] if strip else others)

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        return _file(stored, coded_chunks(stored, lossless), tags, [])
