"""MediaPipe's face mesh: 468 points of one face."""

import cmath
from dataclasses import dataclass

import numpy as np

from fagans_fast.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.faces.detector import sigmoid
from fagans_fast.faces.square import Square, as_complex
from fagans_fast.network import Network
from fagans_fast.photo import Photo

NETWORK = "landmarks.onnx"
SIZE = 192
# The network expects a face with this much room round it.
MARGIN = 1.5


@dataclass(frozen=True)
class Landmarks:
    points: Floats
    """(468, 3), in the photo's pixels; depth grows away from the camera."""
    presence: float
    """How sure the network is that it saw a face, 0 to 1."""
    square: Square
    """Round the points, turned as the eyes are."""


def find_landmarks(network: Network, photo: Photo, face: Square) -> Landmarks:
    view = face.scaled(MARGIN)
    raw, presence = network(image=photo.view(view, SIZE))
    raw = raw.reshape(-1, 3).astype(float)
    scale, shift = view.placement(SIZE)
    flat = scale * as_complex(raw) + (shift - scale * (0.5 + 0.5j))
    points = np.stack([flat.real, flat.imag, raw[:, 2] * abs(scale)], axis=1)

    left, right = flat[anatomy.OUTER_EYE_CORNERS].tolist()
    angle = cmath.phase(right - left)
    upright = flat[anatomy.OVAL] * cmath.rect(1, -angle)
    low = complex(upright.real.min(), upright.imag.min())
    high = complex(upright.real.max(), upright.imag.max())
    side = max((high - low).real, (high - low).imag, 1)
    square = Square((low + high) / 2 * cmath.rect(1, angle), side, angle)
    return Landmarks(points, sigmoid(presence.astype(float)).item(), square)
