"""JPEG. Only the blocks that the edit touches are changed."""

import struct
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.arrays import Box, Pixels, within
from fagans_fast.files import exif, photoshop, xmp
from fagans_fast.files.buffers import Part, Parts, Sliceable, size_of, take
from fagans_fast.files.formats import appendix
from fagans_fast.files.formats.container import CREDENTIALS, Container, saved_by_pillow
from fagans_fast.files.lazy import LazyPixels
from fagans_fast.files.tags import Tags

START = b"\xff\xd8"
APP0, APP15, COMMENT, SCAN = 0xE0, 0xEF, 0xFE, 0xDA
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
LONGEST = 0xFFFF - 2
QUALITY = 95


class Kind(NamedTuple):
    """An application segment is told by its marker and its first bytes."""

    marker: int
    prefix: bytes


JFIF = Kind(0xE0, b"JFIF\0")
JFIF_THUMBNAIL = Kind(0xE0, b"JFXX\0")
EXIF = Kind(0xE1, exif.PREFIX)
XMP = Kind(0xE1, b"http://ns.adobe.com/xap/1.0/\0")
MORE_XMP = Kind(0xE1, b"http://ns.adobe.com/xmp/extension/\0")
ICC = Kind(0xE2, b"ICC_PROFILE\0")
PICTURES = Kind(0xE2, b"MPF\0")
GAIN_MAP = Kind(0xE2, b"urn:iso:std:iso:ts:21496:-1\0")
C2PA = Kind(0xEB, b"JP")
PHOTOSHOP = Kind(0xED, b"Photoshop 3.0\0")
ADOBE = Kind(0xEE, b"Adobe")
KINDS = (JFIF, JFIF_THUMBNAIL, EXIF, XMP, MORE_XMP, ICC, PICTURES, GAIN_MAP, C2PA, PHOTOSHOP, ADOBE)
# In JFIF: the version, the unit, the two densities; and then a thumbnail.
DENSITY = struct.Struct(">2sBHH")
# In extended XMP: the digest and the size of the whole, and where this piece starts.
XMP_PIECE = struct.Struct(">32sII")
INCHES_PER_UNIT = {1: 1, 2: 1 / 2.54}
Segment = tuple[Kind, bytes]


def _markers(data: Sliceable) -> Iterator[tuple[int, int, int]]:
    """Each marker up to the first scan's, with where its payload starts, and its size."""
    position, marker, strays = len(START), 0, 0
    while marker != SCAN:
        lead, marker, size = struct.unpack(">BBH", take(data, position, 4))
        if lead != 0xFF or marker in (0, 1, 0xFF, *range(0xD0, 0xD8)):  # Decoders pass over these.
            position, strays = position + 1, strays + 1
            if strays > LONGEST:
                raise ValueError("its header breaks off")
            continue
        yield marker, position + 4, size - 2
        position += 2 + max(size, 2)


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

    @staticmethod
    def measure(data: Sliceable) -> tuple[int, int]:
        for marker, start, _ in _markers(data):
            if marker in FRAMES:
                height, width = struct.unpack(">xHH", take(data, start, 5))
                return width, height
        raise ValueError("it has no frame header")

    def _read(self, data: bytes) -> None:
        self._coded = _core.Jpeg(data)
        self.stored, end = np.zeros(self._coded.shape, np.uint8), self._coded.end
        self.lazy = LazyPixels(self._coded, self.stored)
        self.cmyk = self.stored.shape[2] == 4
        self._before: list[tuple[Box, Pixels]] = []
        self._segments: list[Segment] = []
        self._picture: Parts = []
        index = 0
        for marker, start, size in _markers(data):
            if APP0 <= marker <= APP15 or marker == COMMENT:
                own = (k for k in KINDS if k.marker == marker and data.startswith(k.prefix, start))
                kind = next(own, Kind(marker, b""))
                self._segments.append((kind, data[start + len(kind.prefix) : start + size]))
                index = start + len(kind.prefix) if kind == PICTURES else index
            else:
                self._picture.append(
                    memoryview(data)[start - 4 : end if marker == SCAN else start + size]
                )
        self._appendix = appendix.read(data, index, end)
        self.extras = [*self._appendix.names, *self._appendix.others]
        self._unretouched = {C2PA: CREDENTIALS} if self._all(C2PA) else {}
        self.extras += self._unretouched.values()
        self.tags = Tags(
            icc=b"".join(piece[2:] for piece in sorted(self._all(ICC))) or None,
            exif=b"".join(self._all(EXIF)) or None,
            xmp=xmp.joined(self._packets()),
            iptc=photoshop.captions(b"".join(self._all(PHOTOSHOP))),
            dpi=self._dpi(),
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
        self.lacks(*self._appendix.others, *self._unretouched.values())
        head: Parts = [START, *_joined(self._retouched_segments(tags))]
        if not self._appendix.pictures:
            return head + picture
        before, after = size_of(head) + len(_segment(PICTURES, b"")), size_of(picture)
        index = _segment(PICTURES, self._appendix.index(before, after))
        return [*head, index, *picture, *(data for _, data in self._appendix.pictures)]

    def _retouched_segments(self, tags: Tags) -> list[Segment]:
        packet = xmp.without_listed_files(tags.xmp or b"", bool(self._appendix.pictures))
        # Makers spread a preview over as many segments of one marker as it takes.
        previews = {
            kind
            for kind, value in self._segments
            if not kind.prefix and exif.JPEG_START.search(value)
        }
        dropped = {
            JFIF,
            JFIF_THUMBNAIL,
            EXIF,
            XMP,
            MORE_XMP,
            PICTURES,
            PHOTOSHOP,
            *previews,
            *self._unretouched,
        }
        if not self._appendix.pictures:
            dropped.add(GAIN_MAP)
        return [
            *((JFIF, value[: DENSITY.size] + bytes(2)) for value in self._all(JFIF)),
            *_pieces(EXIF, tags.exif),
            *_xmp_segments(packet),
            *_pieces(PHOTOSHOP, photoshop.without_previews(b"".join(self._all(PHOTOSHOP)))),
            *(segment for segment in self._segments if segment[0] not in dropped),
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
