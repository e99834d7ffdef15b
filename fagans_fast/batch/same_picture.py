"""Tells another export of a picture, perhaps cropped, turned or mirrored, from another picture."""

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
"""The steps by which a crop is looked for, down to 0.37 of the picture's shorter side."""
ANGLES = np.radians([quarter + tilt for quarter in range(0, 360, 90) for tilt in (-7, 0, 7)])
"""Refining makes up the 3.5 degrees on either side of each."""
LONGEST_SEARCH = 3
"""In shorter sides. A panorama's ends are left out."""
TRIES, STEPS = 3, 5
"""How many of the search's best places are refined, and in how many steps at each size."""
MIN_OVERLAP = 0.5
"""The share of a crop that must lie within the other picture."""
MAX_DIFFERENCE = 0.5
"""At any one spot. Exports of 10 scenes reached 0.42, and a changed letter on a card 0.83."""
MIN_AGREEMENT = 0.6
"""Exports of 17 sharp scenes had 0.61 or more, and two horizons, discs or corners 0.03 at most."""
DAMPING = 0.03
"""Keeps the jagged pixels along a clean edge from counting as detail."""
MIN_DETAIL = 1e-4
"""The mean squared slope below which a picture shows too little, like a word on a blank card."""


class _Place(NamedTuple):
    score: float
    part: Region
    """All of the one photo."""
    within: Region
    """Where that lies in the other."""


def is_same_picture(new: Photo, old: Photo) -> bool:
    """The faces must match in any case, since a studio gives everyone the same scene."""
    new_faces, old_faces = _faces(new), _faces(old)
    if _have_same_faces(*sorted([new_faces, old_faces], key=len)):
        return True
    # Where there are none, or their landmarks slide about as on a profile, the scene lines them up.
    return any(
        _match(a, b)
        and all(_match(*_parts(a, b, face)) for face in _large(new_faces))
        and all(_match(*_parts(b, a, face)) for face in _large(old_faces))
        and (new_faces or old_faces or _have_same_detail(a, b))
        for a, b in _overlays(new, old)
    )


def is_same_recording(new: Sequence[Photo], old: Sequence[Photo]) -> bool:
    """By frames from the same moments of both. A moment that is blank in both says nothing."""
    moments = [pair for pair in zip(new, old, strict=False) if not all(map(_is_blank, pair))]
    return len(new) == len(old) and bool(moments) and all(starmap(is_same_picture, moments))


def _is_blank(photo: Photo) -> bool:
    return is_featureless(Region.whole(photo).grey(SIZE))


@cache
def _finder() -> FaceFinder:
    return FaceFinder()


def _faces(photo: Photo) -> list[Region]:
    return [Region.of_face(photo, face.landmarks, face.roi.angle) for face in _finder()(photo)]


def _large(faces: list[Region]) -> list[Region]:
    """A small face in the background may be found in one export and not in the next."""
    largest = max((face.roi.side for face in faces), default=0)
    return [face for face in faces if 2 * face.roi.side >= largest]


def _match(a: Region, b: Region) -> bool:
    counted = a.inside(SIZE) & b.inside(SIZE)
    return is_alike(a.grey(SIZE), b.grey(SIZE), counted, min(a.roi.side, b.roi.side))


def _have_same_faces(fewer: list[Region], more: list[Region]) -> bool:
    """A crop may leave people out."""

    def has_twin(face: Region) -> bool:
        place = face.roi.centre / face.photo.width
        nearest = sorted(more, key=lambda one: abs(one.roi.centre / one.photo.width - place))
        return any(_match(face, o._replace(mirrored=m)) for o in nearest for m in (False, True))

    return bool(fewer) and all(map(has_twin, _large(fewer)))


def _have_same_detail(a: Region, b: Region) -> bool:
    """Without a face nothing was retouched, so the two must agree finely, and with no slack."""
    blur = max(FINE_SIZE / min(a.roi.side, b.roi.side), 1)
    counted = a.inside(FINE_SIZE) & b.inside(FINE_SIZE)
    first, second = (pattern(one.grey(FINE_SIZE), blur) for one in (a, b))
    difference = blurred(counted * (first - second) ** 2, 3 * blur).max()
    return difference < MAX_DIFFERENCE and _agreement(first, second, counted) > MIN_AGREEMENT


def _agreement(a: Floats, b: Floats, counted: np.ndarray) -> float:
    """The correlation of how two patterns change when moved, under the motion where it is least.

    Any two horizons or discs can be laid on each other, but along the edge they share nothing.
    """
    motions, slopes_a, slopes_b = (
        one[counted] for one in (_motions(len(a)), _slopes(a), _slopes(b))
    )
    first, second = (slopes_a.conj() * motions).real, (slopes_b.conj() * motions).real
    damping = DAMPING * (abs(slopes_a) ** 2 + abs(slopes_b) ** 2) + MIN_DETAIL
    shared = first.T @ second + second.T @ first
    own = first.T @ first + second.T @ second + ((damping * motions).conj().T @ motions).real
    return float(np.linalg.eigvals(np.linalg.pinv(own) @ shared).real.min())


