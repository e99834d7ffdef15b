"""Keeps a face's edit off the faces beside it that are to be left alone.

A photo does not say which of two heads is in front, so the one that is left alone gets all that
lies within its outline.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.faces.anatomy import CHIN, EAR_ROOTS, FOREHEAD
from fagans_fast.render.keep import VERTEX_REACH, smoothstep
from fagans_fast.retouch.edit import GAIN_PLANES, AnyEdit, Edit, Face, FacePlan, host_edit

Factors = Sequence[float]
"""As `Sliders.factors` gives them."""
# The planes of a gain that the skin's, the eyes' and the lips' factors scale.
PLANES = ([0, 1, 2, 5, GAIN_PLANES + 3], [6], [7, 8, 9])

# The landmarks end at the ears and below the hairline. As shares of the face's width and height.
EARS, BROW = 0.08, 0.15
SLACK = 0.02
"""As a share of the face's size: what the landmarks may be off by."""
CHROMA = 2
"""In pixels. A sample of a video's colour is shared this far."""
NEAR = 2.5
"""Faces whose centres lie further apart than this many times their two radii cannot touch."""
SAME = 0.2
"""In radii. Faces that agree this well in position and size are one."""
SAME_CHIN = 8
"""In the crop's pixels: how far apart two plans may put one face's chin."""
WARP_SLOPE = 0.15
"""How fast an offset may grow away from an outline: under half of a mesh's own limit."""
GAIN_FADE = 12
"""In the crop's pixels."""
_TURNS = np.linspace(0, 2 * np.pi, 32, endpoint=False)
DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)])


def with_neighbours(faces: Sequence[Face]) -> list[Face]:
    """Stores nearby faces in each edit, which must spare them even if it is rendered alone."""
    result = list(faces)
    if len(faces) < 2:
        return result
    points = _points(faces)
    circles = _circles(points)
    beside = _near(circles, circles) & ~_same(circles, circles)
    for index, (face, near) in enumerate(zip(faces, beside, strict=True)):
        if face.edit and near.any():
            edit = replace(face.edit, neighbours=_moved(points[near], face.edit.to_crop))
            result[index] = replace(face, edit=edit)
    return result


def spared(plans: Sequence[FacePlan], factors: Sequence[Factors]) -> list[AnyEdit | None]:
    """The edits, each masked out of any neighbour that has no edit, or has that part at 0."""
    faces, edits = [plan.face for plan in plans], [plan.edit for plan in plans]
    kinds = {edit and tuple(map(bool, own)) for edit, own in zip(edits, factors, strict=True)}
    absent = [_absent(edit, faces) if isinstance(edit, Edit) else () for edit in edits]
    if len(kinds) < 2 and not any(map(len, absent)):
        return edits
    points = _points(faces)
    circles = _circles(points)
    edited = np.array([edit is not None for edit in edits])
    wanted = (np.array(factors) > 0) & edited[:, None]
    # One face may be listed twice, from two plans, and have its edit in only one.
    counted = edited | ~_same(circles, circles[edited]).any(1)
    beside = _near(circles, circles) & counted & ~wanted.all(1)
    for index, edit in enumerate(edits):
        if edit is None:
            continue
        others = [(points[i], wanted[index] & ~wanted[i]) for i in np.flatnonzero(beside[index])]
        others += [(other, wanted[index]) for other in absent[index]]
        for other, parts in others:
            if parts.any():
                edit = _without(edit, _outline(other), parts)
        edits[index] = edit
    return edits


def confined(edit: AnyEdit, face: Face) -> AnyEdit:
    """The edit within the face's own outline only, for when someone is hidden behind it."""
    return _without(edit, face.landmarks[anatomy.OVAL, :2], np.ones(4, bool), inverted=True)


def are_near(points: Floats, other: Floats) -> bool:
    """Whether the faces of those landmarks could touch."""
    return bool(_near(_circles(points[None]), _circles(other[None])).any())


