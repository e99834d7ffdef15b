"""JPEG. Only the blocks that the edit touches are changed."""

import struct
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, groupby, islice
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Pixels, within
from fagans_fast.io import embedded, exif, photoshop, xmp
from fagans_fast.io.buffers import Part, Parts, Sliceable, size_of, take
from fagans_fast.io.formats import mpf
from fagans_fast.io.formats.container import CREDENTIALS, Container, saved_by_pillow
from fagans_fast.io.lazy_jpeg import LazyPixels
from fagans_fast.io.tags import Tags

START, END = b"\xff\xd8", b"\xff\xd9"
APP0, APP15, COMMENT, SCAN = 0xE0, 0xEF, 0xFE, 0xDA
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
LONGEST = 0xFFFF - 2
QUALITY = 95
MAX_STRAYS, LONGEST_PREVIEW = 256, 2**21
SHORTEST_PIECE = 2**12
"""A shorter segment is not one that was filled up and is carried on in the next."""


class Kind(NamedTuple):
    """An application segment is told by its marker and its first bytes."""

    marker: int
    prefix: bytes


JFIF = Kind(0xE0, b"JFIF\0")
JFIF_THUMBNAIL = Kind(0xE0, b"JFXX\0")
EXIF = Kind(0xE1, exif.PREFIX)
XMP = Kind(0xE1, xmp.IN_JPEG)
MORE_XMP = Kind(0xE1, b"http://ns.adobe.com/xmp/extension/\0")
ICC = Kind(0xE2, b"ICC_PROFILE\0")
PICTURES = Kind(0xE2, b"MPF\0")
GAIN_MAP = Kind(0xE2, b"urn:iso:std:iso:ts:21496:-1\0")
SPEED_TAGS = Kind(0xE4, b"SCALADO\0")
"""A preview in a coding of its own, and an index of the old scan."""
C2PA = Kind(0xEB, b"JP")
PHOTOSHOP = Kind(0xED, b"Photoshop 3.0\0")
ADOBE = Kind(0xEE, b"Adobe")
# Those that are written anew or not at all, and then those that are copied.
REPLACED = (JFIF, JFIF_THUMBNAIL, EXIF, XMP, MORE_XMP, PICTURES, SPEED_TAGS, C2PA, PHOTOSHOP)
KINDS = (*REPLACED, ICC, GAIN_MAP, ADOBE)
# In JFIF: the version, the unit, the two densities; and then a thumbnail.
DENSITY = struct.Struct(">2sBHH")
# In extended XMP: the digest and the size of the whole, and where this piece starts.
XMP_PIECE = struct.Struct(">32sII")
INCHES_PER_UNIT = {1: 1, 2: 1 / 2.54}
Segment = tuple[Kind, bytes]


def _markers(data: Sliceable, position: int = len(START)) -> Iterator[tuple[int, int, int]]:
    """Each marker up to the next scan's, with where its payload starts, and its size."""
    marker = strays = 0
    while marker != SCAN:
        lead, marker, size = struct.unpack(">BBH", take(data, position, 4))
        if lead != 0xFF or marker in (0, 1, 0xFF, *range(0xD0, 0xD8)):  # Decoders pass over these.
            position, strays = position + 1, strays + 1
            if strays > LONGEST:
                raise ValueError("its header breaks off")
            continue
        yield marker, position + 4, size - 2
        position += 2 + max(size, 2)


def _is_tag(marker: int) -> bool:
    return APP0 <= marker <= APP15 or marker == COMMENT


def _layout(data: bytes, coded: _core.Jpeg) -> tuple[list[tuple[int, int, int]], int]:
    """As `_markers`, but of the whole picture and with each scan's data, and where it all ends."""
    found, position = [], len(START)
    for left in reversed(range(coded.scans)):
        *segments, (_, start, size) = _markers(data, position)
        following = embedded.MARKER.search(data, start + size) if left else None
        position = following.start() if following else coded.end
        found += [*segments, (SCAN, start, position - start)]
    if data.endswith(END, 0, position):
        return [*found[:-1], (SCAN, start, position - start - len(END))], position
    # Tags may follow the last scan. Without an end marker after them, it is all a maker's data.
    late: list[tuple[int, int, int]] = []
    end = position
    while following := embedded.MARKER.search(data, position, position + MAX_STRAYS):
        if following[0] == END:
            return found + late, following.end()
        if following[0] == START:
            break
        start, marker = following.end() + 2, following[0][1]
        position = max(following.end() + int.from_bytes(data[start - 2 : start]), start)
        late += [(marker, start, position - start)] * _is_tag(marker)
    return found, end


