"""Names for the kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Pixels = NDArray[Any]
"""uint8, uint16 or float32."""
Box = tuple[int, int, int, int]
"""Left, top, right and bottom. The last two lie just outside."""


def within(pixels: Pixels, box: Box) -> Pixels:
    left, top, right, bottom = box
    return pixels[top:bottom, left:right]


def is_same_view(one: Pixels, other: Pixels) -> bool:
    return (one.ctypes.data, one.strides) == (other.ctypes.data, other.strides)


def safe_from(pixels: Pixels, out: Pixels) -> Pixels:
    """A copy, if writing to `out` could change some of them before they are read."""
    return (
        pixels.copy()
        if not is_same_view(pixels, out) and np.may_share_memory(pixels, out)
        else pixels
    )
