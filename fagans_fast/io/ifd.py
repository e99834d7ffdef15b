"""TIFF's directories of tags, which are also the stuff of EXIF and of a JPEG's list of pictures."""

import math
import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from fagans_fast.io import maker_notes
from fagans_fast.io.buffers import Budget, Part, Parts, Sliceable, if_intact, size_of, take
from fagans_fast.io.field_types import BYTE, CODES, DIRECTORIES, LONG, LONG8, WHOLE

CHILDREN = (IFD.Exif, IFD.GPSInfo, IFD.Interop)
SEGMENTS = {Tag.StripOffsets: Tag.StripByteCounts, Tag.TileOffsets: Tag.TileByteCounts}
PICTURES = {Tag.JpegIFOffset: Tag.JpegIFByteCount, **SEGMENTS}
"""Where a directory's picture starts, and its size."""
POINTERS = {*PICTURES, *PICTURES.values(), Tag.SubIFDs, Tag.FreeOffsets, Tag.FreeByteCounts}
DEEPEST = 2
FIELD_COST = 32
"""In bytes of the budget: reading a tag takes time, however small it is."""
LONGEST_GAP = 2**16


class Entry(NamedTuple):
    type: int
    value: Part
    start: int = 0
    """Where the value stood, if it was read."""


@dataclass
class Directory:
    order: Literal["<", ">"] = "<"
    entries: dict[int, Entry] = field(default_factory=dict)
    children: dict[int, "Directory"] = field(default_factory=dict)
    segments: Parts = field(default_factory=list)
    """The strips or tiles, of a page that is to be written."""
    start: int = 0
    """Where it stood, if it was read."""

    def tree(self) -> Iterator["Directory"]:
        yield self
        for child in self.children.values():
            yield from child.tree()

    @property
    def maker_note(self) -> Entry | None:
        notes = (one.entries.get(Tag.MakerNote) for one in self.tree())
        return next(filter(None, notes), None)

    def numbers(self, tag: int, most: int | None = None) -> tuple[int, ...]:
        """Whole ones only. A fraction gives two."""
        if tag not in self.entries or self.entries[tag].type not in WHOLE:
            return ()
        type, value, _ = self.entries[tag]
        code = CODES[type][0]
        count = len(value) // struct.calcsize(code)
        return struct.unpack_from(f"{self.order}{min(count, most or count)}{code}", value)

    def number(self, tag: int, default: int = 0) -> int:
        return next(iter(self.numbers(tag, 1)), default)

    def data(self, tag: int) -> bytes | None:
        return bytes(self.entries[tag].value) if tag in self.entries else None

    def set(self, tag: int, type: int, *numbers: int) -> None:
        value = struct.pack(f"{self.order}{len(numbers)}{CODES[type][0]}", *numbers)
        self.entries[tag] = Entry(type, value)

    def drop(self, *tags: int) -> None:
        for tag in tags:
            self.entries.pop(tag, None)


class Reader:
    """With `only`, it reads no other tags. A tag that points outside the data is left out."""

    def __init__(self, data: Sliceable, only: Collection[int] | None = None) -> None:
        self._data, self._only = data, only
        self.budget = Budget(len(data), "tags")
        self.order: Literal["<", ">"] = "<" if data[:2] == b"II" else ">"
        self.big = self._unpack("H", 2) == (43,)
        self._offset, self._count = ("Q", "Q") if self.big else ("I", "H")
        self._size = struct.calcsize(self._offset)
        (self.first,) = self._unpack(self._offset, self._size)

    def _unpack(self, codes: str, start: int) -> tuple[int, ...]:
        layout = struct.Struct(self.order + codes)
        return layout.unpack(take(self._data, start, layout.size))

    def fields(self, start: int) -> range:
        """Where each tag of a directory stands. The link to the next one stands at `stop`."""
        (count,) = self._unpack(self._count, start)
        first, step = start + struct.calcsize(self._count), 4 + 2 * self._size
        return range(first, first + count * step, step)

    def pages(self) -> Iterator[Directory]:
        start, seen = self.first, set()
        while start and start not in seen:
            seen.add(start)
            yield self.directory(start)
            (start,) = self._unpack(self._offset, self.fields(start).stop)

    def directory(self, start: int, depth: int = 0) -> Directory:
        directory = Directory(self.order, start=start)
        fields = self.fields(start)
        table = take(self._data, fields.start, fields.stop - fields.start)
        self.budget.spend(FIELD_COST * len(fields))
        rows = struct.iter_unpack(self.order + "HH" + 2 * self._offset, table)
        for position, (tag, type, count, offset) in zip(fields, rows, strict=True):
            if type in CODES and (self._only is None or tag in self._only):
                size = count * struct.calcsize(CODES[type])
                where = offset if size > self._size else position + 4 + self._size
                if where + size <= len(self._data):
                    self.budget.spend(size)
                    directory.entries[tag] = Entry(type, self._data[where : where + size], where)
        for tag in CHILDREN:
            if (child := directory.number(tag)) > 0 and depth < DEEPEST:
                with if_intact():
                    directory.children[tag] = self.directory(child, depth + 1)
        directory.drop(*CHILDREN)
        return directory