def _without_pictures(segments: list[Segment]) -> list[Segment]:
    """Makers spread a picture over as many segments as it takes, even of several markers."""
    values = [b"" if kind == ICC else value for kind, value in segments]
    ends = list(accumulate(map(len, values)))
    gone: set[int] = set()
    for span in embedded.jpegs(b"".join(values)):
        gone.update(range(bisect(ends, span.start), bisect(ends, span.stop - 1) + 1))
    endless = set()  # Of other pictures than JPEG, it is not known where they end.
    for number, (kind, _) in enumerate(segments):
        if number not in gone and (kind in endless or embedded.holds_picture(values[number])):
            gone.add(number)
            endless |= {kind} if len(values[number]) > SHORTEST_PIECE else set()
    # Those of the same name are the picture's index or its other pieces.
    names = {(segments[number][0], values[number][:4]) for number in gone}
    return [
        (kind, value) for kind, value in segments if kind == ICC or (kind, value[:4]) not in names
    ]


def _appended(data: bytes, end: int, origin: int) -> tuple[slice, ...]:
    """The first picture after the main one, which is where cameras put a large preview."""
    spans = islice(embedded.jpegs(data[end : end + LONGEST_PREVIEW]), 1)
    return tuple(slice(end - origin + span.start, end - origin + span.stop) for span in spans)


def _segment(kind: Kind, value: bytes) -> bytes:
    payload = kind.prefix + value
    return struct.pack(">BBH", 0xFF, kind.marker, len(payload) + 2) + payload


def _pieces(kind: Kind, value: bytes | None) -> list[Segment]:
    size = LONGEST - len(kind.prefix)
    return [(kind, value[i : i + size]) for i in range(0, len(value), size)] if value else []


def _xmp_segments(packet: bytes | None) -> list[Segment]:
    first, rest, digest = xmp.split(packet or b"", LONGEST - len(XMP.prefix))
    size = LONGEST - len(MORE_XMP.prefix) - XMP_PIECE.size
    return _pieces(XMP, first) + [
        (MORE_XMP, XMP_PIECE.pack(digest, len(rest), start) + rest[start : start + size])
        for start in range(0, len(rest), size)
    ]


