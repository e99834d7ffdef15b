"""Turns planned edits, the sliders and the `keep` mask into layers."""

from collections.abc import Iterable, Mapping
from typing import Any

from fagans_fast.base.checks import check_face_numbers
from fagans_fast.options import PerFace, Sliders
from fagans_fast.render.keep import keep_mask, pin_near
from fagans_fast.render.layers import Layer
from fagans_fast.render.neighbours import spared
from fagans_fast.retouch.edit import FacePlan


class RenderSettings:
    """For photos of one width and height. They are checked before any work is done."""

    def __init__(
        self, size: tuple[int, int], sliders: Sliders, per_face: PerFace = None, keep: Any = None
    ) -> None:
        if not isinstance(per_face, Mapping | None):
            raise TypeError(f"per_face must look like {{0: {{'strength': 0.5}}}}, not {per_face!r}")
        self._size, self._sliders = size, sliders
        self._own = {index: sliders.changed(own) for index, own in (per_face or {}).items()}
        self.keep = None if keep is None else keep_mask(keep, size[1], size[0])

    def layers(self, plans: Iterable[FacePlan]) -> list[Layer]:
        """One for each face that changes."""
        plans = list(plans)
        for face, _ in plans:
            if face.image_size != self._size:
                planned, given = ("{} x {}".format(*size) for size in (face.image_size, self._size))
                raise ValueError(
                    f"edits were planned for {planned} pixels, but the image has {given}"
                )
        check_face_numbers("per_face", self._own, [face.index for face, _ in plans])
        plans.sort(key=lambda plan: plan.face.box)  # Floats add up differently in another order.
        factors = [self._own.get(face.index, self._sliders).factors for face, _ in plans]
        return [
            Layer.of(edit if self.keep is None else pin_near(edit, self.keep), own)
            for edit, own in zip(spared(plans, factors), factors, strict=True)
            if edit is not None and any(own)
        ]
