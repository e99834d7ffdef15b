"""Decides, for each face of a photo, what to change, or why not."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fagans_fast.backends.cpu import Session
from fagans_fast.base.arrays import Floats
from fagans_fast.base.parallel import BackgroundTask
from fagans_fast.faces.alignment import Alignment, Pose, Template
from fagans_fast.faces.confirmation import Observation
from fagans_fast.faces.search import SMALLEST_SEARCH, search
from fagans_fast.image.photo import Photo
from fagans_fast.models.bundle import Bundle
from fagans_fast.options import check_choice, check_face_numbers, check_number
from fagans_fast.retouch.appearance import AlignedFace, AppearanceResult
from fagans_fast.retouch.edit import NO_MESH, Edit, Face, Reason
from fagans_fast.retouch.geometry import GeometryBranch

Member = tuple[Face, AlignedFace, AppearanceResult]
FaceChoice = Iterable[int] | Callable[[Face], bool] | None

QUALITIES = ("best", "fast")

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


def _fade(value: float, span: tuple[float, float]) -> float:
    return min(max((value - span[1]) / (span[0] - span[1]), 0.0), 1.0)


def shape_share(pose: Pose) -> float:
    """How much of its change of shape a face of this pose gets."""
    return min(_fade(abs(pose.yaw), SHAPE_TURN), _fade(abs(pose.pitch), SHAPE_PITCH))


def appearance_share(face: Face, seen: Observation) -> tuple[float, Reason]:
    """How much of its whole edit a face gets, and what limits that most."""
    width, height = face.image_size
    x, y = face.landmarks[:, 0], face.landmarks[:, 1]
    left, top, right, bottom = face.box
    at_edge = left == 0 or top == 0 or right == width or bottom == height
    outside = np.count_nonzero((x < 0) | (y < 0) | (x > width) | (y > height)) if at_edge else 0
    turn = 90 if seen.in_profile else max(abs(face.pose.yaw), abs(face.pose.pitch))
    fades = {
        Reason.TURNED_AWAY: _fade(turn, APPEARANCE_TURN),
        Reason.CUT_OFF: _fade(outside / len(x), OUTSIDE),
        Reason.UNCERTAIN: _fade(seen.landmarks.presence, PRESENCE),
    }
    worst = min(fades, key=fades.__getitem__)
    return fades[worst], worst


def clear_share(covered: float) -> float:
    """How much of its change of shape a face gets when `AppearanceResult.covered` is this."""
    return _fade(covered, COVERED)


class SearchSettings:
    """Which faces a call wants, and how finely, checked before any work is done."""

    def __init__(self, quality: str, min_face: float | None, choice: FaceChoice) -> None:
        check_choice("quality", quality, QUALITIES)
        if min_face is not None:
            check_number("min_face", min_face, SMALLEST_SEARCH)
        self.best, self.min_face = quality == "best", min_face
        self.choice = list(choice) if isinstance(choice, Iterator) else choice  # For every photo.


class Planner:
    """Thread-safe."""

    def __init__(self, bundle: Bundle, method: str) -> None:
        self.template = Template.of(bundle)
        self.geometry = GeometryBranch(bundle, method) if "mesh.npz" in bundle.digests else None
        self.one_pass = method == "fa-gans"

    def __call__(
        self, processor: Session, photos: Sequence[Photo], wanted: SearchSettings
    ) -> list[list[Face]]:
        """The faces of each photo."""
        best, min_face, choice = wanted.best, wanted.min_face, wanted.choice
        searches = [(photo, search(photo, min_face=min_face, best=best)) for photo in photos]
        plans: list[list[Face]] = []
        subjects: list[AlignedFace] = []
        places: list[tuple[list[Face], Face]] = []
        for photo, sightings in zip(photos, processor.watch(searches), strict=True):
            alignments = [self.template.align(seen.landmarks.points) for seen in sightings]
            pairs = list(zip(sightings, alignments, strict=True))
            faces = [describe(i, photo, *pair) for i, pair in enumerate(pairs)]
            chosen = _chosen(faces, choice)
            fine_from = FINE_SIZE if best and len(faces) <= FINE_FACES else math.inf
            for face, (seen, alignment) in zip(faces, pairs, strict=True):
                share, reason = appearance_share(face, seen)
                if face.index not in chosen:
                    share, reason = 0, Reason.NOT_CHOSEN
                elif face.size < max(SMALLEST_FACE, min_face or 0):
                    share, reason = 0, Reason.TOO_SMALL
                if share == 0:
                    faces[face.index] = replace(face, skipped=reason)
                else:
                    subjects.append(
                        AlignedFace(photo, alignment, face.size >= fine_from, best, share)
                    )
                    places.append((faces, face if share == 1 else replace(face, reduced=reason)))
            plans.append(faces)

        for batch in processor.looks(subjects):
            members = [(places[i][1], subjects[i], look) for i, look in batch]
            for (i, _), face in zip(batch, self._retouch(members, processor.on_host), strict=True):
                places[i][0][face.index] = face
        return plans

    def _retouch(self, batch: Sequence[Member], on_host: bool) -> list[Face]:
        _, first, _ = batch[0]
        threads = first.photo.threads
        # The fit takes one core for about as long as the gain does. The finer gain needs them all.
        aside = on_host and threads > 1 and self.geometry is not None and not first.fine
        gains = [
            BackgroundTask(partial(look.gain, threads - aside), alongside=aside)
            for _, _, look in batch
        ]
        warps = self._warps(batch, threads)
        faces = []
        for (face, subject, look), gain, warp in zip(batch, gains, warps, strict=True):
            to_gain, planes = gain.result()
            to_mesh, mesh, reduced = to_gain, NO_MESH, face.reduced
            if self._reshapes(look):
                frontal, clear = shape_share(face.pose), clear_share(look.covered)
                if frontal < 1:
                    reduced = reduced or Reason.TURNED_AWAY
                if clear < 1:
                    reduced = reduced or Reason.COVERED
                if warp and clear > 0:
                    to_mesh, mesh = warp
                    mesh *= frontal * clear * subject.share
            edit = Edit(subject.face.to_crop, to_mesh, mesh, to_gain, planes)
            faces.append(replace(face, edit=edit, reduced=reduced))
        return faces

    def _reshapes(self, look: AppearanceResult) -> bool:
        # An image-to-image model's one pass has moved the features in its picture already.
        return self.geometry is not None and not (self.one_pass and look.log_ratios is None)

    def _warps(self, batch: Sequence[Member], threads: int) -> list[tuple[Floats, Floats] | None]:
        """Only a one-pass network is waited for. Otherwise the GPU runs it beside the fit."""
        wanted = {
            i: (subject.face, face.image_size, look.log_ratios if self.one_pass else None)
            for i, (face, subject, look) in enumerate(batch)
            if self._reshapes(look) and shape_share(face.pose) > 0
        }
        made = self.geometry.all(list(wanted.values()), threads) if self.geometry and wanted else []
        warps = dict(zip(wanted, made, strict=True))
        return [warps.get(i) for i in range(len(batch))]


def describe(index: int, photo: Photo, seen: Observation, alignment: Alignment) -> Face:
    points = seen.landmarks.points
    x, y = points[:, 0], points[:, 1]
    box = (
        min(max(math.floor(x.min()), 0), photo.width),
        min(max(math.floor(y.min()), 0), photo.height),
        max(min(math.ceil(x.max()) + 1, photo.width), 0),
        max(min(math.ceil(y.max()) + 1, photo.height), 0),
    )
    size = (photo.width, photo.height)
    return Face(
        index, box, seen.landmarks.square.side, points, alignment.pose, seen.detection.score, size
    )


def _chosen(faces: list[Face], choice: FaceChoice) -> set[int]:
    if choice is None:
        return set(range(len(faces)))
    if callable(choice):
        return {face.index for face in faces if choice(face)}
    return check_face_numbers("faces", choice, range(len(faces)))
