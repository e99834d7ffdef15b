"""Draws a face's landmarks as a mesh, where the warp has put them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fagans_fast.arrays import Floats, Pixels
from fagans_fast.edit import Face
from fagans_fast.faces.anatomy import BROWS, EYES, LIPS, MOUTH, OVAL

COLOUR = (120, 255, 225)
OPACITY = 0.4
# In pixels. On a smaller face the triangles would run together, so it gets only its outlines.
SMALLEST = 160
SUBPIXEL_BITS = 4


def moved_landmarks(face: Face, amount: float) -> Floats:
    """`amount` is the factor on the change of shape."""
    points = face.landmarks[:, :2].astype(float)
    if face.edit is None:
        return points
    turn, shift = face.edit.to_mesh[:, :2], face.edit.to_mesh[:, 2]
    x, y = (points @ turn.T + shift).astype(np.float32).T[:, None]
    sources = np.vstack([cv2.remap(plane, x, y, cv2.INTER_LINEAR) for plane in face.edit.mesh])
    # The mesh says where a pixel comes from. It is smooth, so a point goes the opposite way.
    moved: Floats = points - amount * np.linalg.solve(turn, sources).T
    return moved


def _triangles(points: Floats) -> NDArray[np.intp]:
    """Delaunay's, as rows of three point numbers."""
    exact = points.astype(np.float32)
    left, top, width, height = cv2.boundingRect(exact)
    plane = cv2.Subdiv2D((left - 1, top - 1, width + 2, height + 2))
    plane.insert(exact.tolist())
    numbers = {(x, y): number for number, (x, y) in enumerate(exact.tolist())}
    corners = np.reshape(plane.getTriangleList(), (-1, 2)).tolist()
    return np.reshape([numbers[x, y] for x, y in corners], (-1, 3))


def draw_meshes(picture: Pixels, faces: list[Face], amounts: list[float]) -> None:
    def draw(canvas: Pixels, outlines: list[Floats]) -> None:
        fine = [np.rint(outline * 2**SUBPIXEL_BITS).astype(np.int32) for outline in outlines]
        cv2.polylines(canvas, fine, True, COLOUR, 1, cv2.LINE_AA, SUBPIXEL_BITS)

    faint = picture.copy()
    outlines = []
    for face, amount in zip(faces, amounts, strict=True):
        points = moved_landmarks(face, amount)
        outlines += [points[outline] for outline in (OVAL, *EYES, *BROWS, LIPS, MOUTH)]
        if face.size >= SMALLEST:
            draw(faint, list(points[_triangles(face.landmarks[:, :2])]))
    cv2.addWeighted(faint, OPACITY, picture, 1 - OPACITY, 0, picture)
    draw(picture, outlines)
