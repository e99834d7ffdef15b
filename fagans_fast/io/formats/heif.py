"""The logic that HEIC and AVIF share: replaces the primary image, and keeps the other items."""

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
from fagans_fast.io.buffers import Parts, Sliceable, check_tile_area
from fagans_fast.io.formats import auxiliary
from fagans_fast.io.formats.auxiliary import is_alpha, is_xmp
from fagans_fast.io.formats.container import ANIMATED, CREDENTIALS, Container, rescaled
from fagans_fast.io.formats.isobmff import DERIVED_FROM, HeifFile, Item, Property, boxes
from fagans_fast.io.orientation import UPRIGHT, upright
from fagans_fast.io.tags import Tags

# Larger images are tiled: readers limit the size, and encoders need many times the image's memory.
MAX_UNTILED_PIXELS, TILE = 2**24, 2048
XMP_LABEL = b"XMP\0application/rdf+xml\0"
ROTATE_AND_MIRROR = (b"irot", b"imir")
# Properties that are specific to one encoding of an image.
ENCODING_PROPERTIES = {b"hvcC", b"av1C", b"a1op", b"a1lx", b"lsel", b"ispe", b"pixi"}
ENCODING_PROPERTIES |= {b"lhvC", b"oinf", b"tols", b"avcC", b"vvcC", b"jpgC", b"rloc"}
TRANSFORMATIVE = (b"clap", *ROTATE_AND_MIRROR)
TILE_PROPERTIES = {b"colr", b"pasp", b"clli", b"mdcv", b"cclv", b"amve", b"reve", b"ndwt"}
PRIVATE_PROPERTIES = {b"udes", b"altt", b"crtt", b"mdft", b"uuid", b"cmin", b"cmex"}
BOX_DESCRIPTIONS = {b"uuid": CREDENTIALS + " or maker's data", b"mpvd": "motion photo's video"}
# The nclx codes of sRGB's primaries and curve: the default for a file without codes.
SRGB_CODES = struct.pack(">HH", 1, 13)
UNSPECIFIED_CODES = struct.pack(">HH", 2, 2)


def _orientation(properties: list[Property]) -> int:
    corners = transformed = np.arange(4).reshape(2, 2)
    for prop in properties:
        if prop.type in ROTATE_AND_MIRROR:
            amount = prop.value[0]
            transformed = (
                np.rot90(transformed, amount & 3)
                if prop.type == b"irot"
                else np.flip(transformed, amount & 1)
            )
    return next(n for n in UPRIGHT if np.array_equal(upright(corners, n), transformed))


def _orientation_properties(orientation: int) -> list[Property]:
    rotations = [[Property(b"irot", bytes([n]), True)] * bool(n) for n in range(4)]
    candidates = (a + b for a, b in product(rotations, [[], [Property(b"imir", b"\0", True)]]))
    return next(candidate for candidate in candidates if _orientation(candidate) == orientation)


def _alpha_items(file: HeifFile) -> dict[int, Item]:
    return {
        n: item for n, item in file.referring_to(b"auxl", file.primary_id).items() if is_alpha(item)
    }


def _metadata_items(file: HeifFile) -> dict[bytes, int]:
    described = file.referring_to(b"cdsc", file.primary_id).items()
    return {i.type: n for n, i in described if i.type == b"Exif" or is_xmp(i)}


def _set_metadata(file: HeifFile, tags: Tags) -> None:
    old = _metadata_items(file)
    values = {b"Exif": tags.exif and auxiliary.build_exif_item(tags.exif), b"mime": tags.xmp}
    for fourcc, value in values.items():
        references = (
            file.items.pop(old[fourcc]).references
            if fourcc in old
            else {b"cdsc": [file.primary_id]}
        )
        if value:
            label = XMP_LABEL if fourcc == b"mime" else b"\0"
            file.items[file.unused_id()] = Item(
                fourcc, label, value, hidden=True, references=references
            )


