"""Prepares the pictures that raters see, so that versions differ only in their pixels."""

import numpy as np

from fagans_fast.base.arrays import Box, Pixels
from fagans_fast.batch.pictures import ZOOM_OUT
from fagans_fast.errors import FagansError
from fagans_fast.faces.finder import FaceFinder
from fagans_fast.image.photo import Photo
from fagans_fast.web.pictures import encode_jpeg, fit_size, to_display_pixels

BLOCK = 8
"""The JPEG block size. A picture that is whole blocks wide is coded the same on either side."""
SHAPE_TOLERANCE = 0.01

Region = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the photo's width and height."""
WHOLE_PHOTO: Region = (0, 0, 1, 1)


def largest_face_region(finder: FaceFinder, photo: Photo) -> Region:
    rois = [face.roi for face in finder(photo)]
    if not rois:
        raise FagansError("no face was found for the close-up")
    roi = max(rois, key=lambda roi: roi.side)
    size, half = np.array([photo.width, photo.height]), ZOOM_OUT * roi.side / 2
    centre = np.array([roi.centre.real, roi.centre.imag])
    left, top, right, bottom = np.clip([(centre - half) / size, (centre + half) / size], 0, 1).flat
    return left, top, right, bottom


def bounding_region(regions: list[Region]) -> Region:
    """Covers every version's face. A crop around only the original's would centre that one."""
    left, top = np.min(regions, axis=0)[:2]
    right, bottom = np.max(regions, axis=0)[2:]
    return left, top, right, bottom


def check_same_shape(photo: Photo, original: Photo) -> None:
    if abs(photo.width * original.height / (photo.height * original.width) - 1) > SHAPE_TOLERANCE:
        raise FagansError(
            f"it has {photo.width} x {photo.height} pixels, another shape than the original's "
            f"{original.width} x {original.height}, which would give it away"
        )


def _box(photo: Photo, region: Region) -> Box:
    left, top, right, bottom = (
        round(fraction * side)
        for fraction, side in zip(region, (photo.width, photo.height) * 2, strict=True)
    )
    return left, top, right, bottom


def at_common_size(photos: list[Photo], region: Region, long_side: int) -> list[Pixels]:
    """Crops each to `region` and scales it to the smallest, so that none looks sharper."""
    boxes = [_box(photo, region) for photo in photos]
    width, height = np.min([(box[2] - box[0], box[3] - box[1]) for box in boxes], axis=0).tolist()
    width, height = fit_size(width, height, long_side)
    if width < BLOCK:
        raise FagansError(f"it would be less than {BLOCK} pixels wide")
    return [
        to_display_pixels(photo, box, (width, height))[:, : width - width % BLOCK]
        for photo, box in zip(photos, boxes, strict=True)
    ]


def side_by_side(left: Pixels, right: Pixels) -> bytes:
    """One JPEG, so that file size, headers and load order cannot tell the two apart."""
    return encode_jpeg(np.hstack([left, right]))