def _overlays(new: Photo, old: Photo) -> Iterator[tuple[Region, Region]]:
    """The ways in which the two might show one scene, the cheapest first."""
    a, b = Region.whole(new), Region.whole(old)
    for quarters in range(4):
        for mirrored in (False, True):
            yield a, Region(old, b.roi.turned(quarters * math.pi / 2), mirrored)
    small_new, small_old = _reduced(new), _reduced(old)
    places = [*_places(small_new, small_old), *_places(small_old, small_new)]
    for _, part, within in sorted(places, key=lambda place: -place.score)[:TRIES]:
        refined = _refined(part, within)
        inside = part.inside(SIZE)
        if (inside & refined.inside(SIZE)).sum() > MIN_OVERLAP * inside.sum():
            a, b = (part, refined) if part.photo is small_new else (refined, part)
            yield _enlarged(a, new), _enlarged(b, old)


def _parts(own: Region, other: Region, face: Region) -> tuple[Region, Region]:
    """A face's place in the overlay's one half, and the same place in the other."""
    share = face.roi.side / own.roi.side
    offset = (face.roi.centre - own.roi.centre) / cmath.rect(*own.roi[1:])
    if own.mirrored != other.mirrored:
        offset = -offset.conjugate()
    centre = other.roi.centre + offset * cmath.rect(*other.roi[1:])
    return (
        own._replace(roi=face.roi._replace(angle=own.roi.angle)),
        other._replace(roi=other.roi.scaled(share)._replace(centre=centre)),
    )


def _reduced(photo: Photo) -> Photo:
    """A small grey copy with the same centre, since the search reads it many times."""
    roi = Region.whole(photo).roi
    grey = photo.crop(*roi.placement(REDUCED_SIZE), REDUCED_SIZE).mean(0)
    top, left = (int((REDUCED_SIZE - 1) * (1 - n / roi.side) / 2) for n in photo.pixels.shape[:2])
    grey = grey[top : REDUCED_SIZE - top, left : REDUCED_SIZE - left, None]
    return Photo(np.rint(65535 * grey).astype(np.uint16))


def _enlarged(region: Region, photo: Photo) -> Region:
    """From the reduced copy back to the photo."""
    whole, (centre, side, angle) = Region.whole(photo).roi, region.roi
    factor = whole.side / REDUCED_SIZE
    centre = whole.centre + factor * (centre - Region.whole(region.photo).roi.centre)
    return Region(photo, Roi(centre, factor * side, angle), region.mirrored)


def _places(part: Photo, whole: Photo) -> Iterator[_Place]:
    """For each zoom, the place and angle in `whole` that best fit the middle of `part`."""
    own, other = Region.whole(part).roi, Region.whole(whole).roi
    middle = own._replace(side=min(part.width, part.height))
    shorter = min(whole.width, whole.height)
    aspect = min(other.side / shorter, LONGEST_SEARCH)
    disc = abs(_grid(SEARCH_SIZE)) < 0.5
    views = [Region(part, middle.turned(a), mirrored) for a in ANGLES for mirrored in (False, True)]
    templates = disc * np.array([pattern(view.grey(SEARCH_SIZE)) for view in views])
    for zoom in ZOOMS:
        size, step = 16 * math.ceil(SEARCH_SIZE * zoom * aspect / 16), shorter / SEARCH_SIZE / zoom
        scene = pattern(Region(whole, other._replace(side=size * step)).grey(size))
        scores = _correlation(scene, templates) / np.sqrt(_correlation(scene**2, disc) + 1)
        best, y, x = np.unravel_index(scores.argmax(), scores.shape)
        centre = other.centre + step * (complex(x, y) - (size - SEARCH_SIZE) / 2 * (1 + 1j))
        side = SEARCH_SIZE * step * own.side / middle.side
        _, (_, _, angle), mirrored = views[best]
        roi = Roi(centre, side, angle if mirrored else -angle)
        yield _Place(scores.max(), Region(part, own, mirrored), Region(whole, roi))


def _correlation(scene: Floats, templates: np.ndarray) -> np.ndarray:
    """At each place where a template lies within the scene's square."""
    spectrum = np.fft.rfft2(scene) * np.fft.rfft2(templates, scene.shape).conj()
    places = len(scene) - SEARCH_SIZE + 1
    return np.fft.irfft2(spectrum)[..., :places, :places]


def _refined(a: Region, b: Region) -> Region:
    """Moves, zooms and turns `b` onto `a` by Gauss-Newton steps, from coarse to fine."""
    for size in (SEARCH_SIZE, 2 * SEARCH_SIZE, SIZE):
        target, inside = pattern(a.grey(size)), a.inside(size)
        jacobian = size * (_slopes(target).conj() * _motions(size)).real
        for _ in range(STEPS):
            counted, residual = inside & b.inside(size), target - pattern(b.grey(size))
            step = np.linalg.lstsq(jacobian[counted], residual[counted], rcond=None)[0]
            x, y, zoom, turn = step.clip(-0.1, 0.1)  # A faint pattern can ask for any leap.
            centre = b.roi.centre + complex(x, y) * cmath.rect(*b.roi[1:])
            b = b._replace(roi=b.roi.scaled(1 + zoom).turned(turn)._replace(centre=centre))
    return b


def _slopes(plane: Floats) -> np.ndarray:
    """The gradient as x + iy, with a last axis to multiply `_motions` by."""
    down, across = np.gradient(plane)
    return np.asarray(across + 1j * down)[..., None]


def _motions(size: int) -> np.ndarray:
    """Where each pixel goes under a shift to the right, a shift down, a zoom and a turn."""
    grid = _grid(size)
    return np.stack(np.broadcast_arrays(1, 1j, grid, 1j * grid), -1)


def _grid(size: int) -> np.ndarray:
    """Each pixel's offset from the centre as x + iy, in sides."""
    steps = (np.arange(size) + 0.5) / size - 0.5
    return np.asarray(steps + 1j * steps[:, None])
