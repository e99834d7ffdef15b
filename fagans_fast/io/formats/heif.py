"""HEIC and AVIF. The newly coded picture takes the old one's place among the file's other items."""

import math
import struct
from abc import abstractmethod
from dataclasses import replace
from itertools import product
from typing import ClassVar

import numpy as np

from fagans_fast.base.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.io import profiles
from fagans_fast.io.buffers import Parts, Sliceable, check_padding
from fagans_fast.io.formats import auxiliary
from fagans_fast.io.formats.auxiliary import is_alpha, is_xmp
from fagans_fast.io.formats.container import ANIMATED, CREDENTIALS, Container, rescaled
from fagans_fast.io.formats.isobmff import MADE_FROM, Item, Items, Property, boxes
from fagans_fast.io.orientation import UPRIGHT, upright
from fagans_fast.io.tags import Tags

# A larger picture goes in tiles: readers have a limit, and encoders take many times its memory.
LARGEST_PICTURE, TILE = 2**24, 2048
XMP_LABEL = b"XMP\0application/rdf+xml\0"
TURNS = (b"irot", b"imir")
# Properties that belong to one coding of a picture, and those that tell of its making.
CODING = {b"hvcC", b"av1C", b"a1op", b"a1lx", b"lsel", b"ispe", b"pixi"}
CODING |= {b"lhvC", b"oinf", b"tols", b"avcC", b"vvcC", b"jpgC", b"rloc"}
SHAPE = (b"clap", *TURNS)
ON_TILES = {b"colr", b"pasp", b"clli", b"mdcv", b"cclv", b"amve", b"reve", b"ndwt"}
PRIVATE = {b"udes", b"altt", b"crtt", b"mdft", b"uuid", b"cmin", b"cmex"}
BOXES = {b"uuid": CREDENTIALS + " or maker's data", b"mpvd": "motion photo's video"}
# The codes of sRGB's primaries and curve, which is what a file without codes means.
SRGB_CODES = struct.pack(">HH", 1, 13)
SEE_PROFILE = struct.pack(">HH", 2, 2)


def _orientation(properties: list[Property]) -> int:
    corners = turned = np.arange(4).reshape(2, 2)
    for one in properties:
        if one.kind in TURNS:
            amount = one.value[0]
            turned = (
                np.rot90(turned, amount & 3) if one.kind == b"irot" else np.flip(turned, amount & 1)
            )
    return next(n for n in UPRIGHT if np.array_equal(upright(corners, n), turned))


def _turns(orientation: int) -> list[Property]:
    rotations = [[Property(b"irot", bytes([n]), True)] * bool(n) for n in range(4)]
    ways = (a + b for a, b in product(rotations, [[], [Property(b"imir", b"\0", True)]]))
    return next(way for way in ways if _orientation(way) == orientation)


def _alphas(file: Items) -> dict[int, Item]:
    return {n: item for n, item in file.about(b"auxl", file.primary).items() if is_alpha(item)}


def _tag_items(file: Items) -> dict[bytes, int]:
    described = file.about(b"cdsc", file.primary).items()
    return {i.kind: n for n, i in described if i.kind == b"Exif" or is_xmp(i)}


def _set_tags(file: Items, tags: Tags) -> None:
    old = _tag_items(file)
    values = {b"Exif": tags.exif and auxiliary.exif_item(tags.exif), b"mime": tags.xmp}
    for kind, value in values.items():
        links = file.items.pop(old[kind]).links if kind in old else {b"cdsc": [file.primary]}
        if value:
            label = XMP_LABEL if kind == b"mime" else b"\0"
            file.items[file.unused_number()] = Item(kind, label, value, hidden=True, links=links)


def _topic(one: Property) -> bytes:
    """A picture can have both colour codes and a profile."""
    return b"nclx" if one.kind == b"colr" and one.value.startswith(b"nclx") else one.kind


def _inherit(file: Items) -> None:
    """Gives the main item what only its tiles say, as an iPhone's say their colour profile."""
    item, seen = file.main, {file.primary}
    while (first := item.links.get(MADE_FROM, [file.primary])[0]) not in seen:
        item = file.items[first]
        seen.add(first)
        known = {*map(_topic, file.main.properties), *CODING, *SHAPE}
        file.main.properties[:0] = [one for one in item.properties if _topic(one) not in known]


def _size(item: Item) -> tuple[int, int]:
    width, height = struct.unpack(">4xII", item.property(b"ispe") or b"")
    return width, height


def _area(item: Item) -> int:
    """Also by a grid's own account, which the decoder goes by."""
    sizes = [_size(item)] if item.property(b"ispe") else []
    if item.kind == b"grid":
        sizes.append(struct.unpack_from(">4xII" if item.data[1] & 1 else ">4xHH", item.data))
    return max(map(math.prod, sizes), default=0)


