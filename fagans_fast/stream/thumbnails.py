"""Small aligned images of a face, for cheap change detection and re-identification."""

import math

import numpy as np

from fagans_fast._core import CROP_SIZE
from fagans_fast.base.arrays import Floats
from fagans_fast.faces.alignment import Alignment
from fagans_fast.image.photo import Photo

SIZE = 32
EDGE_PADDING = np.arange(-1, SIZE + 1).clip(0, SIZE - 1)
NEIGHBOURS = np.add.outer([-SIZE, 0, SIZE], [-1, 0, 1]).reshape(9, 1)
"""Index offsets of a 3 x 3 neighbourhood in a flattened plane. The centre is in the middle."""
FACE = np.s_[:, 8:26, 9:23]
"""From the forehead to the chin, without hair or background."""
FULL_CONTRAST = 0.12
"""In log intensity: the lowest standard deviation of a well-lit face."""
SURROUNDINGS = np.s_[:, 5:30, 5:27]
"""The face, and the band around it that the warp reaches."""
BLACK_OFFSET = 0.05
"""Added before the logarithm, to suppress the noise in deep shadows."""
MIN_CHANGE = 0.07
"""In log intensity. Noise and the landmarks' jitter stay below it."""
BLOB_RANGE = (0.04, 0.08)
"""In log intensity: from a change that may be a blurred hand, to one that certainly is."""


def thumbnail(photo: Photo, face: Alignment) -> Floats:
    """Log intensities over the face's crop."""
    crop = photo.crop(*face.placement(CROP_SIZE / SIZE), SIZE, rough=True)
    logs: Floats = np.log(crop + np.float32(BLACK_OFFSET))
    return logs


def _filter_3x3(choose: np.ufunc, planes: Floats) -> Floats:
    """A 3 x 3 minimum or maximum filter."""
    for _ in range(2):
        padded = planes[..., EDGE_PADDING, :]
        planes = choose(choose(padded[..., :-2, :], planes), padded[..., 2:, :]).swapaxes(-1, -2)
    return planes


def changed_share(before: Floats, after: Floats) -> float:
    """The share of pixels that changed. An edge that moved by one pixel does not count."""
    lowest, highest = _filter_3x3(np.minimum, before), _filter_3x3(np.maximum, before)
    change = np.maximum(lowest - after, after - highest)[SURROUNDINGS].max(0)
    return int(np.count_nonzero(change > MIN_CHANGE)) / int(change.size)


def sudden_blobs(change: Floats) -> Floats:
    """0 to 1 where a whole patch has changed. Edges, blinks, speech and exposure do not count."""
    change = np.abs(change - np.median(change[FACE], (1, 2), keepdims=True)).max(0)
    change = _filter_3x3(np.maximum, _filter_3x3(np.minimum, change))
    blobs: Floats = ((change - BLOB_RANGE[0]) / (BLOB_RANGE[1] - BLOB_RANGE[0])).clip(0, 1)
    return blobs


def mean_difference(one: Floats, other: Floats) -> float:
    return float(np.abs(one[FACE] - other[FACE]).mean())


def distances(others: Floats, thumbnail: Floats) -> Floats:
    """The distance from `thumbnail` to another, or to each of a stack. Exposure is ignored."""
    change = others[(..., *FACE)] - thumbnail[FACE]
    change = change.reshape(*change.shape[:-3], -1)
    count = change.shape[-1]  # Runs on every frame, and `mean` has a high overhead.
    change -= np.add.reduce(change, -1, keepdims=True) / count
    means: Floats = np.add.reduce(np.abs(change), -1) / (count * _relative_contrast(thumbnail))
    return means


def lower_quartile_change(other: Floats, thumbnail: Floats, face: Alignment) -> float:
    """The mean change at the quarter of the landmarks that changed least. Exposure is ignored.

    A hand, speech or a head turn leaves some features unchanged, and another person leaves none.
    Background and bare skin can match by chance, so each landmark counts its worst nearby pixel.
    """
    x, y = (face.points[:, :2] * (SIZE / CROP_SIZE)).astype(int).clip(1, SIZE - 2).T
    change = (other[1] - thumbnail[1]).take(y * SIZE + x + NEIGHBOURS)  # Green has the least noise.
    exposure = np.sort(change[4])[len(x) // 2]  # The median. `np.median` is slower.
    sizes = np.sort(np.abs(change - exposure).max(0))
    return float(sizes[: len(x) // 4].mean()) / _relative_contrast(thumbnail)


def _relative_contrast(thumbnail: Floats) -> float:
    """From 0 to 1. Distances are divided by it, since all faces differ less in haze or darkness."""
    green = thumbnail[1][FACE[1:]].ravel()
    green = green - np.add.reduce(green) / green.size
    return min(math.sqrt(green.dot(green) / green.size) / FULL_CONTRAST + 1e-3, 1)


def correlation(one: Floats, other: Floats) -> float:
    a, b = (each[1][FACE[1:]] - each[1][FACE[1:]].mean() for each in (one, other))
    return float(np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b) + 1e-6))
