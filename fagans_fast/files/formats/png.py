"""PNG."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

import imagecodecs

from fagans_fast.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.files import exif, photoshop, profiles
from fagans_fast.files.buffers import Part, Parts, Sliceable, take
from fagans_fast.files.formats.container import ANIMATED, CREDENTIALS, Container, packed
from fagans_fast.files.tags import Tags
from fagans_fast.pixels import with_channels

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PIXELS = b"IHDR PLTE tRNS IDAT IEND".split()
COLOUR = b"iCCP sRGB gAMA cHRM cICP mDCV cLLI".split()
TEXT = b"tEXt zTXt iTXt".split()
# Hints on the old coding of the pixels, which would be wrong for the new.
HINTS = b"sBIT bKGD hIST sPLT iDOT".split()
# Other chunks are kept if their names' last letter says that they are safe to copy.
DESCRIPTIVE = [*COLOUR, b"tIME", b"sCAL", b"pCAL"]
XMP_KEY = b"XML:com.adobe.xmp"
# ImageMagick, GIMP and darktable keep these as text, in hexadecimal.
RAW_KEY = b"Raw profile type "
PALETTE = 3
INCHES_PER_METRE = 1 / 0.0254
LONGEST_TAG = 2**26
Chunk = tuple[bytes, Part]


def _chunks(data: Part) -> Iterator[Chunk]:
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND" and position < len(data):
        size, kind = struct.unpack(">I4s", take(data, position, 8))
        yield kind, take(memoryview(data), position + 8, size)
        position += size + 12


def _inflated(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, LONGEST_TAG)


def _text(kind: bytes, value: Part) -> bytes:
    text = bytes(value).partition(b"\0")[2]
    if kind == b"iTXt":
        compressed, text = text[0], text[2:].split(b"\0", 2)[2]
        return _inflated(text) if compressed else text
    return text if kind == b"tEXt" else _inflated(text[1:])


def _tag(kind: bytes, value: Part) -> tuple[bytes, bytes] | None:
    """The name and value of the XMP, EXIF or IPTC that a text chunk holds intact."""
    key = bytes(value[:80]).partition(b"\0")[0] if kind in TEXT else b""
    name = key.removeprefix(RAW_KEY).lower()
    with suppress(zlib.error, ValueError, IndexError):
        if key == XMP_KEY:
            return b"xmp", _text(kind, value)
        if key.startswith(RAW_KEY) and name in (b"exif", b"app1", b"xmp", b"iptc", b"8bim"):
            _title, _size, digits = _text(kind, value).lstrip().split(b"\n", 2)
            return name, bytes.fromhex(digits.decode())
    return None


def _profile(chunks: dict[bytes, Part]) -> bytes | None:
    with suppress(KeyError, zlib.error):
        return _text(b"zTXt", chunks[b"iCCP"])
    return None


def _raw(name: bytes, data: bytes) -> Chunk:
    text = b"\n%s\n%8d\n%s\n" % (name, len(data), data.hex().encode())
    return b"zTXt", RAW_KEY + name + b"\0\0" + zlib.compress(text)


def _tag_chunks(tags: Tags) -> list[Chunk]:
    chunks = {b"eXIf": tags.exif, b"iTXt": tags.xmp and XMP_KEY + bytes(5) + tags.xmp}
    return [(kind, value) for kind, value in chunks.items() if value]


def _coded(stored: Pixels) -> list[Chunk]:
    # A third of the time of zlib's search at level 3. Grainy photos come out just as small.
    strategy, filter = imagecodecs.PNG.STRATEGY.RLE, imagecodecs.PNG.FILTER.PAETH
    data = imagecodecs.png_encode(packed(stored), 1, strategy=strategy, filter=filter)
    return list(_chunks(memoryview(data)))


def _file(coded: list[Chunk], others: list[Chunk]) -> Parts:
    parts: Parts = [SIGNATURE]
    for kind, value in [coded[0], *others, *coded[1:]]:
        checksum = zlib.crc32(value, zlib.crc32(kind))
        parts += [struct.pack(">I4s", len(value), kind), value, checksum.to_bytes(4)]
    return parts


class Png(Container):
    NAME = "PNG"
    DEEP = IPTC = True
    lossless = True

    @staticmethod
    def measure(data: Sliceable) -> tuple[int, int]:
        kind, width, height = struct.unpack(">4sII", take(data, 12, 12))
        if kind != b"IHDR":
            raise ValueError("it has no header")
        return width, height

    def _read(self, data: bytes) -> None:
        chunks = list(_chunks(data))
        first = dict(reversed(chunks))
        if b"acTL" in first:
            raise ImageError(ANIMATED.format(self.NAME))
        self.stored = with_channels(imagecodecs.png_decode(data))
        self._had_palette = first[b"IHDR"][9] == PALETTE
        self._coded = [chunk for chunk in chunks if chunk[0] in PIXELS]
        self._others: list[Chunk] = []
        found: dict[bytes, bytes] = {}
        for kind, value in chunks:
            if tag := _tag(kind, value):
                found[tag[0]] = tag[1]
            elif kind in DESCRIPTIVE or (kind[3:].islower() and kind != b"eXIf"):
                self._others.append((kind, value))
            elif kind not in (*PIXELS, *HINTS, b"eXIf"):
                unknown = f"{kind.decode('ascii', 'replace')} chunk"
                self.extras.append(CREDENTIALS if kind == b"caBX" else unknown)
        tags = bytes(first.get(b"eXIf", b"")) or found.get(b"exif") or found.get(b"app1") or b""
        iptc = found.get(b"iptc") or found.get(b"8bim") or b""
        self._resources = (
            iptc if iptc.startswith(b"8BIM") else iptc and photoshop.from_captions(iptc)
        )
        across, down, in_metres = struct.unpack(">IIB", first.get(b"pHYs", bytes(9)))
        self.tags = Tags(
            icc=_profile(first),
            exif=tags.removeprefix(exif.PREFIX) or None,
            xmp=found.get(b"xmp"),
            iptc=photoshop.captions(self._resources),
            dpi=(across / INCHES_PER_METRE, down / INCHES_PER_METRE) if in_metres else None,
            implied_icc=_implied_profile(first),
        )

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self.lacks(*self.extras)
        if changed and self._had_palette:
            self.notes.append("the output has full colour in place of the palette")
        others = [chunk for chunk in self._others if not strip or chunk[0] in COLOUR]
        if self._resources and not strip:
            others.append(_raw(b"iptc", photoshop.without_previews(self._resources)))
        return _file(_coded(self.stored) if changed else self._coded, others + _tag_chunks(tags))

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        others = _tag_chunks(tags)
        if tags.icc:
            others.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(tags.icc)))
        if tags.dpi:
            across, down = (round(dpi * INCHES_PER_METRE) for dpi in tags.dpi)
            others.append((b"pHYs", struct.pack(">IIB", across, down, 1)))
        if tags.iptc:
            others.append(_raw(b"iptc", photoshop.from_captions(tags.iptc)))
        return _file(_coded(stored), others)


def _implied_profile(chunks: dict[bytes, Part]) -> bytes | None:
    if b"cICP" in chunks:
        return profiles.from_codes(*chunks[b"cICP"][:2])
    if b"sRGB" in chunks:
        return None
    primaries: tuple[float, ...] = profiles.SRGB_PRIMARIES
    if b"cHRM" in chunks:
        primaries = tuple(number / 1e5 for number in struct.unpack(">8I", chunks[b"cHRM"]))
    gamma = 1e5 / (int.from_bytes(chunks.get(b"gAMA", b"")) or 45455)
    # Writers give 2.2 for sRGB.
    return profiles.from_gamma(primaries, None if abs(gamma - 2.2) < 0.05 else gamma)
