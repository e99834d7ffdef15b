"""Reads and writes PNG files, keeping their ancillary chunks."""

import struct
import zlib
from collections.abc import Iterator

import imagecodecs

from fagans_fast.base.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.image.validation import with_channels
from fagans_fast.io import exif, photoshop, profiles, raw_profiles, xmp
from fagans_fast.io.buffers import (
    Part,
    Parts,
    ReadBudget,
    Sliceable,
    ignore_damage,
    slice_exact,
    total_size,
)
from fagans_fast.io.embedded import contains_image
from fagans_fast.io.formats.container import ANIMATED, CREDENTIALS, Container, as_codec_array
from fagans_fast.io.tags import Tags

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PIXELS = b"IHDR PLTE tRNS IDAT IEND".split()
COLOUR = b"iCCP sRGB gAMA cHRM cICP mDCV cLLI".split()
TEXT = b"tEXt zTXt iTXt".split()
# Hints about the old encoding of the pixels, which would be wrong for the new one.
HINTS = b"sBIT bKGD hIST sPLT iDOT".split()
# Kept too. Any other chunk is kept only if its name has the safe-to-copy bit.
DESCRIPTIVE = [*COLOUR, b"tIME", b"sCAL", b"pCAL"]
XMP_KEY = b"XML:com.adobe.xmp"
PALETTE = 3
INCHES_PER_METRE = 1 / 0.0254
# Beyond the first few megabytes, real text does not inflate by more than this factor.
MAX_INFLATION = 16
INFLATE_STEP = 2**12
Chunk = tuple[bytes, Part]


def _chunks(data: Part) -> Iterator[Chunk]:
    position, chunk_type = len(SIGNATURE), b""
    while chunk_type != b"IEND" and position < len(data):
        size, chunk_type = struct.unpack(">I4s", slice_exact(data, position, 8))
        yield chunk_type, slice_exact(memoryview(data), position + 8, size)
        position += size + 12


def _read_text(chunk_type: bytes, value: Part, budget: ReadBudget) -> bytes | None:
    """A text chunk's content, inflated, or None if it is damaged."""
    with ignore_damage():
        text = bytes(value).partition(b"\0")[2]
        if chunk_type == b"tEXt":
            return text
        deflated = chunk_type != b"iTXt" or text[0]
        text = text[2:].split(b"\0", 2)[2] if chunk_type == b"iTXt" else text[1:]
        if deflated:
            inflater, pieces = zlib.decompressobj(), []
            for start in range(0, len(text), INFLATE_STEP):
                pieces.append(
                    inflater.decompress(text[start : start + INFLATE_STEP])
                    if not inflater.eof
                    else b""
                )
                budget.spend(len(pieces[-1]))
            return b"".join(pieces)
        return text
    return None


def _read_metadata(value: Part, text: bytes) -> tuple[str, bytes] | None:
    """The type and value of the XMP, EXIF or IPTC in a text chunk, if it is intact."""
    key = bytes(value[:80]).partition(b"\0")[0]
    if key == XMP_KEY:
        return "xmp", text
    return raw_profiles.read(key.decode("latin-1"), text.decode("latin-1"))


def _iptc_chunk(resources: bytes) -> Chunk:
    text = raw_profiles.write("iptc", resources).encode()
    return b"zTXt", f"{raw_profiles.KEY}iptc\0\0".encode() + zlib.compress(text)


def _metadata_chunks(tags: Tags) -> list[Chunk]:
    chunks = {b"eXIf": tags.exif, b"iTXt": tags.xmp and XMP_KEY + bytes(5) + tags.xmp}
    return [(chunk_type, value) for chunk_type, value in chunks.items() if value]


def _encode(stored: Pixels) -> list[Chunk]:
    # A third of the time of zlib's search at level 3. Grainy photos come out just as small.
    strategy, filter = imagecodecs.PNG.STRATEGY.RLE, imagecodecs.PNG.FILTER.PAETH
    data = imagecodecs.png_encode(as_codec_array(stored), 1, strategy=strategy, filter=filter)
    return list(_chunks(memoryview(data)))


