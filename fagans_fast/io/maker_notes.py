"""A camera maker's note in EXIF. Most are a directory of tags, behind a header of their own."""

import re
import struct
from collections.abc import Iterable, Iterator
from itertools import islice, product

from fagans_fast.io import embedded
from fagans_fast.io.field_types import CODES, DIRECTORIES, LONG

LONGEST_HEADER, MAX_TAGS, FIELD = 32, 512, 12
MAX_PREVIEWS, EXIF_IN_JPEG = 16, 12
# A preview's size may count padding after it.
PADDING = 4096


def _offsets(note: bytes, order: str, start: int) -> dict[int, tuple[int, int]] | None:
    """If a directory is at `start`: where each offset stands, its value, and its tag's type."""
    count = int.from_bytes(note[start : start + 2], "little" if order == "<" else "big")
    table = note[start + 2 : start + 2 + count * FIELD]
    if start < 0 or not 0 < count <= MAX_TAGS or len(table) < count * FIELD:
        return None
    fields = list(struct.iter_unpack(order + "2xHII", table))
    if fields[0][0] not in CODES or sum(type in CODES for type, _, _ in fields) < 0.8 * count:
        return None
    return {
        start + 10 + number * FIELD: (offset, type)
        for number, (type, items, offset) in enumerate(fields)
        if type in DIRECTORIES or items * struct.calcsize(CODES.get(type, "")) > 4
    }


def moved(note: bytes, old: int, new: int) -> bytes:
    """For a new place in the file. Some makers count from its start, some from the note's."""
    for start, order in product(range(0, LONGEST_HEADER, 2), "<>"):
        if offsets := _offsets(note, order, start):
            break
    else:
        return note
    values = [offset for offset, _ in offsets.values()]
    from_file = sum(max(offsets) < value - old < len(note) for value in values)
    if not from_file or from_file < sum(max(offsets) < value < len(note) for value in values):
        return note
    for offset, type in list(offsets.values()):
        if type in DIRECTORIES:
            offsets |= _offsets(note, order, offset - old) or {}
    if note[-8:] in (b"II*\0" + struct.pack("<I", old), b"MM\0*" + struct.pack(">I", old)):
        offsets[len(note) - 4] = (old, 0)  # Canon's ends with where it stands.
    result = bytearray(note)
    for position, (offset, _) in offsets.items():
        struct.pack_into(order + "I", result, position, (offset + new - old) % 2**32)
    return bytes(result)


def _places(data: bytes, number: int) -> Iterator[tuple[str, int]]:
    for order in "<>" if 0 < number < 2**32 else "":
        found = re.finditer(re.escape(struct.pack(order + "I", number)), data)
        yield from ((order, one.start()) for one in islice(found, MAX_TAGS))


def without_pointers(data: bytes, origins: Iterable[int], previews: Iterable[slice]) -> bytes:
    """With zeros for the start and the size of previews that are gone.

    Every maker has other tags for the two, but all put them side by side.
    """
    result = bytearray(data)
    for preview, origin, lost_byte in product(islice(previews, MAX_PREVIEWS), origins, (0, 1)):
        size = preview.stop - preview.start
        for order, position in _places(data, preview.start - origin - lost_byte):
            for beside in (position - 4, position + 4, position - FIELD, position + FIELD):
                if 0 <= beside <= len(data) - 4:
                    (value,) = struct.unpack_from(order + "I", data, beside)
                    # Other tags hold offsets and sizes too, so a loose match needs more proof.
                    number = struct.pack(order + "HI", LONG, 1)
                    are_tags = all(data.endswith(number, 0, at) for at in (position, beside))
                    if 0 <= value - size <= (PADDING if are_tags else 2):
                        result[position : position + 4] = result[beside : beside + 4] = bytes(4)
    return bytes(result)


def origins(note: bytes, start: int) -> set[int]:
    """From where makers count: EXIF, the JPEG round it, the note, or a TIFF header in that."""
    header = re.search(rb"II\*\0|MM\0\*", note[:LONGEST_HEADER])
    return {0, -EXIF_IN_JPEG, start, start + (header.start() if header else 0)}


def without_previews(note: bytes, start: int) -> bytes:
    """For a note that is all that is kept of what its maker wrote."""
    own = {origin - start for origin in origins(note, start)}
    return without_pointers(embedded.without_jpegs(note), own, embedded.jpegs(note))
