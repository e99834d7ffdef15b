"""Reads and writes JPEG files. Only the DCT blocks that an edit touches are changed."""

import struct
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, groupby, islice
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Pixels, within
from fagans_fast.io import embedded, exif, photoshop, xmp
from fagans_fast.io.buffers import Part, Parts, Sliceable, slice_exact, total_size
from fagans_fast.io.formats import mpf
from fagans_fast.io.formats.container import CREDENTIALS, Container, encode_with_pillow
from fagans_fast.io.lazy_jpeg import LazyPixels
from fagans_fast.io.tags import Tags

SOI, EOI = b"\xff\xd8", b"\xff\xd9"
APP0, APP15, COMMENT, SOS = 0xE0, 0xEF, 0xFE, 0xDA
SOF_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
MAX_PAYLOAD = 0xFFFF - 2
QUALITY = 95
MAX_STRAYS, MAX_PREVIEW_SIZE = 256, 2**21
MIN_CONTINUED_SIZE = 2**12
"""A segment shorter than this is not assumed to continue in the next one."""


class SegmentType(NamedTuple):
    """An application segment's type: its marker and its identifying prefix."""

    marker: int
    prefix: bytes


JFIF = SegmentType(0xE0, b"JFIF\0")
JFIF_THUMBNAIL = SegmentType(0xE0, b"JFXX\0")
EXIF = SegmentType(0xE1, exif.PREFIX)
XMP = SegmentType(0xE1, xmp.JPEG_PREFIX)
EXTENDED_XMP = SegmentType(0xE1, b"http://ns.adobe.com/xmp/extension/\0")
ICC = SegmentType(0xE2, b"ICC_PROFILE\0")
MPF = SegmentType(0xE2, b"MPF\0")
GAIN_MAP = SegmentType(0xE2, b"urn:iso:std:iso:ts:21496:-1\0")
SPEED_TAGS = SegmentType(0xE4, b"SCALADO\0")
"""SCALADO SpeedTags: a preview in a proprietary encoding, and an index of the old scan."""
C2PA = SegmentType(0xEB, b"JP")
PHOTOSHOP = SegmentType(0xED, b"Photoshop 3.0\0")
ADOBE = SegmentType(0xEE, b"Adobe")
# Segments that are rewritten or dropped. The other known ones are copied.
REPLACED = (JFIF, JFIF_THUMBNAIL, EXIF, XMP, EXTENDED_XMP, MPF, SPEED_TAGS, C2PA, PHOTOSHOP)
KNOWN_TYPES = (*REPLACED, ICC, GAIN_MAP, ADOBE)
# JFIF's version, unit and two densities. A thumbnail follows.
DENSITY = struct.Struct(">2sBHH")
PLAIN_JFIF = DENSITY.pack(b"\1\1", 0, 1, 1) + bytes(2)
# An extended XMP chunk's header: the whole packet's digest and size, and the chunk's offset.
XMP_CHUNK_HEADER = struct.Struct(">32sII")
INCHES_PER_UNIT = {1: 1, 2: 1 / 2.54}
Segment = tuple[SegmentType, bytes]


def _markers(data: Sliceable, position: int = len(SOI)) -> Iterator[tuple[int, int, int]]:
    """Yields each marker up to the next SOS, with its payload's offset and size."""
    marker = strays = 0
    while marker != SOS:
        lead, marker, size = struct.unpack(">BBH", slice_exact(data, position, 4))
        if lead != 0xFF or marker in (0, 1, 0xFF, *range(0xD0, 0xD8)):  # Decoders skip these.
            position, strays = position + 1, strays + 1
            if strays > MAX_PAYLOAD:
                raise ValueError("its header breaks off")
            continue
        yield marker, position + 4, size - 2
        position += 2 + max(size, 2)


def _is_metadata(marker: int) -> bool:
    return APP0 <= marker <= APP15 or marker == COMMENT


def _layout(data: bytes, jpeg: _core.Jpeg) -> tuple[list[tuple[int, int, int]], int]:
    """Like `_markers`, but for the whole image, with each scan's data. Also returns its end."""
    found, position = [], len(SOI)
    for left in reversed(range(jpeg.scans)):
        *segments, (_, start, size) = _markers(data, position)
        following = embedded.MARKER.search(data, start + size) if left else None
        position = following.start() if following else jpeg.end
        found += [*segments, (SOS, start, position - start)]
    if data.endswith(EOI, 0, position):
        return [*found[:-1], (SOS, start, position - start - len(EOI))], position
    # Metadata may follow the last scan. Without an EOI after it, it is all vendor data.
    trailing: list[tuple[int, int, int]] = []
    end = position
    while following := embedded.MARKER.search(data, position, position + MAX_STRAYS):
        if following[0] == EOI:
            return found + trailing, following.end()
        if following[0] == SOI:
            break
        start, marker = following.end() + 2, following[0][1]
        position = max(following.end() + int.from_bytes(data[start - 2 : start]), start)
        trailing += [(marker, start, position - start)] * _is_metadata(marker)
    return found, end


