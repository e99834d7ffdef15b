"""What follows a JPEG's main picture: those that its Multi-Picture index lists, and other data."""

import struct
from contextlib import suppress
from dataclasses import dataclass, field

from fagans_fast.files import directories
from fagans_fast.files.buffers import take
from fagans_fast.files.directories import LONG, UNDEFINED, Directory, Entry, Reader

VERSION, COUNT, ENTRIES = 0xB000, 0xB001, 0xB002
ENTRY = "IIIHH"  # Flags and type, size, offset, and two pictures that depend on it.
TYPE, PREVIEW, MAIN = 0xFF0000, 0x010000, 0x030000
# Maps that describe the main picture, by what their own tags say. They still fit after retouching.
MAPS = {
    b"hdrgm:": "HDR gain map",
    b"iso:ts:21496": "HDR gain map",
    b"HDRGainMap": "HDR gain map",
    b"apdi:AuxiliaryImageType": "depth map or matte",
}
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
            return b"".join(directories.write([index]))

        return written(len(written(0)))


def read(data: bytes, index: int, end: int) -> Appendix:
    """`index` is where the index starts, or 0, and `end` where the main picture ends."""
    appendix, rest = Appendix(), bytearray(data[end:])
    with suppress(ValueError, struct.error):  # What a damaged index hides is left in `rest`.
        reader = Reader(memoryview(data)[index:] if index else b"")
        entries = reader.directory(reader.first).data(ENTRIES) or b""
        for flags, size, offset, _, _ in struct.iter_unpack(reader.order + ENTRY, entries):
            start = index + offset
            if start < end or not data.startswith(b"\xff\xd8", start):
                continue
            picture = bytes(take(data, start, size))
            rest[start - end : start - end + size] = bytes(size)
            if name := next((MAPS[mark] for mark in MAPS if mark in picture[:TAGS_WITHIN]), None):
                appendix.pictures.append((flags, picture))
                appendix.names.append(name)
            elif flags & TYPE != PREVIEW:
                appendix.others.append("extra pictures")
    if rest.strip(b"\0\xff\r\n "):
        video = b"ftyp" in rest
        appendix.others.append(
            "motion photo's video" if video else "maker's data after the picture"
        )
    return appendix
