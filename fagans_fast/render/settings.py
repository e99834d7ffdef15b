"""Turns planned edits and the caller's settings into what the renderer takes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from fagans_fast.base.arrays import Floats
from fagans_fast.image.photo import Photo
from fagans_fast.options import SLIDER_NAMES, Sliders, check_face_numbers
from fagans_fast.render.keep import keep_mask, pin_near
from fagans_fast.render.neighbours import spared
from fagans_fast.retouch.edit import Edit, Face, checked_faces

PerFace = Mapping[int, Mapping[str, float]] | None
Layer = tuple[Floats, Floats, Floats, Floats, list[float]]


class RenderOptions(TypedDict, total=False):
    """See `fagans_fast.enhance`."""

    geometry: float
    appearance: float
    skin: float
    eyes: float
    lips: float
    per_face: PerFace
    keep: Any


class RenderSettings:
    """One call's options, checked before any work is done."""

    def __init__(self, photo: Photo, strength: float, options: RenderOptions) -> None:
        sliders: dict[str, Any] = dict(options)
        per_face, keep = sliders.pop("per_face", None), sliders.pop("keep", None)
        if unknown := sliders.keys() - SLIDER_NAMES:
            raise TypeError(f"there is no option {min(unknown)!r}")
        if not isinstance(per_face, Mapping | None):
            raise TypeError(f"per_face must look like {{0: {{'strength': 0.5}}}}, not {per_face!r}")
        self._size = (photo.width, photo.height)
        self._sliders = Sliders(strength, **sliders)
        self._own = {index: self._sliders.changed(own) for index, own in (per_face or {}).items()}
        self.keep = None if keep is None else keep_mask(keep, photo.height, photo.width)

    def layers(
        self, faces: Iterable[Face], fetch: Callable[[Edit], Edit] = lambda edit: edit
    ) -> list[Layer]:
        """One for each face that changes. `fetch` is the processor's, if gains are on the GPU."""
        faces = self._checked(faces)
        check_face_numbers("per_face", self._own, [face.index for face in faces])
        faces.sort(key=lambda face: face.box)  # Floats add up differently in another order.
        amounts = [self._own.get(face.index, self._sliders).amounts() for face in faces]
        layers = []
        for edit, own in zip(spared(faces, amounts, fetch), amounts, strict=True):
            if edit is not None and any(own):
                edit = edit if self.keep is None else pin_near(edit, self.keep)
                layers.append((edit.to_mesh, edit.mesh, edit.to_gain, edit.gain, own))
        return layers

    def _checked(self, edits: Iterable[Face]) -> list[Face]:
        faces = checked_faces(edits)
        for face in faces:
            if face.image_size != self._size:
                planned, given = ("{} x {}".format(*size) for size in (face.image_size, self._size))
                raise ValueError(
                    f"edits were planned for {planned} pixels, but the image has {given}"
                )
        return faces
