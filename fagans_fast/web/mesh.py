"""Draws a face's landmarks as a mesh, where the warp has put them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.faces.anatomy import BROWS, EYES, LIPS, MOUTH, OVAL
from fagans_fast.retouch.edit import Face

COLOUR = (120, 255, 225)
OPACITY = 0.4
# In pixels. On a smaller face the triangles would run together, so it gets only its outlines.
SMALLEST = 160
# In pixels: how far from its middle a line has faded to nothing.
LINE_REACH = 1.3
OUTLINE_EDGES = np.vstack(
    [np.column_stack([loop, np.roll(loop, 1)]) for loop in (OVAL, *EYES, *BROWS, LIPS, MOUTH)]
)


def moved_landmarks(face: Face, amount: float) -> Floats:
    """`amount` is the factor on the change of shape."""
    points = face.landmarks[:, :2].astype(float)
    if face.edit is None:
        return points
    turn, shift = face.edit.to_mesh[:, :2], face.edit.to_mesh[:, 2]
    sources = _bilinear(face.edit.mesh, points @ turn.T + shift)
    # The mesh says where a pixel comes from. It is smooth, so a point goes the opposite way.
    moved: Floats = points - amount * np.linalg.solve(turn, sources).T
    return moved


def _bilinear(planes: Floats, places: Floats) -> Floats:
    """Each plane's value at each (x, y). The edge repeats."""
    last = np.array(planes.shape[:0:-1]) - 1
    corners = places.clip(0, last - 1).astype(int)
    (x, y), (right, down) = corners.T, (places - corners).clip(0, 1).T
    top, bottom = (planes[:, n, x] * (1 - right) + planes[:, n, x + 1] * right for n in (y, y + 1))
    values: Floats = top * (1 - down) + bottom * down
    return values


def delaunay_edges(points: Floats) -> NDArray[np.intp]:
    """As rows of two point numbers, by gift wrapping: each edge finds the triangle on its left."""
    x, y = points.astype(np.float32).T
    across, down = x - x[:, None], y - y[:, None]
    rois = across**2 + down**2
    # A point's nearest neighbour is always joined to it.
    starts, ends = np.arange(len(x)), np.where(rois > 0, rois, np.inf).argmin(1)
    done = np.zeros(rois.shape, bool)
    while len(starts):
        ahead_x, ahead_y = across[starts, ends, None], down[starts, ends, None]
        to_x, to_y = across[starts], down[starts]
        left = ahead_x * to_y - ahead_y * to_x
        # The third corner is the point that sees the edge under the widest angle.
        with np.errstate(divide="ignore", invalid="ignore"):
            cotangents = (rois[starts] - ahead_x * to_x - ahead_y * to_y) / left
        np.putmask(cotangents, left <= 0, np.inf)
        thirds = cotangents.argmin(1)
        done[starts, ends] = True
        corners = np.stack([starts, ends, thirds])[:, (left > 0).any(1)]
        done[corners, np.roll(corners, -1, 0)] = True
        starts, ends = np.nonzero(done.T & ~done)
    return np.argwhere(np.triu(done))


@lru_cache(16)
def _edges_of(landmarks: bytes) -> NDArray[np.intp]:
    """The sliders move the points, but not which of them are joined."""
    return delaunay_edges(np.frombuffer(landmarks, np.float32).reshape(-1, 2))


def _draw_lines(picture: Pixels, lines: Floats, opacity: float) -> None:
    """Anti-aliased, by Wu's method. `lines` is (count, 2 ends, x and y)."""
    is_steep = abs(lines[:, 1] - lines[:, 0]).argmax(1) == 1
    for canvas, own in (
        (picture.swapaxes(0, 1), lines[~is_steep]),
        (picture, lines[is_steep, :, ::-1]),
    ):
        # Each line now runs mostly along the canvas's first axis, and is drawn a row at a time.
        first, end = (np.sort(own[..., 0]).round() + np.array([0, 1])).clip(0, len(canvas)).T
        counts = (end - first).astype(int)
        line = np.repeat(np.arange(len(own)), counts)
        rows = np.arange(len(line)) + (first.astype(int) - counts.cumsum() + counts)[line]
        run, rise = (own[:, 1] - own[:, 0]).T
        slopes = rise / np.where(run, run, 1)
        middles = own[line, 0, 1] + slopes[line] * (rows - own[line, 0, 0])
        for side in (-1, 0, 1):
            columns = middles.round().astype(int) + side
            cover = (LINE_REACH - abs(columns - middles)).astype(np.float32)
            seen = (cover > 0) & (columns >= 0) & (columns < canvas.shape[1])
            at, share = (rows[seen], columns[seen]), opacity * cover[seen].clip(0, 1)
            for channel, level in enumerate(COLOUR):
                under = canvas[..., channel][at].astype(np.float32)
                canvas[..., channel][at] = under + (level - under) * share + 0.5


def draw_meshes(picture: Pixels, faces: list[Face], amounts: list[float]) -> None:
    for face, amount in zip(faces, amounts, strict=True):
        points = moved_landmarks(face, amount)
        if face.size >= SMALLEST:
            edges = _edges_of(face.landmarks[:, :2].astype(np.float32).tobytes())
            _draw_lines(picture, points[edges], OPACITY)
        _draw_lines(picture, points[OUTLINE_EDGES], 1)
