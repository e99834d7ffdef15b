"""PNG."""

import struct
import zlib
from collections.abc import Iterator

import imagecodecs

from fagans_fast.base.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.image.validation import with_channels
from fagans_fast.io import exif, photoshop, profiles, raw_profiles, xmp
from fagans_fast.io.buffers import Budget, Part, Parts, Sliceable, if_intact, size_of, take
from fagans_fast.io.embedded import holds_picture
from fagans_fast.io.formats.container import ANIMATED, CREDENTIALS, Container, packed
from fagans_fast.io.tags import Tags

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PIXELS = b"IHDR PLTE tRNS IDAT IEND".split()
COLOUR = b"iCCP sRGB gAMA cHRM cICP mDCV cLLI".split()
TEXT = b"tEXt zTXt iTXt".split()
# Hints on the old coding of the pixels, which would be wrong for the new.
HINTS = b"sBIT bKGD hIST sPLT iDOT".split()
# Other chunks are kept if their names' last letter says that they are safe to copy.
DESCRIPTIVE = [*COLOUR, b"tIME", b"sCAL", b"pCAL"]
XMP_KEY = b"XML:com.adobe.xmp"
PALETTE = 3
INCHES_PER_METRE = 1 / 0.0254
# Beyond the first megabytes, real text does not grow by more when it is inflated.
INFLATION = 16
STEP = 2**12
Chunk = tuple[bytes, Part]


def _chunks(data: Part) -> Iterator[Chunk]:
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND" and position < len(data):
        size, kind = struct.unpack(">I4s", take(data, position, 8))
        yield kind, take(memoryview(data), position + 8, size)
        position += size + 12


def _text(kind: bytes, value: Part, budget: Budget) -> bytes | None:
    """None if it is damaged."""
    with if_intact():
        text = bytes(value).partition(b"\0")[2]
        if kind == b"tEXt":
            return text
        deflated = kind != b"iTXt" or text[0]
        text = text[2:].split(b"\0", 2)[2] if kind == b"iTXt" else text[1:]
        if deflated:
            inflater, pieces = zlib.decompressobj(), []
            for start in range(0, len(text), STEP):
                pieces.append(
                    inflater.decompress(text[start : start + STEP]) if not inflater.eof else b""
                )
                budget.spend(len(pieces[-1]))
            return b"".join(pieces)
        return text
    return None


def _tag(value: Part, text: bytes) -> tuple[str, bytes] | None:
    """The kind and value of the XMP, EXIF or IPTC that a text chunk holds intact."""
    key = bytes(value[:80]).partition(b"\0")[0]
    if key == XMP_KEY:
        return "xmp", text
    return raw_profiles.read(key.decode("latin-1"), text.decode("latin-1"))


def _captions(resources: bytes) -> Chunk:
    text = raw_profiles.write("iptc", resources).encode()
    return b"zTXt", f"{raw_profiles.KEY}iptc\0\0".encode() + zlib.compress(text)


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
        self._had_palette = first[b"IHDR"][9] == PALETTE
        self._coded = [chunk for chunk in chunks if chunk[0] in PIXELS]
        self._others: list[tuple[Chunk, Part]] = []
        """Each with its content, inflated."""
        found: dict[str, list[bytes]] = {"exif": [], "xmp": [], "iptc": []}
        deflated = size_of([value for kind, value in chunks if kind in (*TEXT, b"iCCP")])
        budget = Budget(deflated, "text chunks and profile", INFLATION)
        for kind, value in chunks:
            text = _text(kind, value, budget) if kind in TEXT else None
            if text and (tag := _tag(value, text)):
                found[tag[0]].append(tag[1])
            elif kind in DESCRIPTIVE or (kind[3:].islower() and kind != b"eXIf"):
                self._others.append(((kind, value), text or value))
            elif kind not in (*PIXELS, *HINTS, b"eXIf"):
                unknown = f"{kind.decode('ascii', 'replace')} chunk"
                self.extras.append(CREDENTIALS if kind == b"caBX" else unknown)
        tags = bytes(first.get(b"eXIf", b"")) or next(iter(found["exif"]), b"")
        self._resources = b"".join(found["iptc"])
        across, down, in_metres = struct.unpack(">IIB", first.get(b"pHYs", bytes(9)))
        self.tags = Tags(
            icc=_text(b"zTXt", first.get(b"iCCP", b""), budget) or None,
            exif=tags.removeprefix(exif.PREFIX) or None,
            xmp=xmp.joined(found["xmp"]),
            iptc=photoshop.captions(self._resources),
            dpi=(across / INCHES_PER_METRE, down / INCHES_PER_METRE) if in_metres else None,
            implied_icc=_implied_profile(first),
        )
        # Last, since libpng inflates all text too, without a limit on the sum.
        self.stored = with_channels(imagecodecs.png_decode(data))

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self.lacks(*self.extras)
        if changed and self._had_palette:
            self.notes.append("the output has full colour in place of the palette")
        others = [
            chunk
            for chunk, content in self._others
            if chunk[0] in COLOUR or not (strip or holds_picture(content))
        ]
        if self._resources and not strip:
            others.append(_captions(photoshop.without_previews(self._resources)))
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
            others.append(_captions(photoshop.from_captions(tags.iptc)))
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
