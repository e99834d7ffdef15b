"""Arrays, PIL images and encoded bytes, each turned into pixels and back into its own kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fagans_fast import _core
from fagans_fast.arrays import Pixels
from fagans_fast.pixels import check_out, check_pixels, with_channels

if TYPE_CHECKING:
    from PIL import Image

AnyImage = TypeVar("AnyImage", Pixels, "Image.Image", bytes)


@dataclass(frozen=True)
class Source:
    pixels: Pixels
    """Upright, and (height, width, channels)."""
    canvas: Callable[[int], Pixels]
    """Gives the array to render into, already holding `pixels`. It takes a count of threads."""
    result: Callable[[bool], Any]
    """What to return, after rendering, given whether anything changed."""


def open_source(image: object, *, bgr: bool, out: Pixels | None = None) -> Source:
    if out is not None:
        check_out(out, image)
    if isinstance(image, np.ndarray):
        return _from_array(image, out)

    from PIL import Image

    from fagans_fast.files import pillow
    from fagans_fast.files.codec import decode

    if not isinstance(image, Image.Image | bytes | bytearray | memoryview):
        raise TypeError(
            "image must be a NumPy array, a PIL image or the bytes of an image file, "
            f"not {type(image).__name__}"
        )
    if bgr:
        raise ValueError(
            "bgr is for arrays only: PIL images and files know their own channel order"
        )
    if isinstance(image, Image.Image):
        stored = pillow.stored_pixels(image)
        return _in_place(
            pillow.upright(stored, image), lambda: pillow.like(image, stored), image.copy
        )
    file = decode(bytes(image))
    return _in_place(file.pixels, file.encode, lambda: file.data)


def _in_place(pixels: Pixels, retouched: Callable[[], Any], untouched: Callable[[], Any]) -> Source:
    """For pixels that are our own copy."""
    return Source(pixels, lambda _: pixels, lambda changed: retouched() if changed else untouched())


def _from_array(image: Pixels, out: Pixels | None) -> Source:
    check_pixels(image)
    pixels = with_channels(np.asarray(image))
    if out is None:
        target = np.empty(pixels.shape, pixels.dtype)
        return Source(pixels, partial(_copy, pixels, target), lambda _: target.reshape(image.shape))
    target = with_channels(np.asarray(out))
    if target.ctypes.data == pixels.ctypes.data and target.strides == pixels.strides:
        return Source(pixels, lambda _: target, lambda _: out)
    if np.may_share_memory(pixels, target):
        pixels = pixels.copy()
    return Source(pixels, partial(_copy, pixels, target), lambda _: out)


def _copy(pixels: Pixels, target: Pixels, threads: int) -> Pixels:
    _core.copy(pixels, target, threads=threads)
    return target
