"""HEIC and AVIF. The newly coded picture takes the old one's place among the file's other items."""

import struct
from abc import abstractmethod
from dataclasses import replace
from itertools import product
from typing import ClassVar

import numpy as np

from fagans_fast.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.files import profiles
from fagans_fast.files.buffers import Parts, Sliceable
from fagans_fast.files.formats.container import ANIMATED, CREDENTIALS, Container, rescaled
from fagans_fast.files.formats.items import MADE_FROM, Item, Items, Property, boxes
from fagans_fast.files.orientation import UPRIGHT, upright
from fagans_fast.files.tags import Tags

# A larger picture goes in tiles: readers have a limit, and encoders take many times its memory.
LARGEST_PICTURE, TILE = 2**24, 2048
XMP_LABEL = b"XMP\0application/rdf+xml\0"
ALPHA_TYPES = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1\0")
TURNS = (b"irot", b"imir")
# Properties that belong to one coding of a picture, and those that tell of its making.
CODING = {b"hvcC", b"av1C", b"a1op", b"a1lx", b"lsel", b"ispe", b"pixi"}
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


def _is_alpha(item: Item) -> bool:
    return (item.property(b"auxC") or b"")[4:].startswith(ALPHA_TYPES)


def _alphas(file: Items) -> dict[int, Item]:
    return {n: item for n, item in file.about(b"auxl", file.primary).items() if _is_alpha(item)}


def _tag_items(file: Items) -> dict[bytes, int]:
    described = file.about(b"cdsc", file.primary).items()
    return {i.kind: n for n, i in described if i.kind == b"Exif" or b"rdf+xml" in i.label}


def _set_tags(file: Items, tags: Tags) -> None:
    old = _tag_items(file)
    values = {b"Exif": tags.exif and bytes(4) + tags.exif, b"mime": tags.xmp}
    for kind, value in values.items():
        links = file.items.pop(old[kind]).links if kind in old else {b"cdsc": [file.primary]}
        if value:
            label = XMP_LABEL if kind == b"mime" else b"\0"
            file.items[file.unused_number()] = Item(kind, label, value, hidden=True, links=links)


def _extras(file: Items) -> dict[int, str]:
    """The pictures beside the main one, other than alpha, tiles and thumbnails."""
    parts = {n for item in file.items.values() for n in item.links.get(MADE_FROM, [])}
    extras = {}
    for number, item in file.items.items():
        purpose = item.property(b"auxC") or b""
        if number == file.primary or _is_alpha(item) or b"thmb" in item.links:
            continue
        if item.kind == b"tmap" or b"gainmap" in purpose:
            extras[number] = "HDR gain map"
        elif purpose:
            extras[number] = "depth map or matte"
        elif item.property(b"ispe") and number not in parts:
            extras[number] = "extra pictures"
    return extras


def _graft(file: Items, new: Items, outdated: set[bytes]) -> None:
    """Gives the main item, which keeps its number and so its links, the pixels of `new`."""
    main = file.main
    tiles = main.links.pop(MADE_FROM, [])
    in_use = {n for item in file.items.values() for n in item.links.get(MADE_FROM, [])}
    file.remove(*set(tiles) - in_use, *_alphas(file))
    kept = [one for one in main.properties if one.kind not in outdated and one.value[:4] != b"nclx"]
    shape = [one for one in kept if one.kind in (b"clap", *TURNS)]
    for alpha in _alphas(new).values():
        alpha.properties += shape

    # The source says what the colours mean, and the encoder how it has coded them.
    usual = SEE_PROFILE if main.property(b"colr") else SRGB_CODES
    meaning = (main.property(b"colr", b"nclx") or usual)[:4]
    coded = [
        replace(one, value=b"nclx" + meaning + one.value[8:]) if one.value[:4] == b"nclx" else one
        for one in new.main.properties
    ]
    # Those that change the shape must come last.
    new.main.properties = sorted(coded + kept, key=lambda one: one.kind in (b"clap", *TURNS))
    numbers = {n: file.unused_number() + i for i, n in enumerate(new.items)} | {
        new.primary: file.primary
    }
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
        size = Items(data, header_only=True).main.property(b"ispe")
        width, height = struct.unpack(">4xII", size or b"")
        return width, height

    def _read(self, data: bytes) -> None:
        file = self._file = Items(memoryview(data))
        orientation = _orientation(file.main.properties)
        pixels, self._bits, self._chroma = self._decode(data, orientation)
        self.stored = rescaled(pixels, self._bits, 16) if self._bits > 8 else pixels
        self.premultiplied = self.KEEPS_PREMULTIPLIED and b"prem" in file.main.links
        self._dropped = [BOXES.get(kind, "maker's data") for kind in sorted(file.other_boxes)]
        self.extras = [*_extras(file).values(), *self._dropped]
        found = {kind: bytes(file.items[n].data) for kind, n in _tag_items(file).items()}
        tags = found.get(b"Exif", b"")
        codes = file.main.property(b"colr", b"nclx") or SRGB_CODES
        self.tags = Tags(
            icc=file.main.property(b"colr", b"prof") or file.main.property(b"colr", b"rICC"),
            exif=tags[4 + int.from_bytes(tags[:4]) :].removeprefix(b"Exif\0\0") or None,
            xmp=found.get(b"mime"),
            implied_icc=profiles.from_codes(*struct.unpack(">HH", codes[:4])),
            own_orientation=orientation,
        )

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        file = self._file
        self.lacks(*self.extras if strip else self._dropped)
        file.remove(*(n for n, item in file.items.items() if b"thmb" in item.links))
        if strip:
            notes = (
                n
                for n, item in file.items.items()
                if item.kind in (b"Exif", b"mime", b"uri ", b"iptc")
            )
            file.remove(*_extras(file), *notes)
            file.main.properties = [one for one in file.main.properties if one.kind not in PRIVATE]
        elif "extra pictures" in self.extras:
            self.notes.append("only the main picture was retouched")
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
