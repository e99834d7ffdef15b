"""Opens an array, a PIL image or a file as a `Photo`, and returns the result as the same type."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Pixels, is_same_view, safe_from
from fagans_fast.image.photo import AnyPhoto, Photo
from fagans_fast.image.validation import check_out, check_pixels, with_channels
from fagans_fast.options import MAX_MEGAPIXELS

if TYPE_CHECKING:
    from PIL import Image

    from fagans_fast.io.image_file import ImageFile
    from fagans_fast.io.pillow import PillowImage

AnyImage = TypeVar("AnyImage", Pixels, "Image.Image", bytes, "ImageFile")
FilePath = str | os.PathLike[str]

PhotoType = TypeVar("PhotoType", bound=AnyPhoto, covariant=True)


class FileSettings(NamedTuple):
    """How images are read and written."""

    bgr: bool = False
    max_megapixels: float = MAX_MEGAPIXELS
    strip_metadata: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "FileSettings":
        strip = options.get("strip_metadata", False)
        return cls(bool(options["bgr"]), options["max_megapixels"], strip)


@dataclass(frozen=True)
class Source(Generic[PhotoType]):
    photo: PhotoType
    canvas: Callable[[], Any]
    """Returns the array to render into, which already holds the photo's pixels."""
    result: Callable[[], Any]
    """Builds the call's return value, after rendering."""
    will_change: Callable[[list[Box]], None] | None = None
    """Called before rendering, with the boxes that will change."""
    copies: int = 0
    """How many bytes `canvas` copies into a newly allocated array."""


def open_source(
    image: object, threads: int, settings: FileSettings, out: Pixels | None = None
) -> Source[Photo]:
    bgr, max_megapixels, strip = settings
    if out is not None:
        check_out(out, image)
    if isinstance(image, np.ndarray):
        return _from_array(image, out, bgr, threads)

    from fagans_fast.io.image_file import ImageFile

    decoded: PillowImage | ImageFile
    result: Callable[[], Any]
    if isinstance(image, ImageFile):  # From the command, which edits it in place.
        decoded, result = image, lambda: image
    elif isinstance(image, str | os.PathLike):
        decoded = ImageFile.open(Path(image), max_megapixels, threads)
        result = partial(_encode_and_warn, decoded, strip)
    elif isinstance(image, bytes | bytearray | memoryview):
        decoded = ImageFile(bytes(image), max_megapixels, threads)
        result = partial(_encode_and_warn, decoded, strip)
    else:
        from PIL import Image

        from fagans_fast.io import pillow

        if not isinstance(image, Image.Image):
            raise TypeError(
                "image must be a NumPy array, a PIL image, or the path or the bytes of an image "
                f"file, not {type(image).__name__}"
            )
        decoded = pillow.PillowImage(image, max_megapixels, threads)
        result = partial(decoded.result, strip=strip)
    if bgr:
        raise ValueError(
            "bgr is for arrays only: PIL images and files know their own channel order"
        )
    return Source(decoded.photo, lambda: decoded.photo.pixels, result, decoded.will_change)


def _encode_and_warn(file: "ImageFile", strip: bool) -> bytes:
    data = b"".join(file.encode(strip=strip))
    for note in file.notes:
        warnings.warn(note, stacklevel=4)
    return data


def _from_array(image: Pixels, out: Pixels | None, bgr: bool, threads: int) -> Source[Photo]:
    check_pixels(image)
    pixels = with_channels(np.asarray(image))
    target = np.empty(pixels.shape, pixels.dtype) if out is None else with_channels(np.asarray(out))
    result = target.reshape(image.shape) if out is None else out
    in_place = out is not None and is_same_view(pixels, target)
    if out is not None:
        pixels = safe_from(pixels, target)

    def canvas() -> Pixels:
        if not in_place:
            _core.copy(pixels, target, threads=threads)
        return target

    return Source(
        Photo(pixels, bgr, threads), canvas, lambda: result, copies=pixels.nbytes * (out is None)
    )
