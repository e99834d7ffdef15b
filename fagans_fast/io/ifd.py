"""Reads and writes IFDs (image file directories), the tag tables of TIFF, EXIF and MPF."""

import math
import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from fagans_fast.io import maker_notes
from fagans_fast.io.buffers import (
    Part,
    Parts,
    ReadBudget,
    Sliceable,
    ignore_damage,
    slice_exact,
    total_size,
)
from fagans_fast.io.field_types import BYTE, IFD_TYPES, INTEGER_TYPES, LONG, LONG8, STRUCT_CODES

CHILDREN = (IFD.Exif, IFD.GPSInfo, IFD.Interop)
SEGMENTS = {Tag.StripOffsets: Tag.StripByteCounts, Tag.TileOffsets: Tag.TileByteCounts}
IMAGE_DATA = {Tag.JpegIFOffset: Tag.JpegIFByteCount, **SEGMENTS}
"""Maps each tag that holds the offsets of image data to the tag that holds their sizes."""
POINTERS = {*IMAGE_DATA, *IMAGE_DATA.values(), Tag.SubIFDs, Tag.FreeOffsets, Tag.FreeByteCounts}
MAX_DEPTH = 2
FIELD_COST = 32
"""Bytes charged to the read budget for each tag, since even an empty one takes time."""
MAX_GAP = 2**16


class Entry(NamedTuple):
    type: int
    value: Part
    start: int = 0
    """The value's offset in the source, or 0 for a new entry."""


@dataclass
class Ifd:
    order: Literal["<", ">"] = "<"
    entries: dict[int, Entry] = field(default_factory=dict)
    children: dict[int, "Ifd"] = field(default_factory=dict)
    segments: Parts = field(default_factory=list)
    """The strips or tiles of a page that is to be written."""
    start: int = 0
    """The IFD's offset in the source, or 0 for a new one."""

    def tree(self) -> Iterator["Ifd"]:
        yield self
        for child in self.children.values():
            yield from child.tree()

    @property
    def maker_note(self) -> Entry | None:
        notes = (directory.entries.get(Tag.MakerNote) for directory in self.tree())
        return next(filter(None, notes), None)

    def numbers(self, tag: int, limit: int | None = None) -> tuple[int, ...]:
        """A tag's integers, or none if it has another type. A rational gives two."""
        if tag not in self.entries or self.entries[tag].type not in INTEGER_TYPES:
            return ()
        type, value, _ = self.entries[tag]
        code = STRUCT_CODES[type][0]
        count = len(value) // struct.calcsize(code)
        return struct.unpack_from(f"{self.order}{min(count, limit or count)}{code}", value)

    def number(self, tag: int, default: int = 0) -> int:
        return next(iter(self.numbers(tag, 1)), default)

    def data(self, tag: int) -> bytes | None:
        return bytes(self.entries[tag].value) if tag in self.entries else None

    def set(self, tag: int, type: int, *numbers: int) -> None:
        value = struct.pack(f"{self.order}{len(numbers)}{STRUCT_CODES[type][0]}", *numbers)
        self.entries[tag] = Entry(type, value)

    def drop(self, *tags: int) -> None:
        for tag in tags:
            self.entries.pop(tag, None)


class IfdReader:
    """Parses a TIFF structure, or `only` some of its tags. Out-of-bounds tags are skipped."""

    def __init__(self, data: Sliceable, only: Collection[int] | None = None) -> None:
        self._data, self._only = data, only
        self.budget = ReadBudget(len(data), "tags")
        self.order: Literal["<", ">"] = "<" if data[:2] == b"II" else ">"
        self.big = self._unpack("H", 2) == (43,)
        self._offset, self._count = ("Q", "Q") if self.big else ("I", "H")
        self._size = struct.calcsize(self._offset)
        (self.first,) = self._unpack(self._offset, self._size)

    def _unpack(self, codes: str, start: int) -> tuple[int, ...]:
        layout = struct.Struct(self.order + codes)
        return layout.unpack(slice_exact(self._data, start, layout.size))

    def fields(self, start: int) -> range:
        """The offsets of an IFD's entries. The link to the next IFD is at `stop`."""
        (count,) = self._unpack(self._count, start)
        first, step = start + struct.calcsize(self._count), 4 + 2 * self._size
        return range(first, first + count * step, step)

    def pages(self) -> Iterator[Ifd]:
        start, seen = self.first, set()
        while start and start not in seen:
            seen.add(start)
            yield self.directory(start)
            (start,) = self._unpack(self._offset, self.fields(start).stop)

    def directory(self, start: int, depth: int = 0) -> Ifd:
        directory = Ifd(self.order, start=start)
        fields = self.fields(start)
        table = slice_exact(self._data, fields.start, fields.stop - fields.start)
        self.budget.spend(FIELD_COST * len(fields))
        rows = struct.iter_unpack(self.order + "HH" + 2 * self._offset, table)
        for position, (tag, type, count, offset) in zip(fields, rows, strict=True):
            if type in STRUCT_CODES and (self._only is None or tag in self._only):
                size = count * struct.calcsize(STRUCT_CODES[type])
                value_start = offset if size > self._size else position + 4 + self._size
                if value_start + size <= len(self._data):
                    self.budget.spend(size)
                    directory.entries[tag] = Entry(
                        type, self._data[value_start : value_start + size], value_start
                    )
        for tag in CHILDREN:
            if (child := directory.number(tag)) > 0 and depth < MAX_DEPTH:
                with ignore_damage():
                    directory.children[tag] = self.directory(child, depth + 1)
        directory.drop(*CHILDREN)
        return directory


