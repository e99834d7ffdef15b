"""`ImageFile`: an image file whose pixels can be edited and written back with its metadata."""

import io
import struct
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from fagans_fast.base.arrays import Box, Pixels
from fagans_fast.errors import ImageError
from fagans_fast.image.colour import colour_space
from fagans_fast.image.photo import Photo
from fagans_fast.io import exif, format_detection, xmp
from fagans_fast.io.buffers import FileView, Parts
from fagans_fast.io.embedded import GAIN_MAP
from fagans_fast.io.formats.container import CAPTIONS, Container, rescaled
from fagans_fast.io.lazy_jpeg import LazyPhoto
from fagans_fast.io.orientation import stored_box, upright
from fagans_fast.io.tags import Tags


def read_checked(file: IO[bytes], max_megapixels: float) -> bytes:
    """Reads a whole file, but only after its header has passed the format and size checks."""
    view = FileView(file if file.seekable() else io.BytesIO(file.read()))
    format_detection.identify(view, max_megapixels)
    return view[:]


class ImageFile:
    def __init__(self, data: bytes, max_megapixels: float, threads: int = 1) -> None:
        self.data = data
        self.format = format_detection.identify(data, max_megapixels)
        with format_detection.translate_errors(self.format):
            self._file = self.format(data, threads)
            self.profile = self._file.tags.profile
            self._orientation = self._file.tags.orientation
            self._xmp = xmp.summary(self._file.tags.xmp)
        pixels = upright(self._file.stored, self._orientation)
        if not pixels.size:
            raise ImageError("the image has no pixels")
        space = colour_space(self.profile, pixels.shape[2], self._file.cmyk)
        self.photo = Photo(pixels, threads=threads, space=space)
        if lazy := self._file.lazy:
            self.photo = LazyPhoto(
                pixels, False, threads, space, lazy=lazy, orientation=self._orientation
            )
        self.changed = False

    @classmethod
    def open(cls, path: Path, max_megapixels: float, threads: int = 1) -> "ImageFile":
        try:
            with path.open("rb") as file:
                return cls(read_checked(file, max_megapixels), max_megapixels, threads)
        except OSError as error:
            raise ImageError(f"cannot read {path}: {error.strerror}") from None
        except ImageError as error:
            raise ImageError(f"{path}: {error}") from None

    @property
    def has_mark(self) -> bool:
        """Whether the file, as it was read, carried our "retouched" mark."""
        return self._xmp.has_mark

    @property
    def notes(self) -> list[str]:
        """Warnings for the user about the result of `encode`."""
        return self._file.notes

    def will_change(self, boxes: list[Box]) -> None:
        """Call this before changing `photo`. The boxes must not overlap."""
        self.changed |= bool(boxes)
        for box in boxes:
            self.photo.part(box)
        self._file.will_change(
            [stored_box(box, self.photo.pixels, self._orientation) for box in boxes]
        )

    def encode(self, format: type[Container] | None = None, *, strip: bool = False) -> Parts:
        """Encodes the file in its own format, or in `format`. Call it only once."""
        file, format = self._file, format or self.format
        if format is self.format and not (self.changed or strip):
            return [self.data]
        try:
            tags = file.tags
            if strip:
                tags = tags.stripped()
            elif self.changed:
                tags = tags.retouched(keep_gain_map=GAIN_MAP in file.extras)
                file.note_dropped(*self._xmp.losses)
            if format is self.format:
                return file.rewrite(tags, changed=self.changed, strip=strip)
            return self._convert(format, tags.portable())
        except (OSError, ValueError, RuntimeError, struct.error) as error:
            raise ImageError(f"cannot encode it as {format.NAME}: {error}") from error

    def _convert(self, format: type[Container], tags: Tags) -> Parts:
        self.photo.whole()
        file, stored, space = self._file, self._file.stored, self.photo.space
        white = np.iinfo(stored.dtype).max
        count = 4 if file.cmyk else 1 if stored.shape[2] < 3 else 3
        colours, alpha = stored[..., :count], stored[..., count:]
        if alpha.size and not format.ALPHA:
            if alpha.min() < white:
                raise ValueError(f"{format.NAME} has no transparency; use PNG or WebP")
            alpha = alpha[..., :0]
        if alpha.size and file.premultiplied:
            straight = colours * (np.float32(white) / np.maximum(alpha, 1))
            colours = np.rint(straight.clip(0, white)).astype(stored.dtype)
        cmyk = file.cmyk and format.CMYK
        if (file.cmyk and not cmyk) or (count == 1 and not format.GREY):
            tags = replace(tags, icc=None)
            if space is None:
                colours = colours.repeat(3, axis=2)
            else:
                colours = np.rint(space.to_srgb(colours).clip(0, 1) * white).astype(stored.dtype)
        stored = np.concatenate([colours, alpha], axis=2) if alpha.size else colours
        if not format.HIGH_BIT_DEPTH:
            stored = rescaled(stored, 8 * stored.itemsize, 8)
        file.note_dropped(*file.extras, *[CAPTIONS] * bool(tags.iptc and not format.IPTC))
        if tags.exif and len(tags.exif) > format.MAX_EXIF_SIZE:
            fitted, lost = exif.shrink_to_fit(tags.exif, format.MAX_EXIF_SIZE)
            tags = replace(tags, exif=fitted)
            file.note_dropped(*(f"{tag}, for which {format.NAME} has no room" for tag in lost))
        return format.create(stored, tags, cmyk=cmyk, lossless=file.lossless)


def read_mask(path: Path, max_megapixels: float) -> Pixels:
    """An image's brightness from 0 to 1, composited on black."""
    photo = ImageFile.open(path, max_megapixels).photo
    pixels, white = photo.whole(), np.float32(np.iinfo(photo.pixels.dtype).max)
    if photo.is_cmyk:
        raise ImageError(f"{path}: a mask must be grey or RGB, not CMYK")
    mask: Pixels = pixels[..., : 1 if pixels.shape[2] < 3 else 3].max(axis=2) / white
    return mask * (pixels[..., -1] / white) if pixels.shape[2] in (2, 4) else mask
