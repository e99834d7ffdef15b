"""Reads and writes TIFF files. The first page is retouched, and the others are copied."""

import io
import math
from dataclasses import replace

import numpy as np
import tifffile
from PIL.ExifTags import Base as Tag
from tifffile import COMPRESSION, PHOTOMETRIC

from fagans_fast.base.arrays import Pixels
from fagans_fast.base.parallel import parallel_map
from fagans_fast.errors import ImageError
from fagans_fast.image.validation import with_channels
from fagans_fast.io import exif, ifd, iptc, photoshop, xmp
from fagans_fast.io.buffers import Part, Parts, Sliceable, check_tile_area, slice_exact, total_size
from fagans_fast.io.field_types import BYTE, LONG, RATIONAL, SHORT, UNDEFINED
from fagans_fast.io.formats.container import CREDENTIALS, Container, raw_file_error
from fagans_fast.io.formats.jpeg import Jpeg
from fagans_fast.io.ifd import Entry, Ifd, IfdReader
from fagans_fast.io.tags import Tags

XMP, IPTC, ICC, RESOURCES = Tag.XMLPacket, Tag.IPTCNAA, Tag.InterColorProfile, Tag.ImageResources
# The tags that describe how the samples are encoded, and those that say what they mean.
ENCODING_TAGS = {
    256,
    257,
    259,
    266,
    273,
    278,
    279,
    284,
    292,
    293,
    317,
    *range(322, 326),
    347,
    *range(512, 533),
}
INTERPRETATION_TAGS = {254, 258, 262, 277, 301, 318, 319, 320, 332, 338, 339, Tag.Orientation, ICC}
# Dropped, since they show or sign the unretouched image.
DROPPED_TAGS = {37724: "Photoshop layers", 52545: CREDENTIALS, Tag.SubIFDs: "reduced-size copies"}
PREVIEW_REMOVERS = {
    XMP: xmp.without_previews,
    IPTC: iptc.without_previews,
    RESOURCES: photoshop.without_previews,
}
COLOUR_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
RAW_PHOTOMETRICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
WITH_PREDICTOR = (COMPRESSION.LZW, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.ZSTD)
PREMULTIPLIED, STRAIGHT = 1, 2
INCHES_PER_UNIT = {2: 1, 3: 1 / 2.54}
REDUCED = 2
STRIP_BYTES = 2**18


def _is_thumbnail(page: Ifd) -> bool:
    return bool(page.number(Tag.NewSubfileType) & 1) or page.number(Tag.SubfileType) == REDUCED


