"""Compares a GPU's result with the CPU's on a drawn face, before it is given any photo."""

import numpy as np

from fagans_fast import _core
from fagans_fast.backends.base import Session
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.errors import DeviceError
from fagans_fast.faces.detector import FAR, NEAR
from fagans_fast.faces.requests import DetectionRequest, LandmarkRequest, Requests, Search
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.render.layers import Layer
from fagans_fast.render.renderer import RenderJob
from fagans_fast.retouch.appearance import AlignedFace, region_masks
from fagans_fast.retouch.edit import make_edit
from fagans_fast.retouch.planner import Planner

# For each region in turn: oval, skin, lips, eyes, brows and mouth.
COLOURS = [
    (190, 140, 115),
    (200, 150, 125),
    (160, 70, 80),
    (45, 35, 35),
    (70, 50, 40),
    (90, 30, 30),
]
# Several times what half precision explains. A fault shows as far more.
MAX_PIXELS, MAX_LEVELS = 1.0, 4


def drawn_face(points: Floats) -> Pixels:
    picture = np.full((_core.REGION_SIZE, _core.REGION_SIZE, 3), 90.0)
    for mask, colour in zip(region_masks(points), COLOURS, strict=True):
        picture += mask[..., None] * (colour - picture)
    picture = picture.repeat(2, 0).repeat(2, 1)
    return np.asarray(picture + np.random.default_rng(0).normal(0, 6, picture.shape), np.uint8)


def _positions(view: Roi) -> Search[Floats]:
    *detections, landmarks = yield Requests(
        [
            DetectionRequest(NEAR, view.scaled(1.5)),
            DetectionRequest(FAR, view.scaled(2)),
            LandmarkRequest(view.scaled(0.7)),
        ]
    )
    centres = [seen[0].roi.centre if seen else 0 for seen in detections]
    return np.concatenate([np.real(centres), np.imag(centres), landmarks.points.ravel()])


def results(session: Session, planner: Planner) -> tuple[Floats, Pixels]:
    """Where the face networks locate the drawn face, and how it looks retouched."""
    template = planner.finder.template
    photo = Photo(drawn_face(template.points))
    view = Roi(photo.width * (0.5 + 0.5j), photo.width)
    (positions,) = session.run_searches([(photo, _positions(view))])
    face = AlignedFace(photo, template.align(template.points), heal=True)
    (batch,) = session.run_appearance(planner.appearance, [face])
    layer = Layer.of(make_edit(face.alignment.to_crop, None, batch[0].gain(1)))
    retouched = photo.pixels.copy()
    session.render([RenderJob(photo, retouched, [layer], None)])
    return positions, retouched


def check_agreement(gpu: Session, cpu: Session, planner: Planner) -> None:
    (positions, picture), (true_positions, true_picture) = (
        results(gpu, planner),
        results(cpu, planner),
    )
    pixels = abs(positions - true_positions).max()
    levels = np.percentile(abs(picture.astype(int) - true_picture), 99.9)
    if not (pixels <= MAX_PIXELS and levels <= MAX_LEVELS):
        raise DeviceError(
            f"in its self-test it differs from the CPU by {pixels:.1f} px and {levels:.0f} levels"
        )
