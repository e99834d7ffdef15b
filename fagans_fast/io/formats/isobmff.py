"""The container of HEIC and AVIF (ISO/IEC 23008-12): numbered items, their properties and links."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from fagans_fast.io.buffers import Budget, Part, Parts, Sliceable, size_of, take

# The links by which an item is about another, and is nothing without it.
ABOUT = (b"cdsc", b"auxl", b"thmb")
MADE_FROM = b"dimg"
EXTENT_COST = 32
"""In bytes of the budget: an extent may take none of the file, and still takes time."""


@dataclass(frozen=True)
class Property:
    kind: bytes
    value: bytes
    essential: bool = False


@dataclass
class Item:
    kind: bytes
    label: bytes = b"\0"
    """Its name, and the content type of a "mime" item."""
    data: Part = b""
    hidden: bool = False
    inline: bool = False
    """Its data stands in the header, as a grid's does."""
    properties: list[Property] = field(default_factory=list)
    links: dict[bytes, list[int]] = field(default_factory=dict)

    def property(self, kind: bytes, prefix: bytes = b"") -> bytes | None:
        values = (one.value for one in self.properties if one.kind == kind)
        return next((value[len(prefix) :] for value in values if value.startswith(prefix)), None)


def boxes(data: Sliceable, start: int = 0) -> Iterator[tuple[bytes, int, int]]:
    """Each box's kind, where its payload starts, and its size."""
    while start + 8 <= len(data):
        size, kind = struct.unpack(">I4s", take(data, start, 8))
        head = 16 if size == 1 else 8
        size = int.from_bytes(take(data, start + 8, 8)) if size == 1 else size or len(data) - start
        yield kind, start + head, size - head
        start += max(size, head)


def _children(data: Sliceable, start: int = 0) -> list[tuple[bytes, bytes]]:
    return [(kind, bytes(take(data, *span))) for kind, *span in boxes(data, start)]


def _box(kind: bytes, *payload: Part) -> bytes:
    return struct.pack(">I4s", 8 + size_of(list(payload)), kind) + b"".join(payload)


def _shorts(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}H", *numbers)


class _Fields:
    """Reads a box's numbers, one after another."""

    def __init__(self, data: bytes, start: int = 4) -> None:
        self.data, self.position, self.version = data, start, data[0]

    def __call__(self, size: int) -> int:
        self.position += size
        return int.from_bytes(take(self.data, self.position - size, size))