def _without_images(segments: list[Segment]) -> list[Segment]:
    """Drops the segments that hold an image. Vendors split one over several, of various markers."""
    values = [b"" if segment_type == ICC else value for segment_type, value in segments]
    ends = list(accumulate(map(len, values)))
    with_image: set[int] = set()
    for span in embedded.find_jpegs(b"".join(values)):
        with_image.update(range(bisect(ends, span.start), bisect(ends, span.stop - 1) + 1))
    open_ended = set()  # Segment types that hold a non-JPEG image, whose end is unknown.
    for number, (segment_type, _) in enumerate(segments):
        if number not in with_image and (
            segment_type in open_ended or embedded.contains_image(values[number])
        ):
            with_image.add(number)
            open_ended |= {segment_type} if len(values[number]) > MIN_CONTINUED_SIZE else set()
    # Segments of the same type and first bytes are the image's index or its other chunks.
    names = {(segments[number][0], values[number][:4]) for number in with_image}
    return [
        (segment_type, value)
        for segment_type, value in segments
        if segment_type == ICC or (segment_type, value[:4]) not in names
    ]


def _appended_preview(data: bytes, end: int, origin: int) -> tuple[slice, ...]:
    """The span of the first image after the main one, where cameras put a large preview."""
    spans = islice(embedded.find_jpegs(data[end : end + MAX_PREVIEW_SIZE]), 1)
    return tuple(slice(end - origin + span.start, end - origin + span.stop) for span in spans)


def _serialise_segment(segment_type: SegmentType, value: bytes) -> bytes:
    payload = segment_type.prefix + value
    return struct.pack(">BBH", 0xFF, segment_type.marker, len(payload) + 2) + payload


def _split_into_segments(segment_type: SegmentType, value: bytes | None) -> list[Segment]:
    size = MAX_PAYLOAD - len(segment_type.prefix)
    return (
        [(segment_type, value[i : i + size]) for i in range(0, len(value), size)] if value else []
    )


def _xmp_segments(packet: bytes | None) -> list[Segment]:
    first, rest, digest = xmp.split(packet or b"", MAX_PAYLOAD - len(XMP.prefix))
    size = MAX_PAYLOAD - len(EXTENDED_XMP.prefix) - XMP_CHUNK_HEADER.size
    return _split_into_segments(XMP, first) + [
        (EXTENDED_XMP, XMP_CHUNK_HEADER.pack(digest, len(rest), start) + rest[start : start + size])
        for start in range(0, len(rest), size)
    ]