def _encode_strips(page: Ifd, samples: Pixels, compression: int, threads: int) -> None:
    """Encodes the samples into the page's strips."""
    height, width, _ = samples.shape
    rows = max(STRIP_BYTES // samples[0].nbytes, 1)

    def strip(top: int) -> Part:
        part = samples[top : top + rows]
        if compression in WITH_PREDICTOR:
            part = tifffile.TIFF.PREDICTORS[2](np.ascontiguousarray(part), axis=1)
        part = np.ascontiguousarray(part, part.dtype.newbyteorder(page.order))
        lines = part.reshape(len(part), -1).view(np.uint8)
        if compression == COMPRESSION.NONE:
            return lines.data.cast("B")
        return bytes(tifffile.TIFF.COMPRESSORS[compression](lines))

    page.drop(*ENCODING_TAGS)
    page.segments = parallel_map(strip, range(0, height, rows), threads)
    for tag, number in {
        Tag.ImageWidth: width,
        Tag.ImageLength: height,
        Tag.RowsPerStrip: rows,
    }.items():
        page.set(tag, LONG, number)
    page.set(Tag.Compression, SHORT, compression)
    page.set(Tag.PlanarConfiguration, SHORT, 1)
    if compression in WITH_PREDICTOR:
        page.set(Tag.Predictor, SHORT, 2)


def _drop_previews(page: Ifd) -> None:
    cleared = {
        tag: Entry(BYTE if tag != IPTC else UNDEFINED, clear(value))
        for tag, clear in PREVIEW_REMOVERS.items()
        if (value := page.data(tag))
    }
    page.drop(*cleared)
    for directory in page.tree():
        exif.remove_maker_note_previews(directory)
        directory.drop(*exif.tags_with_images(directory))
    page.entries |= {tag: entry for tag, entry in cleared.items() if entry.value}


def _assemble(pages: list[Ifd], big: bool, source: bytes | None = None) -> Parts:
    size = sum(total_size(page.segments) for page in pages)
    return ifd.write(pages, big=big or size > 2**32 - 2**26, source=source)


class Tiff(Container):
    NAME = "TIFF"
    HIGH_BIT_DEPTH = CMYK = IPTC = True
    lossless = True

    @staticmethod
    def read_size(data: Sliceable) -> tuple[int, int]:
        size = (Tag.ImageWidth, Tag.ImageLength)
        type_tags = (
            Tag.NewSubfileType,
            Tag.SubfileType,
            Tag.PhotometricInterpretation,
            Tag.SubIFDs,
            Tag.DNGVersion,
        )
        reader = IfdReader(data, only={*size, *type_tags})
        for page in reader.pages():
            sub_ifds = [reader.directory(start) for start in page.numbers(Tag.SubIFDs)]
            sensor = any(
                directory.number(Tag.PhotometricInterpretation) in RAW_PHOTOMETRICS
                for directory in (page, *sub_ifds)
            )
            if sensor or Tag.DNGVersion in page.entries or (sub_ifds and _is_thumbnail(page)):
                raise raw_file_error()
            if not _is_thumbnail(page):
                return page.number(size[0]), page.number(size[1])
        raise ValueError("it has no picture of full size")

    def _read(self, data: bytes) -> None:
        reader = IfdReader(memoryview(data))
        pages = list(reader.pages())
        self._big, self._pages = reader.big, [page for page in pages if not _is_thumbnail(page)]
        for page in self._pages:
            starts = Tag.TileOffsets if Tag.TileWidth in page.entries else Tag.StripOffsets
            spans = zip(page.numbers(starts), page.numbers(ifd.SEGMENTS[starts]), strict=True)
            page.segments = [slice_exact(memoryview(data), *span) for span in spans]
            reader.budget.spend(total_size(page.segments))
            self.extras += [name for tag, name in DROPPED_TAGS.items() if tag in page.entries]
            page.drop(*DROPPED_TAGS)
        self._dropped = list(self.extras)
        self.extras += ["pages after the first"] * (len(self._pages) > 1)
        self._decode(data, [_is_thumbnail(page) for page in pages].index(False))

        page = self._pages[0]
        for_exif = replace(page, entries=dict(page.entries), segments=[])
        for_exif.drop(
            *ENCODING_TAGS, *INTERPRETATION_TAGS - {Tag.Orientation}, XMP, IPTC, RESOURCES
        )
        inches = INCHES_PER_UNIT.get(page.number(Tag.ResolutionUnit, 2), 0)
        dots = [page.numbers(tag, 3) for tag in (Tag.XResolution, Tag.YResolution)]
        dpi = [pair[0] / pair[1] / inches for pair in dots if inches and len(pair) == 2 and pair[1]]
        self.tags = Tags(
            icc=page.data(ICC),
            exif=exif.write(for_exif),
            xmp=page.data(XMP),
            iptc=page.data(IPTC) or photoshop.find_iptc(page.data(RESOURCES) or b""),
            dpi=(dpi[0], dpi[1]) if len(dpi) == 2 else None,
        )

    def _decode(self, data: bytes, index: int) -> None:
        page = tifffile.TiffFile(io.BytesIO(data)).pages.get(index).aspage()
        self._photometric = page.photometric
        if (page.imagewidth, page.imagelength) != self.read_size(data):
            raise ValueError("its size is unclear")
        if page.bitspersample not in (8, 16) or page.sampleformat != tifffile.SAMPLEFORMAT.UINT:
            sample_type = {2: " signed", 3: " float"}.get(page.sampleformat, "")
            raise ImageError(
                f"this TIFF has {page.bitspersample}-bit{sample_type} samples: export 8 or 16 bits"
            )
        jpeg = page.compression == COMPRESSION.JPEG
        if self._photometric not in COLOUR_CHANNELS or (
            self._photometric == PHOTOMETRIC.YCBCR and not jpeg
        ):
            name = getattr(self._photometric, "name", self._photometric)
            raise ImageError(f"this TIFF's colours are {name}: export grey, RGB or CMYK")
        colours = COLOUR_CHANNELS[self._photometric]
        if (
            page.imagedepth > 1
            or not page.size
            or not colours <= page.samplesperpixel <= colours + 8
        ):
            raise ImageError(f"this TIFF is no photo: its shape is {page.shape}")
        tile_area = math.prod(page.chunks) * math.prod(page.chunked) // page.samplesperpixel
        if jpeg:  # The decoder uses each JPEG segment's own size.
            sizes = (Jpeg.read_size(segment) for segment in self._pages[0].segments if segment)
            tile_area = max(tile_area, sum(map(math.prod, sizes)) // page.samplesperpixel)
        check_tile_area(tile_area, page.imagewidth * page.imagelength)
        samples = page.asarray(maxworkers=self.threads, buffersize=2**24)
        self._samples = with_channels(np.moveaxis(samples, 0, 2) if page.axes == "SYX" else samples)
        if self._photometric == PHOTOMETRIC.MINISWHITE:
            np.invert(self._samples[..., 0], out=self._samples[..., 0])
        alpha = page.extrasamples[0] if page.extrasamples else 0
        self.cmyk, self.premultiplied = colours == 4, alpha == PREMULTIPLIED
        self.stored = self._samples[..., : colours + (alpha in (PREMULTIPLIED, STRAIGHT))]
        self.extras += ["extra channels"] * (self.stored.shape != self._samples.shape)

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self.note_dropped(*self._dropped)
        first = self._pages[0]
        if changed:
            compression = first.number(Tag.Compression, 1)
            if compression not in (COMPRESSION.NONE, COMPRESSION.PACKBITS, *WITH_PREDICTOR):
                compression = COMPRESSION.ADOBE_DEFLATE
            _encode_strips(first, self._samples, compression, self.threads)
            decoded: dict[int, int] = {
                PHOTOMETRIC.MINISWHITE: PHOTOMETRIC.MINISBLACK,
                PHOTOMETRIC.YCBCR: PHOTOMETRIC.RGB,
            }
            first.set(
                Tag.PhotometricInterpretation,
                SHORT,
                decoded.get(self._photometric, self._photometric),
            )
            if len(self._pages) > 1:
                self.notes.append("only the first page was retouched")
        if strip:
            for page in self._pages:
                page.drop(*page.entries.keys() - ENCODING_TAGS - INTERPRETATION_TAGS)
                page.children.clear()
            return _assemble(self._pages, self._big)
        for page in self._pages:
            _drop_previews(page)
        if tags.xmp:
            first.entries[XMP] = Entry(BYTE, tags.xmp)
        return _assemble(self._pages, self._big)

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        page = exif.read(tags.exif)
        page.drop(*INTERPRETATION_TAGS - {Tag.Orientation}, *DROPPED_TAGS)
        _encode_strips(page, stored, COMPRESSION.ADOBE_DEFLATE, 1)
        channels = stored.shape[2]
        photometric = PHOTOMETRIC.MINISBLACK if channels < 3 else PHOTOMETRIC.RGB
        photometric = PHOTOMETRIC.SEPARATED if cmyk else photometric
        page.set(Tag.PhotometricInterpretation, SHORT, photometric)
        page.set(Tag.SamplesPerPixel, SHORT, channels)
        page.set(Tag.BitsPerSample, SHORT, *[8 * stored.itemsize] * channels)
        if channels > COLOUR_CHANNELS[photometric]:
            page.set(Tag.ExtraSamples, SHORT, STRAIGHT)
        if tags.dpi:
            page.set(Tag.ResolutionUnit, SHORT, 2)
            for tag, dpi in zip((Tag.XResolution, Tag.YResolution), tags.dpi, strict=True):
                page.set(tag, RATIONAL, round(dpi * 100), 100)
        for tag, type, value in (
            (ICC, UNDEFINED, tags.icc),
            (XMP, BYTE, tags.xmp),
            (IPTC, UNDEFINED, tags.iptc),
        ):
            if value:
                page.entries[tag] = Entry(type, value)
        return _assemble([page], big=False, source=tags.exif if page.start else None)
