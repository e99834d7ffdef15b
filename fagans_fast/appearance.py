"""The appearance branch: from a face's crop to its gain."""

import numpy as np

from fagans_fast import _core
from fagans_fast.alignment import Alignment
from fagans_fast.arrays import Floats
from fagans_fast.bundle import Bundle
from fagans_fast.edit import BLEMISH
from fagans_fast.faces import anatomy
from fagans_fast.faces.square import similarity
from fagans_fast.network import Network
from fagans_fast.photo import Photo

# Halos come from enlarging the gain. The guard against them costs some evening, so it sets in
# between the crop's own size and this many times that.
HALO_SCALE = 3


def region_masks(points: Floats) -> Floats:
    """Oval, skin, lips, eyes and brows at half the crop's size, from landmarks in the crop."""
    half = ((points[:, :2] - 0.5) / 2).astype(np.float32)
    return _core.region_masks(
        oval=half[anatomy.OVAL],
        lips=half[anatomy.LIPS],
        mouth=half[anatomy.MOUTH],
        eyes=tuple(half[anatomy.EYES]),
        brows=tuple(half[anatomy.BROWS]),
    )


def crop_placement(face: Alignment, *, fine: bool) -> tuple[complex, complex, int]:
    """The arguments of `Photo.crop` for a face. `fine` doubles the resolution."""
    if fine:
        return face.scale / 2, face.shift - face.scale * (0.25 + 0.25j), 2 * _core.CROP_SIZE
    return face.scale, face.shift, _core.CROP_SIZE


class AppearanceBranch:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        self._fixed = bundle.fixed_amount
        if self._fixed is None:
            self._planner = Network(bundle, "appearance.onnx", threads)

    def __call__(self, photo: Photo, face: Alignment, *, fine: bool) -> tuple[Floats, Floats]:
        """The transform from the photo to the gain's planes, and those planes.

        `fine` doubles their resolution.
        """
        scale, shift, size = crop_placement(face, fine=fine)
        crop = photo.crop(scale, shift, size)
        regions = region_masks(face.points)
        exposure = _core.normal_exposure(crop, regions)
        amounts, dials = self._decide(_core.planner_input(crop, exposure), regions)
        gain, left, top = _core.compute_gain(
            crop, exposure, regions, amounts, dials.tolist(), threads=photo.threads
        )
        gain[BLEMISH] *= min(max((abs(face.scale) - 1) / (HALO_SCALE - 1), 0), 1)
        return similarity(1 / scale, -shift / scale - complex(left, top)), gain

    def _decide(self, crop: Floats, regions: Floats) -> tuple[Floats, Floats]:
        if self._fixed is not None:
            amounts = np.full((5, _core.AMOUNT_SIZE, _core.AMOUNT_SIZE), self._fixed, np.float32)
            return amounts, np.full(5, self._fixed)
        amounts, dials = self._planner(crop=crop[None], regions=regions[None, :5])
        return amounts[0], dials[0]