class Jpeg(Container):
    NAME = "JPEG"
    ALPHA, CMYK, IPTC = False, True, True
    LONGEST_EXIF = LONGEST - len(EXIF.prefix)

    @staticmethod
    def measure(data: Sliceable) -> tuple[int, int]:
        for marker, start, _ in _markers(data):
            if marker in FRAMES:
                height, width = struct.unpack(">xHH", take(data, start, 5))
                return width, height
        raise ValueError("it has no frame header")

    def _read(self, data: bytes) -> None:
        self._coded = _core.Jpeg(data)
        self.stored = np.zeros(self._coded.shape, np.uint8)
        self.lazy = LazyPixels(self._coded, self.stored)
        self.cmyk = self.stored.shape[2] == 4
        self._before: list[tuple[Box, Pixels]] = []
        self._segments: list[Segment] = []
        self._picture: Parts = []
        layout, end = _layout(data, self._coded)
        first_scan = next(start for marker, start, _ in layout if marker == SCAN)
        starts: dict[Kind, int] = {}
        for marker, start, size in layout:
            if _is_tag(marker):
                own = (k for k in KINDS if k.marker == marker and data.startswith(k.prefix, start))
                kind = next(own, Kind(marker, b""))
                if start > first_scan and kind in (JFIF, EXIF, ICC, ADOBE):
                    continue  # Viewers have not gone by it, and would if it moved to the front.
                self._segments.append((kind, data[start + len(kind.prefix) : start + size]))
                starts.setdefault(kind, start + len(kind.prefix))
            else:
                self._picture.append(memoryview(data)[start - 4 : start + size])
        self._picture.append(END)
        self._appendix = mpf.read(data, starts.get(PICTURES, 0), end)
        self._dropped = [*self._appendix.others, *[CREDENTIALS] * bool(self._all(C2PA))]
        self.extras = [*self._appendix.names, *self._dropped]
        self.tags = Tags(
            icc=b"".join(piece[2:] for piece in sorted(self._all(ICC))) or None,
            exif=b"".join(self._all(EXIF)) or None,
            xmp=xmp.joined(self._packets()),
            iptc=photoshop.captions(b"".join(self._all(PHOTOSHOP))),
            dpi=self._dpi(),
            appended=_appended(data, end, starts[EXIF]) if EXIF in starts else (),
        )

    def _all(self, wanted: Kind) -> list[bytes]:
        return [value for kind, value in self._segments if kind == wanted]

    def _packets(self) -> list[bytes]:
        """An extended packet that no other names is left over from an earlier edit."""
        packets = self._all(XMP)
        named, pieces = b"".join(packets), sorted(self._all(MORE_XMP))
        for digest, own in groupby(pieces, lambda piece: piece[:32]):
            if digest in named or b"HasExtendedXMP" not in named:
                return [*packets, b"".join(piece[XMP_PIECE.size :] for piece in own)]
        return packets

    def _dpi(self) -> tuple[float, float] | None:
        for value in self._all(JFIF):
            _, unit, across, down = DENSITY.unpack_from(value.ljust(DENSITY.size))
            if inches := INCHES_PER_UNIT.get(unit):
                return across / inches, down / inches
        return None

    def will_change(self, boxes: list[Box]) -> None:
        self._amend()
        self._before = [(box, within(self.stored, box).copy()) for box in boxes]

    def _amend(self) -> None:
        while self._before:
            box, before = self._before.pop()
            self._coded.amend(before, within(self.stored, box), *box[:2])

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self._amend()
        picture: Parts = [self._coded.encode().data[2:]] if changed else self._picture
        if strip:
            self.lacks(*self.extras)
            plain_jfif = [(JFIF, DENSITY.pack(b"\1\1", 0, 1, 1) + bytes(2))] * bool(self._all(JFIF))
            kept = [segment for segment in self._segments if segment[0] in (ICC, ADOBE)]
            return [START, *_joined(plain_jfif + _pieces(EXIF, tags.exif) + kept), *picture]
        self.lacks(*self._dropped)
        head: Parts = [START, *_joined(self._retouched_segments(tags))]
        if not self._appendix.pictures:
            return head + picture
        before, after = size_of(head) + len(_segment(PICTURES, b"")), size_of(picture)
        index = _segment(PICTURES, self._appendix.index(before, after))
        return [*head, index, *picture, *(data for _, data in self._appendix.pictures)]

    def _retouched_segments(self, tags: Tags) -> list[Segment]:
        dropped = (*REPLACED, *[GAIN_MAP] * (embedded.GAIN_MAP not in self.extras))
        return [
            *((JFIF, value[: DENSITY.size] + bytes(2)) for value in self._all(JFIF)),
            *_pieces(EXIF, tags.exif),
            *_xmp_segments(tags.xmp),
            *_pieces(PHOTOSHOP, photoshop.without_previews(b"".join(self._all(PHOTOSHOP)))),
            *_without_pictures([one for one in self._segments if one[0] not in dropped]),
        ]

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        resources = tags.iptc and photoshop.from_captions(tags.iptc)
        data = saved_by_pillow(
            stored,
            {1: "L", 3: "RGB", 4: "CMYK"}[stored.shape[2]],
            "JPEG",
            quality=QUALITY,
            subsampling=0,
            icc_profile=tags.icc,
            dpi=tags.dpi or (0, 0),
            exif=exif.PREFIX + tags.exif if tags.exif else b"",
            extra=b"".join(_joined(_xmp_segments(tags.xmp) + _pieces(PHOTOSHOP, resources))),
        )
        return [data]


def _joined(segments: list[Segment]) -> list[Part]:
    return [_segment(*segment) for segment in segments]
