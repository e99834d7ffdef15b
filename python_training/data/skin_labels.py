"""Pseudo-labels for skin, from a crop's landmarks and colours, refined by GrabCut.

The labels are noisy, and too slow to compute in the product. A network that is trained on thousands
of them makes fewer mistakes than they do.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from fagans_fast._core import REGION_SIZE
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from python_training.data.frame import CHIN, TOP

UNKNOWN = 0.5
UPPER_ARC = np.roll(anatomy.OVAL, 7)[:15]
JAW_CORNERS = [58, 288]


def _polygon_mask(*outlines: Floats, grow: int = 0) -> NDArray[np.bool_]:
    mask = np.zeros((REGION_SIZE, REGION_SIZE), np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [np.rint(outline * 16).astype(np.int32)], (1,), shift=4)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(grow) + 1,) * 2)
    return np.asarray((cv2.dilate if grow > 0 else cv2.erode)(mask, disc) > 0)


def skin_label(crop: Floats, landmarks: Floats) -> Floats:
    """(1, 112, 112): 1 for skin, 0 for anything else, or `UNKNOWN`."""
    points = (landmarks[:, :2] - 0.5) / 2
    down = points[CHIN] - points[TOP]
    arc, (left, right) = points[UPPER_ARC], points[JAW_CORNERS]
    forehead = np.vstack([arc, arc[::-1] - 0.27 * down])
    flare = 0.1 * (right - left)
    neck = np.stack([left, right, right + flare + 0.7 * down, left - flare + 0.7 * down])
    oval, core = _polygon_mask(points[anatomy.OVAL]), _polygon_mask(points[anatomy.OVAL], grow=-5)
    possible = _polygon_mask(points[anatomy.OVAL], forehead, neck, grow=1)
    outlines = [points[outline] for outline in (anatomy.LIPS, *anatomy.EYES, *anatomy.BROWS)]
    features = _polygon_mask(*outlines, grow=1)

    colour = cv2.resize(crop.transpose(1, 2, 0), oval.shape, interpolation=cv2.INTER_AREA)
    log = np.log(colour + 0.03)
    middle = core & ~_polygon_mask(*outlines, grow=3)
    middle[: int(points[anatomy.EYES, 1].max())] = False  # A fringe may hide all above the eyes.
    offset = log - np.median(log[middle if middle.any() else oval], axis=0)
    luma = offset.mean(2)
    chroma = np.linalg.norm(offset - luma[..., None], axis=2)
    roughness = cv2.GaussianBlur(abs(luma - cv2.medianBlur(luma, 5)), (0, 0), 1.5)
    skin_coloured = (chroma < 0.16) & (luma > -0.6) & (luma < 0.5)
    smooth = roughness < 0.03

    seeds = np.full(oval.shape, cv2.GC_PR_BGD, np.uint8)
    seeds[~possible & ~(skin_coloured & smooth)] = cv2.GC_BGD  # Ears and shoulders stay undecided.
    seeds[(oval | possible & smooth) & skin_coloured & ~features] = cv2.GC_PR_FGD
    seeds[middle & skin_coloured & (luma > -0.3)] = cv2.GC_FGD
    if (seeds == cv2.GC_FGD).sum() < 20:
        return np.full((1, *oval.shape), UNKNOWN, np.float32)
    cv2.setRNGSeed(0)
    models = np.zeros((2, 1, 65))
    samples = np.rint(colour.clip(0, 1) * 255).astype(np.uint8)
    cv2.grabCut(samples, seeds, (0, 0, 0, 0), models[0], models[1], 2, cv2.GC_INIT_WITH_MASK)
    cut = np.isin(seeds, (cv2.GC_FGD, cv2.GC_PR_FGD)) & possible
    _, components = cv2.connectedComponents((cut | core).astype(np.uint8), connectivity=4)
    skin = cut & np.isin(components, components[core]) & (luma > -1) & (chroma < 0.35)
    skin |= middle & smooth & (luma > -0.7) & (chroma < 0.45)

    # Hard light, and the shine on dark skin, give a face two colours, which GrabCut separates. So a
    # pixel is labelled as not skin only where that is clear.
    textured = roughness > 0.045
    clearly_not_skin = np.where(
        oval, (luma < -0.55) & textured | (luma < -1.3), textured | (luma < -1.1) | (chroma > 0.3)
    )
    uncertain = ~skin & ~clearly_not_skin | skin & ~core & textured
    if skin[middle].mean() < 0.7:
        uncertain |= oval & ~skin
    label = np.where(possible & uncertain, UNKNOWN, skin).astype(np.float32)
    label[features] = 0
    return label[None]
