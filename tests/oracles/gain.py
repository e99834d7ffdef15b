"""The gain of `csrc/appearance/`, in double precision on whole planes. Shapes are (plane, y, x)."""

import numpy as np
from scipy import ndimage

BLACK, NEAR, FAR, REGION_SIZE = 0.03, 1.6, 2.5, 112


def blur(planes, sigma):
    return ndimage.gaussian_filter(planes, sigma, mode="nearest", truncate=3, axes=(-2, -1))


def local_mean(planes, weight, sigma):
    return blur(planes * weight, sigma) / blur(weight, sigma)


def overall_mean(planes, weight):
    return (planes * weight).sum((-2, -1), keepdims=True) / (
        weight.sum((-2, -1), keepdims=True) + 1e-3
    )


def blocks(planes, size):
    step = planes.shape[-1] // size
    return planes.reshape(*planes.shape[:-2], size, step, size, step)


def shrink(planes, size):
    return blocks(planes, size).mean((-3, -1))


def enlarge(planes, size):
    if planes.ndim == 3:
        return np.array([enlarge(plane, size) for plane in planes])
    return ndimage.zoom(planes, size / len(planes), order=1, mode="nearest", grid_mode=True)


def smooth_step(x):
    x = x.clip(0, 1)
    return 3 * x**2 - 2 * x**3


def unless_edge(difference, limit):
    return difference * np.exp(-((difference / limit) ** 2))


def chroma(colour):
    return colour - colour.mean(0)


def mole_mask(log):
    """Dots that are darker, or much brighter, than their surroundings in all four directions."""
    mix, unit = 1.6 * log[0] - 0.43 * log[1], log.shape[-1] // REGION_SIZE
    steps = np.array([(0, 3), (3, 0), (2, 2), (2, -2)]) * unit // 2
    around = np.array([np.roll(mix, s, (0, 1)) + np.roll(mix, -s, (0, 1)) for s in steps]) / 2
    contrast = np.maximum(around.min(0) - mix, (mix - around.max(0)) / 2)
    dots = blocks(smooth_step((contrast - 0.06) / 0.03), REGION_SIZE).max((1, 3))
    return ndimage.maximum_filter(np.pad(dots[3:-3, 3:-3], 3), 3)


def skin_weight(colour, region):
    """The region, less what is far from its mean colour."""
    weight = region
    for _ in range(2):
        offset = colour - overall_mean(colour, weight)
        brightness, hue = offset.mean(0) ** 2 / 0.49, (chroma(offset) ** 2).sum(0) / 0.09
        weight = region * np.exp(-(brightness**2) - hue**2)
    return weight


def compute_gain(
    crop, exposure, regions, amounts, strengths, masks=None, healing=0, blemish_share=1, share=1
):
    """All ten planes, over the whole crop."""
    crop, regions, size = np.float64(crop), np.float64(regions), crop.shape[-1]
    oval, region, lips, eyes, brows, mouth = regions
    pore_sigma = {224: 0.7, 448: 1.3}[size]
    unhealed = np.log((crop * exposure).clip(0, 1) + BLACK)
    log = blur(unhealed + healing, pore_sigma)

    small = shrink(log, REGION_SIZE)
    if masks is None:
        weight, visible = skin_weight(small, region), oval
    else:
        weight = skin_weight(small, masks[0]) * (1 - mole_mask(blur(unhealed, pore_sigma)))
        visible = oval * masks[1]
    small_luma, skin_colour = small.mean(0), overall_mean(small, weight)
    near = local_mean(small_luma, weight + 0.01, NEAR)
    clean = (weight + 0.01) * (1 / (1 + ((small_luma - near) / 0.03) ** 4) + 1e-3)
    clean_luma = local_mean(small_luma, clean, NEAR)
    level = local_mean((np.exp(small).mean(0) - BLACK) / exposure, clean, NEAR)
    roughness = blur((small_luma - near) ** 2 * weight, NEAR)
    far = enlarge(local_mean(shrink(small, 56), shrink(weight, 56) + 1e-3, FAR), size)
    skin, visible = enlarge(blur(weight, 0.7), size), enlarge(visible, size)

    luma, near = log.mean(0), enlarge(near, size)
    fine, wide, tint = luma - near, near - far.mean(0), chroma(log - far)
    spots, bumps, shadows, shine, blotches, hollows, flushes = enlarge(np.float64(amounts), size)
    lift = hollows * unless_edge(np.maximum(skin_colour.mean() - far.mean(0), 0), 0.5)

    def shading(wide):
        return lift - unless_edge(wide, 0.5) * np.where(wide < 0, 0.6 * shadows, 0.5 * shine)

    evening = (
        shading(wide)
        - unless_edge(fine, 0.35) * np.where(fine < 0, 0.9 * spots, 0.8 * bumps)
        - unless_edge(tint, 0.25) * 0.7 * blotches
        - unless_edge(chroma(far - skin_colour), 0.15) * flushes
        + healing
    )
    tone_shift = overall_mean(evening, skin**2 * enlarge(oval, size) * crop)
    clean_shading = shading(enlarge(clean_luma, size) - far.mean(0)) - tone_shift.mean()

    lash_depth, whites, brow_depth, lip_colour, lip_depth, sparkle, teeth = strengths
    eye_luma = overall_mean(small_luma, blur(eyes, 0.6))
    lashes = enlarge(np.minimum(2 * blur(eyes, 1.2), 1), size)
    eyes, brows = enlarge(blur(eyes, 0.6), size), enlarge(blur(brows, 1), size)
    darkness = (fine + wide).clip(-0.8, 0)
    eye_gain = (
        darkness * (0.35 * lash_depth * lashes + 0.3 * brow_depth * brows)
        + 0.4 * whites * (luma - eye_luma).clip(0, 0.6) * eyes
        + 0.5 * sparkle * fine.clip(-0.3 * (1 - eyes), 0.3) * (lashes + brows)
    )

    redness, stain = (tint[0] - tint[1]).clip(0, 0.3), (log[1] - log[2]).clip(0, 0.3)
    lip_gain = enlarge(blur(lips, 0.7), size) * (
        0.25 * lip_depth * darkness
        + 0.9 * lip_colour * np.multiply.outer((0.5, -0.35, -0.15), redness)
    )
    enamel = smooth_step((fine + wide + 0.6) / 0.4) * smooth_step(1 - redness / 0.08)
    whitening = 0.08 + np.multiply.outer((-0.1, 0, 0.4), stain)
    return np.array(
        [
            *(share * skin * (evening - tone_shift - clean_shading)),
            enlarge(level, size),
            blemish_share * np.sqrt(enlarge(roughness, size)),
            share * skin * clean_shading,
            share * visible * eye_gain,
            *(share * visible * (lip_gain + teeth * enlarge(mouth, size) * enamel * whitening)),
        ]
    )
