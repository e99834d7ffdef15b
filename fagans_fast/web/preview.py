"""Renders kept edits at the screen's size, so that a slider costs the same on any photo."""

import math
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from fagans_fast.base.arrays import Box, Pixels, within
from fagans_fast.base.checks import check_face_numbers
from fagans_fast.enhancer import Enhancer
from fagans_fast.image.photo import Photo
from fagans_fast.io.saved_edits import TRANSFORMS, resize_edits
from fagans_fast.options import CEILINGS, Sliders
from fagans_fast.retouch.edit import Face
from fagans_fast.web.mesh import draw_meshes
from fagans_fast.web.pictures import as_shown, fitted
from fagans_fast.web.schemas import Look as Look
from fagans_fast.web.schemas import RetouchOptions

# In pixels: how far the renderer's kernel looks.
KERNEL = 4


def switched_on(faces: list[Face], look: RetouchOptions) -> list[Face]:
    if (numbers := look.face_numbers()) is None:
        return faces
    chosen = check_face_numbers("faces", numbers, range(len(faces)))
    return [face for face in faces if face.index in chosen]


def _farthest_move(faces: list[Face]) -> float:
    edits = [face.edit for face in faces if face.edit]
    moves = (np.hypot(*edit.mesh).max() / np.hypot(*edit.to_mesh[0, :2]) for edit in edits)
    return float(max(moves, default=0)) * CEILINGS["shape"]


def _seen_from(box: Box, face: Face) -> Face:
    left, top, right, bottom = box
    to_photo = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    edit = face.edit and replace(
        face.edit, **{name: getattr(face.edit, name) @ to_photo for name in TRANSFORMS}
    )
    landmarks = face.landmarks - (left, top, 0)
    return replace(face, edit=edit, landmarks=landmarks, image_size=(right - left, bottom - top))


class Screen:
    def __init__(self, enhancer: Enhancer, photo: Photo, faces: list[Face]) -> None:
        self._enhancer, self._faces = enhancer, faces
        self._width, self._height = photo.width, photo.height
        self._margin = math.ceil(_farthest_move(faces)) + KERNEL
        # The whole photo, and the part that is being looked at.
        self._whole = lru_cache(1)(partial(as_shown, photo, None))
        self._part = lru_cache(1)(partial(as_shown, photo))

    def whole(self, long_side: int, look: RetouchOptions, *, mesh: bool = False) -> Pixels:
        size = fitted(self._width, self._height, long_side)
        return self._rendered(self._whole(size), resize_edits(self._faces, size), look, mesh)

    def part(self, box: Box, look: RetouchOptions, *, mesh: bool = False) -> Pixels:
        """At the photo's own size. The warp takes pixels from a margin round `box`."""
        left, top, right, bottom = box
        if right > self._width or bottom > self._height:
            raise ValueError(f"the part lies outside the photo's {self._width} x {self._height}")
        x, y = max(left - self._margin, 0), max(top - self._margin, 0)
        wider = (
            x,
            y,
            min(right + self._margin, self._width),
            min(bottom + self._margin, self._height),
        )
        faces = [_seen_from(wider, face) for face in self._faces]
        picture = self._rendered(self._part(wider), faces, look, mesh)
        return within(picture, (left - x, top - y, right - x, bottom - y))

    def _rendered(
        self, before: Pixels, faces: list[Face], look: RetouchOptions, mesh: bool
    ) -> Pixels:
        chosen = switched_on(faces, look)
        picture: Pixels = self._enhancer.render(before, chosen, **look.sliders())
        if mesh:
            shape = Sliders(**look.sliders()).factors[0]
            draw_meshes(picture, faces, [shape * (face in chosen) for face in faces])
        return picture
