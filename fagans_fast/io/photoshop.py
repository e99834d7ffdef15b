"""Photoshop's image resource blocks, where JPEG and TIFF store IPTC, paths and a thumbnail."""

import struct
from collections.abc import Callable, Iterator

from fagans_fast.io import exif, iptc, xmp
from fagans_fast.io.embedded import MIN_IMAGE_BYTES, contains_image

SIGNATURE = b"8BIM"
IPTC, PROFILE = 0x0404, 0x040F
THUMBNAILS = (0x0409, 0x040C)
# Resources that embed other metadata, which can have previews of its own.
NESTED_METADATA: dict[int, Callable[[bytes], bytes | None]] = {
    IPTC: iptc.without_previews,
    0x0422: exif.without_previews,
    0x0423: exif.without_previews,
    0x0424: xmp.without_previews,
}


def parse_resources(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yields each resource's ID, its header up to the size field, and its value."""
    start = 0
    while start + 12 <= len(data):
        number, name = struct.unpack_from(">HB", data, start + 4)
        value = start + 10 + (name + 2) // 2 * 2
        size = int.from_bytes(data[value - 4 : value])
        yield number, data[start : value - 4], data[value : value + size]
        start = value + size + size % 2


def _resource(head: bytes, value: bytes) -> bytes:
    return head + len(value).to_bytes(4) + value + bytes(len(value) % 2)


def find_iptc(data: bytes) -> bytes | None:
    return next((value for number, _, value in parse_resources(data) if number == IPTC), None)


def wrap_iptc(datasets: bytes) -> bytes:
    return _resource(SIGNATURE + struct.pack(">HH", IPTC, 0), datasets)


def clean_resource(number: int, value: bytes) -> bytes | None:
    """A resource's value without embedded images, or None if it must be dropped."""
    if number in NESTED_METADATA and len(value) >= MIN_IMAGE_BYTES:
        return NESTED_METADATA[number](value)
    return None if number in THUMBNAILS or (number != PROFILE and contains_image(value)) else value


def without_previews(data: bytes) -> bytes:
    """Removes embedded images. Data that is not resource blocks is kept or dropped whole."""
    if not data.startswith(SIGNATURE):
        return b"" if contains_image(data) else data
    values = (
        (head, clean_resource(number, value)) for number, head, value in parse_resources(data)
    )
    return b"".join(_resource(head, value) for head, value in values if value is not None)
