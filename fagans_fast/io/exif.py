"""EXIF, as the TIFF structure that it is, without the prefix that JPEG gives it."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np
from PIL.ExifTags import IFD, Interop
from PIL.ExifTags import Base as Tag

from fagans_fast.io import embedded, ifd, maker_notes
from fagans_fast.io.buffers import Part, if_intact
from fagans_fast.io.field_types import ASCII, DIRECTORIES, SHORT
from fagans_fast.io.ifd import Directory, Entry, Reader

PREFIX = b"Exif\0\0"
RAW_THUMBNAIL = 0x501B
"""Windows keeps one here, as bare pixels."""
NO_PICTURES = (Tag.JPEGTables, Tag.InterColorProfile)
NAMES = {tag.value: tag.name for tag in Tag}
ADOBE_RGB = b"R03\0"
UNCALIBRATED = 0xFFFF


def read(exif: bytes | None) -> Directory:
    """Empty if it is damaged."""
    with if_intact():
        reader = Reader(memoryview(exif or b""))
        return reader.directory(reader.first)
    return Directory()


def write(first: Directory, *, source: bytes | None = None, compact: bool = False) -> bytes | None:
    if not first.entries and not first.children:
        return None
    return b"".join(ifd.write([first], source=source, compact=compact))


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
        index = Entry(ASCII, ADOBE_RGB)
        camera.children[IFD.Interop] = Directory("<", {Interop.InteropIndex: index})
    return write(directory)


def with_orientation(exif: bytes | None, orientation: int) -> bytes | None:
    directory = read(exif)
    if directory.number(Tag.Orientation, 1) == orientation:
        return exif
    directory.set(Tag.Orientation, SHORT, orientation)
    return write(directory, source=exif if directory.start else None)


def within(exif: bytes, room: int) -> tuple[bytes | None, list[str]]:
    """Less its thumbnail and its largest tags, as far as it takes to fit, and what those were."""
    first = read(exif)
    lost = [] if first.entries or first.children else ["damaged EXIF"]
    if len(result := write(first) or b"") <= room:
        return result or None, lost
    excess = len(write(first, compact=True) or b"") - room
    entries = [(one, tag) for one in first.tree() for tag in one.entries]
    # Of tags of one size, the standard ones go last.
    entries.sort(key=lambda pair: (len(pair[0].entries[pair[1]].value), pair[1] not in NAMES))
    while excess > 0:
        directory, tag = entries.pop()
        size = len(directory.entries.pop(tag).value)
        excess -= 12 + size * (size > 4)
        lost.append(f"EXIF tag {NAMES[tag]}" if tag in NAMES else "makers' own EXIF tags")
    result = write(first) or b""
    return result if len(result) <= room else write(first, compact=True), lost


def pictures(directory: Directory) -> list[int]:
    """The tags that hold one."""
    return [
        tag
        for tag, entry in directory.entries.items()
        if tag == RAW_THUMBNAIL or (tag not in NO_PICTURES and embedded.holds_picture(entry.value))
    ]


def clear_note(directory: Directory) -> None:
    """Takes the JPEG previews out of the maker's note."""
    if note := directory.entries.get(Tag.MakerNote):
        value = maker_notes.without_previews(bytes(note.value), note.start)
        directory.entries[Tag.MakerNote] = note._replace(value=value)


def _thumbnails(reader: Reader, first: Directory) -> Iterator[slice]:
    """Where the pictures of all directories lie, in whichever coding."""
    found = list(first.tree())
    for directory in first.tree():
        for tag, entry in directory.entries.items():
            if tag == Tag.SubIFDs or entry.type in DIRECTORIES:
                with if_intact():
                    found += map(reader.directory, directory.numbers(tag))
    with if_intact():
        found += reader.pages()
    for directory in found:
        for starts, sizes in ifd.PICTURES.items():
            for start, size in zip(
                directory.numbers(starts), directory.numbers(sizes), strict=False
            ):
                if start > 0 and size > 0:
                    yield slice(start, start + size)


def _table(exif: bytes, reader: Reader, directory: Directory, unwanted: set[int]) -> bytes:
    """Without those tags, and as long as before."""
    fields = reader.fields(directory.start)
    kept = [
        exif[position : position + fields.step]
        for position in fields
        if struct.unpack_from(reader.order + "H", exif, position)[0] not in unwanted
    ]
    table = struct.pack(reader.order + ("Q" if reader.big else "H"), len(kept)) + b"".join(kept)
    return table.ljust(fields.stop - directory.start, b"\0")


def without_previews(exif: bytes, dropped: Iterable[slice] = ()) -> bytes | None:
    """All else stays where it was, since makers' notes hold offsets that nobody else knows.

    `dropped` are pictures after the EXIF, counted from its start, to which a note may point.
    """
    first = read(exif)
    if not first.start:
        return None if embedded.holds_picture(exif) else exif
    reader = Reader(memoryview(exif))
    # The tags are lifted out, what lies between them is cleared, and those that stay are put back.
    rest = np.frombuffer(exif, np.uint8).copy()
    kept: list[tuple[int, Part]] = [(0, exif[: 16 if reader.big else 8])]
    rest[:8] = 0
    previews = {span.start: span for span in (*embedded.jpegs(exif), *dropped)}
    for span in previews.values():
        rest[span] = 0
    for span in _thumbnails(reader, first):
        reader.budget.spend(len(rest[span]))
        rest[span] = 0
        previews.pop(span.start, None)
    for directory in first.tree():
        clear_note(directory)
        unwanted = {*ifd.POINTERS, *pictures(directory)}
        for tag, (_, value, start) in directory.entries.items():
            rest[start : start + len(value)] = 0
            kept += [(start, value)] * (tag not in unwanted)
        kept.append((directory.start, _table(exif, reader, directory, unwanted)))
    if embedded.holds_picture(rest.data):
        rest[:] = 0
    for start, value in kept:
        rest[start : start + len(value)] = np.frombuffer(value, np.uint8)
    rest[reader.fields(first.start).stop :][: 8 if reader.big else 4] = 0  # The thumbnail's link.
    if note := first.maker_note:  # Its directories may lie outside it.
        origins = maker_notes.origins(bytes(note.value), note.start)
        return maker_notes.without_pointers(rest.tobytes(), origins, previews.values())
    return rest.tobytes()
