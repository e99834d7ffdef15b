"""The appearance branch: from a face's crop to its gain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.alignment import Alignment
from fagans_fast.arrays import Floats
from fagans_fast.bundle import Bundle
from fagans_fast.edit import BLEMISH, GAIN_PLANES
from fagans_fast.errors import ModelError
from fagans_fast.faces import anatomy
from fagans_fast.faces.square import similarity
from fagans_fast.healing import SpotHealer
from fagans_fast.network import Network
from fagans_fast.photo import Photo
from fagans_fast.warp import BAND

# Halos come from enlarging the gain. The guard against them costs some evening, so it sets in
# between the crop's own size and this many times that.
HALO_SCALE = 3
# The regions, amounts and dials that a model of format 1 knows.
FIRST_FIVE = slice(5)


def region_masks(points: Floats) -> Floats:
    """Oval, skin, lips, eyes, brows and mouth at half the crop's size. `points` are in the crop."""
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


class Look(NamedTuple):
    gain: Callable[[int], tuple[Floats, Floats]]
    """Takes a number of threads. Gives the transform from the photo to the gain, and its planes."""
    covered: float = 0
    """What hands and things hide within the warp's reach, as a share of the face's area."""
    log_ratios: Floats | None = None
    """From a one-pass network: how much each edge of the mesh should change."""


def _covered(clear: Floats, oval: Floats, points: Floats) -> float:
    outline = points[anatomy.OVAL, :2] / 2
    low, high = outline.min(0), outline.max(0)
    band = BAND * (high[0] - low[0])
    (left, top), (right, bottom) = np.maximum([low - band, high + band], 0).astype(int)
    near = clear[top:bottom, left:right]
    # Squared, so that the network's faint doubts do not add up.
    return float(np.square(1 - near).sum() / max(oval.sum(), 1))


class AppearanceBranch:
    def __init__(self, bundle: Bundle, threads: int, *, one_pass: bool = False) -> None:
        self._fixed, self._format = bundle.fixed_amount, bundle.format
        if self._fixed is None:
            name = "unified.onnx" if one_pass else "appearance.onnx"
            self._generator = Network(bundle, name, threads)
            outputs = set(self._generator.outputs)
            if bundle.format > 1 and not ("patch" in outputs or {"amounts", "dials"} <= outputs):
                raise ModelError(f"{name} in {bundle.folder} gives neither amounts nor a patch")
        self._healer = SpotHealer(bundle, threads) if "healer.onnx" in bundle.digests else None

    def __call__(self, photo: Photo, face: Alignment, *, fine: bool, heal: bool = False) -> Look:
        """`fine` doubles the gain's resolution."""
        scale, shift, size = crop_placement(face, fine=fine)
        crop = photo.crop(scale, shift, size)
        regions = region_masks(face.points)
        exposure = _core.normal_exposure(crop, regions)
        plan = self._decide(_core.planner_input(crop, exposure), regions)
        if "patch" in plan:
            plan["patch"][:3] /= exposure
            planes = np.pad(plan["patch"], ((GAIN_PLANES, 0), (0, 0), (0, 0)))
            return Look(lambda _: (similarity(1 / face.scale, -face.shift / face.scale), planes))

        masks = plan.get("masks")
        healing = self._healer(crop, exposure) if heal and self._healer else None

        def gain(threads: int) -> tuple[Floats, Floats]:
            moves = (plan["amounts"], plan["dials"].tolist())
            planes, left, top = _core.compute_gain(
                crop, exposure, regions, *moves, masks=masks, healing=healing, threads=threads
            )
            planes[BLEMISH] *= min(max((abs(face.scale) - 1) / (HALO_SCALE - 1), 0), 1)
            return similarity(1 / scale, -shift / scale - complex(left, top)), planes

        covered = 0 if masks is None else _covered(masks[1], regions[0], face.points)
        return Look(gain, covered, plan.get("log_ratios"))

    def _decide(self, crop: Floats, regions: Floats) -> dict[str, Floats]:
        if self._fixed is None and self._format > 1:
            outputs = self._generator(crop=crop[None], regions=regions[None])
            return {
                name: batch[0] for name, batch in zip(self._generator.outputs, outputs, strict=True)
            }
        amounts = np.zeros((_core.AMOUNT_COUNT, _core.AMOUNT_SIZE, _core.AMOUNT_SIZE), np.float32)
        dials = np.zeros(_core.DIAL_COUNT, np.float32)
        if self._fixed is None:
            (amounts[FIRST_FIVE],), (dials[FIRST_FIVE],) = self._generator(
                crop=crop[None], regions=regions[None, FIRST_FIVE]
            )
        else:
            amounts[FIRST_FIVE] = dials[FIRST_FIVE] = self._fixed
        return {"amounts": amounts, "dials": dials}
