"""Photoshop's resources, in which JPEG and TIFF keep IPTC captions, paths and a thumbnail."""

import struct
from collections.abc import Callable, Iterator

from fagans_fast.io import exif, iptc, xmp
from fagans_fast.io.embedded import SHORTEST, holds_picture

SIGNATURE = b"8BIM"
IPTC, PROFILE = 0x0404, 0x040F
THUMBNAILS = (0x0409, 0x040C)
# Photoshop's copies of other tags, which have previews of their own.
COPIES: dict[int, Callable[[bytes], bytes | None]] = {
    IPTC: iptc.without_previews,
    0x0422: exif.without_previews,
    0x0423: exif.without_previews,
    0x0424: xmp.without_previews,
}


def split(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each resource's number, all that comes before its size, and its value."""
    start = 0
    while start + 12 <= len(data):
        number, name = struct.unpack_from(">HB", data, start + 4)
        value = start + 10 + (name + 2) // 2 * 2
        size = int.from_bytes(data[value - 4 : value])
        yield number, data[start : value - 4], data[value : value + size]
        start = value + size + size % 2


def _resource(head: bytes, value: bytes) -> bytes:
    return head + len(value).to_bytes(4) + value + bytes(len(value) % 2)


def captions(data: bytes) -> bytes | None:
    return next((value for number, _, value in split(data) if number == IPTC), None)


def from_captions(captions: bytes) -> bytes:
    return _resource(SIGNATURE + struct.pack(">HH", IPTC, 0), captions)


def cleared(number: int, value: bytes) -> bytes | None:
    """A resource's value without pictures, or None if it must go."""
    if number in COPIES and len(value) >= SHORTEST:
        return COPIES[number](value)
    return None if number in THUMBNAILS or (number != PROFILE and holds_picture(value)) else value


def without_previews(data: bytes) -> bytes:
    """Data that is not made of resources stays or goes as a whole."""
    if not data.startswith(SIGNATURE):
        return b"" if holds_picture(data) else data
    values = ((head, cleared(number, value)) for number, head, value in split(data))
    return b"".join(_resource(head, value) for head, value in values if value is not None)
