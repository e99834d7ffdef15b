"""What the renderer takes: each face's edit, with the sliders' factors on its parts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Floats
from fagans_fast.retouch.edit import NO_MESH, AnyEdit

# In pixels. Sampling reads one pixel further, and a box's edge must stay unchanged.
MARGIN = 3


class Layer(NamedTuple):
    """The first four are an `Edit`'s."""

    to_mesh: Floats
    mesh: Floats
    to_gain: Floats
    gain: Floats | _core.DeviceGain
    factors: Sequence[float]
    """On the shape, the skin, the eyes and the lips."""

    @classmethod
    def of(cls, edit: AnyEdit, factors: Sequence[float] = (1.0, 1.0, 1.0, 1.0)) -> "Layer":
        return cls(edit.to_mesh, edit.mesh, edit.to_gain, edit.gain, factors)


def only_gain(layers: Sequence[Layer]) -> list[Layer]:
    return [
        layer._replace(to_mesh=layer.to_gain, mesh=NO_MESH, factors=(0, *layer.factors[1:]))
        for layer in layers
        if any(layer.factors[1:])
    ]


def only_warp(layers: Sequence[Layer]) -> list[Layer]:
    return [
        layer._replace(
            to_gain=layer.to_mesh,
            gain=np.zeros((layer.gain.shape[0], *NO_MESH.shape[1:])),
            factors=(layer.factors[0], 0, 0, 0),
        )
        for layer in layers
        if layer.factors[0]
    ]


def seen_from(box: Box, layers: Sequence[Layer]) -> list[Layer]:
    """The layers, for the part of the photo in `box`."""
    return placed(layers, np.array([[1, 0, box[0]], [0, 1, box[1]], [0, 0, 1]]))


def placed(layers: Sequence[Layer], to_photo: Floats) -> list[Layer]:
    """The layers, over pixels from which that 3 x 3 matrix leads to the photo's."""
    return [
        layer._replace(to_mesh=layer.to_mesh @ to_photo, to_gain=layer.to_gain @ to_photo)
        for layer in layers
    ]


def changed_boxes(layers: Sequence[Layer], width: int, height: int) -> list[Box]:
    """Boxes that do not overlap, outside which the layers change nothing."""
    boxes: list[Box] = []
    for to_mesh, mesh, to_gain, gain, _ in layers:
        corners = np.hstack([_corners(to_mesh, mesh.shape), _corners(to_gain, gain.shape)])
        left, top = np.maximum(corners.min(axis=1) - MARGIN, 0).astype(int).tolist()
        right, bottom = (
            np.minimum(corners.max(axis=1) + MARGIN + 1, (width, height)).astype(int).tolist()
        )
        box = (left, top, right, bottom)
        if left < right and top < bottom:
            while other := next((other for other in boxes if _overlap(box, other)), None):
                boxes.remove(other)
                box = around([box, other])
            boxes.append(box)
    return boxes


def around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _corners(to_grid: Floats, shape: Sequence[int]) -> Floats:
    _, rows, columns = shape
    corners = np.array([[0, columns - 1, 0, columns - 1], [0, 0, rows - 1, rows - 1]])
    return np.linalg.solve(to_grid[:, :2], corners - to_grid[:, 2:])


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
