"""Decides whether two photos are exports of one picture, even if cropped, rotated or mirrored."""

import cmath
import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from fagans_fast.base.arrays import Floats
from fagans_fast.faces.finder import FaceFinder
from fagans_fast.image.matching import Region, blurred, is_alike, is_featureless, pattern
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi

SEARCH_SIZE, SIZE, FINE_SIZE, REDUCED_SIZE = 32, 128, 256, 512
ZOOMS = 1.08 ** np.arange(14)
"""The zoom factors at which a crop is searched for, down to 0.37 of the shorter side."""
ANGLES = np.radians([quarter + tilt for quarter in range(0, 360, 90) for tilt in (-7, 0, 7)])
"""The rotations to search. Refinement covers the 3.5 degrees on either side of each."""
MAX_SEARCH_ASPECT = 3
"""The search's extent, in multiples of the shorter side. A panorama's ends are left out."""
MAX_CANDIDATES, STEPS = 3, 5
"""How many of the best candidates are refined, and the Gauss-Newton steps at each size."""
MIN_OVERLAP = 0.5
"""The share of a crop that must lie within the other picture."""
MAX_DIFFERENCE = 0.5
"""The largest local difference. Exports of 10 scenes reached 0.42, and a changed letter 0.83."""
MIN_AGREEMENT = 0.6
"""Exports of 17 sharp scenes had 0.61 or more, and two horizons, discs or corners 0.03 at most."""
DAMPING = 0.03
"""Keeps the jagged pixels along a clean edge from counting as detail."""
MIN_DETAIL = 1e-4
"""The mean squared gradient below which an image has too little detail, like one printed word."""


class _Candidate(NamedTuple):
    score: float
    part: Region
    """The whole of one photo."""
    within: Region
    """The same region in the other photo."""


def is_same_picture(new: Photo, old: Photo) -> bool:
    """Any faces must match, since portraits from one studio share their background."""
    new_faces, old_faces = _find_faces(new), _find_faces(old)
    if _have_same_faces(*sorted([new_faces, old_faces], key=len)):
        return True
    # Without faces, or with unstable landmarks as on a profile, align the whole scene instead.
    return any(
        _regions_match(a, b)
        and all(_regions_match(*_face_regions(a, b, face)) for face in _large_faces(new_faces))
        and all(_regions_match(*_face_regions(b, a, face)) for face in _large_faces(old_faces))
        and (new_faces or old_faces or _have_same_detail(a, b))
        for a, b in _alignments(new, old)
    )


def is_same_video(new: Sequence[Photo], old: Sequence[Photo]) -> bool:
    """Compares frames from the same times in two videos. Pairs of blank frames are ignored."""
    frame_pairs = [pair for pair in zip(new, old, strict=False) if not all(map(_is_blank, pair))]
    return len(new) == len(old) and bool(frame_pairs) and all(starmap(is_same_picture, frame_pairs))


def _is_blank(photo: Photo) -> bool:
    return is_featureless(Region.whole(photo).grey(SIZE))


@cache
def _finder() -> FaceFinder:
    return FaceFinder()


def _find_faces(photo: Photo) -> list[Region]:
    return [Region.of_face(photo, face.landmarks, face.roi.angle) for face in _finder()(photo)]


def _large_faces(faces: list[Region]) -> list[Region]:
    """Drops small background faces, which may be detected in one export and not in the other."""
    largest = max((face.roi.side for face in faces), default=0)
    return [face for face in faces if 2 * face.roi.side >= largest]


def _regions_match(a: Region, b: Region) -> bool:
    mask = a.inside(SIZE) & b.inside(SIZE)
    return is_alike(a.grey(SIZE), b.grey(SIZE), mask, min(a.roi.side, b.roi.side))


