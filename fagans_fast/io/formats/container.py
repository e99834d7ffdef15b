"""What every format offers."""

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
    """One file, decoded. A damaged one raises whatever its library or `struct` raises."""

    NAME: ClassVar[str]
    # What `create` can store.
    DEEP: ClassVar[bool] = False
    ALPHA: ClassVar[bool] = True
    GREY: ClassVar[bool] = True
    CMYK: ClassVar[bool] = False
    IPTC: ClassVar[bool] = False
    LONGEST_EXIF: ClassVar[int] = 2**31 - 1

    stored: Pixels
    """(height, width, colours and perhaps alpha), the way up that the file has them."""
    lazy: LazyPixels | None = None
    """If `stored` is filled only on demand."""
    tags: Tags
    cmyk = False
    premultiplied = False

    def __init__(self, data: bytes, threads: int) -> None:
        self.threads = threads
        self.extras: list[str] = []
        """What else the file holds, in words."""
        self.notes: list[str] = []
        """What the user should know about the rewritten file."""
        self._read(data)

    @staticmethod
    @abstractmethod
    def measure(data: Sliceable) -> tuple[int, int]:
        """The width and height, from the header alone."""

    @abstractmethod
    def _read(self, data: bytes) -> None: ...

    def will_change(self, boxes: list[Box]) -> None:  # noqa: B027
        """Comes before `stored` is changed within the boxes, which do not overlap."""

    @abstractmethod
    def rewrite(self, tags: Tags, *, changed: bool, strip: bool) -> Parts:
        """This file with the EXIF and XMP of `tags`, and with `stored` if it has `changed`.

        `strip` leaves out all else that is not needed to display it.
        """

    @classmethod
    @abstractmethod
    def create(cls, stored: Pixels, tags: Tags, *, cmyk: bool, lossless: bool) -> Parts:
        """A new file. `lossless` says whether the source was."""

    @property
    def lossless(self) -> bool:
        return False

    def lacks(self, *things: str) -> None:
        self.notes += [f"the output lacks the {thing}" for thing in dict.fromkeys(things)]


def rescaled(pixels: Pixels, bits: int, to_bits: int) -> Pixels:
    if bits == to_bits:
        return pixels
    levels = np.rint(np.arange(2**bits) * ((2**to_bits - 1) / (2**bits - 1)))
    scaled: Pixels = levels.astype(np.uint8 if to_bits == 8 else np.uint16)[pixels]
    return scaled


def packed(stored: Pixels) -> Pixels:
    """As the codecs take pixels."""
    return np.ascontiguousarray(stored[..., 0] if stored.shape[2] == 1 else stored)


def saved_by_pillow(stored: Pixels, mode: str, format: str, **options: Any) -> bytes:
    from PIL import Image

    height, width = stored.shape[:2]
    image = Image.frombuffer(mode, (width, height), packed(stored), "raw", mode, 0, 1)
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def refuse_raw() -> ImageError:
    return ImageError("this is a camera RAW file: develop it, and export a JPEG or a TIFF")
