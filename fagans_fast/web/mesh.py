"""Draws the Studio's mesh overlay: each face's landmarks, at their positions after the warp."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fagans_fast.base.arrays import Floats, Pixels, within
from fagans_fast.faces.alignment import Template
from fagans_fast.faces.anatomy import BROWS, EYES, LIPS, MOUTH, OVAL
from fagans_fast.models.bundle import BUILT_IN, Bundle
from fagans_fast.retouch.edit import Face

COLOUR = (120, 255, 225)
MESH_ALPHA = 120
# In pixels. On a smaller face the lines would merge, so only its outlines are drawn.
MIN_MESH_FACE = 160
# Pillow's lines are not anti-aliased, so they are drawn larger and then reduced.
SUPERSAMPLING = 2
OUTLINE_EDGES = np.vstack(
    [np.column_stack([loop, np.roll(loop, 1)]) for loop in (OVAL, *EYES, *BROWS, LIPS, MOUTH)]
)


@cache
def mesh_edges() -> NDArray[np.intp]:
    """The mean face's Gabriel graph: each edge is the diameter of a circle that holds no point."""
    points = Template.of(Bundle.open(BUILT_IN["classic"])).points
    squared = ((points[:, None] - points) ** 2).sum(2)
    return np.argwhere(np.triu([(row[:, None] + squared).min(0) >= row for row in squared], 1))


def warped_landmarks(face: Face, shape_factor: float) -> Floats:
    points = face.landmarks[:, :2].astype(float)
    if face.edit is None:
        return points
    linear, shift = face.edit.to_mesh[:, :2], face.edit.to_mesh[:, 2]
    offsets = _sample_bilinear(face.edit.mesh, points @ linear.T + shift)
    # The offsets point to each pixel's source. They are smooth, so negating them inverts the warp.
    warped: Floats = points - shape_factor * np.linalg.solve(linear, offsets).T
    return warped


def _sample_bilinear(planes: Floats, points: Floats) -> Floats:
    """Each plane's value at each (x, y), clamped to the edge."""
    last = np.array(planes.shape[:0:-1]) - 1
    corners = points.clip(0, last - 1).astype(int)
    (x, y), (right, down) = corners.T, (points - corners).clip(0, 1).T
    top, bottom = (planes[:, n, x] * (1 - right) + planes[:, n, x + 1] * right for n in (y, y + 1))
    values: Floats = top * (1 - down) + bottom * down
    return values


def draw_meshes(picture: Pixels, faces: list[Face], shape_factors: list[float]) -> None:
    for face, shape_factor in zip(faces, shape_factors, strict=True):
        points = warped_landmarks(face, shape_factor)
        corners = np.array([points.min(0) - 2, points.max(0) + 3]).clip(0, picture.shape[1::-1])
        left, top, right, bottom = corners.astype(int).flat
        region = within(picture, (left, top, right, bottom))
        if not region.size:
            continue
        mask = Image.new("L", (SUPERSAMPLING * (right - left), SUPERSAMPLING * (bottom - top)))
        draw, points = ImageDraw.Draw(mask), np.floor((points - (left, top) + 0.5) * SUPERSAMPLING)
        layers = [(mesh_edges(), MESH_ALPHA)] if face.size >= MIN_MESH_FACE else []
        for edges, alpha in [*layers, (OUTLINE_EDGES, 255)]:
            for line in points[edges].reshape(-1, 4).tolist():
                draw.line(line, alpha, SUPERSAMPLING + 1)
        image = Image.fromarray(region)
        image.paste(COLOUR, mask=mask.reduce(SUPERSAMPLING))
        region[:] = image