def _have_same_faces(fewer: list[Region], more: list[Region]) -> bool:
    """Whether each large face of `fewer` is in `more`. A crop may leave people out."""

    def has_match(face: Region) -> bool:
        position = face.roi.centre / face.photo.width
        nearest = sorted(
            more, key=lambda other: abs(other.roi.centre / other.photo.width - position)
        )
        return any(
            _regions_match(face, o._replace(mirrored=m)) for o in nearest for m in (False, True)
        )

    return bool(fewer) and all(map(has_match, _large_faces(fewer)))


def _have_same_detail(a: Region, b: Region) -> bool:
    """Without a face nothing was retouched, so the two must agree in fine detail."""
    blur = max(FINE_SIZE / min(a.roi.side, b.roi.side), 1)
    mask = a.inside(FINE_SIZE) & b.inside(FINE_SIZE)
    first, second = (pattern(region.grey(FINE_SIZE), blur) for region in (a, b))
    difference = blurred(mask * (first - second) ** 2, 3 * blur).max()
    return difference < MAX_DIFFERENCE and _agreement(first, second, mask) > MIN_AGREEMENT


def _agreement(a: Floats, b: Floats, mask: np.ndarray) -> float:
    """The lowest correlation of two patterns' derivatives over all shifts, zooms and rotations.

    Any two horizons or discs can be aligned, but they share no detail along their edge.
    """
    motions, gradient_a, gradient_b = (
        array[mask] for array in (_motions(len(a)), _gradient(a), _gradient(b))
    )
    first, second = (gradient_a.conj() * motions).real, (gradient_b.conj() * motions).real
    damping = DAMPING * (abs(gradient_a) ** 2 + abs(gradient_b) ** 2) + MIN_DETAIL
    shared = first.T @ second + second.T @ first
    energy = first.T @ first + second.T @ second + ((damping * motions).conj().T @ motions).real
    return float(np.linalg.eigvals(np.linalg.pinv(energy) @ shared).real.min())


def _alignments(new: Photo, old: Photo) -> Iterator[tuple[Region, Region]]:
    """Yields candidate alignments of the two photos, the cheapest first."""
    a, b = Region.whole(new), Region.whole(old)
    for quarters in range(4):
        for mirrored in (False, True):
            yield a, Region(old, b.roi.turned(quarters * math.pi / 2), mirrored)
    small_new, small_old = _downscale(new), _downscale(old)
    candidates = [
        *_search_candidates(small_new, small_old),
        *_search_candidates(small_old, small_new),
    ]
    for _, part, within in sorted(candidates, key=lambda candidate: -candidate.score)[
        :MAX_CANDIDATES
    ]:
        refined = _refine_alignment(part, within)
        inside = part.inside(SIZE)
        if (inside & refined.inside(SIZE)).sum() > MIN_OVERLAP * inside.sum():
            a, b = (part, refined) if part.photo is small_new else (refined, part)
            yield _to_full_size(a, new), _to_full_size(b, old)


def _face_regions(first: Region, second: Region, face: Region) -> tuple[Region, Region]:
    """A face's region in one photo of an alignment, and the corresponding region in the other."""
    share = face.roi.side / first.roi.side
    offset = (face.roi.centre - first.roi.centre) / cmath.rect(*first.roi[1:])
    if first.mirrored != second.mirrored:
        offset = -offset.conjugate()
    centre = second.roi.centre + offset * cmath.rect(*second.roi[1:])
    return (
        first._replace(roi=face.roi._replace(angle=first.roi.angle)),
        second._replace(roi=second.roi.scaled(share)._replace(centre=centre)),
    )


def _downscale(photo: Photo) -> Photo:
    """A small grey copy with the same centre, since the search reads it many times."""
    roi = Region.whole(photo).roi
    grey = photo.crop(*roi.placement(REDUCED_SIZE), REDUCED_SIZE).mean(0)
    top, left = (int((REDUCED_SIZE - 1) * (1 - n / roi.side) / 2) for n in photo.pixels.shape[:2])
    grey = grey[top : REDUCED_SIZE - top, left : REDUCED_SIZE - left, None]
    return Photo(np.rint(65535 * grey).astype(np.uint16))


