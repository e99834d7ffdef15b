"""BlazeFace: MediaPipe's face detectors, run on one region of the photo."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.models.network import Network


class Detection(NamedTuple):
    roi: Roi
    """From brows to chin, rotated to the line of the eyes."""
    score: float
    in_profile: bool = False


@dataclass(frozen=True, eq=False)
class Detector:
    network: str
    size: int
    grids: dict[int, int]
    """Each output grid's side, and its anchors per cell."""
    min_score: float
    """From runs on upright, turned and faceless photos."""

    @cached_property
    def anchors(self) -> Floats:
        anchors = []
        for side, per_cell in self.grids.items():
            centres = (np.arange(side, dtype=np.float32) + 0.5) * self.size / side - 0.5
            anchors.append(
                np.dstack(np.meshgrid(centres, centres)).reshape(-1, 2).repeat(per_cell, 0)
            )
        return np.concatenate(anchors)

    def __call__(self, network: Network, photo: Photo, view: Roi) -> list[Detection]:
        """Best first."""
        image = photo.view(view, self.size, black_outside=True)
        _core.light(image, for_detector=True)
        boxes, logits = network(image=image[None])
        return as_detections(
            _core.decode_detections(boxes, logits, self.anchors, self.size, self.min_score, view)
        )


# It gives 0.45 to a face at any angle.
NEAR = Detector("near_detector.onnx", 128, {16: 2, 8: 6}, 0.45)
# It gives small or turned faces as little as 0.2.
FAR = Detector("far_detector.onnx", 192, {48: 1}, 0.2)
DETECTORS = (NEAR, FAR)


def as_detections(
    rows: Iterable[tuple[tuple[complex, float, float], float, bool]],
) -> list[Detection]:
    return [Detection(Roi(*roi), score, in_profile) for roi, score, in_profile in rows]
