"""The appearance branch: from a face's crop to its gain."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Protocol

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


@dataclass(frozen=True)
class Decision:
    """What the appearance network says of a face. Each map spans the face's crop."""

    amounts: Floats | None = None
    dials: Floats | None = None
    masks: Floats | None = None
    """Skin, and what is clear of hands and things."""
    log_ratios: Floats | None = None
    """From a one-pass network: how much each edge of the mesh should change."""
    patch: Floats | None = None
    """From an image-to-image model, in place of all the others."""


DECIDED = tuple(field.name for field in fields(Decision))


class Subject(NamedTuple):
    photo: Photo
    face: Alignment
    fine: bool = False
    """Doubles the gain's resolution."""
    heal: bool = False
    share: float = 1.0
    """How much of its gain the face gets."""
    decision: Decision | None = None
    """Spares the network, as when it comes from an earlier frame."""


class Look(Protocol):
    """One face's appearance, part of the way to its gain."""

    @property
    def covered(self) -> float:
        """What hands and things hide within the warp's reach, as a share of the face's area."""

    @property
    def log_ratios(self) -> Floats | None: ...

    def decision(self) -> Decision: ...

    def gain(self, threads: int, decision: Decision | None = None) -> tuple[Floats, Floats]:
        """The transform from the photo to the gain, and its planes. `decision` replaces its own."""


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

    def __call__(self, subject: Subject) -> Look:
        scale, shift, size = crop_placement(subject.face, fine=subject.fine)
        crop = subject.photo.crop(scale, shift, size)
        regions = region_masks(subject.face.points)
        exposure = _core.normal_exposure(crop, regions)
        decision = subject.decision or self._decide(_core.planner_input(crop, exposure), regions)
        healing = self._healer(crop, exposure) if subject.heal and self._healer else None
        return _CpuLook(subject, crop, regions, exposure, healing, decision)

    def _decide(self, crop: Floats, regions: Floats) -> Decision:
        if self._fixed is None and self._format > 1:
            outputs = self._generator(crop=crop[None], regions=regions[None])
            named = zip(self._generator.outputs, outputs, strict=True)
            return Decision(**{name: batch[0] for name, batch in named if name in DECIDED})
        amounts = np.zeros((_core.AMOUNT_COUNT, _core.AMOUNT_SIZE, _core.AMOUNT_SIZE), np.float32)
        dials = np.zeros(_core.DIAL_COUNT, np.float32)
        if self._fixed is None:
            (amounts[FIRST_FIVE],), (dials[FIRST_FIVE],) = self._generator(
                crop=crop[None], regions=regions[None, FIRST_FIVE]
            )
        else:
            amounts[FIRST_FIVE] = dials[FIRST_FIVE] = self._fixed
        return Decision(amounts, dials)


@dataclass(frozen=True)
class _CpuLook:
    subject: Subject
    crop: Floats
    regions: Floats
    exposure: float
    healing: Floats | None
    own: Decision

    @property
    def covered(self) -> float:
        masks = self.own.masks
        return 0 if masks is None else _covered(masks[1], self.regions[0], self.subject.face.points)

    @property
    def log_ratios(self) -> Floats | None:
        return self.own.log_ratios

    def decision(self) -> Decision:
        return self.own

    def gain(self, threads: int, decision: Decision | None = None) -> tuple[Floats, Floats]:
        plan, face, share = decision or self.own, self.subject.face, self.subject.share
        if plan.patch is not None:
            planes = np.pad(plan.patch, ((GAIN_PLANES, 0), (0, 0), (0, 0)))
            planes[GAIN_PLANES:-1] /= self.exposure
            planes[-1] *= share
            return similarity(1 / face.scale, -face.shift / face.scale), planes
        assert plan.amounts is not None
        assert plan.dials is not None
        planes, left, top = _core.compute_gain(
            self.crop,
            self.exposure,
            self.regions,
            plan.amounts,
            plan.dials.tolist(),
            masks=plan.masks,
            healing=self.healing,
            threads=threads,
        )
        planes[BLEMISH] *= min(max((abs(face.scale) - 1) / (HALO_SCALE - 1), 0), 1)
        if share < 1:
            planes[:3] *= share
            planes[BLEMISH + 1 :] *= share
        scale, shift, _ = crop_placement(face, fine=self.subject.fine)
        return similarity(1 / scale, -shift / scale - complex(left, top)), planes
