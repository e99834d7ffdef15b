"""What `Enhancer.plan` decides for each face."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.faces.alignment import Pose
from fagans_fast.faces.anatomy import POINT_COUNT
from fagans_fast.faces.finder import FoundFace

BLEMISH = 4
GAIN_PLANES = 10
NO_NEIGHBOURS = np.zeros((0, POINT_COUNT, 2), np.float32)


class Reason(StrEnum):
    """Why a face was skipped, or got less than the full edit."""

    NOT_CHOSEN = "not chosen"
    TOO_SMALL = "too small"
    TURNED_AWAY = "turned away"
    CUT_OFF = "cut off by the edge of the photo"
    UNCERTAIN = "landmarks uncertain"
    COVERED = "partly covered"
    UNRECOGNISED = "may be someone who is to be left alone"


@dataclass(frozen=True, eq=False)
class Edit:
    """One face's retouching at strength 1. Only `patch` holds pixels.

    Each transform is a 2 x 3 matrix that starts from the photo's pixels.
    """

    to_crop: Floats
    to_mesh: Floats
    mesh: Floats = field(repr=False)
    """(2, rows, columns): for each vertex, how far away its pixel comes from, in cells."""
    to_gain: Floats
    gain: Floats = field(repr=False)
    """(10 or 14, height, width): the planes that the properties below name."""
    neighbours: Floats = field(default_factory=lambda: NO_NEIGHBOURS, repr=False)
    """(faces, 468, 2): the landmarks of the faces nearby, in the crop's pixels."""

    @property
    def detail(self) -> Floats:
        """The log gain of red, green and blue that fades the skin's spots and blotches."""
        return self.gain[0:3]

    @property
    def level(self) -> Floats:
        """The clean skin's brightness, 0 to 1. `detail` carries no pixel past it."""
        return self.gain[3, ...]

    @property
    def blemish(self) -> Floats:
        """How far a pixel must lie from `level`, as a share of it, to get all of `detail`."""
        return self.gain[BLEMISH, ...]

    @property
    def shading(self) -> Floats:
        """The log gain that softens the skin's shadows and shine, for all channels."""
        return self.gain[5, ...]

    @property
    def eyes(self) -> Floats:
        """The log gain of eyes and brows, for all channels."""
        return self.gain[6, ...]

    @property
    def lips(self) -> Floats:
        """The log gain of red, green and blue on the lips and teeth."""
        return self.gain[7:GAIN_PLANES]

    @property
    def patch(self) -> Floats:
        """From an image-to-image model, new red, green and blue and their alpha. Else empty."""
        return self.gain[GAIN_PLANES:]


NO_MESH = np.zeros((2, 5, 5), np.float32)
NO_MESH.flags.writeable = False


class Warp(NamedTuple):
    to_mesh: Floats
    mesh: Floats


class Gain(NamedTuple):
    to_gain: Floats
    planes: Floats

    def download(self) -> "Gain":
        return self


class DeviceGain(NamedTuple):
    """A gain that is still on the GPU. It lasts as long as the session that made it."""

    to_gain: Floats
    planes: _core.DeviceGain
    download: Callable[[], Gain]


@dataclass(frozen=True, eq=False)
class DeviceEdit:
    """An `Edit` whose gain goes straight to the GPU's renderer. Callers never see one."""

    to_crop: Floats
    to_mesh: Floats
    mesh: Floats
    to_gain: Floats
    gain: _core.DeviceGain
    download_gain: Callable[[], Gain]


AnyEdit = Edit | DeviceEdit


def make_edit(to_crop: Floats, warp: Warp | None, gain: Gain | DeviceGain) -> AnyEdit:
    to_mesh, mesh = warp or Warp(gain.to_gain, NO_MESH)
    if isinstance(gain, Gain):
        return Edit(to_crop, to_mesh, mesh, *gain)
    return DeviceEdit(to_crop, to_mesh, mesh, *gain)


def host_edit(edit: AnyEdit) -> Edit:
    if isinstance(edit, Edit):
        return edit
    gain = edit.download_gain()
    to_mesh = gain.to_gain if edit.mesh is NO_MESH else edit.to_mesh
    return Edit(edit.to_crop, to_mesh, edit.mesh, *gain)


@dataclass(frozen=True, eq=False)
class Face:
    """Coordinates are pixels of the photo as it is displayed, with centres on whole numbers."""

    index: int
    """Counted from 0, from left to right."""
    box: tuple[int, int, int, int]
    """Left, top, right, bottom; within the photo."""
    size: float
    """From forehead to chin, in pixels."""
    landmarks: Floats = field(repr=False)
    """(468, 3): x, y and depth."""
    pose: Pose
    confidence: float
    image_size: tuple[int, int]
    """The width and height of the photo it was found in."""
    edit: Edit | None = field(default=None, repr=False)
    skipped: Reason | None = None
    """Why there is no edit."""
    reduced: Reason | None = None
    """Why the edit is weaker than the model asked for."""
    thumbnail: Pixels | None = field(default=None, repr=False)
    """The face in grey, with which saved edits are checked against a photo."""
    saved_in: str | None = field(default=None, repr=False)
    """The file that it was loaded from."""


def describe(found: FoundFace) -> Face:
    """A face that nothing has been decided for."""
    pose, confidence = found.alignment.pose, found.observation.detection.score
    return Face(
        found.index, found.box, found.size, found.landmarks, pose, confidence, found.image_size
    )


class FacePlan(NamedTuple):
    """A face and its edit, kept apart while the edit may be on the GPU."""

    face: Face
    edit: AnyEdit | None = None

    @classmethod
    def of(cls, face: Face) -> "FacePlan":
        return cls(face, face.edit)

    def joined(self) -> Face:
        return replace(self.face, edit=host_edit(self.edit) if self.edit else None)


def checked_faces(edits: Iterable[Face]) -> list[Face]:
    """Drops repeats, since a face that is listed twice would get twice its edit."""
    faces = list(edits) if np.iterable(edits) else None
    if faces is None or not all(isinstance(face, Face) for face in faces):
        raise TypeError("edits must be a list of the faces that plan() returned")
    return list(dict.fromkeys(faces))
