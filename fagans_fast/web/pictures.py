"""Any photo as the 8-bit sRGB that every browser shows alike, with nothing else in the file."""

import cv2
import imagecodecs
import numpy as np

from fagans_fast.arrays import Box, Pixels
from fagans_fast.photo import Photo

QUALITY = 95
BACKDROP = 0.5
"""The grey behind what is transparent."""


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
    """The way up that they are stored, since OpenCV would first copy a turned or mirrored view."""
    if abs(pixels.strides[0]) < abs(pixels.strides[1]):
        return _shrunk(pixels.swapaxes(0, 1), size[::-1]).swapaxes(0, 1)
    forwards = tuple(slice(None, None, -1 if step < 0 else 1) for step in pixels.strides[:2])
    return np.atleast_3d(cv2.resize(pixels[forwards], size, interpolation=cv2.INTER_AREA))[forwards]


def jpeg(pixels: Pixels, quality: int = QUALITY) -> bytes:
    """Colour keeps its full resolution, so each block of 8 x 8 pixels is coded by itself."""
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), quality, subsampling="444"))
