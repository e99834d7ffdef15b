"""The appearance branch: from a face's crop to its gain."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple, Protocol

import numpy as np

from fagans_fast import _core
from fagans_fast.base.array_specs import Shape
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.faces.alignment import Alignment
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import towards
from fagans_fast.models.bundle import Bundle
from fagans_fast.models.network import Network
from fagans_fast.retouch.edit import GAIN_PLANES
from fagans_fast.retouch.geometry import MESH, read_mesh
from fagans_fast.retouch.healing import HEALER, SpotHealer
from fagans_fast.retouch.warp import BAND

# Halos come from enlarging the gain. The guard against them costs some evening, so it sets in
# between the crop's own size and this many times that.
HALO_SCALE = 3
# The regions, amounts and dials that a model of format 1 knows.
FIRST_FIVE = slice(5)
REGION_COUNT = 6


def region_masks(points: Floats) -> Floats:
    """Oval, skin, lips, eyes, brows and mouth at half the crop's size. `points` are in the crop."""
    return _core.region_masks(anatomy.LAYOUT, points)


def crop_placement(face: Alignment, *, fine: bool) -> tuple[complex, complex, int]:
    """The arguments of `Photo.crop` for a face. `fine` doubles the resolution."""
    if fine:
        return *face.placement(1 / 2), 2 * _core.CROP_SIZE
    return face.scale, face.shift, _core.CROP_SIZE


@dataclass(frozen=True)
class NetworkOutput:
    """What the appearance network says of a face. Each map spans the face's crop."""

    amounts: Floats | None = None
    dials: Floats | None = None
    masks: Floats | None = None
    """Skin, and what is clear of hands and things."""
    log_ratios: Floats | None = None
    """From a one-pass network: how much each edge of the mesh should change."""
    patch: Floats | None = None
    """From an image-to-image model, in place of all the others."""

    @classmethod
    def of(cls, outputs: Mapping[str, Floats]) -> "NetworkOutput":
        return cls(*(outputs.get(field.name) for field in fields(cls)))

    @property
    def moves(self) -> tuple[Floats, Floats, Floats | None]:
        assert self.amounts is not None
        assert self.dials is not None
        return self.amounts, self.dials, self.masks


class AlignedFace(NamedTuple):
    photo: Photo
    face: Alignment
    fine: bool = False
    """Doubles the gain's resolution."""
    heal: bool = False
    share: float = 1.0
    """How much of its gain the face gets."""
    decision: NetworkOutput | None = None
    """Spares the network, as when it comes from an earlier frame."""

    @property
    def blemish_share(self) -> float:
        return min(max((abs(self.face.scale) - 1) / (HALO_SCALE - 1), 0), 1)

    def to_gain(self, left: int, top: int) -> Floats:
        """The transform from the photo to the part of the crop that starts there."""
        scale, shift, _ = crop_placement(self.face, fine=self.fine)
        return towards(scale, shift, complex(left, top))


class AppearanceResult(Protocol):
    """One face's appearance, part of the way to its gain."""

    @property
    def covered(self) -> float:
        """What hands and things hide within the warp's reach, as a share of the face's area."""

    @property
    def log_ratios(self) -> Floats | None: ...

    def decision(self) -> NetworkOutput: ...

    def gain(self, threads: int, decision: NetworkOutput | None = None) -> tuple[Floats, Floats]:
        """The transform from the photo to the gain, and its planes. `decision` replaces its own."""


def painted_gain(
    subject: AlignedFace, decision: NetworkOutput, exposure: float
) -> tuple[Floats, Floats]:
    """`AppearanceResult.gain` for an image-to-image model."""
    assert decision.patch is not None
    planes = np.pad(decision.patch, ((GAIN_PLANES, 0), (0, 0), (0, 0)))
    planes[GAIN_PLANES:-1] /= exposure
    planes[-1] *= subject.share
    return subject.face.to_crop, planes


