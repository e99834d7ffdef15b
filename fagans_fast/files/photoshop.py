"""Photoshop's resources, in which JPEG and TIFF keep IPTC captions, paths and a thumbnail."""

import struct

IPTC = 0x0404
THUMBNAILS = (0x0409, 0x040C)


def split(data: bytes) -> list[tuple[int, bytes, bytes]]:
    """Each resource's number, its value and the whole of it, as far as they are intact."""
    resources, start = [], 0
    while start + 12 <= len(data):
        number, name = struct.unpack_from(">HB", data, start + 4)
        value = start + 10 + (name + 2) // 2 * 2
        size = int.from_bytes(data[value - 4 : value])
        end = value + size + size % 2
        resources.append((number, data[value : value + size], data[start:end]))
        start = end
    return resources


def captions(data: bytes) -> bytes | None:
    return next((value for number, value, _ in split(data) if number == IPTC), None)


def from_captions(iptc: bytes) -> bytes:
    return b"8BIM" + struct.pack(">HHI", IPTC, 0, len(iptc)) + iptc + bytes(len(iptc) % 2)


def without_previews(data: bytes) -> bytes:
    return b"".join(whole for number, _, whole in split(data) if number not in THUMBNAILS)
