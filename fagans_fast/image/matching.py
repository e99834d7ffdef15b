"""Whether two small grey pictures show the same scene.

Another export of a photo may have another size, exposure, colour or quality. What it keeps is the
pattern of fine light and shade, so that is what is compared.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fagans_fast.base.arrays import Floats
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi, as_complex

CELLS = 6
"""Each of CELLS x CELLS parts must match, at an offset of up to SLACK times the side."""
SLACK = 1 / 32
MAX_DIFFERENCE = 0.25
"""Among 44 portraits, exports of one differed by at most 0.23, and two people by 0.34 or more."""
MAX_SHARE = 0.15
"""Of the patterns' own energy, over all cells. Faint patterns differ little, whatever they show."""
FACE_SIDE = 4.6
"""In standard deviations of the landmarks. It takes in some hair."""
FEATURELESS = 1e-3
"""The contrast, where white is 1, below which a pattern is only rounding noise."""


class Region(NamedTuple):
    photo: Photo
    roi: Roi
    mirrored: bool = False

    @classmethod
    def whole(cls, photo: Photo) -> "Region":
        centre = complex(photo.width - 1, photo.height - 1) / 2
        return cls(photo, Roi(centre, max(photo.width, photo.height)))

    @classmethod
    def of_face(cls, photo: Photo, landmarks: Floats, angle: float = 0) -> "Region":
        """All the landmarks give a steadier square than their outline does."""
        points = as_complex(landmarks)
        side = max(FACE_SIDE * float(points.std()), 1)
        return cls(photo, Roi(complex(points.mean()), side, angle))

    def grey(self, size: int, *, rough: bool = False) -> Floats:
        planes = self.photo.crop(*self.roi.placement(size), size, rough=rough)
        return np.asarray(np.sqrt(planes.mean(0))[:, :: -1 if self.mirrored else 1])

    def inside(self, size: int) -> np.ndarray:
        """The pixels of `grey` that lie clear of the photo's edge."""
        scale, shift = self.roi.placement(size)
        positions = shift + scale * (np.arange(size) + 1j * np.arange(size)[:, None])
        offsets = positions - Region.whole(self.photo).roi.centre
        margin = SLACK * self.roi.side
        inside = (abs(offsets.real) < self.photo.width / 2 - margin) & (
            abs(offsets.imag) < self.photo.height / 2 - margin
        )
        return np.asarray(inside[:, :: -1 if self.mirrored else 1])


def is_alike(a: Floats, b: Floats, counted: np.ndarray, resolution: float) -> bool:
    """Only the `counted` pixels count. `resolution` is the true width of the coarser picture."""
    blur = max(len(a) / resolution, 1)
    if is_featureless(a, blur) and is_featureless(b, blur):
        return bool(abs(a - b).max() < 10 * FEATURELESS)
    a, b = pattern(a, blur), pattern(b, blur)
    differences = _cell_differences(a, b, counted)
    energy = (counted * (a**2 + b**2)).mean()
    return bool(differences.max() < MAX_DIFFERENCE and differences.mean() < MAX_SHARE * energy)


def is_featureless(grey: Floats, blur: float = 1) -> bool:
    return bool(_band(grey, blur).std() < FEATURELESS)


def pattern(grey: Floats, blur: float = 1) -> Floats:
    """Fine detail at an even contrast, whatever the exposure and the curves."""
    band = _band(grey, blur)
    energy = blurred(band**2, 4 * blur)
    return np.asarray(band / np.sqrt(energy + energy.mean() + FEATURELESS**2))


def _cell_differences(a: Floats, b: Floats, counted: np.ndarray) -> Floats:
    """The mean squared difference, of each cell where it fits best."""
    slack = round(SLACK * len(a))
    inner, side = np.s_[slack:-slack, slack:-slack], (len(a) - 2 * slack) // CELLS
    shifted = sliding_window_view(b, a[inner].shape)
    smallest = np.full((CELLS, CELLS), np.inf)
    for shift in product(range(2 * slack + 1), repeat=2):
        errors = counted[inner] * (a[inner] - shifted[shift]) ** 2
        smallest = np.minimum(smallest, errors.reshape(CELLS, side, CELLS, side).mean((1, 3)))
    return smallest


def _band(grey: Floats, blur: float) -> Floats:
    return blurred(grey, 0.8 * blur) - blurred(grey, 2 * blur)


def blurred(plane: Floats, sigma: float) -> Floats:
    steps = np.arange(len(plane), dtype=np.float32)
    weights = np.exp(-(((steps - steps[:, None]) / sigma).clip(-6, 6) ** 2) / 2)
    weights /= weights.sum(1, keepdims=True)
    return np.asarray(weights @ plane @ weights.T)
