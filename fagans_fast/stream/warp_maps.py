"""Converts between a warp mesh and a map over the face's crop, which can be filtered over time."""

from functools import cache

import numpy as np

from fagans_fast._core import CROP_SIZE
from fagans_fast.base.arrays import Floats
from fagans_fast.faces.alignment import Alignment
from fagans_fast.image.roi import towards
from fagans_fast.retouch.edit import NO_MESH, Warp
from fagans_fast.retouch.warp import CELL

MARGIN = 32
"""In the crop's pixels. The warp of a turned head or a dropped jaw reaches beyond the crop."""
SIZE = (CROP_SIZE + 2 * MARGIN) // CELL
NO_OFFSETS = np.zeros((2, SIZE, SIZE), np.float32)
NO_OFFSETS.flags.writeable = False
NEGLIGIBLE = 1e-3
"""In cells: a hundredth of a pixel on a face of 400."""
CLEAR_TOLERANCE = 0.2
"""The network's mask can be this far below 1 where nothing covers the face."""
SIGMA = 6
"""In the crop's pixels. The warp fades out around a hand over a few times this."""


def centres(size: int, margin: int = 0) -> Floats:
    """The crop coordinates of a map's rows and columns."""
    return (np.arange(size) + 0.5) * ((CROP_SIZE + 2 * margin) / size) - 0.5 - margin


VERTICES = centres(SIZE, MARGIN)


def as_map(face: Alignment, to_mesh: Floats, mesh: Floats) -> Floats:
    """Resamples a face's dense mesh onto the map's grid: equal cells, at another origin."""
    origin = to_mesh @ (face.shift.real, face.shift.imag, 1)
    across, down = (
        np.maximum(1 - abs((VERTICES / CELL + start)[:, None] - np.arange(count)), 0).astype("f")
        for start, count in zip(origin, mesh.shape[:0:-1], strict=True)
    )
    resampled: Floats = down @ mesh @ across.T
    return resampled


@cache
def _blur_matrix(before: int, after: int, margin: int) -> Floats:
    sources = centres(before)
    nearest = centres(after, margin).clip(sources[0], sources[-1])
    distance = abs(nearest[:, None] - sources) / SIGMA
    weights = np.exp(-np.square(distance.clip(0, 3)) / 2) * (distance < 3)
    matrix: Floats = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return matrix


def blur_and_resize(plane: Floats, size: int, margin: int = 0) -> Floats:
    """Blurs a map of the crop with a Gaussian, and resamples it to `size`."""
    weights = _blur_matrix(len(plane), size, margin)
    # In parts, since a larger product wakes BLAS's threads, which then spin on our cores.
    blurred: Floats = (weights @ plane).reshape(8, -1, len(plane)) @ weights.T
    return blurred.reshape(size, size)


def masked_by_occlusion(offsets: Floats, clear: Floats) -> Floats:
    """Fades the offsets to zero on and around whatever covers the face."""
    if clear.min() > 1 - CLEAR_TOLERANCE:
        return offsets
    occluded = blur_and_resize(np.maximum(1 - CLEAR_TOLERANCE - clear[::2, ::2], 0), SIZE, MARGIN)
    weight: Floats = np.maximum(1 - 4 * occluded, 0)
    return offsets * weight * weight


def as_mesh(face: Alignment, offsets: Floats) -> Warp | None:
    """Converts a map to a `Warp`, cropped to its non-zero offsets. None if there are none."""
    moving = np.abs(offsets[:, 1:-1, 1:-1]).max(0) > NEGLIGIBLE
    rows, columns = (np.flatnonzero(moving.any(axis)) for axis in (1, 0))
    if not len(rows):
        return None
    top, left = int(rows[0]), int(columns[0])
    inner = offsets[:, top + 1 : rows[-1] + 2, left + 1 : columns[-1] + 2]
    mesh = np.zeros(np.maximum(np.add(inner.shape, (0, 2, 2)), NO_MESH.shape), np.float32)
    mesh[:, 1 : 1 + inner.shape[1], 1 : 1 + inner.shape[2]] = inner
    corner = complex(VERTICES[left], VERTICES[top]) / CELL
    return Warp(towards(face.scale * CELL, face.shift, corner), mesh)
