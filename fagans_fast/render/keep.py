"""The `keep` mask: what must not change."""

import math
import os
from dataclasses import replace
from numbers import Number

import numpy as np
from numpy.typing import NDArray

from fagans_fast import _core
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.image.validation import check_unit_range
from fagans_fast.retouch.edit import AnyEdit

# In cells of the mesh. A warp that stopped dead at the mask's edge would tear the picture there.
WARP_FADE = 4
# The triangles round a vertex reach this far.
VERTEX_REACH = 1.5


def keep_array(keep: object) -> Pixels:
    if isinstance(keep, str | bytes | os.PathLike | Number):
        raise TypeError(
            f"keep must be a mask as an array, not {type(keep).__name__}; "
            "for a file, pass Image.open(path).convert('L')"
        )
    if getattr(keep, "mode", None) == "P":  # Its array would hold indices, and white may be 0.
        raise ValueError("keep is an image with a palette: pass keep.convert('L')")
    return np.asarray(keep)


def keep_mask(keep: object, height: int, width: int) -> Pixels:
    """The caller's mask as (height, width, 1) uint8, where 255 keeps a pixel whole."""
    mask = keep_array(keep)
    if mask.shape not in ((height, width), (height, width, 1)):
        raise ValueError(
            f"keep has shape {mask.shape}; it must be the image's height and width, "
            f"{(height, width)}" + ", with one channel" * (mask.shape[:2] == (height, width))
        )
    mask = mask.reshape(height, width, 1)
    if mask.dtype.kind == "f":
        check_unit_range("a float keep mask", mask)
        white = 1
    elif mask.dtype.kind in "bui":
        if (smallest := mask.min()) < 0 or (largest := mask.max()) > 65535:
            raise ValueError(
                f"keep must lie within 0 to 65535, but spans {smallest} to {mask.max()}"
            )
        white = next(white for white in (1, 255, 65535) if largest <= white)
    else:
        raise TypeError(f"keep must be bool, float from 0 to 1, uint8 or uint16, not {mask.dtype}")
    if mask.dtype == np.uint8 and white == 255:
        return mask
    scaled = np.empty(mask.shape, np.uint8)
    for top in range(0, height, 256):  # In bands, to spare a float copy of a whole photo.
        scaled[top : top + 256] = np.rint(mask[top : top + 256] * (255 / white)).clip(0, 255)
    return scaled


def pin_near(edit: AnyEdit, mask: Pixels) -> AnyEdit:
    """The edit, with its warp eased to nothing wherever the mask keeps anything."""
    _, rows, columns = edit.mesh.shape
    margin, lanes = 2 * WARP_FADE, _core.MAX_LANES
    size = -(-(max(rows, columns) + 2 * margin) // lanes) * lanes
    to_photo = _inverse(edit.to_mesh + np.array([[0, 0, margin], [0, 0, margin]]))
    kept = _core.crop(mask, to_photo, size)[0] != 0
    if not kept.any():
        return edit
    distance = distance_to(kept, math.ceil(VERTEX_REACH + WARP_FADE))
    away = distance[margin:, margin:][:rows, :columns] - VERTEX_REACH
    return replace(edit, mesh=edit.mesh * smoothstep(away / WARP_FADE))


def _inverse(affine: Floats) -> Floats:
    """By Cramer's rule, which unlike LAPACK rounds alike on every machine."""
    (a, b, x), (c, d, y) = affine.tolist()
    scale = 1 / (a * d - b * c)
    rows = (d * scale, -b * scale), (-c * scale, a * scale)
    return np.array([[p, q, -p * x - q * y] for p, q in rows])


def distance_to(marked: NDArray[np.bool_], limit: int) -> Floats:
    """The exact Euclidean distance to the nearest marked cell, or `limit` (up to 11) if farther."""
    squared = ~marked * np.uint8(limit**2)
    for _ in range(2):  # Down the columns, then along the rows.
        before = squared.copy()
        for step in range(1, limit):
            stepped = before + np.uint8(step**2)
            np.minimum(squared[step:], stepped[:-step], out=squared[step:])
            np.minimum(squared[:-step], stepped[step:], out=squared[:-step])
        squared = squared.T.copy()
    distance: Floats = np.sqrt(squared, dtype=np.float32)
    return distance


def smoothstep(t: Floats) -> Floats:
    t = t.clip(0, 1)
    eased: Floats = t * t * (3 - 2 * t)
    return eased