def write(
    pages: Sequence[Directory],
    *,
    big: bool = False,
    source: bytes | None = None,
    compact: bool = False,
) -> Parts:
    """A TIFF file, or EXIF if there are no segments. The pages share one byte order.

    A maker's note holds offsets, not all of which anybody else knows. So it stays where it stood,
    unless that leaves a wide gap or the result must be `compact`. Some notes reach beyond their
    ends: the whole `source`, the EXIF from which the first page was read, stays if it is given.
    """
    order = pages[0].order
    offset, count, pointer = ("Q", "Q", LONG8) if big else ("I", "H", LONG)
    width = struct.calcsize(offset)
    parts: Parts = []
    end = 2 * width
    note = pages[0].maker_note
    latest = sum(size_of(page.segments) for page in pages) + LONGEST_GAP
    fixed = note if note and end <= note.start <= latest and not compact else None
    if source := None if big else source:
        fixed = Entry(BYTE, source[end:], end)

    def append(part: Part) -> int:
        nonlocal end
        start, padding = end, (end + len(part)) % 2
        parts.extend([part, *[b"\0"] * padding])
        end += len(part) + padding
        return start

    def pass_note(up_to: float) -> None:
        if fixed and end <= fixed.start < up_to:
            append(bytes(fixed.start - end) + fixed.value)

    def place(part: Part) -> int:
        pass_note(end + len(part) + len(part) % 2)
        return append(part)

    def place_value(tag: int, entry: Entry) -> int:
        if entry is fixed or (source and entry.start):
            return entry.start
        if tag == Tag.MakerNote and entry.start:
            pass_note(end + len(entry.value) + 1)
            return append(maker_notes.moved(bytes(entry.value), entry.start, end))
        return place(entry.value)

    def place_directory(given: Directory) -> tuple[int, memoryview]:
        """Its start, and its link to the next. It goes before its values, as is usual."""
        directory = Directory(order, dict(given.entries))
        # What these lead to is not written.
        directory.drop(*POINTERS)
        if not source:
            directory.drop(*(t for t, one in given.entries.items() if one.type in DIRECTORIES))
        starts = Tag.TileOffsets if Tag.TileWidth in given.entries else Tag.StripOffsets
        tags = {
            *directory.entries,
            *given.children,
            *[starts, SEGMENTS[starts]] * bool(given.segments),
        }
        fields = [struct.pack(order + count, len(tags))]
        table = memoryview(bytearray(len(fields[0]) + len(tags) * (4 + 2 * width) + width))
        start = place(table)
        for tag, child in given.children.items():
            directory.set(tag, pointer, place_directory(child)[0])
        if given.segments:
            directory.set(starts, pointer, *map(place, given.segments))
            directory.set(SEGMENTS[starts], pointer, *map(len, given.segments))
        for tag, entry in sorted(directory.entries.items()):
            type, value, _ = entry
            items = len(value) // struct.calcsize(CODES[type])
            fits = len(value) <= width
            held = bytes(value) if fits else struct.pack(order + offset, place_value(tag, entry))
            fields.append(struct.pack(f"{order}HH{offset}{width}s", tag, type, items, held))
        table[:-width] = b"".join(fields)
        return start, table[-width:]

    first = link = memoryview(bytearray(width))
    for page in pages:
        start, next_link = place_directory(page)
        link[:], link = struct.pack(order + offset, start), next_link
    pass_note(math.inf)
    mark = b"II" if order == "<" else b"MM"
    version = struct.pack(order + "HHH", 43, 8, 0) if big else struct.pack(order + "H", 42)
    return [mark + version, first, *parts]
