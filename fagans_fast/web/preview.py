"""Renders cached edits at display size, so that a slider is equally fast on any photo."""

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
from fagans_fast.web.pictures import fit_size, to_display_pixels
from fagans_fast.web.schemas import RetouchOptions

# In pixels: the radius of the renderer's resampling kernel.
KERNEL_RADIUS = 4


def chosen_faces(faces: list[Face], options: RetouchOptions) -> list[Face]:
    if (numbers := options.face_numbers()) is None:
        return faces
    chosen = check_face_numbers("faces", numbers, range(len(faces)))
    return [face for face in faces if face.index in chosen]


def _max_offset(faces: list[Face]) -> float:
    edits = [face.edit for face in faces if face.edit]
    offsets = (np.hypot(*edit.mesh).max() / np.hypot(*edit.to_mesh[0, :2]) for edit in edits)
    return float(max(offsets, default=0)) * CEILINGS["shape"]


def _relative_to(box: Box, face: Face) -> Face:
    """The face in the coordinates of a crop."""
    left, top, right, bottom = box
    to_photo = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    edit = face.edit and replace(
        face.edit, **{name: getattr(face.edit, name) @ to_photo for name in TRANSFORMS}
    )
    landmarks = face.landmarks - (left, top, 0)
    return replace(face, edit=edit, landmarks=landmarks, image_size=(right - left, bottom - top))


class Preview:
    def __init__(self, enhancer: Enhancer, photo: Photo, faces: list[Face]) -> None:
        self._enhancer, self._faces = enhancer, faces
        self._width, self._height = photo.width, photo.height
        self._margin = math.ceil(_max_offset(faces)) + KERNEL_RADIUS
        # Caches the source pixels of the latest whole view and the latest part.
        self._whole = lru_cache(1)(partial(to_display_pixels, photo, None))
        self._part = lru_cache(1)(partial(to_display_pixels, photo))

    def whole(self, long_side: int, options: RetouchOptions, *, mesh: bool = False) -> Pixels:
        size = fit_size(self._width, self._height, long_side)
        return self._render(self._whole(size), resize_edits(self._faces, size), options, mesh)

    def part(self, box: Box, options: RetouchOptions, *, mesh: bool = False) -> Pixels:
        """At full resolution. Renders a margin too, since the warp samples outside `box`."""
        left, top, right, bottom = box
        if right > self._width or bottom > self._height:
            raise ValueError(f"the part lies outside the photo's {self._width} x {self._height}")
        x, y = max(left - self._margin, 0), max(top - self._margin, 0)
        padded = (
            x,
            y,
            min(right + self._margin, self._width),
            min(bottom + self._margin, self._height),
        )
        faces = [_relative_to(padded, face) for face in self._faces]
        picture = self._render(self._part(padded), faces, options, mesh)
        return within(picture, (left - x, top - y, right - x, bottom - y))

    def _render(
        self, before: Pixels, faces: list[Face], options: RetouchOptions, mesh: bool
    ) -> Pixels:
        chosen = chosen_faces(faces, options)
        picture: Pixels = self._enhancer.render(before, chosen, **options.sliders())
        if mesh:
            shape = Sliders(**options.sliders()).factors[0]
            draw_meshes(picture, faces, [shape * (face in chosen) for face in faces])
        return picture