class Jpeg(Container):
    NAME = "JPEG"
    ALPHA, CMYK, IPTC = False, True, True
    MAX_EXIF_SIZE = MAX_PAYLOAD - len(EXIF.prefix)

    @staticmethod
    def read_size(data: Sliceable) -> tuple[int, int]:
        for marker, start, _ in _markers(data):
            if marker in SOF_MARKERS:
                height, width = struct.unpack(">xHH", slice_exact(data, start, 5))
                return width, height
        raise ValueError("it has no frame header")

    def _read(self, data: bytes) -> None:
        self._jpeg = _core.Jpeg(data)
        self.stored = np.zeros(self._jpeg.shape, np.uint8)
        self.lazy = LazyPixels(self._jpeg, self.stored)
        self.cmyk = self.stored.shape[2] == 4
        self._before: list[tuple[Box, Pixels]] = []
        self._segments: list[Segment] = []
        self._image_parts: Parts = []
        layout, end = _layout(data, self._jpeg)
        first_scan = next(start for marker, start, _ in layout if marker == SOS)
        starts: dict[SegmentType, int] = {}
        for marker, start, size in layout:
            if _is_metadata(marker):
                matches = (
                    k
                    for k in KNOWN_TYPES
                    if k.marker == marker and data.startswith(k.prefix, start)
                )
                segment_type = next(matches, SegmentType(marker, b""))
                if start > first_scan and segment_type in (JFIF, EXIF, ICC, ADOBE):
                    continue  # Viewers ignore it here, but would obey it if it moved to the front.
                self._segments.append(
                    (segment_type, data[start + len(segment_type.prefix) : start + size])
                )
                starts.setdefault(segment_type, start + len(segment_type.prefix))
            else:
                self._image_parts.append(memoryview(data)[start - 4 : start + size])
        self._image_parts.append(EOI)
        self._trailer = mpf.read(data, starts.get(MPF, 0), end)
        self._dropped = [*self._trailer.others, *[CREDENTIALS] * bool(self._payloads(C2PA))]
        self.extras = [*self._trailer.map_names, *self._dropped]
        self.tags = Tags(
            icc=b"".join(chunk[2:] for chunk in sorted(self._payloads(ICC))) or None,
            exif=b"".join(self._payloads(EXIF)) or None,
            xmp=xmp.merge(self._packets()),
            iptc=photoshop.find_iptc(b"".join(self._payloads(PHOTOSHOP))),
            dpi=self._dpi(),
            appended=_appended_preview(data, end, starts[EXIF]) if EXIF in starts else (),
        )

    def _payloads(self, wanted: SegmentType) -> list[bytes]:
        return [value for segment_type, value in self._segments if segment_type == wanted]

    def _packets(self) -> list[bytes]:
        """The XMP packets. An extended one that the standard one does not name is stale."""
        packets = self._payloads(XMP)
        named, chunks = b"".join(packets), sorted(self._payloads(EXTENDED_XMP))
        for digest, group in groupby(chunks, lambda chunk: chunk[:32]):
            if digest in named or b"HasExtendedXMP" not in named:
                return [*packets, b"".join(chunk[XMP_CHUNK_HEADER.size :] for chunk in group)]
        return packets

    def _dpi(self) -> tuple[float, float] | None:
        for value in self._payloads(JFIF):
            _, unit, across, down = DENSITY.unpack_from(value.ljust(DENSITY.size))
            if inches := INCHES_PER_UNIT.get(unit):
                return across / inches, down / inches
        return None

    def will_change(self, boxes: list[Box]) -> None:
        self._apply_changes()
        self._before = [(box, within(self.stored, box).copy()) for box in boxes]

    def _apply_changes(self) -> None:
        while self._before:
            box, before = self._before.pop()
            self._jpeg.amend(before, within(self.stored, box), *box[:2])

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self._apply_changes()
        image: Parts = [self._jpeg.encode().data[2:]] if changed else self._image_parts
        if strip:
            self.note_dropped(*self.extras)
            jfif = [(JFIF, PLAIN_JFIF)] if self._payloads(JFIF) else []
            kept = [segment for segment in self._segments if segment[0] in (ICC, ADOBE)]
            segments = jfif + _split_into_segments(EXIF, tags.exif) + kept
            return [SOI, *_serialise_segments(segments), *image]
        self.note_dropped(*self._dropped)
        head: Parts = [SOI, *_serialise_segments(self._retouched_segments(tags))]
        if not self._trailer.maps:
            return head + image
        before, after = total_size(head) + len(_serialise_segment(MPF, b"")), total_size(image)
        index = _serialise_segment(MPF, self._trailer.index(before, after))
        return [*head, index, *image, *(data for _, data in self._trailer.maps)]

    def _retouched_segments(self, tags: Tags) -> list[Segment]:
        dropped = (*REPLACED, *[GAIN_MAP] * (embedded.GAIN_MAP not in self.extras))
        return [
            *((JFIF, value[: DENSITY.size] + bytes(2)) for value in self._payloads(JFIF)),
            *_split_into_segments(EXIF, tags.exif),
            *_xmp_segments(tags.xmp),
            *_split_into_segments(
                PHOTOSHOP, photoshop.without_previews(b"".join(self._payloads(PHOTOSHOP)))
            ),
            *_without_images([segment for segment in self._segments if segment[0] not in dropped]),
        ]

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        resources = tags.iptc and photoshop.wrap_iptc(tags.iptc)
        data = encode_with_pillow(
            stored,
            {1: "L", 3: "RGB", 4: "CMYK"}[stored.shape[2]],
            "JPEG",
            quality=QUALITY,
            subsampling=0,
            icc_profile=tags.icc,
            dpi=tags.dpi or (0, 0),
            exif=exif.PREFIX + tags.exif if tags.exif else b"",
            extra=b"".join(
                _serialise_segments(
                    _xmp_segments(tags.xmp) + _split_into_segments(PHOTOSHOP, resources)
                )
            ),
        )
        return [data]


def _serialise_segments(segments: list[Segment]) -> list[Part]:
    return [_serialise_segment(*segment) for segment in segments]
