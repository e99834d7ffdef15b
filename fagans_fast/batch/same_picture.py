"""Tells another export of a picture, perhaps cropped, turned or mirrored, from another picture."""

import cmath
import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fagans_fast.faces.search import FaceFinder
from fagans_fast.faces.square import Square
from fagans_fast.patterns import Region, is_alike, pattern
from fagans_fast.photo import Photo

SIZE, SEARCH_SIZE = 128, 32
ZOOMS = 1.04 ** np.arange(29)
"""The steps by which a crop is looked for, down to a third of the picture's shorter side."""
LONGEST_SEARCH = 3
"""In shorter sides. A panorama's ends are left out."""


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
        for a, b in _overlays(new, old)
    )


def is_same_recording(new: Sequence[Photo], old: Sequence[Photo]) -> bool:
    """By frames from the same moments of both."""
    return len(new) == len(old) > 0 and all(map(is_same_picture, new, old))


@cache
def _finder() -> FaceFinder:
    return FaceFinder()


def _faces(photo: Photo) -> list[Region]:
    found = (seen.landmarks for seen in _finder()(photo, min_face=None, best=True))
    return [Region.of_face(photo, face.points, face.square.angle) for face in found]


def _large(faces: list[Region]) -> list[Region]:
    """A small face in the background may be found in one export and not in the next."""
    largest = max((face.square.side for face in faces), default=0)
    return [face for face in faces if 2 * face.square.side >= largest]


def _match(a: Region, b: Region) -> bool:
    counted = a.inside(SIZE) & b.inside(SIZE)
    return is_alike(a.grey(SIZE), b.grey(SIZE), counted, min(a.square.side, b.square.side))


def _have_same_faces(fewer: list[Region], more: list[Region]) -> bool:
    """A crop may leave people out."""

    def has_twin(face: Region) -> bool:
        place = face.square.centre / face.photo.width
        nearest = sorted(more, key=lambda one: abs(one.square.centre / one.photo.width - place))
        return any(_match(face, o._replace(mirrored=m)) for o in nearest for m in (False, True))

    return bool(fewer) and all(map(has_twin, _large(fewer)))


def _overlays(new: Photo, old: Photo) -> Iterator[tuple[Region, Region]]:
    """The ways in which the two might show one scene."""
    a, b = Region.whole(new), Region.whole(old)
    for quarters in range(4):
        for mirrored in (False, True):
            yield a, Region(old, b.square.turned(quarters * math.pi / 2), mirrored)
    yield a, _located(a, b)
    yield _located(b, a), b


def _parts(own: Region, other: Region, face: Region) -> tuple[Region, Region]:
    """A face's place in the overlay's one half, and the same place in the other."""
    share = face.square.side / own.square.side
    offset = (face.square.centre - own.square.centre) / cmath.rect(*own.square[1:])
    if own.mirrored != other.mirrored:
        offset = -offset.conjugate()
    centre = other.square.centre + offset * cmath.rect(*other.square[1:])
    return (
        own._replace(square=face.square._replace(angle=own.square.angle)),
        other._replace(square=other.square.scaled(share)._replace(centre=centre)),
    )


def _located(part: Region, whole: Region) -> Region:
    """Where the one photo would lie in the other, if it were cropped from it."""
    own, shorter = (min(one.photo.width, one.photo.height) for one in (part, whole))
    middle = pattern(Region(part.photo, part.square._replace(side=own)).grey(SEARCH_SIZE))
    aspect = min(whole.square.side / shorter, LONGEST_SEARCH)

    def best_place(zoom: float) -> tuple[float, Square]:
        size, step = 16 * math.ceil(SEARCH_SIZE * zoom * aspect / 16), shorter / SEARCH_SIZE / zoom
        scene = pattern(Region(whole.photo, whole.square._replace(side=size * step)).grey(size))
        scores = np.einsum("yxij,ij->yx", sliding_window_view(scene, middle.shape), middle)
        y, x = np.unravel_index(scores.argmax(), scores.shape)
        offset = complex(x, y) - (size - SEARCH_SIZE) / 2 * (1 + 1j)
        side = SEARCH_SIZE * step * part.square.side / own
        return scores.max(), Square(whole.square.centre + step * offset, side)

    return Region(whole.photo, max(map(best_place, ZOOMS), key=lambda found: found[0])[1])
