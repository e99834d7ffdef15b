"""Converts a photo's pixels to 8-bit sRGB, for browsers and for training."""

import numpy as np

from fagans_fast.base.arrays import Pixels
from fagans_fast.image.colour import ColourSpace


def to_srgb8(pixels: Pixels, space: ColourSpace | None, backdrop: float | None = None) -> Pixels:
    """A new (height, width, 3) array, from a `Photo`'s 8- or 16-bit pixels and its `space`.

    Transparent pixels are blended over the grey `backdrop`, 0 to 1. Without one, alpha is ignored.
    """
    if space is None and pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return pixels.copy()
    white = np.float32(np.iinfo(pixels.dtype).max)
    colours = space.to_srgb(pixels).clip(0, 1) if space else pixels[..., :3] / white
    is_cmyk = space is not None and space.colours == 4
    if backdrop is not None and pixels.shape[2] in (2, 4) and not is_cmyk:
        colours = backdrop + (colours - backdrop) * (pixels[..., -1:] / white)
    levels = np.rint(colours * 255).astype(np.uint8)
    return np.broadcast_to(levels, (*levels.shape[:2], 3)).copy()
