"""The masks that tell a translator where the features are."""

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.retouch.appearance import region_masks

SIZE = _core.REGION_SIZE
OVAL, SKIN, LIPS, EYES, BROWS, MOUTH, NOSE, CHEEKS = range(8)
REGION_COUNT = 8
# The mesh ends half way up the forehead, and an edit must not.
FOREHEAD_STRETCH = 1.4
SHUT = 1.3
"""In pixels. Lips that are closer than this show no teeth."""
_PIXELS = np.arange(SIZE, dtype=np.float32)


def _blob(centre: Floats, across: float, down: float) -> Floats:
    """1 in the middle of an ellipse, fading to 0 at its edge."""
    x, y = (_PIXELS - centre[0]) / across, (_PIXELS[:, None] - centre[1]) / down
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
    shut = masks[MOUTH] * np.clip(2 - gap / SHUT, 0, 1)
    masks[LIPS] += shut
    masks[MOUTH] -= shut
    wings = points[list(anatomy.FEATURES["nose width"])]
    bridge, base = points[list(anatomy.FEATURES["nose length"])]
    middle = 0.7 * wings.mean(0) + 0.2 * bridge + 0.1 * base
    nose = _blob(middle, 0.23 * SIZE, 0.2 * SIZE) * (1 - masks[LIPS:].max(0))
    # Below the eyes and above any beard, skin shows its own tone.
    cheeks = masks[SKIN] * _blob(middle, 0.34 * SIZE, 0.11 * SIZE)
    return np.concatenate([masks, [nose, cheeks]])
