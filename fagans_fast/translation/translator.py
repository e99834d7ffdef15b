"""Plans a translation as an ordinary edit: a patch and a mesh, for the renderer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fagans_fast.backends.base import Session
from fagans_fast.backends.cpu import CpuBackend
from fagans_fast.base.arrays import Floats
from fagans_fast.base.checks import check_choice
from fagans_fast.base.parallel import thread_count
from fagans_fast.faces.alignment import Template
from fagans_fast.faces.finder import FaceFinder, FoundFace
from fagans_fast.image.photo import AnyPhoto, Photo, host_photo
from fagans_fast.image.roi import towards
from fagans_fast.models.bundle import ModelName
from fagans_fast.models.network import Network, Shapes
from fagans_fast.models.shipped import open_model
from fagans_fast.options import EngineOptions, resolve
from fagans_fast.pipeline import Pipeline
from fagans_fast.retouch.edit import GAIN_PLANES, Edit, Face, FacePlan
from fagans_fast.retouch.policy import Selection, select, shape_allowance
from fagans_fast.translation.regions import REGION_COUNT, SIZE, regions
from fagans_fast.translation.targets import TARGETS

# The patch has up to this many times the resolution of the network's crop.
MAX_ZOOM = 4
CELL = 2
"""The mesh's spacing, in the crop's pixels."""
# At the highest strength this stays well below 1, where folds begin.
MAX_SLOPE = 0.45
# Without it, the slightest change to black or white would take an alpha of 1.
SLACK = 0.03
ANY_SIZE = (3, "rows", "columns")
INPUTS: Shapes = {
    "crop": (3, SIZE, SIZE),
    "regions": (REGION_COUNT, SIZE, SIZE),
    "target": (len(TARGETS),),
    "fine": ANY_SIZE,
}
OUTPUTS: Shapes = {"painted": ANY_SIZE, "flow": (2, SIZE, SIZE)}


def min_alpha_patch(before: Floats, after: Floats) -> Floats:
    """The RGBA patch with the lowest alpha that blends `before` into `after`.

    A low alpha lets the photo's finer detail through, so pores survive.
    """
    change = after.clip(0, 1) - before
    headroom = np.where(change > 0, 1 - before, before) + SLACK
    alpha = (np.abs(change) / headroom).max(0, keepdims=True)
    colour = before + change / np.maximum(alpha, 1e-6)
    return np.concatenate([colour.clip(0, 1), alpha])


def _flow_to_mesh(flow: Floats) -> Floats:
    """Subsamples the flow, and scales it down if it is steep enough to fold."""
    mesh = flow[:, ::CELL, ::CELL] / CELL
    steepest = max(float(np.abs(np.diff(mesh, axis=axis)).max()) for axis in (1, 2))
    return mesh * (MAX_SLOPE / max(steepest, MAX_SLOPE))


class Translator(Pipeline):
    """Makes the edit `to`, one of `TARGETS`. It has `Enhancer`'s methods, except `stream`.

    `model` is a folder from `fagans-train`. The built-in one is non-commercial.
    """

    def __init__(self, to: str, model: ModelName | None = None, threads: int | None = None) -> None:
        check_choice("to", to, TARGETS)
        resolve({"threads": threads}, EngineOptions)
        bundle, finder = open_model("translator", model), FaceFinder()
        backend = CpuBackend(finder.networks, "a Translator runs on the CPU")
        super().__init__(bundle, to, thread_count(threads), finder, backend)
        self._template = Template.of(bundle, SIZE)
        self._generator = Network(bundle, "translator.onnx", self.threads).expect(INPUTS, OUTPUTS)
        self._target = np.array([[name == to for name in TARGETS]], np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Translator, (self.method, self.model.folder.absolute(), self.threads)

    def plan_faces(
        self,
        session: Session,
        photos: Sequence[AnyPhoto],
        found: Sequence[Sequence[FoundFace]],
        selection: Selection,
    ) -> list[list[FacePlan]]:
        return [
            [self._plan_face(host_photo(photo), face) for face, _ in select(faces, selection)]
            for photo, faces in zip(photos, found, strict=True)
        ]

    def _plan_face(self, photo: Photo, face: Face) -> FacePlan:
        if reason := face.skipped or face.reduced:  # A patch needs exact landmarks.
            return FacePlan(replace(face, skipped=reason, reduced=None))
        alignment = self._template.align(face.landmarks)
        zoom = min(max(round(abs(alignment.scale)), 1), MAX_ZOOM)
        scale, shift = alignment.placement(1 / zoom)
        fine = photo.crop(scale, shift, zoom * SIZE)
        translated, flow = self._generator(
            crop=photo.crop(alignment.scale, alignment.shift, SIZE)[None],
            regions=regions(alignment.points)[None],
            target=self._target,
            fine=fine[None],
        )
        planes = np.zeros((GAIN_PLANES + 4, *fine.shape[1:]), np.float32)
        planes[GAIN_PLANES:] = min_alpha_patch(fine, translated[0])
        frontal, reason = shape_allowance(face.pose)
        edit = Edit(
            to_crop=alignment.to_crop,
            to_mesh=towards(alignment.scale * CELL, alignment.shift),
            mesh=frontal * _flow_to_mesh(flow[0]),
            to_gain=towards(scale, shift),
            gain=planes,
        )
        return FacePlan(replace(face, reduced=reason if flow.any() else None), edit)
