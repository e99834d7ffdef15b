"""BlazeFace: one look at one square of the photo."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from fagans_fast.arrays import Floats
from fagans_fast.faces.square import Square
from fagans_fast.network import Network
from fagans_fast.photo import Photo

# MediaPipe's own: boxes that overlap by more are one face.
SAME_FACE_OVERLAP = 0.3
# As a share of the box: 0.4 from the front, 0.3 in three-quarter views, below 0.2 in profile.
PROFILE_EYE_GAP = 0.2


@dataclass(frozen=True)
class Detection:
    square: Square
    """From brows to chin, turned as the eyes are."""
    score: float
    in_profile: bool = False


@dataclass(frozen=True, eq=False)
class DetectorKind:
    network: str
    size: int
    grids: dict[int, int]
    """Each output grid's side, and its anchors per cell."""
    min_score: float
    """From runs on upright, turned and faceless photos."""


# It gives 0.45 to a face at any angle.
NEAR = DetectorKind("near_detector.onnx", 128, {16: 2, 8: 6}, 0.45)
# It gives small or turned faces as little as 0.2.
FAR = DetectorKind("far_detector.onnx", 192, {48: 1}, 0.2)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


class Detector:
    def __init__(self, network: Network, kind: DetectorKind) -> None:
        self.network, self._min_score = network, kind.min_score
        self.size = size = kind.size
        grids = kind.grids
        anchors = []
        for side, per_cell in grids.items():
            centres = (np.arange(side) + 0.5) * size / side - 0.5
            anchors.append(np.repeat(centres + 1j * centres[:, None], per_cell))
        self._anchors = np.concatenate(anchors)

    def __call__(self, photo: Photo, view: Square) -> list[Detection]:
        """Best first."""
        min_score = self._min_score
        image = photo.view(view, self.size, black_outside=True)
        image *= 2
        image -= 1
        boxes, logits = self.network(image=image)
        found = np.flatnonzero(logits[0] >= math.log(min_score / (1 - min_score)))
        if not len(found):
            return []
        found = found[np.argsort(-logits[0, found])]
        scores = sigmoid(logits[0, found])
        # Per anchor: the centre, the size, the two eyes, and four points that are of no use here.
        rows = boxes.reshape(-1, 16).view(np.complex64)[found, :4].astype(complex)
        rows[:, 0] += self._anchors[found]

        scale, shift = view.placement(self.size)
        detections = []
        for members in _clusters(rows[:, 0], np.abs(rows[:, 1].real)):
            centre, extent, left_eye, right_eye = (
                scores[members] @ rows[members] / scores[members].sum()
            ).tolist()
            square = Square(
                scale * centre + shift,
                abs(scale) * max(extent.real, extent.imag, 1),
                cmath.phase(scale * (right_eye - left_eye)),
            )
            in_profile = abs(right_eye - left_eye) < PROFILE_EYE_GAP * extent.real
            detections.append(Detection(square, float(scores[members[0]]), in_profile))
        return detections


def _clusters(centres: np.ndarray, sides: Floats) -> list[np.ndarray]:
    """Groups of indices: each leader in turn takes the remaining boxes that overlap it."""
    groups = []
    remaining = np.arange(len(centres))
    while len(remaining):
        side, gap = sides[remaining], centres[remaining] - centres[remaining[0]]
        reach, smaller = (side + side[0]) / 2, np.minimum(side, side[0])
        across, down = (
            np.minimum(np.maximum(reach - abs(d), 0), smaller) for d in (gap.real, gap.imag)
        )
        shared = across * down
        same = shared > SAME_FACE_OVERLAP * (side**2 + side[0] ** 2 - shared)
        same[0] = True
        groups.append(remaining[same])
        remaining = remaining[~same]
    return groups