def _property_key(prop: Property) -> bytes:
    """The property's type, but "nclx" for colour codes: an image can have those and a profile."""
    return b"nclx" if prop.type == b"colr" and prop.value.startswith(b"nclx") else prop.type


def _inherit_tile_properties(file: HeifFile) -> None:
    """Copies to the primary item the properties that only its tiles have, like iPhone profiles."""
    item, seen = file.primary_item, {file.primary_id}
    while (first := item.references.get(DERIVED_FROM, [file.primary_id])[0]) not in seen:
        item = file.items[first]
        seen.add(first)
        known = {
            *map(_property_key, file.primary_item.properties),
            *ENCODING_PROPERTIES,
            *TRANSFORMATIVE,
        }
        file.primary_item.properties[:0] = [
            prop for prop in item.properties if _property_key(prop) not in known
        ]


def _size(item: Item) -> tuple[int, int]:
    width, height = struct.unpack(">4xII", item.property(b"ispe") or b"")
    return width, height


def _area(item: Item) -> int:
    """The item's pixel count. The decoder uses a grid's own size field, so that counts too."""
    sizes = [_size(item)] if item.property(b"ispe") else []
    if item.type == b"grid":
        sizes.append(struct.unpack_from(">4xII" if item.data[1] & 1 else ">4xHH", item.data))
    return max(map(math.prod, sizes), default=0)


def _replace_primary(file: HeifFile, new: HeifFile, outdated: set[bytes]) -> None:
    """Replaces the primary item's pixels with those of `new`. It keeps its ID and references."""
    main = file.primary_item
    _inherit_tile_properties(new)
    tiles = main.references.pop(DERIVED_FROM, [])
    file.remove(*tiles, *_alpha_items(file))
    kept = [
        prop
        for prop in main.properties
        if prop.type not in outdated and _property_key(prop) != b"nclx"
    ]
    transforms = [prop for prop in kept if prop.type in TRANSFORMATIVE]
    for alpha in _alpha_items(new).values():
        alpha.properties += transforms

    # The primaries and the curve come from the source, the matrix and the range from the encoder.
    default_codes = UNSPECIFIED_CODES if main.property(b"colr") else SRGB_CODES
    colour_codes = (main.property(b"colr", b"nclx") or default_codes)[:4]
    # Some readers take properties from the grid, and some from its tiles.
    for item_id in (new.primary_id, *new.source_items(new.primary_id)):
        item = new.items[item_id]
        added = [prop for prop in kept if item_id == new.primary_id or prop.type in TILE_PROPERTIES]
        keys = set(map(_property_key, added))
        encoded = [
            replace(prop, value=b"nclx" + colour_codes + prop.value[8:])
            if _property_key(prop) == b"nclx"
            else prop
            for prop in item.properties
            if _property_key(prop) not in keys or prop.type in TRANSFORMATIVE
        ]
        # Transformative properties must come last.
        item.properties = sorted(encoded + added, key=lambda prop: prop.type in TRANSFORMATIVE)
    new_ids = {n: i for i, n in enumerate(new.items, file.unused_id())}
    new_ids[new.primary_id] = file.primary_id
    for item_id, item in new.items.items():
        item.references = {
            fourcc: [new_ids[n] for n in to] for fourcc, to in item.references.items()
        }
        file.items[new_ids[item_id]] = item
    file.primary_item.references |= main.references