def write(
    pages: Sequence[Ifd],
    *,
    big: bool = False,
    source: bytes | None = None,
    compact: bool = False,
) -> Parts:
    """Serialises a TIFF file, or EXIF if there are no segments. All pages have one byte order.

    A MakerNote holds undocumented offsets, so it keeps its position, unless that leaves a large gap
    or the result must be `compact`. Some MakerNotes point beyond their own value. For those, pass
    `source`, the EXIF that the first page was read from, and all of it is kept.
    """
    order = pages[0].order
    offset, count, pointer = ("Q", "Q", LONG8) if big else ("I", "H", LONG)
    width = struct.calcsize(offset)
    parts: Parts = []
    end = 2 * width
    note = pages[0].maker_note
    max_note_start = sum(total_size(page.segments) for page in pages) + MAX_GAP
    pinned = note if note and end <= note.start <= max_note_start and not compact else None
    if source := None if big else source:
        pinned = Entry(BYTE, source[end:], end)

    def append(part: Part) -> int:
        nonlocal end
        start, padding = end, (end + len(part)) % 2
        parts.extend([part, *[b"\0"] * padding])
        end += len(part) + padding
        return start

    def write_pinned_before(up_to: float) -> None:
        if pinned and end <= pinned.start < up_to:
            append(bytes(pinned.start - end) + pinned.value)

    def write_part(part: Part) -> int:
        write_pinned_before(end + len(part) + len(part) % 2)
        return append(part)

    def write_value(tag: int, entry: Entry) -> int:
        if entry is pinned or (source and entry.start):
            return entry.start
        if tag == Tag.MakerNote and entry.start:
            write_pinned_before(end + len(entry.value) + 1)
            return append(maker_notes.relocate(bytes(entry.value), entry.start, end))
        return write_part(entry.value)

    def write_ifd(original: Ifd) -> tuple[int, memoryview]:
        """Writes an IFD before its values. Returns its offset, and its link to the next."""
        directory = Ifd(order, dict(original.entries))
        # The data that these tags point to is not written.
        directory.drop(*POINTERS)
        if not source:
            directory.drop(*(t for t, entry in original.entries.items() if entry.type in IFD_TYPES))
        starts = Tag.TileOffsets if Tag.TileWidth in original.entries else Tag.StripOffsets
        tags = {
            *directory.entries,
            *original.children,
            *[starts, SEGMENTS[starts]] * bool(original.segments),
        }
        fields = [struct.pack(order + count, len(tags))]
        table = memoryview(bytearray(len(fields[0]) + len(tags) * (4 + 2 * width) + width))
        start = write_part(table)
        for tag, child in original.children.items():
            directory.set(tag, pointer, write_ifd(child)[0])
        if original.segments:
            directory.set(starts, pointer, *map(write_part, original.segments))
            directory.set(SEGMENTS[starts], pointer, *map(len, original.segments))
        for tag, entry in sorted(directory.entries.items()):
            type, value, _ = entry
            value_count = len(value) // struct.calcsize(STRUCT_CODES[type])
            fits = len(value) <= width
            inline_value = (
                bytes(value) if fits else struct.pack(order + offset, write_value(tag, entry))
            )
            fields.append(
                struct.pack(f"{order}HH{offset}{width}s", tag, type, value_count, inline_value)
            )
        table[:-width] = b"".join(fields)
        return start, table[-width:]

    first = link = memoryview(bytearray(width))
    for page in pages:
        start, next_link = write_ifd(page)
        link[:], link = struct.pack(order + offset, start), next_link
    write_pinned_before(math.inf)
    byte_order = b"II" if order == "<" else b"MM"
    version = struct.pack(order + "HHH", 43, 8, 0) if big else struct.pack(order + "H", 42)
    return [byte_order + version, first, *parts]
