"""Reads and writes the ISOBMFF boxes of HEIF (ISO/IEC 23008-12), the container of HEIC and AVIF.

A file is a set of items, such as images, tiles and EXIF. Each has an ID, properties, and typed
references to other items.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from fagans_fast.io.buffers import Part, Parts, ReadBudget, Sliceable, slice_exact, total_size

# Reference types that make an item depend on another: metadata, auxiliary image, thumbnail.
DEPENDENT_REFERENCES = (b"cdsc", b"auxl", b"thmb")
DERIVED_FROM = b"dimg"
EXTENT_COST = 32
"""Bytes charged to the read budget for each extent, since even an empty one takes time."""


@dataclass(frozen=True)
class Property:
    type: bytes
    value: bytes
    essential: bool = False


@dataclass
class Item:
    type: bytes
    label: bytes = b"\0"
    """The item's name, and for a "mime" item its content type."""
    data: Part = b""
    hidden: bool = False
    inline: bool = False
    """Whether the data is in the `idat` box, as a grid's is."""
    properties: list[Property] = field(default_factory=list)
    references: dict[bytes, list[int]] = field(default_factory=dict)

    def property(self, fourcc: bytes, prefix: bytes = b"") -> bytes | None:
        values = (prop.value for prop in self.properties if prop.type == fourcc)
        return next((value[len(prefix) :] for value in values if value.startswith(prefix)), None)


def boxes(data: Sliceable, start: int = 0) -> Iterator[tuple[bytes, int, int]]:
    """Yields each box's type, and its payload's offset and size."""
    while start + 8 <= len(data):
        size, fourcc = struct.unpack(">I4s", slice_exact(data, start, 8))
        head = 16 if size == 1 else 8
        size = (
            int.from_bytes(slice_exact(data, start + 8, 8))
            if size == 1
            else size or len(data) - start
        )
        yield fourcc, start + head, size - head
        start += max(size, head)


def _children(data: Sliceable, start: int = 0) -> list[tuple[bytes, bytes]]:
    return [(fourcc, bytes(slice_exact(data, *span))) for fourcc, *span in boxes(data, start)]


def _box(fourcc: bytes, *payload: Part) -> bytes:
    return struct.pack(">I4s", 8 + total_size(list(payload)), fourcc) + b"".join(payload)


def _pack_uint16(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}H", *numbers)


class _FieldReader:
    """Reads a box's big-endian integer fields in order."""

    def __init__(self, data: bytes, start: int = 4) -> None:
        self.data, self.position, self.version = data, start, data[0]

    def __call__(self, size: int) -> int:
        self.position += size
        return int.from_bytes(slice_exact(self.data, self.position - size, size))


