"""Reads and edits EXIF as a TIFF structure, without JPEG's `Exif` prefix."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np
from PIL.ExifTags import IFD, Interop
from PIL.ExifTags import Base as Tag

from fagans_fast.io import embedded, ifd, maker_notes
from fagans_fast.io.buffers import Part, ignore_damage
from fagans_fast.io.field_types import ASCII, IFD_TYPES, SHORT
from fagans_fast.io.ifd import Entry, Ifd, IfdReader

PREFIX = b"Exif\0\0"
RAW_THUMBNAIL = 0x501B
"""The tag in which Windows stores a thumbnail as raw pixels."""
NON_IMAGE_TAGS = (Tag.JPEGTables, Tag.InterColorProfile)
TAG_NAMES = {tag.value: tag.name for tag in Tag}
ADOBE_RGB = b"R03\0"
UNCALIBRATED = 0xFFFF


def read(exif: bytes | None) -> Ifd:
    """The first IFD with its children, or an empty one if the EXIF is damaged."""
    with ignore_damage():
        reader = IfdReader(memoryview(exif or b""))
        return reader.directory(reader.first)
    return Ifd()


def write(first: Ifd, *, source: bytes | None = None, compact: bool = False) -> bytes | None:
    if not first.entries and not first.children:
        return None
    return b"".join(ifd.write([first], source=source, compact=compact))


def declares_adobe_rgb(directory: Ifd) -> bool:
    """A camera set to Adobe RGB records that in the Interop IFD, and embeds no profile."""
    interop = directory.children.get(IFD.Exif, Ifd()).children.get(IFD.Interop, Ifd())
    return interop.data(Interop.InteropIndex) == ADOBE_RGB


def minimal(orientation: int, adobe_rgb: bool) -> bytes | None:
    """EXIF with only the tags needed to display the image correctly."""
    directory = Ifd()
    if orientation != 1:
        directory.set(Tag.Orientation, SHORT, orientation)
    if adobe_rgb:
        camera = directory.children[IFD.Exif] = Ifd()
        camera.set(Tag.ColorSpace, SHORT, UNCALIBRATED)
        index = Entry(ASCII, ADOBE_RGB)
        camera.children[IFD.Interop] = Ifd("<", {Interop.InteropIndex: index})
    return write(directory)


def with_orientation(exif: bytes | None, orientation: int) -> bytes | None:
    directory = read(exif)
    if directory.number(Tag.Orientation, 1) == orientation:
        return exif
    directory.set(Tag.Orientation, SHORT, orientation)
    return write(directory, source=exif if directory.start else None)


def shrink_to_fit(exif: bytes, max_size: int) -> tuple[bytes | None, list[str]]:
    """Drops the thumbnail, then the largest tags, until it fits. Also returns what was lost."""
    first = read(exif)
    lost = [] if first.entries or first.children else ["damaged EXIF"]
    if len(result := write(first) or b"") <= max_size:
        return result or None, lost
    excess = len(write(first, compact=True) or b"") - max_size
    entries = [(owner, tag) for owner in first.tree() for tag in owner.entries]
    # Among tags of equal size, standard ones are dropped last.
    entries.sort(key=lambda pair: (len(pair[0].entries[pair[1]].value), pair[1] not in TAG_NAMES))
    while excess > 0:
        directory, tag = entries.pop()
        size = len(directory.entries.pop(tag).value)
        excess -= 12 + size * (size > 4)
        lost.append(f"EXIF tag {TAG_NAMES[tag]}" if tag in TAG_NAMES else "makers' own EXIF tags")
    result = write(first) or b""
    return result if len(result) <= max_size else write(first, compact=True), lost


def tags_with_images(directory: Ifd) -> list[int]:
    """The tags whose value contains an image."""
    return [
        tag
        for tag, entry in directory.entries.items()
        if tag == RAW_THUMBNAIL
        or (tag not in NON_IMAGE_TAGS and embedded.contains_image(entry.value))
    ]


def remove_maker_note_previews(directory: Ifd) -> None:
    """Removes the JPEG previews from the MakerNote."""
    if note := directory.entries.get(Tag.MakerNote):
        value = maker_notes.without_previews(bytes(note.value), note.start)
        directory.entries[Tag.MakerNote] = note._replace(value=value)


def _thumbnail_spans(reader: IfdReader, first: Ifd) -> Iterator[slice]:
    """The spans of the images that any IFD points to, whatever their compression."""
    found = list(first.tree())
    for directory in first.tree():
        for tag, entry in directory.entries.items():
            if tag == Tag.SubIFDs or entry.type in IFD_TYPES:
                with ignore_damage():
                    found += map(reader.directory, directory.numbers(tag))
    with ignore_damage():
        found += reader.pages()
    for directory in found:
        for starts, sizes in ifd.IMAGE_DATA.items():
            for start, size in zip(
                directory.numbers(starts), directory.numbers(sizes), strict=False
            ):
                if start > 0 and size > 0:
                    yield slice(start, start + size)


def _table_without(exif: bytes, reader: IfdReader, directory: Ifd, unwanted: set[int]) -> bytes:
    """The IFD's entry table without the `unwanted` tags, padded to its old length."""
    fields = reader.fields(directory.start)
    kept = [
        exif[position : position + fields.step]
        for position in fields
        if struct.unpack_from(reader.order + "H", exif, position)[0] not in unwanted
    ]
    table = struct.pack(reader.order + ("Q" if reader.big else "H"), len(kept)) + b"".join(kept)
    return table.ljust(fields.stop - directory.start, b"\0")


def without_previews(exif: bytes, dropped: Iterable[slice] = ()) -> bytes | None:
    """Removes preview images without moving any other byte: MakerNotes hold undocumented offsets.

    `dropped` are the spans of images after the EXIF, relative to its start. A MakerNote may point
    to them.
    """
    first = read(exif)
    if not first.start:
        return None if embedded.contains_image(exif) else exif
    reader = IfdReader(memoryview(exif))
    # Save the wanted tags, clear any image in the bytes between the tags, and write the tags back.
    rest = np.frombuffer(exif, np.uint8).copy()
    kept: list[tuple[int, Part]] = [(0, exif[: 16 if reader.big else 8])]
    rest[:8] = 0
    previews = {span.start: span for span in (*embedded.find_jpegs(exif), *dropped)}
    for span in previews.values():
        rest[span] = 0
    for span in _thumbnail_spans(reader, first):
        reader.budget.spend(len(rest[span]))
        rest[span] = 0
        previews.pop(span.start, None)
    for directory in first.tree():
        remove_maker_note_previews(directory)
        unwanted = {*ifd.POINTERS, *tags_with_images(directory)}
        for tag, (_, value, start) in directory.entries.items():
            rest[start : start + len(value)] = 0
            kept += [(start, value)] * (tag not in unwanted)
        kept.append((directory.start, _table_without(exif, reader, directory, unwanted)))
    if embedded.contains_image(rest.data):
        rest[:] = 0
    for start, value in kept:
        rest[start : start + len(value)] = np.frombuffer(value, np.uint8)
    rest[reader.fields(first.start).stop :][: 8 if reader.big else 4] = 0  # The link to IFD1.
    if note := first.maker_note:  # Its IFDs may lie outside its own value.
        bases = maker_notes.offset_bases(bytes(note.value), note.start)
        return maker_notes.without_pointers(rest.tobytes(), bases, previews.values())
    return rest.tobytes()
