"""The appearance branch: from a face's crop to its gain, the map that multiplies its colours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.faces.alignment import Alignment
from fagans_fast.image.photo import AnyPhoto, host_photo
from fagans_fast.image.roi import towards
from fagans_fast.models.appearance import NetworkOutput, fixed_output, load_network
from fagans_fast.models.bundle import Bundle
from fagans_fast.retouch.edit import GAIN_PLANES, DeviceGain, Gain
from fagans_fast.retouch.geometry import MESH, read_mesh
from fagans_fast.retouch.healing import HEALER, SpotHealer
from fagans_fast.retouch.warp import BAND

# Halos come from enlarging the gain. The guard against them costs some evening, so it sets in
# between the crop's own size and this many times that.
HALO_SCALE = 3


def region_masks(points: Floats) -> Floats:
    """Oval, skin, lips, eyes, brows and mouth at half the crop's size. `points` are in the crop."""
    return _core.region_masks(anatomy.LAYOUT, points)


def crop_placement(face: Alignment, *, fine: bool) -> tuple[complex, complex, int]:
    """The arguments of `Photo.crop` for a face. `fine` doubles the resolution."""
    if fine:
        return *face.placement(1 / 2), 2 * _core.CROP_SIZE
    return face.scale, face.shift, _core.CROP_SIZE


class AlignedFace(NamedTuple):
    """The branch's input."""

    photo: AnyPhoto
    alignment: Alignment
    fine: bool = False
    """Doubles the gain's resolution."""
    heal: bool = False
    share: float = 1.0
    """How much of its gain the face gets."""
    output: NetworkOutput | None = None
    """Used in place of running the network, as when it comes from an earlier frame."""

    @property
    def blemish_share(self) -> float:
        return min(max((abs(self.alignment.scale) - 1) / (HALO_SCALE - 1), 0), 1)

    def to_gain(self, left: int, top: int) -> Floats:
        """The transform from the photo to the part of the crop that starts there."""
        scale, shift, _ = crop_placement(self.alignment, fine=self.fine)
        return towards(scale, shift, complex(left, top))


class AppearanceResult(Protocol):
    """A face that the network has seen. Its gain is computed on demand."""

    @property
    def covered(self) -> float:
        """What hands and objects hide within the warp's reach, as a share of the face's area."""

    @property
    def log_ratios(self) -> Floats | None:
        """Of `output`, without downloading its maps from a GPU."""

    @property
    def output(self) -> NetworkOutput: ...

    def gain(self, threads: int, output: NetworkOutput | None = None) -> Gain | DeviceGain:
        """`output` replaces the network's own, as when a stream has smoothed it."""


class AppearanceBranch:
    """Calling it runs it on the CPU."""

    def __init__(self, bundle: Bundle, threads: int, *, one_pass: bool = False) -> None:
        self.fixed = fixed_output(bundle)
        self.network = None
        if self.fixed is None:
            name = "unified.onnx" if one_pass else "appearance.onnx"
            edge_count = len(read_mesh(bundle)[1]) if MESH in bundle.digests else None
            self.network = load_network(bundle, name, threads, edge_count)
        self.healer = SpotHealer(bundle, threads) if HEALER in bundle.digests else None

    def __call__(self, face: AlignedFace) -> AppearanceResult:
        crop = host_photo(face.photo).crop(*crop_placement(face.alignment, fine=face.fine))
        regions = region_masks(face.alignment.points)
        exposure = _core.normal_exposure(crop, regions)
        if (output := face.output or self.fixed) is None:
            assert self.network is not None
            output = self.network(_core.appearance_input(crop, exposure), regions)
        healing = self.healer(crop, exposure) if face.heal and self.healer else None
        return _CpuResult(face, crop, regions, exposure, healing, output)


class AppearanceRunner(Protocol):
    is_cpu: bool
    """Whether computing a gain occupies a core."""

    def run_appearance(
        self, branch: AppearanceBranch, faces: Sequence[AlignedFace]
    ) -> Iterator[dict[int, AppearanceResult]]:
        """Batches of results, by place in `faces`. Finishing one before the next is quickest."""


def patch_gain(face: AlignedFace, output: NetworkOutput, exposure: float) -> Gain:
    """The gain of an image-to-image model."""
    assert output.patch is not None
    planes = np.pad(output.patch, ((GAIN_PLANES, 0), (0, 0), (0, 0)))
    planes[GAIN_PLANES:-1] /= exposure
    planes[-1] *= face.share
    return Gain(face.alignment.to_crop, planes)


@dataclass(frozen=True)
class _CpuResult:
    face: AlignedFace
    crop: Floats
    regions: Floats
    exposure: float
    healing: Floats | None
    output: NetworkOutput

    @property
    def covered(self) -> float:
        if (masks := self.output.masks) is None:
            return 0
        return _core.covered(anatomy.LAYOUT, self.face.alignment.points, self.regions, masks, BAND)

    @property
    def log_ratios(self) -> Floats | None:
        return self.output.log_ratios

    def gain(self, threads: int, output: NetworkOutput | None = None) -> Gain:
        output, face = output or self.output, self.face
        if output.patch is not None:
            return patch_gain(face, output, self.exposure)
        amounts, strengths, masks = output.operations
        planes, left, top = _core.compute_gain(
            self.crop,
            self.exposure,
            self.regions,
            amounts,
            strengths.tolist(),
            masks=masks,
            healing=self.healing,
            blemish_share=face.blemish_share,
            share=face.share,
            threads=threads,
        )
        return Gain(face.to_gain(left, top), planes)
