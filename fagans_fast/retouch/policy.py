"""Who is skipped or retouched less, and why. Photos, streams and translation all ask here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fagans_fast.base.checks import check_face_numbers
from fagans_fast.faces.alignment import Pose
from fagans_fast.faces.finder import FoundFace
from fagans_fast.options import FaceChoice
from fagans_fast.retouch.edit import Face, Reason, describe

SMALLEST_FACE = 32
"""In pixels, from forehead to chin. A smaller face has no skin to speak of."""
# Each pair is where an edit starts to fade, and where it is gone.
SHAPE_TURN = (20.0, 40.0)  # Degrees of yaw. Past them the far cheek's landmarks are guesses.
SHAPE_PITCH = (25.0, 45.0)
APPEARANCE_TURN = (50.0, 60.0)  # The mesh reads a full profile as about 60 degrees.
PRESENCE = (0.9, 0.5)
COVERED = (0.015, 0.05)  # A warp would bend whatever lies on the face.
OUTSIDE = (0.2, 0.3)  # The share of landmarks beyond the photo's edge.

# The finer gain is for faces of at least this many pixels. It takes four times the memory, so a
# crowd goes without.
FINE_SIZE = 480
FINE_FACES = 10
HYSTERESIS = 0.9
"""In a stream, a face that has passed a limit of size counts as past it down to this share."""


class Selection(NamedTuple):
    """Which faces a call wants, and how finely."""

    best: bool = True
    min_face: float | None = None
    choice: FaceChoice = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Selection":
        faces = options["faces"]
        choice = list(faces) if isinstance(faces, Iterator) else faces  # It serves every photo.
        return cls(options["quality"] == "best", options["min_face"], choice)


class Allowance(NamedTuple):
    share: float
    """How much of an edit the face gets, from 0 to 1."""
    reason: Reason | None = None
    """Why that is less than 1."""


def allowance(
    found: FoundFace,
    min_face: float | None,
    *,
    refusal: Reason | None = None,
    was_retouched: bool = False,
    is_lost: bool = False,
) -> Allowance:
    """For a face's whole edit. `refusal` is the caller's choice. Streams give the last two."""
    if refusal:
        return Allowance(0, refusal)
    if found.size < max(SMALLEST_FACE, min_face or 0) * (HYSTERESIS if was_retouched else 1):
        return Allowance(0, Reason.TOO_SMALL)
    if is_lost:
        return Allowance(0, Reason.UNCERTAIN)
    pose, seen = found.alignment.pose, found.observation
    turn = 90 if seen.in_profile else max(abs(pose.yaw), abs(pose.pitch))
    shares = {
        Reason.TURNED_AWAY: _fade(turn, APPEARANCE_TURN),
        Reason.CUT_OFF: _fade(_share_outside(found), OUTSIDE),
        Reason.UNCERTAIN: _fade(seen.landmarks.presence, PRESENCE),
    }
    worst = min(shares, key=shares.__getitem__)
    return Allowance(shares[worst], worst if shares[worst] < 1 else None)


def shape_allowance(pose: Pose, clear: float = 1.0) -> Allowance:
    """For the change of shape alone. `clear` comes from `clear_share`."""
    frontal = min(_fade(abs(pose.yaw), SHAPE_TURN), _fade(abs(pose.pitch), SHAPE_PITCH))
    reason = Reason.TURNED_AWAY if frontal < 1 else Reason.COVERED if clear < 1 else None
    return Allowance(frontal * clear, reason)


def clear_share(covered: float) -> float:
    """What is left of the change of shape, when hands or objects cover that share of the face."""
    return _fade(covered, COVERED)


def gets_fine_gain(face: Face, face_count: int, *, best: bool, had_it: bool = False) -> bool:
    smallest = FINE_SIZE * (HYSTERESIS if had_it else 1)
    return best and face_count <= FINE_FACES and face.size >= smallest


def marked(face: Face, allowed: Allowance) -> Face:
    """With its reason as `skipped` or as `reduced`."""
    if allowed.share == 0:
        return replace(face, skipped=allowed.reason)
    return replace(face, reduced=allowed.reason) if allowed.reason else face


def select(found: Sequence[FoundFace], selection: Selection) -> list[tuple[Face, float]]:
    """Each face of a photo, marked, and the share of its edit that it gets."""
    faces = [*map(describe, found)]
    chosen, selected = _chosen(faces, selection.choice), []
    for face, each in zip(faces, found, strict=True):
        refusal = None if face.index in chosen else Reason.NOT_CHOSEN
        allowed = allowance(each, selection.min_face, refusal=refusal)
        selected.append((marked(face, allowed), allowed.share))
    return selected


def _chosen(faces: list[Face], choice: FaceChoice) -> set[int]:
    if choice is None:
        return set(range(len(faces)))
    if callable(choice):
        return {face.index for face in faces if choice(face)}
    return check_face_numbers("faces", choice, range(len(faces)))


def _share_outside(found: FoundFace) -> float:
    (width, height), (left, top, right, bottom) = found.image_size, found.box
    if left > 0 and top > 0 and right < width and bottom < height:
        return 0
    x, y = found.landmarks[:, 0], found.landmarks[:, 1]
    return int(np.count_nonzero((x < 0) | (y < 0) | (x > width) | (y > height))) / len(x)


def _fade(value: float, span: tuple[float, float]) -> float:
    return min(max((value - span[1]) / (span[0] - span[1]), 0.0), 1.0)
