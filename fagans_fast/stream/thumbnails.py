"""Tiny aligned pictures of a face, which tell cheaply whether it has changed, and whose it is."""

import math

import numpy as np

from fagans_fast._core import CROP_SIZE
from fagans_fast.base.arrays import Floats
from fagans_fast.faces.alignment import Alignment
from fagans_fast.image.photo import Photo

SIZE = 32
WITH_EDGES = np.arange(-1, SIZE + 1).clip(0, SIZE - 1)
NINE = np.add.outer([-SIZE, 0, SIZE], [-1, 0, 1]).reshape(9, 1)
"""From a pixel of a flattened plane to its neighbours, with itself in the middle."""
FACE = np.s_[:, 8:26, 9:23]
"""From the forehead to the chin, without hair or background."""
CONTRAST = 0.12
"""In log intensity: the least spread of a well-lit face."""
SURROUNDINGS = np.s_[:, 5:30, 5:27]
"""With the band that the warp reaches."""
BLACK = 0.05
"""Keeps the noise of deep shadows from counting."""
CHANGED = 0.07
"""In log intensity. Noise and the landmarks' jitter stay below it."""
BLOB = (0.04, 0.08)
"""In log intensity: from where a blurred hand may differ from the skin, to where it surely does."""


def thumbnail(photo: Photo, face: Alignment) -> Floats:
    """Log intensities over the face's crop."""
    crop = photo.crop(*face.placement(CROP_SIZE / SIZE), SIZE, rough=True)
    logs: Floats = np.log(crop + np.float32(BLACK))
    return logs


def _among_nine(choose: np.ufunc, planes: Floats) -> Floats:
    """The least or the greatest of each pixel and its neighbours."""
    for _ in range(2):
        padded = planes[..., WITH_EDGES, :]
        planes = choose(choose(padded[..., :-2, :], planes), padded[..., 2:, :]).swapaxes(-1, -2)
    return planes


def changed_share(before: Floats, after: Floats) -> float:
    """An edge that lies a little to one side is no change."""
    lowest, highest = _among_nine(np.minimum, before), _among_nine(np.maximum, before)
    change = np.maximum(lowest - after, after - highest)[SURROUNDINGS].max(0)
    return int(np.count_nonzero(change > CHANGED)) / int(change.size)


def sudden_blobs(change: Floats) -> Floats:
    """0 to 1 where a whole patch has changed. Edges, blinks, speech and exposure do not count."""
    change = np.abs(change - np.median(change[FACE], (1, 2), keepdims=True)).max(0)
    change = _among_nine(np.maximum, _among_nine(np.minimum, change))
    blobs: Floats = ((change - BLOB[0]) / (BLOB[1] - BLOB[0])).clip(0, 1)
    return blobs


def unlikeness(one: Floats, other: Floats) -> float:
    return float(np.abs(one[FACE] - other[FACE]).mean())


def differences(others: Floats, thumbnail: Floats) -> Floats:
    """From one thumbnail or each of a stack, whatever the exposure."""
    change = others[(..., *FACE)] - thumbnail[FACE]
    change = change.reshape(*change.shape[:-3], -1)
    count = change.shape[-1]  # It runs on every frame, and `mean` is slow to start.
    change -= np.add.reduce(change, -1, keepdims=True) / count
    means: Floats = np.add.reduce(np.abs(change), -1) / (count * _clarity(thumbnail))
    return means


def least_change(other: Floats, thumbnail: Floats, face: Alignment) -> float:
    """Around the quarter of the face's landmarks where it is least, whatever the exposure.

    A hand, speech or a turn leaves some features as they were, and another person leaves none.
    Background and bare skin match by chance, so only the worst pixel near a landmark counts.
    """
    x, y = (face.points[:, :2] * (SIZE / CROP_SIZE)).astype(int).clip(1, SIZE - 2).T
    change = (other[1] - thumbnail[1]).take(y * SIZE + x + NINE)  # Green has the least noise.
    exposure = np.sort(change[4])[len(x) // 2]  # The median, which `np.median` is slow to find.
    sizes = np.sort(np.abs(change - exposure).max(0))
    return float(sizes[: len(x) // 4].mean()) / _clarity(thumbnail)


def _clarity(thumbnail: Floats) -> float:
    """In haze or in the dark, all faces differ less."""
    green = thumbnail[1][FACE[1:]].ravel()
    green = green - np.add.reduce(green) / green.size
    return min(math.sqrt(green.dot(green) / green.size) / CONTRAST + 1e-3, 1)


def correlation(one: Floats, other: Floats) -> float:
    a, b = (each[1][FACE[1:]] - each[1][FACE[1:]].mean() for each in (one, other))
    return float(np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b) + 1e-6))
