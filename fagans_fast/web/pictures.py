"""Converts any photo to 8-bit sRGB JPEG without metadata, which all browsers display alike."""

from itertools import product

import imagecodecs
import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Pixels
from fagans_fast.image.photo import Photo
from fagans_fast.image.srgb import to_srgb8

QUALITY = 95
BACKGROUND = 0.5
"""The grey level behind transparent pixels."""
TILE = 256


def fit_size(width: int, height: int, long_side: int) -> tuple[int, int]:
    """The size scaled down to at most `long_side`. Never enlarges."""
    scale = min(long_side / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def to_display_pixels(
    photo: Photo, box: Box | None = None, size: tuple[int, int] | None = None
) -> Pixels:
    """A new array of the pixels in `box`, downscaled to `size`."""
    pixels = photo.whole() if box is None else photo.part(box)
    if size and size != pixels.shape[1::-1]:
        pixels = _downscale(pixels, size)
    return to_srgb8(pixels, photo.space, BACKGROUND)


def _downscale(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Works in the stored orientation, since reading along rows is much faster."""
    if abs(pixels.strides[0]) < abs(pixels.strides[1]):
        return _downscale(pixels.swapaxes(0, 1), size[::-1]).swapaxes(0, 1)
    small = np.empty((*size[::-1], pixels.shape[2]), pixels.dtype)
    scale, white = np.divide(pixels.shape[1::-1], size), np.iinfo(pixels.dtype).max
    # Large reductions are sampled at twice the size and halved, to approximate area averaging.
    oversampling = 2 if scale.min() >= 4 else 1
    step = scale / oversampling
    # `_core.crop` makes square crops of one or three channels.
    group_size = 3 if pixels.shape[2] >= 3 else 1
    group_starts = range(0, pixels.shape[2], group_size)
    for top, left, first in product(range(0, size[1], TILE), range(0, size[0], TILE), group_starts):
        to_photo = np.column_stack([np.diag(step), scale * (left, top) + step / 2 - 0.5])
        channels = slice(first, first + group_size)
        tile = small[top : top + TILE, left : left + TILE, channels]
        planes = _core.crop(pixels[..., channels], to_photo, TILE * oversampling)
        if oversampling == 2:
            rows = planes[:, ::2] + planes[:, 1::2]
            planes = (rows[..., ::2] + rows[..., 1::2]) / 4
        for channel in range(tile.shape[2]):
            tile[..., channel] = planes[channel, : len(tile), : tile.shape[1]] * white + 0.5
    return small


def encode_jpeg(pixels: Pixels, quality: int = QUALITY) -> bytes:
    """Without chroma subsampling, so that each 8 x 8 block is coded independently."""
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), quality, subsampling="444"))
