"""Applies planned edits to pixels."""

from collections.abc import Iterable, Mapping

import numpy as np

from fagans_fast import _core
from fagans_fast.arrays import Pixels
from fagans_fast.edit import Face
from fagans_fast.keep import pin_near
from fagans_fast.options import Sliders, check_face_numbers
from fagans_fast.photo import Photo

PerFace = Mapping[int, Mapping[str, float]] | None


def sliders_by_face(sliders: Sliders, per_face: PerFace) -> dict[int, Sliders]:
    if per_face is None:
        return {}
    if not isinstance(per_face, Mapping):
        raise TypeError(f"per_face must look like {{0: {{'strength': 0.5}}}}, not {per_face!r}")
    return {index: sliders.changed(settings) for index, settings in per_face.items()}


def render_faces(
    photo: Photo,
    target: Pixels,
    faces: Iterable[Face],
    sliders: Sliders,
    per_face: PerFace,
    keep: Pixels | None,
    backend: str,
) -> bool:
    """Fills `target`, and says whether any edit was applied."""
    faces = _checked(faces, (photo.width, photo.height))
    own = sliders_by_face(sliders, per_face)
    check_face_numbers("per_face", own, [face.index for face in faces])
    edits = []
    # Floats add up differently in another order.
    for face in sorted(faces, key=lambda face: face.box):
        amounts = own.get(face.index, sliders).amounts()
        if face.edit is not None and any(amounts):
            edit = face.edit if keep is None else pin_near(face.edit, keep)
            edits.append((edit.to_mesh, edit.mesh, edit.to_gain, edit.gain, amounts))

    source = photo.pixels
    if np.may_share_memory(source, target) and not _same_pixels(source, target):
        source = source.copy()
    _core.render(
        source, target, edits, keep=keep, bgr=photo.bgr, backend=backend, threads=photo.threads
    )
    return bool(edits)


def _same_pixels(a: Pixels, b: Pixels) -> bool:
    return a.ctypes.data == b.ctypes.data and a.strides == b.strides


def _checked(faces: Iterable[Face], size: tuple[int, int]) -> list[Face]:
    listed = list(faces) if isinstance(faces, Iterable) else [None]
    checked = [face for face in listed if isinstance(face, Face)]
    if len(checked) < len(listed):
        raise TypeError("edits must be a list of the faces that plan() returned")
    for face in checked:
        if face.image_size != size:
            raise ValueError(
                "edits were planned for an image of {} x {} pixels, but this one has {} x {}".format(
                    *face.image_size, *size
                )
            )
    return checked
