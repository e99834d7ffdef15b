"""`Container`, the interface of an image file format, and pixel utilities for the codecs."""

import io
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from fagans_fast.base.arrays import Box, Pixels
from fagans_fast.errors import ImageError
from fagans_fast.io.buffers import Parts, Sliceable
from fagans_fast.io.lazy_jpeg import LazyPixels
from fagans_fast.io.tags import Tags

CREDENTIALS = "Content Credentials"
CAPTIONS = "IPTC captions"
ANIMATED = "this {} file is animated: only still images are supported"


class Container(ABC):
    """One decoded file. A damaged one raises the errors of its codec or of `struct`."""

    NAME: ClassVar[str]
    # What `create` can store.
    HIGH_BIT_DEPTH: ClassVar[bool] = False
    ALPHA: ClassVar[bool] = True
    GREY: ClassVar[bool] = True
    CMYK: ClassVar[bool] = False
    IPTC: ClassVar[bool] = False
    MAX_EXIF_SIZE: ClassVar[int] = 2**31 - 1

    stored: Pixels
    """(height, width, colours and any alpha), in the file's stored orientation."""
    lazy: LazyPixels | None = None
    """Set if `stored` is decoded on demand."""
    tags: Tags
    cmyk = False
    premultiplied = False

    def __init__(self, data: bytes, threads: int) -> None:
        self.threads = threads
        self.extras: list[str] = []
        """Descriptions of what the file holds besides the main image."""
        self.notes: list[str] = []
        """Warnings for the user about the rewritten file."""
        self._read(data)

    @staticmethod
    @abstractmethod
    def read_size(data: Sliceable) -> tuple[int, int]:
        """The width and height, from the header alone."""

    @abstractmethod
    def _read(self, data: bytes) -> None: ...

    def will_change(self, boxes: list[Box]) -> None:  # noqa: B027
        """Called before `stored` is changed within the boxes, which do not overlap."""

    @abstractmethod
    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        """Writes the file with the EXIF and XMP of `tags`. Re-encodes `stored` if it has `changed`.

        `strip` leaves out everything else that is not needed to display the image.
        """

    @classmethod
    @abstractmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        """Encodes a new file. `lossless` says whether the source was lossless."""

    @property
    def lossless(self) -> bool:
        return False

    def note_dropped(self, *descriptions: str) -> None:
        self.notes += [f"the output lacks the {thing}" for thing in dict.fromkeys(descriptions)]


def rescaled(pixels: Pixels, bits: int, to_bits: int) -> Pixels:
    if bits == to_bits:
        return pixels
    levels = np.rint(np.arange(2**bits) * ((2**to_bits - 1) / (2**bits - 1)))
    scaled: Pixels = levels.astype(np.uint8 if to_bits == 8 else np.uint16)[pixels]
    return scaled


def as_codec_array(stored: Pixels) -> Pixels:
    """A contiguous array, 2-D if grey, as the codecs expect."""
    return np.ascontiguousarray(stored[..., 0] if stored.shape[2] == 1 else stored)


def encode_with_pillow(stored: Pixels, mode: str, format: str, **options: Any) -> bytes:
    from PIL import Image

    height, width = stored.shape[:2]
    image = Image.frombuffer(mode, (width, height), as_codec_array(stored), "raw", mode, 0, 1)
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def raw_file_error() -> ImageError:
    return ImageError("this is a camera RAW file: develop it, and export a JPEG or a TIFF")
