"""TIFF's directories of tags, which are also the stuff of EXIF and of a JPEG's list of pictures."""

import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from fagans_fast.files.buffers import Part, Parts, Sliceable, take

BYTE, SHORT, LONG, RATIONAL, UNDEFINED, LONG8 = 1, 3, 4, 5, 7, 16
# For each type, a letter of `struct` for each number in a value.
CODES = dict(enumerate(["B", "B", "H", "I", "II", "b", "B", "h", "i", "ii", "f", "d", "I"], 1)) | {
    16: "Q",
    17: "q",
    18: "Q",
}
CHILDREN = (IFD.Exif, IFD.GPSInfo, IFD.Interop)
SEGMENTS = {Tag.StripOffsets: Tag.StripByteCounts, Tag.TileOffsets: Tag.TileByteCounts}
DEEPEST = 2


class Entry(NamedTuple):
    type: int
    value: Part


@dataclass
class Directory:
    order: Literal["<", ">"] = "<"
    entries: dict[int, Entry] = field(default_factory=dict)
    children: dict[int, "Directory"] = field(default_factory=dict)
    segments: Parts = field(default_factory=list)
    """The strips or tiles, of a page that is to be written."""

    def numbers(self, tag: int, *default: int) -> tuple[int, ...]:
        """A fraction gives two."""
        if tag not in self.entries or not len(self.entries[tag].value):
            return default
        type, value = self.entries[tag]
        code = CODES[type][0]
        return struct.unpack(f"{self.order}{len(value) // struct.calcsize(code)}{code}", value)

    def number(self, tag: int, default: int = 0) -> int:
        return self.numbers(tag, default)[0]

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
        directory = Directory(self.order)
        for position in self.fields(start):
            tag, type, count, offset = self._unpack("HH" + 2 * self._offset, position)
            if type in CODES and (self._only is None or tag in self._only):
                size = count * struct.calcsize(CODES[type])
                where = offset if size > self._size else position + 4 + self._size
                if where + size <= len(self._data):
                    directory.entries[tag] = Entry(type, self._data[where : where + size])
        for tag in CHILDREN:
            if 0 < (child := directory.number(tag)) < len(self._data) and depth < DEEPEST:
                directory.children[tag] = self.directory(int(child), depth + 1)
        directory.drop(*CHILDREN)
        return directory


def write(pages: Sequence[Directory], *, big: bool = False) -> Parts:
    """A TIFF file, or EXIF if there are no segments. The pages share one byte order."""
    order = pages[0].order
    offset, count, pointer = ("Q", "Q", LONG8) if big else ("I", "H", LONG)
    width = struct.calcsize(offset)
    parts: Parts = []
    end = 2 * width

    def place(part: Part) -> int:
        nonlocal end
        start, padding = end, len(part) % 2
        parts.extend([part, *[b"\0"] * padding])
        end += len(part) + padding
        return start

    def place_directory(source: Directory) -> tuple[int, memoryview]:
        """Its start, and its link to the next. It goes before its values, as is usual."""
        directory = Directory(order, dict(source.entries))
        starts = Tag.TileOffsets if Tag.TileWidth in source.entries else Tag.StripOffsets
        tags = {
            *source.entries,
            *source.children,
            *[starts, SEGMENTS[starts]] * bool(source.segments),
        }
        fields = [struct.pack(order + count, len(tags))]
        table = memoryview(bytearray(len(fields[0]) + len(tags) * (4 + 2 * width) + width))
        start = place(table)
        for tag, child in source.children.items():
            directory.set(tag, pointer, place_directory(child)[0])
        if source.segments:
            directory.set(starts, pointer, *map(place, source.segments))
            directory.set(SEGMENTS[starts], pointer, *map(len, source.segments))
        for tag, (type, value) in sorted(directory.entries.items()):
            items = len(value) // struct.calcsize(CODES[type])
            held = struct.pack(order + offset, place(value)) if len(value) > width else bytes(value)
            fields.append(struct.pack(f"{order}HH{offset}{width}s", tag, type, items, held))
        table[:-width] = b"".join(fields)
        return start, table[-width:]

    first = link = memoryview(bytearray(width))
    for page in pages:
        start, next_link = place_directory(page)
        link[:], link = struct.pack(order + offset, start), next_link
    mark = b"II" if order == "<" else b"MM"
    version = struct.pack(order + "HHH", 43, 8, 0) if big else struct.pack(order + "H", 42)
    return [mark + version, first, *parts]
