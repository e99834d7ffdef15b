"""Edits the EXIF MakerNote, which is usually an IFD behind a vendor-specific header."""

import re
import struct
from collections.abc import Iterable, Iterator
from itertools import islice, product

from fagans_fast.io import embedded
from fagans_fast.io.field_types import IFD_TYPES, LONG, STRUCT_CODES

MAX_HEADER_SIZE, MAX_TAGS, FIELD_SIZE = 32, 512, 12
MAX_PREVIEWS, EXIF_IN_JPEG = 16, 12
# A preview's recorded size may include this much padding.
PADDING = 4096


def _offsets(note: bytes, order: str, start: int) -> dict[int, tuple[int, int]] | None:
    """Maps the position of each offset in the IFD at `start` to its value and field type.

    Returns None if there is no plausible IFD at `start`.
    """
    count = int.from_bytes(note[start : start + 2], "little" if order == "<" else "big")
    table = note[start + 2 : start + 2 + count * FIELD_SIZE]
    if start < 0 or not 0 < count <= MAX_TAGS or len(table) < count * FIELD_SIZE:
        return None
    fields = list(struct.iter_unpack(order + "2xHII", table))
    if (
        fields[0][0] not in STRUCT_CODES
        or sum(type in STRUCT_CODES for type, _, _ in fields) < 0.8 * count
    ):
        return None
    return {
        start + 10 + number * FIELD_SIZE: (offset, type)
        for number, (type, value_count, offset) in enumerate(fields)
        if type in IFD_TYPES or value_count * struct.calcsize(STRUCT_CODES.get(type, "")) > 4
    }


def relocate(note: bytes, old: int, new: int) -> bytes:
    """Corrects the note's offsets for a move from `old` to `new`, if they are file-relative.

    Some vendors count from the start of the note instead. Such a note is returned unchanged.
    """
    for start, order in product(range(0, MAX_HEADER_SIZE, 2), "<>"):
        if offsets := _offsets(note, order, start):
            break
    else:
        return note
    values = [offset for offset, _ in offsets.values()]
    from_file = sum(max(offsets) < value - old < len(note) for value in values)
    if not from_file or from_file < sum(max(offsets) < value < len(note) for value in values):
        return note
    for offset, type in list(offsets.values()):
        if type in IFD_TYPES:
            offsets |= _offsets(note, order, offset - old) or {}
    if note[-8:] in (b"II*\0" + struct.pack("<I", old), b"MM\0*" + struct.pack(">I", old)):
        offsets[len(note) - 4] = (old, 0)  # Canon's note ends with its own offset.
    result = bytearray(note)
    for position, (offset, _) in offsets.items():
        struct.pack_into(order + "I", result, position, (offset + new - old) % 2**32)
    return bytes(result)


def _find_uint32(data: bytes, number: int) -> Iterator[tuple[str, int]]:
    """The byte order and position of each occurrence of a 32-bit number."""
    for order in "<>" if 0 < number < 2**32 else "":
        found = re.finditer(re.escape(struct.pack(order + "I", number)), data)
        yield from ((order, match.start()) for match in islice(found, MAX_TAGS))


def without_pointers(data: bytes, offset_bases: Iterable[int], previews: Iterable[slice]) -> bytes:
    """Zeroes the offset and size fields of previews that have been removed.

    The tags differ between vendors, but all store the two values next to each other.
    """
    result = bytearray(data)
    for preview, base, lost_byte in product(islice(previews, MAX_PREVIEWS), offset_bases, (0, 1)):
        size = preview.stop - preview.start
        for order, position in _find_uint32(data, preview.start - base - lost_byte):
            for neighbour in (
                position - 4,
                position + 4,
                position - FIELD_SIZE,
                position + FIELD_SIZE,
            ):
                if 0 <= neighbour <= len(data) - 4:
                    (value,) = struct.unpack_from(order + "I", data, neighbour)
                    # Other tags hold offsets and sizes too, so an inexact size needs more evidence.
                    number = struct.pack(order + "HI", LONG, 1)
                    are_tags = all(data.endswith(number, 0, at) for at in (position, neighbour))
                    if 0 <= value - size <= (PADDING if are_tags else 2):
                        result[position : position + 4] = result[neighbour : neighbour + 4] = bytes(
                            4
                        )
    return bytes(result)


def offset_bases(note: bytes, start: int) -> set[int]:
    """The bases that vendors count from: the EXIF, its JPEG, the note, or a TIFF header in it."""
    header = re.search(rb"II\*\0|MM\0\*", note[:MAX_HEADER_SIZE])
    return {0, -EXIF_IN_JPEG, start, start + (header.start() if header else 0)}


def without_previews(note: bytes, start: int) -> bytes:
    """Removes the JPEG previews inside a note, and the note's own pointers to them."""
    bases = {base - start for base in offset_bases(note, start)}
    return without_pointers(embedded.without_jpegs(note), bases, embedded.find_jpegs(note))
