"""Spreads landmarks' offsets onto a dense mesh, within guard rails that no model can override."""

from collections.abc import Sequence

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.faces.alignment import Alignment
from fagans_fast.image.roi import towards
from fagans_fast.retouch.edit import Warp

CELL = 4
"""The mesh's spacing, in the crop's pixels."""
SMOOTHING = 12 / CELL**2
BAND = 0.15
"""Beyond this share of the face's width from its outline, the background stays put."""
# At the highest strength, two overlapping meshes together stay below slope 1, where folds begin.
MAX_SLOPE = 0.33
MAX_EXPRESSION_CHANGE = 0.01
MAX_FEATURE_CHANGE = 0.06
# The changes are measured on an inverse of the mesh, which is not exact.
MARGIN = 0.95


class DenseMesher:
    def __init__(self, moving: Sequence[int]) -> None:
        """`moving` lists the landmarks that the model moves."""
        limits = (
            (anatomy.EXPRESSION, MAX_EXPRESSION_CHANGE),
            (anatomy.FEATURES, MAX_FEATURE_CHANGE),
        )
        self._rules = _core.MeshRules(
            moving=moving,
            fixed=anatomy.HAIRLINE.tolist(),
            oval=anatomy.OVAL.tolist(),
            band=BAND,
            lips=anatomy.LIPS.tolist(),
            spans=[(*ends, MARGIN * limit) for spans, limit in limits for ends in spans.values()],
            max_slope=MAX_SLOPE,
            smoothing=SMOOTHING,
        )

    def __call__(
        self, faces: Sequence[tuple[Alignment, Floats, tuple[int, int]]], threads: int = 1
    ) -> list[Warp]:
        """Each face comes with its landmarks' offsets, in crop pixels, and its photo's size."""
        requests = []
        for face, offsets, (width, height) in faces:
            scale = 1 / (face.scale * CELL)
            right, bottom = width - 1, 1j * (height - 1)
            corners = [
                (corner - face.shift) * scale for corner in (0, right, right + bottom, bottom)
            ]
            frame = np.array(corners, np.complex64).view(np.float32).reshape(4, 2)
            requests.append((face.points[:, :2] / CELL, offsets / CELL, frame))
        meshes = _core.dense_meshes(self._rules, requests, threads=threads)
        return [
            Warp(towards(face.scale * CELL, face.shift, complex(left, top)), mesh)
            for (face, _, _), (mesh, left, top) in zip(faces, meshes, strict=True)
        ]
