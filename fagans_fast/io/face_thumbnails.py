"""Checks, by small grey thumbnails, that saved edits belong to the photo being rendered."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fagans_fast.base.arrays import Pixels
from fagans_fast.errors import EditsError
from fagans_fast.faces.confirmation import refine_landmarks
from fagans_fast.faces.requests import SearchRunner
from fagans_fast.image.matching import Region, is_alike
from fagans_fast.image.photo import AnyPhoto, Photo
from fagans_fast.image.roi import Roi, as_complex
from fagans_fast.retouch.edit import Face
from fagans_fast.retouch.policy import SMALLEST_FACE

SIZE = 64
MAX_DRIFT = 0.02
"""The largest mean landmark error, relative to the face's size, where there is no thumbnail.

Re-exports of 52 portraits stayed within 0.015. Of pairs of different people in one studio, 99% were
over 0.017 apart, and 90% over 0.028.
"""


def thumbnail(region: Region) -> Pixels:
    grey: Pixels = np.rint(255 * region.grey(SIZE, rough=True)).astype(np.uint8)
    return grey


def with_thumbnails(faces: list[Face], photo: AnyPhoto) -> list[Face]:
    if not isinstance(photo, Photo):
        return faces
    return [replace(f, thumbnail=thumbnail(Region.of_face(photo, f.landmarks))) for f in faces]


def check_saved_faces(faces: Iterable[Face], photo: AnyPhoto, runner: SearchRunner) -> None:
    """Raises `EditsError` if a face loaded from a file does not match the photo.

    Faces that come straight from `plan` are not checked: the caller may put them on any photo.
    """
    for face in faces:
        if not face.saved_in:
            continue
        if face.thumbnail is not None and isinstance(photo, Photo):
            check_thumbnail(Region.of_face(photo, face.landmarks), face.thumbnail, face.saved_in)
        elif face.edit and not face.reduced and face.size >= SMALLEST_FACE:
            points = as_complex(face.landmarks)
            roi = Roi(complex(points.mean()), face.size, math.radians(face.pose.roll))
            (observation,) = runner.run_searches([(photo, refine_landmarks(roi, best=True))])
            if abs(as_complex(observation.points) - points).mean() > MAX_DRIFT * face.size:
                raise _mismatch_error(face.saved_in)


def check_thumbnail(region: Region, saved: Pixels, name: str) -> None:
    side, white = region.roi.side, np.float32(255)
    if side >= SMALLEST_FACE and not is_alike(
        thumbnail(region) / white, saved / white, region.inside(SIZE), side
    ):
        raise _mismatch_error(name)


def _mismatch_error(name: str) -> EditsError:
    return EditsError(f"{name} holds the edits of another photo, or of another crop of this one")
