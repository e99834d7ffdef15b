"""Parses the data after a JPEG's main image: Multi-Picture Format (MPF) images, and the rest."""

import struct
from dataclasses import dataclass, field

from fagans_fast.io import embedded, ifd, xmp
from fagans_fast.io.buffers import ignore_damage, slice_exact
from fagans_fast.io.field_types import LONG, UNDEFINED
from fagans_fast.io.ifd import Entry, Ifd, IfdReader

VERSION, COUNT, ENTRIES = 0xB000, 0xB001, 0xB002
ENTRY = "IIIHH"  # Flags and type, size, offset, and two dependent images.
TYPE, PREVIEW, MAIN = 0xFF0000, 0x010000, 0x030000
GAIN_MAP_SIGNATURES = (b"hdrgm:", b"/hdr-gain-map/", b"iso:ts:21496", b"HDRGainMap")
METADATA_SPAN = 2**16


@dataclass
class Trailer:
    maps: list[tuple[int, bytes]] = field(default_factory=list)
    """The gain maps, depth maps and mattes, each with its MPF flags and type."""
    map_names: list[str] = field(default_factory=list)
    """A description of each map."""
    others: list[str] = field(default_factory=list)
    """Descriptions of the rest, except previews. It may show the unretouched face."""

    def index(self, before: int, after: int) -> bytes:
        """Builds the MPF index, given the main image's bytes before and after the index."""

        def serialise(own_size: int) -> bytes:
            entries = struct.pack(">" + ENTRY, MAIN, before + own_size + after, 0, 0, 0)
            offset = own_size + after
            for flags, data in self.maps:
                entries += struct.pack(">" + ENTRY, flags, len(data), offset, 0, 0)
                offset += len(data)
            index = Ifd(
                ">", {VERSION: Entry(UNDEFINED, b"0100"), ENTRIES: Entry(UNDEFINED, entries)}
            )
            index.set(COUNT, LONG, 1 + len(self.maps))
            return b"".join(ifd.write([index]))

        return serialise(len(serialise(0)))


def _map_name(image: bytes) -> str | None:
    """The type of map that the image's own metadata declares. A map survives retouching."""
    metadata = image[:METADATA_SPAN]
    before, _, packet = metadata.partition(xmp.JPEG_PREFIX)
    size = int.from_bytes(before[-2:]) - 2 - len(xmp.JPEG_PREFIX)
    if purpose := xmp.auxiliary_type(packet[:size]):
        return embedded.map_name(purpose.encode())
    # A copy of the main image's XMP has these strings too, but also lists the file's parts.
    is_map = (
        any(signature in metadata for signature in GAIN_MAP_SIGNATURES)
        and b"Semantic" not in metadata
    )
    return embedded.GAIN_MAP if is_map else None


def read(data: bytes, index: int, end: int) -> Trailer:
    """`index` is the MPF index's offset, or 0, and `end` is where the main image ends."""
    trailer, rest = Trailer(), bytearray(data[end:])
    with ignore_damage():  # If the index is damaged, its images stay in `rest`.
        reader = IfdReader(memoryview(data)[index:] if index else b"")
        entries = reader.directory(reader.first).data(ENTRIES) or b""
        listed = sorted(
            struct.iter_unpack(reader.order + ENTRY, entries), key=lambda entry: entry[2]
        )
        previous_end = end
        for flags, size, offset, _, _ in listed:
            start = index + offset
            if start < previous_end or not data.startswith(b"\xff\xd8", start):
                continue
            image, previous_end = bytes(slice_exact(data, start, size)), start + size
            rest[start - end : previous_end - end] = bytes(size)
            if flags & TYPE == PREVIEW:
                continue
            if name := _map_name(image):
                # The map's own metadata may hold a thumbnail of the main image.
                trailer.maps.append((flags, image[:2] + embedded.without_jpegs(image[2:])))
                trailer.map_names.append(name)
            else:
                trailer.others.append("extra pictures")
    if rest.strip(b"\0\xff\r\n "):
        video = b"ftyp" in rest
        trailer.others.append("motion photo's video" if video else "maker's data after the picture")
    return trailer
