"""MediaPipe's face mesh: 468 points of one face."""

from dataclasses import dataclass

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.models.network import Network

NETWORK = "landmarks.onnx"
SIZE = _core.MESH_INPUT_SIZE


@dataclass(frozen=True)
class Landmarks:
    points: Floats
    """(468, 3), in the photo's pixels; depth grows away from the camera."""
    presence: float
    """How sure the network is that it saw a face, 0 to 1."""
    roi: Roi
    """Around the points, rotated to the line of the eyes."""


def view_of(face: Roi) -> Roi:
    return Roi(*_core.mesh_view(face))


def as_landmarks(placed: tuple[Floats, float, tuple[complex, float, float]]) -> Landmarks:
    points, presence, roi = placed
    return Landmarks(points, presence, Roi(*roi))


def find_landmarks(network: Network, photo: Photo, face: Roi) -> Landmarks:
    image = photo.view(view_of(face), SIZE)
    _core.light(image, for_detector=False)
    raw, presence = network(image=image[None])
    return as_landmarks(_core.place_landmarks(anatomy.LAYOUT, raw, presence.item(), face))
