"""What `_core.Runner` takes and gives. It reads the fields by position."""

from collections.abc import Sequence
from typing import NamedTuple

from fagans_fast import _core
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.image.roi import Roi
from fagans_fast.render.layers import Layer

NO_DETECTOR = -1


class CropSource(NamedTuple):
    image: _core.DeviceImage
    bgr: bool
    is_crop: bool
    """The host has made the crop already."""


class SearchRequest(NamedTuple):
    source: CropSource
    roi: Roi
    detector: int
    """Its place in `DETECTORS`, or `NO_DETECTOR`."""
    with_landmarks: bool
    """Of the best detection, or without a detector of the face in `roi`."""


class AppearanceRequest(NamedTuple):
    source: CropSource
    scale: complex
    shift: complex
    points: Floats
    blemish_share: float
    share: float
    operations: tuple[Floats, Floats, Floats | None] | None
    """In place of the network's output."""


class FaceSummary(NamedTuple):
    """The part of a face's result that the host needs."""

    exposure: float
    covered: float
    log_ratios: Floats | None


class RenderRequest(NamedTuple):
    source: _core.DeviceImage
    target: _core.DeviceImage | Pixels
    layers: Sequence[Layer]
    keep: Pixels | None
    bgr: bool