def _to_full_size(region: Region, photo: Photo) -> Region:
    """Maps a region from the downscaled copy back to the photo."""
    whole, (centre, side, angle) = Region.whole(photo).roi, region.roi
    factor = whole.side / REDUCED_SIZE
    centre = whole.centre + factor * (centre - Region.whole(region.photo).roi.centre)
    return Region(photo, Roi(centre, factor * side, angle), region.mirrored)


def _search_candidates(part: Photo, whole: Photo) -> Iterator[_Candidate]:
    """For each zoom, the position and angle in `whole` that best match the middle of `part`."""
    part_roi, whole_roi = Region.whole(part).roi, Region.whole(whole).roi
    middle = part_roi._replace(side=min(part.width, part.height))
    shorter = min(whole.width, whole.height)
    aspect = min(whole_roi.side / shorter, MAX_SEARCH_ASPECT)
    disc = abs(_grid(SEARCH_SIZE)) < 0.5
    views = [Region(part, middle.turned(a), mirrored) for a in ANGLES for mirrored in (False, True)]
    templates = disc * np.array([pattern(view.grey(SEARCH_SIZE)) for view in views])
    for zoom in ZOOMS:
        size, step = 16 * math.ceil(SEARCH_SIZE * zoom * aspect / 16), shorter / SEARCH_SIZE / zoom
        scene = pattern(Region(whole, whole_roi._replace(side=size * step)).grey(size))
        scores = _correlation(scene, templates) / np.sqrt(_correlation(scene**2, disc) + 1)
        best, y, x = np.unravel_index(scores.argmax(), scores.shape)
        centre = whole_roi.centre + step * (complex(x, y) - (size - SEARCH_SIZE) / 2 * (1 + 1j))
        side = SEARCH_SIZE * step * part_roi.side / middle.side
        _, (_, _, angle), mirrored = views[best]
        roi = Roi(centre, side, angle if mirrored else -angle)
        yield _Candidate(scores.max(), Region(part, part_roi, mirrored), Region(whole, roi))


def _correlation(scene: Floats, templates: np.ndarray) -> np.ndarray:
    """The cross-correlation at each position where a template lies fully within the scene."""
    spectrum = np.fft.rfft2(scene) * np.fft.rfft2(templates, scene.shape).conj()
    positions = len(scene) - SEARCH_SIZE + 1
    return np.fft.irfft2(spectrum)[..., :positions, :positions]


def _refine_alignment(a: Region, b: Region) -> Region:
    """Aligns `b` to `a` in shift, zoom and rotation, by Gauss-Newton steps from coarse to fine."""
    for size in (SEARCH_SIZE, 2 * SEARCH_SIZE, SIZE):
        target, inside = pattern(a.grey(size)), a.inside(size)
        jacobian = size * (_gradient(target).conj() * _motions(size)).real
        for _ in range(STEPS):
            mask, residual = inside & b.inside(size), target - pattern(b.grey(size))
            step = np.linalg.lstsq(jacobian[mask], residual[mask], rcond=None)[0]
            x, y, zoom, turn = step.clip(-0.1, 0.1)  # A faint pattern can give a huge step.
            centre = b.roi.centre + complex(x, y) * cmath.rect(*b.roi[1:])
            b = b._replace(roi=b.roi.scaled(1 + zoom).turned(turn)._replace(centre=centre))
    return b


def _gradient(plane: Floats) -> np.ndarray:
    """The gradient as x + iy, with a last axis to multiply `_motions` by."""
    down, across = np.gradient(plane)
    return np.asarray(across + 1j * down)[..., None]


def _motions(size: int) -> np.ndarray:
    """Each pixel's motion under a shift to the right, a shift down, a zoom and a rotation."""
    grid = _grid(size)
    return np.stack(np.broadcast_arrays(1, 1j, grid, 1j * grid), -1)


def _grid(size: int) -> np.ndarray:
    """Each pixel's offset from the centre as x + iy, relative to the side."""
    steps = (np.arange(size) + 0.5) / size - 0.5
    return np.asarray(steps + 1j * steps[:, None])
