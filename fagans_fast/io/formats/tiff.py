"""TIFF. The first page is retouched, and the others are copied as they are coded."""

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
from fagans_fast.io.buffers import Part, Parts, Sliceable, check_padding, size_of, take
from fagans_fast.io.field_types import BYTE, LONG, RATIONAL, SHORT, UNDEFINED
from fagans_fast.io.formats.container import CREDENTIALS, Container, refuse_raw
from fagans_fast.io.formats.jpeg import Jpeg
from fagans_fast.io.ifd import Directory, Entry, Reader
from fagans_fast.io.tags import Tags

XMP, IPTC, ICC, RESOURCES = Tag.XMLPacket, Tag.IPTCNAA, Tag.InterColorProfile, Tag.ImageResources
# The tags that say how the samples are coded, and those that say what they mean.
CODING = {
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
MEANING = {254, 258, 262, 277, 301, 318, 319, 320, 332, 338, 339, Tag.Orientation, ICC}
# These would show the unretouched face, or vouch for it.
UNRETOUCHED = {37724: "Photoshop layers", 52545: CREDENTIALS, Tag.SubIFDs: "reduced-size copies"}
WITH_PREVIEWS = {
    XMP: xmp.without_previews,
    IPTC: iptc.without_previews,
    RESOURCES: photoshop.without_previews,
}
COLOURS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
SENSOR = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
PREDICTED = (COMPRESSION.LZW, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.ZSTD)
PREMULTIPLIED, STRAIGHT = 1, 2
INCHES_PER_UNIT = {2: 1, 3: 1 / 2.54}
REDUCED = 2
STRIP_BYTES = 2**18


def _is_thumbnail(page: Directory) -> bool:
    return bool(page.number(Tag.NewSubfileType) & 1) or page.number(Tag.SubfileType) == REDUCED


def _code(page: Directory, samples: Pixels, compression: int, threads: int) -> None:
    """Puts the samples into the page, in strips."""
    height, width, _ = samples.shape
    rows = max(STRIP_BYTES // samples[0].nbytes, 1)

    def strip(top: int) -> Part:
        part = samples[top : top + rows]
        if compression in PREDICTED:
            part = tifffile.TIFF.PREDICTORS[2](np.ascontiguousarray(part), axis=1)
        part = np.ascontiguousarray(part, part.dtype.newbyteorder(page.order))
        lines = part.reshape(len(part), -1).view(np.uint8)
        if compression == COMPRESSION.NONE:
            return lines.data.cast("B")
        return bytes(tifffile.TIFF.COMPRESSORS[compression](lines))

    page.drop(*CODING)
    page.segments = parallel_map(strip, range(0, height, rows), threads)
    for tag, number in {
        Tag.ImageWidth: width,
        Tag.ImageLength: height,
        Tag.RowsPerStrip: rows,
    }.items():
        page.set(tag, LONG, number)
    page.set(Tag.Compression, SHORT, compression)
    page.set(Tag.PlanarConfiguration, SHORT, 1)
    if compression in PREDICTED:
        page.set(Tag.Predictor, SHORT, 2)


def _drop_previews(page: Directory) -> None:
    cleared = {
        tag: Entry(BYTE if tag != IPTC else UNDEFINED, clear(value))
        for tag, clear in WITH_PREVIEWS.items()
        if (value := page.data(tag))
    }
    page.drop(*cleared)
    for directory in page.tree():
        exif.clear_note(directory)
        directory.drop(*exif.pictures(directory))
    page.entries |= {tag: entry for tag, entry in cleared.items() if entry.value}


def _file(pages: list[Directory], big: bool, source: bytes | None = None) -> Parts:
    size = sum(size_of(page.segments) for page in pages)
    return ifd.write(pages, big=big or size > 2**32 - 2**26, source=source)


class Tiff(Container):
    NAME = "TIFF"
    DEEP = CMYK = IPTC = True
    lossless = True

    @staticmethod
    def measure(data: Sliceable) -> tuple[int, int]:
        size = (Tag.ImageWidth, Tag.ImageLength)
        kind = (
            Tag.NewSubfileType,
            Tag.SubfileType,
            Tag.PhotometricInterpretation,
            Tag.SubIFDs,
            Tag.DNGVersion,
        )
        reader = Reader(data, only={*size, *kind})
        for page in reader.pages():
            below = [reader.directory(start) for start in page.numbers(Tag.SubIFDs)]
            sensor = any(
                one.number(Tag.PhotometricInterpretation) in SENSOR for one in (page, *below)
            )
            if sensor or Tag.DNGVersion in page.entries or (below and _is_thumbnail(page)):
                raise refuse_raw()
            if not _is_thumbnail(page):
                return page.number(size[0]), page.number(size[1])
        raise ValueError("it has no picture of full size")

    def _read(self, data: bytes) -> None:
        reader = Reader(memoryview(data))
        pages = list(reader.pages())
        self._big, self._pages = reader.big, [page for page in pages if not _is_thumbnail(page)]
        for page in self._pages:
            starts = Tag.TileOffsets if Tag.TileWidth in page.entries else Tag.StripOffsets
            spans = zip(page.numbers(starts), page.numbers(ifd.SEGMENTS[starts]), strict=True)
            page.segments = [take(memoryview(data), *span) for span in spans]
            reader.budget.spend(size_of(page.segments))
            self.extras += [name for tag, name in UNRETOUCHED.items() if tag in page.entries]
            page.drop(*UNRETOUCHED)
        self._dropped = list(self.extras)
        self.extras += ["pages after the first"] * (len(self._pages) > 1)
        self._decode(data, [_is_thumbnail(page) for page in pages].index(False))

        page = self._pages[0]
        for_exif = replace(page, entries=dict(page.entries), segments=[])
        for_exif.drop(*CODING, *MEANING - {Tag.Orientation}, XMP, IPTC, RESOURCES)
        inches = INCHES_PER_UNIT.get(page.number(Tag.ResolutionUnit, 2), 0)
        dots = [page.numbers(tag, 3) for tag in (Tag.XResolution, Tag.YResolution)]
        dpi = [pair[0] / pair[1] / inches for pair in dots if inches and len(pair) == 2 and pair[1]]
        self.tags = Tags(
            icc=page.data(ICC),
            exif=exif.write(for_exif),
            xmp=page.data(XMP),
            iptc=page.data(IPTC) or photoshop.captions(page.data(RESOURCES) or b""),
            dpi=(dpi[0], dpi[1]) if len(dpi) == 2 else None,
        )

    def _decode(self, data: bytes, index: int) -> None:
        page = tifffile.TiffFile(io.BytesIO(data)).pages.get(index).aspage()
        self._kind = page.photometric
        if (page.imagewidth, page.imagelength) != self.measure(data):
            raise ValueError("its size is unclear")
        if page.bitspersample not in (8, 16) or page.sampleformat != tifffile.SAMPLEFORMAT.UINT:
            kind = {2: " signed", 3: " float"}.get(page.sampleformat, "")
            raise ImageError(
                f"this TIFF has {page.bitspersample}-bit{kind} samples: export 8 or 16 bits"
            )
        jpeg = page.compression == COMPRESSION.JPEG
        if self._kind not in COLOURS or (self._kind == PHOTOMETRIC.YCBCR and not jpeg):
            name = getattr(self._kind, "name", self._kind)
            raise ImageError(f"this TIFF's colours are {name}: export grey, RGB or CMYK")
        colours = COLOURS[self._kind]
        if (
            page.imagedepth > 1
            or not page.size
            or not colours <= page.samplesperpixel <= colours + 8
        ):
            raise ImageError(f"this TIFF is no photo: its shape is {page.shape}")
        coded = math.prod(page.chunks) * math.prod(page.chunked) // page.samplesperpixel
        if jpeg:  # Each has a size of its own, which the decoder goes by.
            sizes = (Jpeg.measure(segment) for segment in self._pages[0].segments if segment)
            coded = max(coded, sum(map(math.prod, sizes)) // page.samplesperpixel)
        check_padding(coded, page.imagewidth * page.imagelength)
        samples = page.asarray(maxworkers=self.threads, buffersize=2**24)
        self._samples = with_channels(np.moveaxis(samples, 0, 2) if page.axes == "SYX" else samples)
        if self._kind == PHOTOMETRIC.MINISWHITE:
            np.invert(self._samples[..., 0], out=self._samples[..., 0])
        alpha = page.extrasamples[0] if page.extrasamples else 0
        self.cmyk, self.premultiplied = colours == 4, alpha == PREMULTIPLIED
        self.stored = self._samples[..., : colours + (alpha in (PREMULTIPLIED, STRAIGHT))]
        self.extras += ["extra channels"] * (self.stored.shape != self._samples.shape)

    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        self.lacks(*self._dropped)
        first = self._pages[0]
        if changed:
            compression = first.number(Tag.Compression, 1)
            if compression not in (COMPRESSION.NONE, COMPRESSION.PACKBITS, *PREDICTED):
                compression = COMPRESSION.ADOBE_DEFLATE
            _code(first, self._samples, compression, self.threads)
            decoded: dict[int, int] = {
                PHOTOMETRIC.MINISWHITE: PHOTOMETRIC.MINISBLACK,
                PHOTOMETRIC.YCBCR: PHOTOMETRIC.RGB,
            }
            first.set(Tag.PhotometricInterpretation, SHORT, decoded.get(self._kind, self._kind))
            if len(self._pages) > 1:
                self.notes.append("only the first page was retouched")
        if strip:
            for page in self._pages:
                page.drop(*page.entries.keys() - CODING - MEANING)
                page.children.clear()
            return _file(self._pages, self._big)
        for page in self._pages:
            _drop_previews(page)
        if tags.xmp:
            first.entries[XMP] = Entry(BYTE, tags.xmp)
        return _file(self._pages, self._big)

    @classmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        page = exif.read(tags.exif)
        page.drop(*MEANING - {Tag.Orientation}, *UNRETOUCHED)
        _code(page, stored, COMPRESSION.ADOBE_DEFLATE, 1)
        channels = stored.shape[2]
        kind = PHOTOMETRIC.MINISBLACK if channels < 3 else PHOTOMETRIC.RGB
        kind = PHOTOMETRIC.SEPARATED if cmyk else kind
        page.set(Tag.PhotometricInterpretation, SHORT, kind)
        page.set(Tag.SamplesPerPixel, SHORT, channels)
        page.set(Tag.BitsPerSample, SHORT, *[8 * stored.itemsize] * channels)
        if channels > COLOURS[kind]:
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
        return _file([page], big=False, source=tags.exif if page.start else None)
