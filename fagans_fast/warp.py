"""Spreads landmarks' moves onto a dense mesh, within guard rails that no model can override."""

import math

import numpy as np
from numpy.typing import NDArray

from fagans_fast import _core
from fagans_fast.alignment import Alignment
from fagans_fast.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.faces.square import as_pairs, similarity

CELL = 4
"""The mesh's spacing, in the crop's pixels."""
SMOOTHING = 12 / CELL**2
BAND = 0.15
"""Beyond this share of the face's width from its outline, the background stays put."""
# At the highest strength, two overlapping meshes together stay below slope 1, where folds begin.
MOST_SLOPE = 0.33

MOST_EXPRESSION_CHANGE = 0.01
MOST_FEATURE_CHANGE = 0.06
_SPANS = np.array([*anatomy.EXPRESSION.values(), *anatomy.FEATURES.values()])
# A twentieth is held in hand, since a smaller mesh is not exactly a smaller change.
_LIMITS = 0.95 * np.repeat(
    [MOST_EXPRESSION_CHANGE, MOST_FEATURE_CHANGE], [len(anatomy.EXPRESSION), len(anatomy.FEATURES)]
)
_ON_LIPS = np.isin(np.arange(anatomy.POINT_COUNT), [*anatomy.LIPS, *anatomy.MOUTH])


def dense_mesh(
    face: Alignment, indices: NDArray[np.integer], moves: Floats, image_size: tuple[int, int]
) -> tuple[Floats, Floats]:
    """The transform from the photo to the mesh, and the mesh, for moves of some landmarks."""
    points = face.points[:, :2] / CELL
    oval = points[anatomy.OVAL]
    low, high = oval.min(0), oval.max(0)
    band = BAND * float(high[0] - low[0])
    origin = low - band
    columns, rows = (math.ceil(extent) + 1 for extent in high + band - origin)
    points = (points - origin).astype(np.float32)
    scale = 1 / (face.scale * CELL)
    shift = -face.shift * scale - complex(*origin)

    moves = moves / CELL
    on_lips = _ON_LIPS[indices]
    mouth_move = moves[on_lips].sum(0) / max(np.count_nonzero(on_lips), 1)
    moves[on_lips] = mouth_move
    right, bottom = image_size[0] - 1, 1j * (image_size[1] - 1)
    mesh = _core.dense_mesh(
        rows,
        -(-columns // _core.MAX_LANES) * _core.MAX_LANES,
        points=points[np.concatenate([indices, anatomy.HAIRLINE])],
        moves=np.concatenate([moves, np.zeros((len(anatomy.HAIRLINE), 2))]),
        smoothing=SMOOTHING,
        face=points[anatomy.OVAL],
        band=band,
        mouth=points[anatomy.LIPS],
        mouth_move=mouth_move.tolist(),
        frame=as_pairs(np.array([0, right, right + bottom, bottom]) * scale + shift),
    )[:, :, :columns].copy()
    _hold_to_rails(mesh, points)
    return similarity(scale, shift), mesh


def _hold_to_rails(mesh: Floats, points: Floats) -> None:
    """Shrinks the whole mesh until it cannot fold, and changes no feature too much."""
    mesh *= MOST_SLOPE / max(_core.steepest_slope(mesh), MOST_SLOPE)
    ends = points[_SPANS.ravel()]
    before = _lengths(ends)
    # The opening of a closed mouth is rounding noise, which no share of can be held.
    allowed = _LIMITS * before + 1e-4
    while (
        excess := (abs(_lengths(ends + _core.mesh_moves(mesh, ends)) - before) / allowed).max()
    ) > 1:
        mesh *= 0.98 / excess


def _lengths(ends: Floats) -> Floats:
    spans = ends[::2] - ends[1::2]
    return np.asarray(np.hypot(spans[:, 0], spans[:, 1]))
