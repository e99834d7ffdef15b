"""EXIF, as the TIFF structure that it is, without the prefix that JPEG gives it."""

import re
import struct
from contextlib import suppress

from PIL.ExifTags import IFD, Interop
from PIL.ExifTags import Base as Tag

from fagans_fast.files import directories
from fagans_fast.files.directories import SHORT, Directory, Entry, Reader

PREFIX = b"Exif\0\0"
JPEG_START = re.compile(
    rb"(?s)\xd8\xff(\xdb\0[\x43\x84\xc5]|\xc4(\0\x1f|\x01\xa2)|[\xe0\xe1\xee]..(JFIF|Exif|Adob))"
)
"""Less its first byte, which some makers overwrite."""
ADOBE_RGB = b"R03\0"
UNCALIBRATED = 0xFFFF


def read(exif: bytes | None) -> Directory:
    """Empty if it is damaged."""
    with suppress(ValueError):
        reader = Reader(memoryview(exif or b""))
        return reader.directory(reader.first)
    return Directory()


def write(directory: Directory) -> bytes | None:
    empty = not directory.entries and not directory.children
    return None if empty else b"".join(directories.write([directory]))


def says_adobe_rgb(directory: Directory) -> bool:
    """A camera that is set to Adobe RGB says so here, and embeds no profile."""
    interop = directory.children.get(IFD.Exif, Directory()).children.get(IFD.Interop, Directory())
    return interop.data(Interop.InteropIndex) == ADOBE_RGB


def essentials(orientation: int, adobe_rgb: bool) -> bytes | None:
    """Only what a picture needs to be displayed right."""
    directory = Directory()
    if orientation != 1:
        directory.set(Tag.Orientation, SHORT, orientation)
    if adobe_rgb:
        camera = directory.children[IFD.Exif] = Directory()
        camera.set(Tag.ColorSpace, SHORT, UNCALIBRATED)
        camera.children[IFD.Interop] = Directory("<", {Interop.InteropIndex: Entry(2, ADOBE_RGB)})
    return write(directory)


def with_orientation(exif: bytes | None, orientation: int) -> bytes | None:
    directory = read(exif)
    if directory.number(Tag.Orientation, 1) == orientation:
        return exif
    directory.set(Tag.Orientation, SHORT, orientation)
    return write(directory)


def without_jpegs(data: bytes) -> bytes:
    """With zeros in place of the previews that makers keep among their notes."""
    cleared, end = bytearray(data), 0
    while (start := JPEG_START.search(data, end)) and (
        end := data.find(b"\xff\xd9", start.end()) + 1
    ):
        cleared[start.start() : end] = bytes(end - start.start())
    return bytes(cleared)


def without_previews(exif: bytes) -> bytes:
    """All else stays where it was, since makers' notes hold offsets that nobody else knows."""
    cleared = bytearray(exif)
    with suppress(ValueError, TypeError, struct.error):  # No reader will find a thumbnail either.
        reader = Reader(exif)
        link = reader.fields(reader.first).stop
        struct.pack_into("I", cleared, link, 0)
        if second := struct.unpack_from(reader.order + "I", exif, link)[0]:
            thumbnail = reader.directory(second)
            for starts, sizes in {
                Tag.JpegIFOffset: Tag.JpegIFByteCount,
                **directories.SEGMENTS,
            }.items():
                for start, size in zip(
                    thumbnail.numbers(starts), thumbnail.numbers(sizes), strict=False
                ):
                    span = slice(start or len(exif), start + size)
                    cleared[span] = bytes(len(cleared[span]))
    return without_jpegs(bytes(cleared))