class Items:
    def __init__(self, data: Sliceable, *, header_only: bool = False) -> None:
        spans = {kind: span for kind, *span in reversed(list(boxes(data)))}
        if b"meta" not in spans:
            raise ValueError("it has no header")
        self.other_boxes = spans.keys() - {b"ftyp", b"meta", b"mdat", b"free", b"skip"}
        self.brands = bytes(take(data, *spans[b"ftyp"]))
        meta = dict(_children(take(data, *spans[b"meta"]), 4))
        self._handler = meta[b"hdlr"]
        self.primary = int.from_bytes(meta[b"pitm"][4:])
        self.items: dict[int, Item] = {}
        for _, entry in _children(meta[b"iinf"], 8 if meta[b"iinf"][0] else 6):
            read = _Fields(entry)
            number, rest = read(4 if read.version > 2 else 2), entry[read.position + 2 :]
            self.items[number] = Item(rest[:4], rest[4:], hidden=bool(entry[3] & 1))
        self._read_properties(_children(meta[b"iprp"]))
        links = meta.get(b"iref", bytes(4))
        for kind, link in _children(links, 4):
            read, width = _Fields(link, 0), 4 if links[0] else 2
            targets = self.items[read(width)].links.setdefault(kind, [])
            targets += [read(width) for _ in range(read(2))]
        self._drop_loose_links()
        self._groups = _children(meta.get(b"grpl", b""))
        if not header_only:
            self._read_data(_Fields(meta[b"iloc"]), data, meta.get(b"idat", b""))

    def _read_properties(self, children: list[tuple[bytes, bytes]]) -> None:
        known = _children(dict(children)[b"ipco"])
        for read in (_Fields(value) for kind, value in children if kind == b"ipma"):
            bits = 15 if read.data[3] & 1 else 7
            for _ in range(read(4)):
                item = self.items[read(4 if read.version else 2)]
                for essential, index in (divmod(read(bits // 7), 2**bits) for _ in range(read(1))):
                    if index:
                        kind, value = known[index - 1]
                        item.properties.append(Property(kind, value, bool(essential)))

    def _read_data(self, read: _Fields, file: Sliceable, inline: bytes) -> None:
        (offset, length), (base, index) = divmod(read(1), 16), divmod(read(1), 16)
        width, budget = 4 if read.version > 1 else 2, Budget(len(file), "items")
        for _ in range(read(width)):
            item = self.items[read(width)]
            item.inline = bool(read.version and read(2) & 15)
            read(2)
            source, origin, extents = inline if item.inline else file, read(base), []
            for _ in range(read(2)):
                read(index if read.version else 0)
                start = origin + read(offset)
                extents.append(take(source, start, read(length) or len(source) - start))
                budget.spend(len(extents[-1]) + EXTENT_COST)
            item.data = extents[0] if len(extents) == 1 else b"".join(extents)

    @property
    def main(self) -> Item:
        return self.items[self.primary]

    def about(self, link: bytes, target: int) -> dict[int, Item]:
        return {n: item for n, item in self.items.items() if target in item.links.get(link, [])}

    def parts(self, *numbers: int) -> set[int]:
        """The items that these are made from, and those that they are made from in turn."""
        found: set[int] = set()
        waiting = list(numbers)
        while waiting:
            new = set(self.items[waiting.pop()].links.get(MADE_FROM, [])) - found
            found |= new
            waiting += new
        return found

    def groups(self) -> Iterator[tuple[bytes, bytes, list[int]]]:
        """The kind of each, its box, and its members."""
        for kind, group in self._groups:
            read = _Fields(group, 8)
            yield kind, group, [read(4) for _ in range(read(4))]

    def unused_number(self) -> int:
        return 1 + max([*self.items, *(_Fields(group)(4) for _, group in self._groups)])

    def remove(self, *numbers: int) -> None:
        """With all that is only about them, and the tiles that only they are made from."""
        uses = Counter(n for item in self.items.values() for n in item.links.get(MADE_FROM, []))
        subjects = {
            n: {t for kind in ABOUT for t in item.links.get(kind, [])}
            for n, item in self.items.items()
        }
        about = defaultdict(list)
        for number, targets in subjects.items():
            for target in targets:
                about[target].append(number)
        waiting = list(numbers)
        while waiting:
            if (number := waiting.pop()) == self.primary or number not in self.items:
                continue
            for tile in self.items.pop(number).links.get(MADE_FROM, []):
                uses[tile] -= 1
                waiting += [tile] * (not uses[tile])
            for other in about[number]:
                subjects[other].remove(number)
                waiting += [other] * (not subjects[other])
        self._drop_loose_links()

    def _drop_loose_links(self) -> None:
        for item in self.items.values():
            left = {kind: [n for n in to if n in self.items] for kind, to in item.links.items()}
            item.links = {kind: targets for kind, targets in left.items() if targets}

    def write(self) -> Parts:
        # A brand promises its item, and readers refuse a file that does not keep the promise.
        has_gain_map = any(item.kind == b"tmap" for item in self.items.values())
        brands = _box(b"ftyp", self.brands if has_gain_map else self.brands.replace(b"tmap", b""))
        data = [item.data for item in self.items.values() if not item.inline]
        start = len(brands) + len(self._meta(0)) + 8
        return [brands, self._meta(start), struct.pack(">I4s", 8 + size_of(data), b"mdat"), *data]

    def _meta(self, start: int) -> bytes:
        entries, places, uses, links, groups = [], [], [], [], []
        known: dict[tuple[bytes, bytes], int] = {}
        inline = bytearray()
        for number, item in sorted(self.items.items()):
            flags = bytes([2, 0, 0, item.hidden])
            entries.append(_box(b"infe", flags, _shorts(number, 0), item.kind, item.label))
            indices = [
                known.setdefault((one.kind, one.value), len(known) + 1) | one.essential << 15
                for one in item.properties
            ]
            uses += [_shorts(number) + bytes([len(indices)]) + _shorts(*indices)] * bool(indices)
            links += [_box(kind, _shorts(number, len(to), *to)) for kind, to in item.links.items()]
        for number, item in self.items.items():
            offset = len(inline) if item.inline else start
            places.append(struct.pack(">4HII", number, item.inline, 0, 1, offset, len(item.data)))
            if item.inline:
                inline += item.data
            else:
                start += len(item.data)
        for kind, group, members in self.groups():
            if all(member in self.items for member in members):
                groups.append(_box(kind, group))
        count = _shorts(len(self.items))
        properties = _box(b"ipco", *(_box(*one) for one in known))
        optional = {
            b"iref": links and [bytes(4), *links],
            b"idat": inline and [bytes(inline)],
            b"grpl": groups,
        }
        return _box(
            b"meta",
            bytes(4),
            _box(b"hdlr", self._handler),
            _box(b"pitm", bytes(4), _shorts(self.primary)),
            _box(b"iloc", b"\1\0\0\0\x44\0", count, *places),
            _box(b"iinf", bytes(4), count, *entries),
            _box(b"iprp", properties, _box(b"ipma", struct.pack(">II", 1, len(uses)), *uses)),
            *(_box(kind, *payload) for kind, payload in optional.items() if payload),
        )
