"""The region masks that are the translator network's second input."""

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.retouch.appearance import region_masks

SIZE = _core.REGION_SIZE
OVAL, SKIN, LIPS, EYES, BROWS, MOUTH, NOSE, CHEEKS = range(8)
REGION_COUNT = 8
# The landmarks end half way up the forehead, but an edit must cover all of it.
FOREHEAD_STRETCH = 1.4
CLOSED_LIP_GAP = 1.3
"""In pixels. Lips that are closer than this show no teeth."""
_PIXELS = np.arange(SIZE, dtype=np.float32)


def _soft_ellipse(centre: Floats, radius_x: float, radius_y: float) -> Floats:
    """1 in the middle of an ellipse, fading to 0 at its edge."""
    x, y = (_PIXELS - centre[0]) / radius_x, (_PIXELS[:, None] - centre[1]) / radius_y
    inset = np.clip(2 * (1 - np.hypot(x, y)), 0, 1)
    return np.asarray(inset * inset * (3 - 2 * inset), np.float32)


def regions(points: Floats) -> Floats:
    """(REGION_COUNT, SIZE, SIZE). `points` are in the pixels of a crop of that size."""
    points = points[:, :2].copy()
    eye_level = points[anatomy.OUTER_EYE_CORNERS, 1].mean()
    rise = np.maximum(eye_level - points[anatomy.OVAL, 1], 0)
    points[anatomy.OVAL, 1] -= (FOREHEAD_STRETCH - 1) * rise
    masks = region_masks(2 * points + 0.5)
    # The mouth's mask has a margin, which on closed lips would leave a stripe without lipstick.
    gap = np.linalg.norm(np.subtract(*points[list(anatomy.EXPRESSION["mouth opening"])]))
    closed = masks[MOUTH] * np.clip(2 - gap / CLOSED_LIP_GAP, 0, 1)
    masks[LIPS] += closed
    masks[MOUTH] -= closed
    wings = points[list(anatomy.FEATURES["nose width"])]
    bridge, base = points[list(anatomy.FEATURES["nose length"])]
    middle = 0.7 * wings.mean(0) + 0.2 * bridge + 0.1 * base
    nose = _soft_ellipse(middle, 0.23 * SIZE, 0.2 * SIZE) * (1 - masks[LIPS:].max(0))
    # The skin tone is measured below the eyes and above any beard.
    cheeks = masks[SKIN] * _soft_ellipse(middle, 0.34 * SIZE, 0.11 * SIZE)
    return np.concatenate([masks, [nose, cheeks]])
