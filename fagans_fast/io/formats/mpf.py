"""What follows a JPEG's main picture: those that its Multi-Picture index lists, and other data."""

import struct
from dataclasses import dataclass, field

from fagans_fast.io import embedded, ifd, xmp
from fagans_fast.io.buffers import if_intact, take
from fagans_fast.io.field_types import LONG, UNDEFINED
from fagans_fast.io.ifd import Directory, Entry, Reader

VERSION, COUNT, ENTRIES = 0xB000, 0xB001, 0xB002
ENTRY = "IIIHH"  # Flags and type, size, offset, and two pictures that depend on it.
TYPE, PREVIEW, MAIN = 0xFF0000, 0x010000, 0x030000
GAIN_MAP_MARKS = (b"hdrgm:", b"/hdr-gain-map/", b"iso:ts:21496", b"HDRGainMap")
TAGS_WITHIN = 2**16


@dataclass
class Appendix:
    pictures: list[tuple[int, bytes]] = field(default_factory=list)
    """The maps, each with its flags and type."""
    names: list[str] = field(default_factory=list)
    """What those are."""
    others: list[str] = field(default_factory=list)
    """What else there is, but for previews. It may show the unretouched face."""

    def index(self, before: int, after: int) -> bytes:
        """For a main picture with so many bytes before and after the index, and then the maps."""

        def written(own_size: int) -> bytes:
            entries = struct.pack(">" + ENTRY, MAIN, before + own_size + after, 0, 0, 0)
            offset = own_size + after
            for flags, data in self.pictures:
                entries += struct.pack(">" + ENTRY, flags, len(data), offset, 0, 0)
                offset += len(data)
            index = Directory(
                ">", {VERSION: Entry(UNDEFINED, b"0100"), ENTRIES: Entry(UNDEFINED, entries)}
            )
            index.set(COUNT, LONG, 1 + len(self.pictures))
            return b"".join(ifd.write([index]))

        return written(len(written(0)))


def _map_name(picture: bytes) -> str | None:
    """A map describes the main picture, as its own tags say. It still fits after retouching."""
    tags = picture[:TAGS_WITHIN]
    before, _, packet = tags.partition(xmp.IN_JPEG)
    size = int.from_bytes(before[-2:]) - 2 - len(xmp.IN_JPEG)
    if purpose := xmp.auxiliary_type(packet[:size]):
        return embedded.map_name(purpose.encode())
    # A copy of the main picture's tags has those marks too, but also lists the file's parts.
    is_map = any(mark in tags for mark in GAIN_MAP_MARKS) and b"Semantic" not in tags
    return embedded.GAIN_MAP if is_map else None


def read(data: bytes, index: int, end: int) -> Appendix:
    """`index` is where the index starts, or 0, and `end` where the main picture ends."""
    appendix, rest = Appendix(), bytearray(data[end:])
    with if_intact():  # What a damaged index hides is left in `rest`.
        reader = Reader(memoryview(data)[index:] if index else b"")
        entries = reader.directory(reader.first).data(ENTRIES) or b""
        listed = sorted(struct.iter_unpack(reader.order + ENTRY, entries), key=lambda one: one[2])
        free = end
        for flags, size, offset, _, _ in listed:
            start = index + offset
            if start < free or not data.startswith(b"\xff\xd8", start):
                continue
            picture, free = bytes(take(data, start, size)), start + size
            rest[start - end : free - end] = bytes(size)
            if flags & TYPE == PREVIEW:
                continue
            if name := _map_name(picture):
                # It may have a thumbnail of the main picture among its own tags.
                appendix.pictures.append((flags, picture[:2] + embedded.without_jpegs(picture[2:])))
                appendix.names.append(name)
            else:
                appendix.others.append("extra pictures")
    if rest.strip(b"\0\xff\r\n "):
        video = b"ftyp" in rest
        appendix.others.append(
            "motion photo's video" if video else "maker's data after the picture"
        )
    return appendix