class Heif(Container):
    HIGH_BIT_DEPTH = True
    APPLIES_CROP: ClassVar[bool]
    """Whether the decoder applies the file's crop."""
    KEEPS_PREMULTIPLIED: ClassVar[bool]

    @abstractmethod
    def _decode(self, data: bytes, orientation: int) -> tuple[Pixels, int, int]:
        """The stored pixels, their bit depth, and their chroma subsampling: 420, 422 or 444."""

    @staticmethod
    @abstractmethod
    def _encode(stored: Pixels, bits: int, chroma: int, threads: int) -> bytes: ...

    @classmethod
    def read_size(cls, data: Sliceable) -> tuple[int, int]:
        if any(fourcc == b"moov" for fourcc, _, _ in boxes(data)):
            raise ImageError(ANIMATED.format(cls.NAME))
        return _size(HeifFile(data, header_only=True).primary_item)

    def _read(self, data: bytes) -> None:
        file = self._file = HeifFile(memoryview(data))
        _inherit_tile_properties(file)
        decoded = {file.primary_id, *_alpha_items(file)}
        areas = {n: _area(file.items[n]) for n in decoded | file.source_items(*decoded)}
        tiles = sum(
            areas[n]
            for item_id in areas
            for n in file.items[item_id].references.get(DERIVED_FROM, [])
        )
        check_tile_area(
            max(tiles // len(decoded), *areas.values()), math.prod(_size(file.primary_item))
        )
        orientation = _orientation(file.primary_item.properties)
        pixels, self._bits, self._chroma = self._decode(data, orientation)
        self.stored = rescaled(pixels, self._bits, 16) if self._bits > 8 else pixels
        self.premultiplied = self.KEEPS_PREMULTIPLIED and b"prem" in file.primary_item.references
        self._dropped = [
            BOX_DESCRIPTIONS.get(fourcc, "maker's data") for fourcc in sorted(file.other_boxes)
        ]
        self._dropped += [auxiliary.SECOND_VIEW] * bool(auxiliary.second_views(file))
        self._extras = auxiliary.extra_images(file)
        self.extras = [*self._extras.values(), *self._dropped]
        found = {fourcc: bytes(file.items[n].data) for fourcc, n in _metadata_items(file).items()}
        codes = file.primary_item.property(b"colr", b"nclx") or SRGB_CODES
        self.tags = Tags(
            icc=file.primary_item.property(b"colr", b"prof")
            or file.primary_item.property(b"colr", b"rICC"),
            exif=auxiliary.parse_exif_item(found.get(b"Exif", b"")) or None,
            xmp=found.get(b"mime"),
            implied_icc=profiles.from_codes(*struct.unpack(">HH", codes[:4])),
            container_orientation=orientation,
        )

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        file = self._file
        self.note_dropped(*self.extras if strip else self._dropped)
        auxiliary.drop_images(file, set() if strip else set(self._extras))
        if strip:
            images = {file.primary_id, *(n for n, item in file.items.items() if is_alpha(item))}
            file.remove(*file.items.keys() - images - file.source_items(*images))
            for item in file.items.values():
                item.properties = [
                    prop for prop in item.properties if prop.type not in PRIVATE_PROPERTIES
                ]
        elif auxiliary.OTHER_IMAGES in self.extras:
            self.notes.append("only the main picture was retouched")
        auxiliary.drop_previews(file)
        if changed:
            pixels = rescaled(self.stored, 16, self._bits) if self._bits > 8 else self.stored
            encoded = self._encode(pixels, self._bits, self._chroma, self.threads)
            _replace_primary(
                file,
                HeifFile(memoryview(encoded)),
                ENCODING_PROPERTIES | ({b"clap"} if self.APPLIES_CROP else set()),
            )
            if self.premultiplied:
                file.primary_item.references[b"prem"] = list(_alpha_items(file))
        _set_metadata(file, tags)
        return file.write()

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        bits = 8 if stored.itemsize == 1 else 10
        pixels = rescaled(stored, 8 * stored.itemsize, bits)
        encoded = memoryview(cls._encode(pixels, bits, 420, 1))
        file = HeifFile(encoded)
        profile = [Property(b"colr", b"prof" + tags.icc)] if tags.icc else []
        file.primary_item.properties = profile + _orientation_properties(tags.orientation)
        _replace_primary(file, HeifFile(encoded), set())
        _set_metadata(file, tags)
        return file.write()
