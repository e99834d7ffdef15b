"""Brings a face into the frame that a model's networks were trained in."""

from dataclasses import dataclass
from typing import NamedTuple

from fagans_fast import _core
from fagans_fast.base.array_specs import ArraySpec
from fagans_fast.base.arrays import Floats
from fagans_fast.faces.anatomy import POINT_COUNT
from fagans_fast.image.roi import towards
from fagans_fast.models.bundle import Bundle


class Pose(NamedTuple):
    """In degrees, as seen in the picture."""

    yaw: float
    """Positive when the nose points to the right."""
    pitch: float
    """Positive when it points up."""
    roll: float
    """Positive when the head leans clockwise."""


@dataclass(frozen=True)
class Alignment:
    scale: complex
    shift: complex
    """The crop's pixel z lies at scale * z + shift in the photo."""
    points: Floats
    """(468, 3), in the crop's pixels."""
    to_front: Floats
    """(3, 3): `points @ to_front` faces the camera, at the template's size."""
    pose: Pose

    @property
    def to_crop(self) -> Floats:
        return towards(self.scale, self.shift)

    def placement(self, step: float) -> tuple[complex, complex]:
        """The scale and shift of the same crop, with pixels `step` times as wide."""
        return self.scale * step, self.shift + self.scale * (step - 1) / 2 * (1 + 1j)


class Template:
    """A model's mean face: where its points lie in the crop, and its shape in space."""

    @classmethod
    def of(cls, bundle: Bundle, size: int = _core.CROP_SIZE) -> "Template":
        """`size` is the crop's. A tight one may leave some of the face out."""
        forms = {
            "crop": ArraySpec((POINT_COUNT, 2), -size, 2 * size),
            "head": ArraySpec((POINT_COUNT, 3)),
        }
        crop, head = bundle.checked_arrays("template.npz", **forms)
        for key, points in zip(forms, (crop, head), strict=True):
            if points[:, :2].std(0).min() < 1:
                raise bundle.error("template.npz", f"has no face in {key!r}: it spans no pixel")
        return cls(crop, head)

    def __init__(self, crop: Floats, head: Floats) -> None:
        self.points = crop
        self._core = _core.Template(crop, head)

    def align(self, landmarks: Floats) -> Alignment:
        """The least-squares similarity onto the template, in the picture and in space."""
        scale, shift, points, to_front, pose = self._core.align(landmarks)
        return Alignment(scale, shift, points, to_front, Pose(*pose))