def _first_five(amounts: Floats | float, dials: Floats | float) -> NetworkOutput:
    shapes = (_core.AMOUNT_COUNT, _core.AMOUNT_SIZE, _core.AMOUNT_SIZE), _core.DIAL_COUNT
    all_amounts, all_dials = (np.zeros(shape, np.float32) for shape in shapes)
    all_amounts[FIRST_FIVE], all_dials[FIRST_FIVE] = amounts, dials
    return NetworkOutput(all_amounts, all_dials)


def _planner(bundle: Bundle, threads: int, one_pass: bool) -> Network:
    name = "unified.onnx" if one_pass else "appearance.onnx"
    network = Network(bundle, name, threads)

    def planes(count: int, size: int) -> Shape:
        return count, size, size

    known = FIRST_FIVE.stop if bundle.format == 1 else None
    inputs = {
        "crop": planes(3, _core.CROP_SIZE),
        "regions": planes(known or REGION_COUNT, _core.REGION_SIZE),
    }
    outputs = {
        "amounts": planes(known or _core.AMOUNT_COUNT, _core.AMOUNT_SIZE),
        "dials": (known or _core.DIAL_COUNT,),
    }
    if bundle.format > 1:
        if not ("patch" in network.outputs or set(outputs) <= set(network.outputs)):
            raise bundle.error(name, "gives neither amounts nor a patch")
        outputs |= {"masks": planes(2, _core.REGION_SIZE), "patch": planes(4, _core.CROP_SIZE)}
        if "log_ratios" in network.outputs and MESH in bundle.digests:
            outputs["log_ratios"] = (len(read_mesh(bundle)[1]),)
        outputs = {key: shape for key, shape in outputs.items() if key in network.outputs}
    return network.expect(inputs, outputs)


class AppearanceBranch:
    def __init__(self, bundle: Bundle, threads: int, *, one_pass: bool = False) -> None:
        self._format, amount = bundle.format, bundle.fixed_amount
        self.fixed = None if amount is None else _first_five(amount, amount)
        self.planner = None if self.fixed else _planner(bundle, threads, one_pass)
        self._healer = SpotHealer(bundle, threads) if HEALER in bundle.digests else None

    def __call__(self, subject: AlignedFace) -> AppearanceResult:
        crop = subject.photo.crop(*crop_placement(subject.face, fine=subject.fine))
        regions = region_masks(subject.face.points)
        exposure = _core.normal_exposure(crop, regions)
        decision = (
            subject.decision
            or self.fixed
            or self._decide(_core.planner_input(crop, exposure), regions)
        )
        healing = self._healer(crop, exposure) if subject.heal and self._healer else None
        return _CpuResult(subject, crop, regions, exposure, healing, decision)

    def _decide(self, crop: Floats, regions: Floats) -> NetworkOutput:
        assert self.planner is not None
        if self._format == 1:
            (amounts,), (dials,) = self.planner(crop=crop[None], regions=regions[None, FIRST_FIVE])
            return _first_five(amounts, dials)
        batches = self.planner(crop=crop[None], regions=regions[None])
        return NetworkOutput.of(
            {name: batch[0] for name, batch in zip(self.planner.outputs, batches, strict=True)}
        )


@dataclass(frozen=True)
class _CpuResult:
    subject: AlignedFace
    crop: Floats
    regions: Floats
    exposure: float
    healing: Floats | None
    own: NetworkOutput

    @property
    def covered(self) -> float:
        masks = self.own.masks
        if masks is None:
            return 0
        return _core.covered(anatomy.LAYOUT, self.subject.face.points, self.regions, masks, BAND)

    @property
    def log_ratios(self) -> Floats | None:
        return self.own.log_ratios

    def decision(self) -> NetworkOutput:
        return self.own

    def gain(self, threads: int, decision: NetworkOutput | None = None) -> tuple[Floats, Floats]:
        decision, subject = decision or self.own, self.subject
        if decision.patch is not None:
            return painted_gain(subject, decision, self.exposure)
        amounts, dials, masks = decision.moves
        planes, left, top = _core.compute_gain(
            self.crop,
            self.exposure,
            self.regions,
            amounts,
            dials.tolist(),
            masks=masks,
            healing=self.healing,
            blemish_share=subject.blemish_share,
            share=subject.share,
            threads=threads,
        )
        return subject.to_gain(left, top), planes
