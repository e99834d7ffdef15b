"""Pictures of faces before and after, in sRGB, for people to judge."""

from collections.abc import Sequence

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Pixels
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.io.formats.container import saved_by_pillow
from fagans_fast.render.layers import around

# Room for the hair and the neck.
ZOOM_OUT = 1.6
THUMBNAIL, LARGEST, TALLEST = 240, 1024, 16384


def _look(photo: Photo, box: Box, size: int, zoom_out: float = ZOOM_OUT) -> Pixels:
    left, top, right, bottom = box
    side = zoom_out * max(right - left, bottom - top)
    roi = Roi(complex(left + right - 1, top + bottom - 1) / 2, side)
    planes = photo.crop(*roi.placement(size), size, black_outside=True)
    pixels: Pixels = np.rint(planes.transpose(1, 2, 0) * 255).astype(np.uint8)
    return pixels


def overview(photo: Photo, boxes: Sequence[Box]) -> Pixels:
    """A small square with all the faces, or with the whole photo if it has none."""
    if not boxes:
        return _look(photo, (0, 0, photo.width, photo.height), THUMBNAIL, 1)
    return _look(photo, around(boxes), THUMBNAIL, 1 + (ZOOM_OUT - 1) / len(boxes))


def close_ups(photo: Photo, boxes: Sequence[Box]) -> Pixels:
    """One below another, at about the largest face's own resolution."""
    tallest = max(bottom - top for _, top, _, bottom in boxes)
    size = min(max(ZOOM_OUT * tallest, THUMBNAIL), LARGEST, TALLEST / len(boxes))
    lanes = max(int(size / _core.MAX_LANES), 1) * _core.MAX_LANES
    return np.vstack([_look(photo, box, lanes) for box in boxes])


def side_by_side(before: Pixels, after: Pixels, quality: int) -> bytes:
    return saved_by_pillow(
        np.hstack([before, after]), "RGB", "JPEG", quality=quality, subsampling=0
    )