def _graft(file: Items, new: Items, outdated: set[bytes]) -> None:
    """Gives the main item, which keeps its number and so its links, the pixels of `new`."""
    main = file.main
    _inherit(new)
    tiles = main.links.pop(MADE_FROM, [])
    file.remove(*tiles, *_alphas(file))
    kept = [one for one in main.properties if one.kind not in outdated and _topic(one) != b"nclx"]
    shape = [one for one in kept if one.kind in SHAPE]
    for alpha in _alphas(new).values():
        alpha.properties += shape

    # The source says what the colours mean, and the encoder how it has coded them.
    usual = SEE_PROFILE if main.property(b"colr") else SRGB_CODES
    meaning = (main.property(b"colr", b"nclx") or usual)[:4]
    # Some readers look at the grid, and some at its tiles.
    for number in (new.primary, *new.parts(new.primary)):
        item = new.items[number]
        added = [one for one in kept if number == new.primary or one.kind in ON_TILES]
        topics = set(map(_topic, added))
        coded = [
            replace(one, value=b"nclx" + meaning + one.value[8:]) if _topic(one) == b"nclx" else one
            for one in item.properties
            if _topic(one) not in topics or one.kind in SHAPE
        ]
        # Those that change the shape must come last.
        item.properties = sorted(coded + added, key=lambda one: one.kind in SHAPE)
    numbers = {n: i for i, n in enumerate(new.items, file.unused_number())}
    numbers[new.primary] = file.primary
    for number, item in new.items.items():
        item.links = {kind: [numbers[n] for n in to] for kind, to in item.links.items()}
        file.items[numbers[number]] = item
    file.main.links |= main.links


class Heif(Container):
    DEEP = True
    CROPS: ClassVar[bool]
    """Whether the decoder applies the file's crop."""
    KEEPS_PREMULTIPLIED: ClassVar[bool]

    @abstractmethod
    def _decode(self, data: bytes, orientation: int) -> tuple[Pixels, int, int]:
        """The stored pixels, their bits, and their chroma: 420, 422 or 444."""

    @staticmethod
    @abstractmethod
    def _encode(stored: Pixels, bits: int, chroma: int, threads: int) -> bytes: ...

    @classmethod
    def measure(cls, data: Sliceable) -> tuple[int, int]:
        if any(kind == b"moov" for kind, _, _ in boxes(data)):
            raise ImageError(ANIMATED.format(cls.NAME))
        return _size(Items(data, header_only=True).main)

    def _read(self, data: bytes) -> None:
        file = self._file = Items(memoryview(data))
        _inherit(file)
        decoded = {file.primary, *_alphas(file)}
        areas = {n: _area(file.items[n]) for n in decoded | file.parts(*decoded)}
        tiles = sum(
            areas[n] for number in areas for n in file.items[number].links.get(MADE_FROM, [])
        )
        check_padding(max(tiles // len(decoded), *areas.values()), math.prod(_size(file.main)))
        orientation = _orientation(file.main.properties)
        pixels, self._bits, self._chroma = self._decode(data, orientation)
        self.stored = rescaled(pixels, self._bits, 16) if self._bits > 8 else pixels
        self.premultiplied = self.KEEPS_PREMULTIPLIED and b"prem" in file.main.links
        self._dropped = [BOXES.get(kind, "maker's data") for kind in sorted(file.other_boxes)]
        self._dropped += [auxiliary.SECOND_VIEW] * bool(auxiliary.second_views(file))
        self._extras = auxiliary.extras(file)
        self.extras = [*self._extras.values(), *self._dropped]
        found = {kind: bytes(file.items[n].data) for kind, n in _tag_items(file).items()}
        codes = file.main.property(b"colr", b"nclx") or SRGB_CODES
        self.tags = Tags(
            icc=file.main.property(b"colr", b"prof") or file.main.property(b"colr", b"rICC"),
            exif=auxiliary.exif_of(found.get(b"Exif", b"")) or None,
            xmp=found.get(b"mime"),
            implied_icc=profiles.from_codes(*struct.unpack(">HH", codes[:4])),
            own_orientation=orientation,
        )

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        file = self._file
        self.lacks(*self.extras if strip else self._dropped)
        auxiliary.drop_pictures(file, set() if strip else set(self._extras))
        if strip:
            pictures = {file.primary, *(n for n, item in file.items.items() if is_alpha(item))}
            file.remove(*file.items.keys() - pictures - file.parts(*pictures))
            for item in file.items.values():
                item.properties = [one for one in item.properties if one.kind not in PRIVATE]
        elif auxiliary.OTHER_PICTURES in self.extras:
            self.notes.append("only the main picture was retouched")
        auxiliary.drop_previews(file)
        if changed:
            pixels = rescaled(self.stored, 16, self._bits) if self._bits > 8 else self.stored
            coded = self._encode(pixels, self._bits, self._chroma, self.threads)
            _graft(file, Items(memoryview(coded)), CODING | ({b"clap"} if self.CROPS else set()))
            if self.premultiplied:
                file.main.links[b"prem"] = list(_alphas(file))
        _set_tags(file, tags)
        return file.write()

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        bits = 8 if stored.itemsize == 1 else 10
        pixels = rescaled(stored, 8 * stored.itemsize, bits)
        coded = memoryview(cls._encode(pixels, bits, 420, 1))
        file = Items(coded)
        profile = [Property(b"colr", b"prof" + tags.icc)] if tags.icc else []
        file.main.properties = profile + _turns(tags.orientation)
        _graft(file, Items(coded), set())
        _set_tags(file, tags)
        return file.write()
