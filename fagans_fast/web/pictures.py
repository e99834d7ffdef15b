"""Any photo as the 8-bit sRGB that every browser shows alike, with nothing else in the file."""

from itertools import product

import imagecodecs
import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Pixels
from fagans_fast.image.photo import Photo

QUALITY = 95
BACKDROP = 0.5
"""The grey behind what is transparent."""
TILE = 256


def fitted(width: int, height: int, long_side: int) -> tuple[int, int]:
    """It is never enlarged."""
    scale = min(long_side / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def as_shown(photo: Photo, box: Box | None = None, size: tuple[int, int] | None = None) -> Pixels:
    """A new array of the pixels in `box`, shrunk to `size`."""
    pixels = photo.whole() if box is None else photo.part(box)
    if size and size != pixels.shape[1::-1]:
        pixels = _shrunk(pixels, size)
    if photo.space is None and pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return pixels.copy()
    white = np.float32(np.iinfo(pixels.dtype).max)
    colours = photo.space.to_srgb(pixels).clip(0, 1) if photo.space else pixels[..., :3] / white
    if pixels.shape[2] in (2, 4) and not photo.is_cmyk:
        colours = BACKDROP + (colours - BACKDROP) * (pixels[..., -1:] / white)
    levels = np.rint(colours * 255).astype(np.uint8)
    return np.broadcast_to(levels, (*levels.shape[:2], 3)).copy()


def _shrunk(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """The way up that they are stored, since rows are read much faster than columns."""
    if abs(pixels.strides[0]) < abs(pixels.strides[1]):
        return _shrunk(pixels.swapaxes(0, 1), size[::-1]).swapaxes(0, 1)
    small = np.empty((*size[::-1], pixels.shape[2]), pixels.dtype)
    scale, white = np.divide(pixels.shape[1::-1], size), np.iinfo(pixels.dtype).max
    # A strong reduction is made at twice the size and halved, which comes nearer an area's mean.
    fine = 2 if scale.min() >= 4 else 1
    step = scale / fine
    # A crop is square, and holds three channels or one.
    together = 3 if pixels.shape[2] >= 3 else 1
    firsts = range(0, pixels.shape[2], together)
    for top, left, first in product(range(0, size[1], TILE), range(0, size[0], TILE), firsts):
        to_photo = np.column_stack([np.diag(step), scale * (left, top) + step / 2 - 0.5])
        channels = slice(first, first + together)
        tile = small[top : top + TILE, left : left + TILE, channels]
        planes = _core.crop(pixels[..., channels], to_photo, TILE * fine)
        if fine == 2:
            rows = planes[:, ::2] + planes[:, 1::2]
            planes = (rows[..., ::2] + rows[..., 1::2]) / 4
        for channel in range(tile.shape[2]):
            tile[..., channel] = planes[channel, : len(tile), : tile.shape[1]] * white + 0.5
    return small


def jpeg(pixels: Pixels, quality: int = QUALITY) -> bytes:
    """Colour keeps its full resolution, so each block of 8 x 8 pixels is coded by itself."""
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), quality, subsampling="444"))
