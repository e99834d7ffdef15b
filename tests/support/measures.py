"""What tests measure on pictures and edits."""

import cv2
import numpy as np

from fagans_fast.faces import anatomy
from tests.oracles.render import offsets

CHEEK = 50


def difference(a, b):
    return abs(a.astype(float) - b)


def outline_mask(face, outline, shape):
    corners = face.landmarks[outline, :2].round().astype(np.int32)
    return cv2.fillPoly(np.zeros(shape[:2], np.uint8), [corners], 1)


def skin_mask(face, shape):
    features = sum(
        outline_mask(face, o, shape) for o in (anatomy.LIPS, *anatomy.EYES, *anatomy.BROWS)
    )
    skin = outline_mask(face, anatomy.OVAL, shape) & (features == 0)
    return cv2.erode(skin, np.ones((int(face.size / 15),) * 2, np.uint8)) > 0


def mean_lab(image, mask):
    return cv2.cvtColor(np.float32(image[mask].mean(0) / 255)[None, None], cv2.COLOR_RGB2Lab)[0, 0]


def cheek(face, radius):
    x, y = face.landmarks[CHEEK, :2].astype(int)
    return np.s_[y - radius : y + radius, x - radius : x + radius]


def fine_contrast(image, sigma=1.5):
    grey = np.log(np.atleast_3d(image).mean(2) + 5)
    return grey - cv2.GaussianBlur(grey, (0, 0), sigma)


def carried(edit, points):
    """Where the warp takes points (N, 2) of the photo."""
    start = points.T[:, None]
    moved = start
    for _ in range(30):
        moved = start - offsets(edit.to_mesh, edit.mesh, moved)
    return moved[:, 0].T


def span_changes(face, spans):
    """The share by which the warp changes each named distance."""
    ends = face.landmarks[np.ravel(list(spans.values())), :2]
    before, after = (
        np.linalg.norm(p[::2] - p[1::2], axis=1) for p in (ends, carried(face.edit, ends))
    )
    # A closed mouth has no opening to take a share of.
    return dict(zip(spans, abs(after - before) / np.maximum(before, face.size / 1000), strict=True))
