"""Renders the before-and-after sRGB crops for comparisons and reports."""

from collections.abc import Sequence

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Pixels
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.io.formats.container import encode_with_pillow
from fagans_fast.render.layers import around

# Room for the hair and the neck.
ZOOM_OUT = 1.6
THUMBNAIL_SIZE, MAX_CLOSE_UP_SIZE, MAX_HEIGHT = 240, 1024, 16384


def _square_crop(photo: Photo, box: Box, size: int, zoom_out: float = ZOOM_OUT) -> Pixels:
    left, top, right, bottom = box
    side = zoom_out * max(right - left, bottom - top)
    roi = Roi(complex(left + right - 1, top + bottom - 1) / 2, side)
    planes = photo.crop(*roi.placement(size), size, black_outside=True)
    pixels: Pixels = np.rint(planes.transpose(1, 2, 0) * 255).astype(np.uint8)
    return pixels


def overview(photo: Photo, boxes: Sequence[Box]) -> Pixels:
    """A small square with all the faces, or with the whole photo if it has none."""
    if not boxes:
        return _square_crop(photo, (0, 0, photo.width, photo.height), THUMBNAIL_SIZE, 1)
    return _square_crop(photo, around(boxes), THUMBNAIL_SIZE, 1 + (ZOOM_OUT - 1) / len(boxes))


def close_ups(photo: Photo, boxes: Sequence[Box]) -> Pixels:
    """A crop of each face, stacked vertically, at about the largest face's resolution."""
    tallest = max(bottom - top for _, top, _, bottom in boxes)
    size = min(max(ZOOM_OUT * tallest, THUMBNAIL_SIZE), MAX_CLOSE_UP_SIZE, MAX_HEIGHT / len(boxes))
    aligned_size = max(int(size / _core.MAX_LANES), 1) * _core.MAX_LANES
    return np.vstack([_square_crop(photo, box, aligned_size) for box in boxes])


def side_by_side(before: Pixels, after: Pixels, quality: int) -> bytes:
    return encode_with_pillow(
        np.hstack([before, after]), "RGB", "JPEG", quality=quality, subsampling=0
    )