def _assemble(pixel_chunks: list[Chunk], others: list[Chunk]) -> Parts:
    parts: Parts = [SIGNATURE]
    for chunk_type, value in [pixel_chunks[0], *others, *pixel_chunks[1:]]:
        checksum = zlib.crc32(value, zlib.crc32(chunk_type))
        parts += [struct.pack(">I4s", len(value), chunk_type), value, checksum.to_bytes(4)]
    return parts


class Png(Container):
    NAME = "PNG"
    HIGH_BIT_DEPTH = IPTC = True
    lossless = True

    @staticmethod
    def read_size(data: Sliceable) -> tuple[int, int]:
        chunk_type, width, height = struct.unpack(">4sII", slice_exact(data, 12, 12))
        if chunk_type != b"IHDR":
            raise ValueError("it has no header")
        return width, height

    def _read(self, data: bytes) -> None:
        chunks = list(_chunks(data))
        first = dict(reversed(chunks))
        if b"acTL" in first:
            raise ImageError(ANIMATED.format(self.NAME))
        self._had_palette = first[b"IHDR"][9] == PALETTE
        self._pixel_chunks = [chunk for chunk in chunks if chunk[0] in PIXELS]
        self._others: list[tuple[Chunk, Part]] = []
        """The other chunks to keep, each with its inflated content."""
        found: dict[str, list[bytes]] = {"exif": [], "xmp": [], "iptc": []}
        deflated = total_size(
            [value for chunk_type, value in chunks if chunk_type in (*TEXT, b"iCCP")]
        )
        budget = ReadBudget(deflated, "text chunks and profile", MAX_INFLATION)
        for chunk_type, value in chunks:
            text = _read_text(chunk_type, value, budget) if chunk_type in TEXT else None
            if text and (metadata := _read_metadata(value, text)):
                found[metadata[0]].append(metadata[1])
            elif chunk_type in DESCRIPTIVE or (chunk_type[3:].islower() and chunk_type != b"eXIf"):
                self._others.append(((chunk_type, value), text or value))
            elif chunk_type not in (*PIXELS, *HINTS, b"eXIf"):
                unknown = f"{chunk_type.decode('ascii', 'replace')} chunk"
                self.extras.append(CREDENTIALS if chunk_type == b"caBX" else unknown)
        tags = bytes(first.get(b"eXIf", b"")) or next(iter(found["exif"]), b"")
        self._resources = b"".join(found["iptc"])
        across, down, in_metres = struct.unpack(">IIB", first.get(b"pHYs", bytes(9)))
        self.tags = Tags(
            icc=_read_text(b"zTXt", first.get(b"iCCP", b""), budget) or None,
            exif=tags.removeprefix(exif.PREFIX) or None,
            xmp=xmp.merge(found["xmp"]),
            iptc=photoshop.find_iptc(self._resources),
            dpi=(across / INCHES_PER_METRE, down / INCHES_PER_METRE) if in_metres else None,
            implied_icc=_implied_profile(first),
        )
        # Decode last: libpng inflates all text chunks too, with no limit on the total.
        self.stored = with_channels(imagecodecs.png_decode(data))

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self.note_dropped(*self.extras)
        if changed and self._had_palette:
            self.notes.append("the output has full colour in place of the palette")
        others = [
            chunk
            for chunk, content in self._others
            if chunk[0] in COLOUR or not (strip or contains_image(content))
        ]
        if self._resources and not strip:
            others.append(_iptc_chunk(photoshop.without_previews(self._resources)))
        return _assemble(
            _encode(self.stored) if changed else self._pixel_chunks, others + _metadata_chunks(tags)
        )

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        others = _metadata_chunks(tags)
        if tags.icc:
            others.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(tags.icc)))
        if tags.dpi:
            across, down = (round(dpi * INCHES_PER_METRE) for dpi in tags.dpi)
            others.append((b"pHYs", struct.pack(">IIB", across, down, 1)))
        if tags.iptc:
            others.append(_iptc_chunk(photoshop.wrap_iptc(tags.iptc)))
        return _assemble(_encode(stored), others)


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