class HeifFile:
    """A HEIF file's items, by ID."""

    def __init__(self, data: Sliceable, *, header_only: bool = False) -> None:
        spans = {fourcc: span for fourcc, *span in reversed(list(boxes(data)))}
        if b"meta" not in spans:
            raise ValueError("it has no header")
        self.other_boxes = spans.keys() - {b"ftyp", b"meta", b"mdat", b"free", b"skip"}
        self.brands = bytes(slice_exact(data, *spans[b"ftyp"]))
        meta = dict(_children(slice_exact(data, *spans[b"meta"]), 4))
        self._handler = meta[b"hdlr"]
        self.primary_id = int.from_bytes(meta[b"pitm"][4:])
        self.items: dict[int, Item] = {}
        for _, entry in _children(meta[b"iinf"], 8 if meta[b"iinf"][0] else 6):
            read = _FieldReader(entry)
            item_id, rest = read(4 if read.version > 2 else 2), entry[read.position + 2 :]
            self.items[item_id] = Item(rest[:4], rest[4:], hidden=bool(entry[3] & 1))
        self._read_properties(_children(meta[b"iprp"]))
        references = meta.get(b"iref", bytes(4))
        for fourcc, reference in _children(references, 4):
            read, width = _FieldReader(reference, 0), 4 if references[0] else 2
            targets = self.items[read(width)].references.setdefault(fourcc, [])
            targets += [read(width) for _ in range(read(2))]
        self._drop_dangling_references()
        self._groups = _children(meta.get(b"grpl", b""))
        if not header_only:
            self._read_data(_FieldReader(meta[b"iloc"]), data, meta.get(b"idat", b""))

    def _read_properties(self, children: list[tuple[bytes, bytes]]) -> None:
        known = _children(dict(children)[b"ipco"])
        for read in (_FieldReader(value) for fourcc, value in children if fourcc == b"ipma"):
            bits = 15 if read.data[3] & 1 else 7
            for _ in range(read(4)):
                item = self.items[read(4 if read.version else 2)]
                for essential, index in (divmod(read(bits // 7), 2**bits) for _ in range(read(1))):
                    if index:
                        fourcc, value = known[index - 1]
                        item.properties.append(Property(fourcc, value, bool(essential)))

    def _read_data(self, read: _FieldReader, file: Sliceable, inline: bytes) -> None:
        (offset, length), (base, index) = divmod(read(1), 16), divmod(read(1), 16)
        width, budget = 4 if read.version > 1 else 2, ReadBudget(len(file), "items")
        for _ in range(read(width)):
            item = self.items[read(width)]
            item.inline = bool(read.version and read(2) & 15)
            read(2)
            source, origin, extents = inline if item.inline else file, read(base), []
            for _ in range(read(2)):
                read(index if read.version else 0)
                start = origin + read(offset)
                extents.append(slice_exact(source, start, read(length) or len(source) - start))
                budget.spend(len(extents[-1]) + EXTENT_COST)
            item.data = extents[0] if len(extents) == 1 else b"".join(extents)

    @property
    def primary_item(self) -> Item:
        return self.items[self.primary_id]

    def referring_to(self, reference_type: bytes, target: int) -> dict[int, Item]:
        """The items that have a reference of this type to `target`."""
        return {
            n: item
            for n, item in self.items.items()
            if target in item.references.get(reference_type, [])
        }

    def source_items(self, *item_ids: int) -> set[int]:
        """The items that these are derived from, such as their tiles, recursively."""
        found: set[int] = set()
        stack = list(item_ids)
        while stack:
            new = set(self.items[stack.pop()].references.get(DERIVED_FROM, [])) - found
            found |= new
            stack += new
        return found

    def groups(self) -> Iterator[tuple[bytes, bytes, list[int]]]:
        """Yields each entity group's type, its payload and its members."""
        for fourcc, group in self._groups:
            read = _FieldReader(group, 8)
            yield fourcc, group, [read(4) for _ in range(read(4))]

    def unused_id(self) -> int:
        return 1 + max([*self.items, *(_FieldReader(group)(4) for _, group in self._groups)])

    def remove(self, *item_ids: int) -> None:
        """Removes items, with those that depend only on them and the tiles that only they use."""
        uses = Counter(
            n for item in self.items.values() for n in item.references.get(DERIVED_FROM, [])
        )
        depends_on = {
            n: {t for fourcc in DEPENDENT_REFERENCES for t in item.references.get(fourcc, [])}
            for n, item in self.items.items()
        }
        dependents = defaultdict(list)
        for item_id, targets in depends_on.items():
            for target in targets:
                dependents[target].append(item_id)
        stack = list(item_ids)
        while stack:
            if (item_id := stack.pop()) == self.primary_id or item_id not in self.items:
                continue
            for tile in self.items.pop(item_id).references.get(DERIVED_FROM, []):
                uses[tile] -= 1
                stack += [tile] * (not uses[tile])
            for other in dependents[item_id]:
                depends_on[other].remove(item_id)
                stack += [other] * (not depends_on[other])
        self._drop_dangling_references()

    def _drop_dangling_references(self) -> None:
        for item in self.items.values():
            left = {
                fourcc: [n for n in to if n in self.items] for fourcc, to in item.references.items()
            }
            item.references = {fourcc: targets for fourcc, targets in left.items() if targets}

    def write(self) -> Parts:
        # Readers reject a file that has the `tmap` brand but no such item.
        has_gain_map = any(item.type == b"tmap" for item in self.items.values())
        brands = _box(b"ftyp", self.brands if has_gain_map else self.brands.replace(b"tmap", b""))
        data = [item.data for item in self.items.values() if not item.inline]
        start = len(brands) + len(self._meta(0)) + 8
        return [
            brands,
            self._meta(start),
            struct.pack(">I4s", 8 + total_size(data), b"mdat"),
            *data,
        ]

    def _meta(self, start: int) -> bytes:
        entries, locations, uses, references, groups = [], [], [], [], []
        known: dict[tuple[bytes, bytes], int] = {}
        inline = bytearray()
        for item_id, item in sorted(self.items.items()):
            flags = bytes([2, 0, 0, item.hidden])
            entries.append(_box(b"infe", flags, _pack_uint16(item_id, 0), item.type, item.label))
            indices = [
                known.setdefault((prop.type, prop.value), len(known) + 1) | prop.essential << 15
                for prop in item.properties
            ]
            if indices:
                uses.append(_pack_uint16(item_id) + bytes([len(indices)]) + _pack_uint16(*indices))
            references += [
                _box(fourcc, _pack_uint16(item_id, len(to), *to))
                for fourcc, to in item.references.items()
            ]
        for item_id, item in self.items.items():
            offset = len(inline) if item.inline else start
            locations.append(
                struct.pack(">4HII", item_id, item.inline, 0, 1, offset, len(item.data))
            )
            if item.inline:
                inline += item.data
            else:
                start += len(item.data)
        for fourcc, group, members in self.groups():
            if all(member in self.items for member in members):
                groups.append(_box(fourcc, group))
        count = _pack_uint16(len(self.items))
        properties = _box(b"ipco", *(_box(*prop) for prop in known))
        optional = {
            b"iref": references and [bytes(4), *references],
            b"idat": inline and [bytes(inline)],
            b"grpl": groups,
        }
        return _box(
            b"meta",
            bytes(4),
            _box(b"hdlr", self._handler),
            _box(b"pitm", bytes(4), _pack_uint16(self.primary_id)),
            _box(b"iloc", b"\1\0\0\0\x44\0", count, *locations),
            _box(b"iinf", bytes(4), count, *entries),
            _box(b"iprp", properties, _box(b"ipma", struct.pack(">II", 1, len(uses)), *uses)),
            *(_box(fourcc, *payload) for fourcc, payload in optional.items() if payload),
        )