def _absent(edit: Edit, faces: Sequence[Face]) -> Sequence[Floats]:
    """The landmarks of those of the edit's neighbours that are not among the faces."""
    if not len(edit.neighbours):
        return []
    chins = _moved(np.array([face.landmarks[CHIN, :2] for face in faces]), edit.to_crop)
    missed = abs(edit.neighbours[:, CHIN, None] - chins).max(2).min(1) > SAME_CHIN
    if not missed.any():
        return []
    to_photo = np.linalg.inv(np.vstack([edit.to_crop, (0, 0, 1)]))[:2]
    return list(_moved(edit.neighbours[missed], to_photo))


def _circles(points: Floats) -> Floats:
    """x, y and radius, for each of a stack of landmarks."""
    oval = points[:, anatomy.OVAL, :2]
    centres = oval.mean(1)
    radii = np.linalg.norm(oval - centres[:, None], axis=2).max(1)
    return np.column_stack([centres, radii])


def _near(circles: Floats, others: Floats) -> np.ndarray:
    away = np.linalg.norm(circles[:, None, :2] - others[:, :2], axis=2)
    return np.asarray(away < NEAR * (circles[:, 2:] + others[:, 2]))


def _same(circles: Floats, others: Floats) -> np.ndarray:
    return np.asarray(abs(circles[:, None] - others).max(2) < SAME * circles[:, 2:])


def _points(faces: Sequence[Face]) -> Floats:
    return np.array([face.landmarks[:, :2] for face in faces])


def _moved(points: Floats, transform: Floats) -> Floats:
    moved: Floats = points @ transform[:, :2].T + transform[:, 2]
    return moved


def _outline(points: Floats) -> Floats:
    """Points whose convex hull is the face with its ears and forehead, and a margin."""
    across = np.subtract(*points[anatomy.CHEEKS])
    up = points[FOREHEAD] - points[CHIN]
    ears = points[EAR_ROOTS] + EARS * np.array([across, -across])[:, None]
    head = np.vstack([points, *ears, points[anatomy.HAIRLINE] + BROW * up])
    corners = head[(head @ DIRECTIONS).argmax(0)]
    margin = SLACK * np.hypot(*up) + CHROMA
    outline: Floats = corners + margin * DIRECTIONS.T
    return outline


def _sides(outline: Floats, to_grid: Floats, shape: Sequence[int]) -> tuple[Floats, Floats]:
    """For each side of the outline, a column's and a row's terms of the distance beyond it."""
    _, rows, columns = shape
    sides = (_moved(outline, to_grid) @ DIRECTIONS).max(0)
    across = np.outer(DIRECTIONS[0], np.arange(columns))
    down = np.outer(DIRECTIONS[1], np.arange(rows)) - sides[:, None]
    return across.astype(np.float32), down.astype(np.float32)


def _without(
    edit: AnyEdit, outline: Floats, parts: np.ndarray, *, inverted: bool = False
) -> AnyEdit:
    """`parts` says for shape, skin, eyes and lips whether it must stay out of the outline."""

    def room(to_grid: Floats, grid: Floats) -> Floats:
        """In cells. It is 0 at each vertex whose cells touch what must not change."""
        beyond = np.full(grid.shape[1:], -np.inf, np.float32)
        for x, y in zip(*_sides(outline, to_grid, grid.shape), strict=True):
            np.maximum(beyond, x + y[:, None], out=beyond)
        free: Floats = np.maximum((-beyond if inverted else beyond) - VERTEX_REACH, 0)
        return free

    if parts[0]:
        # A limit on each offset leaves alone those that had died down before the outline anyway.
        limits = WARP_SLOPE * room(edit.to_mesh, edit.mesh)
        lengths = np.maximum(np.hypot(*edit.mesh), 1e-9)
        edit = replace(edit, mesh=edit.mesh * np.minimum(limits / lengths, 1))
    fade = GAIN_FADE * float(np.hypot(*edit.to_gain[0, :2]) / np.hypot(*edit.to_crop[0, :2]))
    across, down = _sides(outline, edit.to_gain, edit.gain.shape)
    if not parts[1:].any() or (across.min(1) + down.min(1)).max() >= fade + VERTEX_REACH:
        return edit
    edit = host_edit(edit)
    gain, share = edit.gain.copy(), smoothstep(room(edit.to_gain, edit.gain) / fade)
    for planes, unwanted in zip(PLANES, parts[1:], strict=True):
        gain[[plane for plane in planes if unwanted and plane < len(gain)]] *= share
    return replace(edit, gain=gain)
