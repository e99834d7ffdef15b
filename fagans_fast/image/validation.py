"""Checks on the arrays that callers bring."""

import os

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Pixels
from fagans_fast.image.memory import Layout, overwritten

DTYPES = (np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32))
# Colour conversions leave floats a rounding error outside 0 to 1.
FLOAT_SLACK = 0.01


def with_channels(array: Pixels) -> Pixels:
    return array[..., None] if array.ndim == 2 else array


def check_pixels(image: Pixels) -> None:
    if image.dtype not in DTYPES:
        raise TypeError(
            f"image has dtype {image.dtype}; it must be uint8, uint16, or float32 from 0 to 1"
        )
    if image.ndim not in (2, 3) or with_channels(image).shape[2] not in (1, 3, 4):
        hint = ""
        if image.ndim == 3 and image.shape[0] in (1, 3, 4):
            hint = "; try image.transpose(1, 2, 0)"
        elif image.ndim == 4:
            hint = "; for a batch, use Enhancer.enhance_batch"
        raise ValueError(
            f"image has shape {image.shape}; it must be (height, width), or (height, width, "
            f"channels) with 1, 3 or 4 channels{hint}"
        )
    if image.size == 0:
        raise ValueError(f"image is empty: its shape is {image.shape}")
    if max(image.shape) > _core.MAX_SIDE:
        raise ValueError(f"image has shape {image.shape}; no side may pass {_core.MAX_SIDE} pixels")
    if image.dtype == np.float32:
        check_unit_range("a float32 image", image)


def check_unit_range(name: str, array: Pixels) -> None:
    low, high = float(array.min()), float(array.max())
    if not np.isfinite([low, high]).all():
        raise ValueError(f"{name} must be finite, but this one holds NaN or infinity")
    if low < -FLOAT_SLACK or high > 1 + FLOAT_SLACK:
        raise ValueError(
            f"{name} must be in the range 0 to 1, but this one spans {low:g} to {high:g}"
        )


def check_out(out: object, image: object) -> None:
    if not isinstance(image, np.ndarray) or not isinstance(out, np.ndarray):
        raise TypeError(
            "out works with arrays only: both it and image must be NumPy arrays"
            + "; to get a file, save what is returned" * isinstance(out, str | os.PathLike)
        )
    if out.shape != image.shape or out.dtype != image.dtype:
        raise ValueError(
            f"out is {out.dtype} {out.shape}, but image is {image.dtype} {image.shape}"
        )
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    if not out.flags.c_contiguous:
        overwritten([], [Layout.of(out)])  # Refuses an array that overlaps itself.
