"""The warp as a map over the face's crop, to be smoothed and carried like the others."""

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
STILL = np.zeros((2, SIZE, SIZE), np.float32)
STILL.flags.writeable = False
NEGLIGIBLE = 1e-3
"""In cells: a hundredth of a pixel on a face of 400."""
DOUBT = 0.2
"""The network doubts this much of what is clear."""
SIGMA = 6
"""In the crop's pixels. The warp eases off round a hand over a few times this."""


def centres(size: int, margin: int = 0) -> Floats:
    """Where a map's rows and columns lie in the crop."""
    return (np.arange(size) + 0.5) * ((CROP_SIZE + 2 * margin) / size) - 0.5 - margin


VERTICES = centres(SIZE, MARGIN)


def as_map(face: Alignment, to_mesh: Floats, mesh: Floats) -> Floats:
    """A dense mesh of this face, whose cells are as large but start elsewhere."""
    origin = to_mesh @ (face.shift.real, face.shift.imag, 1)
    across, down = (
        np.maximum(1 - abs((VERTICES / CELL + start)[:, None] - np.arange(count)), 0).astype("f")
        for start, count in zip(origin, mesh.shape[:0:-1], strict=True)
    )
    placed: Floats = down @ mesh @ across.T
    return placed


@cache
def _spreading(before: int, after: int, margin: int) -> Floats:
    sources = centres(before)
    nearest = centres(after, margin).clip(sources[0], sources[-1])
    away = abs(nearest[:, None] - sources) / SIGMA
    weights = np.exp(-np.square(away.clip(0, 3)) / 2) * (away < 3)
    spreading: Floats = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return spreading


def spread(plane: Floats, size: int, margin: int = 0) -> Floats:
    """A map of the crop, blurred, at another size."""
    weights = _spreading(len(plane), size, margin)
    # In parts, since a larger product wakes BLAS's threads, which then spin on our cores.
    blurred: Floats = (weights @ plane).reshape(8, -1, len(plane)) @ weights.T
    return blurred.reshape(size, size)


def pinned(offsets: Floats, clear: Floats) -> Floats:
    """Without any offset on what covers the face, or just beside it."""
    if clear.min() > 1 - DOUBT:
        return offsets
    hidden = spread(np.maximum(1 - DOUBT - clear[::2, ::2], 0), SIZE, MARGIN)
    free: Floats = np.maximum(1 - 4 * hidden, 0)
    return offsets * free * free


def as_mesh(face: Alignment, offsets: Floats) -> Warp | None:
    """The transform from the photo and the mesh, cut to what moves. None if nothing does."""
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
