"""Brings a face into the frame that a model's networks were trained in."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fagans_fast.arrays import Floats
from fagans_fast.bundle import Bundle
from fagans_fast.errors import ModelError
from fagans_fast.faces.anatomy import POINT_COUNT
from fagans_fast.faces.square import as_complex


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


class Template:
    """A model's mean face: where its points lie in the crop, and its shape in space."""

    @classmethod
    def of(cls, bundle: Bundle) -> "Template":
        crop, head = bundle.arrays("template.npz", "crop", "head")
        if crop.shape != (POINT_COUNT, 2) or head.shape != (POINT_COUNT, 3):
            raise ModelError(f"template.npz in {bundle.folder} must hold {POINT_COUNT} points")
        return cls(crop, head)

    def __init__(self, crop: Floats, head: Floats) -> None:
        flat = as_complex(crop.astype(float))
        self._centre = complex(flat.mean())
        self._flat = flat - self._centre
        self._head = (head - head.mean(0)).astype(float)

    def align(self, landmarks: Floats) -> Alignment:
        """The least-squares similarity onto the template, in the picture and in space."""
        flat = as_complex(landmarks)
        centre = complex(flat.mean())
        flat -= centre
        shrink = complex(np.vdot(flat, self._flat) / np.vdot(flat, flat))
        flat *= shrink
        depth = landmarks[:, 2] * abs(shrink)
        centred = np.stack([flat.real, flat.imag, depth - depth.mean()], axis=1)

        left, singular, right = np.linalg.svd(centred.T @ self._head)
        rotation = left @ right
        x, y, z = rotation[:, 2].tolist()  # From the nose to the back of the head.
        yaw, pitch = math.atan2(-x, z), math.atan2(y, math.hypot(x, z))
        roll = -math.atan2(shrink.imag, shrink.real)
        return Alignment(
            scale=1 / shrink,
            shift=centre - self._centre / shrink,
            points=centred + np.array([self._centre.real, self._centre.imag, 0]),
            to_front=rotation * (singular.sum() / np.vdot(centred, centred)),
            pose=Pose(math.degrees(yaw), math.degrees(pitch), math.degrees(roll)),
        )
