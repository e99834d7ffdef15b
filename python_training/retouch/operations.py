"""The skin and feature operations of `csrc/appearance/`, for 224 px crops."""

import torch
from torch import Tensor
from torch.nn import functional

from fagans_fast.retouch.healing import BLACK
from python_training.retouch.filters import (
    blur,
    constant,
    enlarge,
    grey,
    halve,
    mean_over,
    smooth_step,
    weighted_blur,
)

NEAR, FAR = 1.6, 2.5
LIP_TINT = (0.5, -0.35, -0.15)


def normal_exposure(crop: Tensor, regions: Tensor) -> Tensor:
    skin = grey(mean_over(halve(crop), regions[:, 1:2]))
    return (0.5 / skin).clamp(1, 16)


def expose(crop: Tensor, exposure: Tensor) -> Tensor:
    return (crop * exposure).clamp(0, 1)


def _suppress_edges(difference: Tensor, limit: float) -> Tensor:
    return difference * torch.exp(-((difference / limit) ** 2))


def _refine_skin_mask(colour: Tensor, region: Tensor) -> Tensor:
    skin = region
    for _ in range(2):
        offset = colour - mean_over(colour, skin)
        chroma = (offset - grey(offset)).square().sum(1, keepdim=True)
        skin = region * torch.exp(-((grey(offset) ** 2 / 0.49) ** 2) - (chroma / 0.09) ** 2)
    return skin


def _mole_mask(log: Tensor) -> Tensor:
    mix, steps = 1.6 * log[:, :1] - 0.43 * log[:, 1:2], ((0, 3), (3, 0), (2, 2), (2, -2))
    pairs = [mix.roll((y, x), (2, 3)) + mix.roll((-y, -x), (2, 3)) for y, x in steps]
    lowest, highest = (torch.stack(pairs) / 2).aminmax(dim=0)
    found = smooth_step((torch.maximum(lowest - mix, 0.5 * (mix - highest)) - 0.06) / 0.03)
    inner = functional.pad(functional.max_pool2d(found, 2)[..., 3:-3, 3:-3], (3, 3, 3, 3))
    return functional.max_pool2d(inner, 3, 1, 1)


def gain_planes(
    crop: Tensor, exposure: Tensor, regions: Tensor, output: dict[str, Tensor]
) -> Tensor:
    """The ten gain planes of an `Edit` for the network's `output`, without the halo guard."""
    size = crop.shape[-1]
    oval, _, lips, eyes, brows, mouth = regions.split(1, 1)
    # The masks are trained on their own labels, so the rating loss must not reach them.
    learned_skin, clear = output["masks"].detach().split(1, 1)
    log = blur((expose(crop, exposure) + BLACK).log(), 0.7)
    half = halve(log)
    weight = _refine_skin_mask(half, learned_skin) * (1 - _mole_mask(log))
    near = weighted_blur(grey(half), weight + 0.01, NEAR)
    cleanness = (weight + 0.01) * (1 / (1 + ((grey(half) - near) / 0.03) ** 4) + 1e-3)
    level = (grey(half.exp()) - BLACK) / exposure
    clean = weighted_blur(torch.cat([grey(half), level], 1), cleanness, NEAR)
    soft_eyes = blur(eyes, 0.6)
    lashes = (2 * blur(eyes, 1.2)).clamp(max=1)
    statistics = [near, clean, blur(weight, 0.7), oval, oval * clear, lashes, soft_eyes]
    statistics += [blur(brows, 1.0), blur(lips, 0.7), mouth]
    near, clean_luma, level, skin, oval, visible, lashes, eyes, brows, lips, mouth = enlarge(
        torch.cat(statistics, 1), size
    ).split(1, 1)
    far = enlarge(weighted_blur(halve(half), halve(weight) + 1e-3, FAR), size)
    mean = mean_over(half, weight)

    luma = grey(log)
    fine, wide, broad = luma - near, near - grey(far), grey(far) - grey(mean)
    tint = (log - luma) - (far - grey(far))
    flush = (far - grey(far)) - (mean - grey(mean))
    amounts = enlarge(output["amounts"], size).split(1, 1)
    spots, bumps, shadows, shine, blotches, hollows, flushes = amounts

    def shading(wide: Tensor) -> Tensor:
        share = torch.where(wide < 0, 0.6 * shadows, 0.5 * shine)
        lift = hollows * _suppress_edges((-broad).relu(), 0.5)
        gain: Tensor = lift - share * _suppress_edges(wide, 0.5)
        return gain

    even = (
        shading(wide)
        - _suppress_edges(fine, 0.35) * torch.where(fine < 0, 0.9 * spots, 0.8 * bumps)
        - 0.7 * blotches * _suppress_edges(tint, 0.25)
        - flushes * _suppress_edges(flush, 0.15)
    )
    drift = mean_over(even, skin * skin * oval * crop)
    clean_shading = shading(clean_luma - grey(far)) - grey(drift)

    strengths = output["strengths"][..., None, None].split(1, 1)
    lash_depth, whites, brow_depth, lip_colour, lip_depth, sparkle, teeth = strengths
    dark = (fine + wide).clamp(-0.8, 0)
    eye_contrast = luma - mean_over(grey(half), soft_eyes)
    eye_gain = (
        dark * (0.35 * lash_depth * lashes + 0.3 * brow_depth * brows)
        + 0.4 * whites * eye_contrast.clamp(0, 0.6) * eyes
        + 0.5 * sparkle * fine.clamp(max=0.3).maximum(-0.3 * (1 - eyes)) * (lashes + brows)
    )
    redness = (tint[:, :1] - tint[:, 1:2]).clamp(0, 0.3)
    lip_tint = constant(LIP_TINT, crop.device)
    lip_gain = lips * (0.25 * lip_depth * dark + 0.9 * lip_colour * redness * lip_tint)
    # Teeth are as bright as the skin or nearly, and less red than it. Gums and tongue are not.
    enamel = smooth_step((fine + wide + 0.6) / 0.4) * smooth_step(1 - redness / 0.08)
    stain = (log[:, 1:2] - log[:, 2:]).clamp(0, 0.3)
    whiter = 0.08 + stain * constant((-0.1, 0.0, 0.4), crop.device)
    mouth_gain = lip_gain + teeth * mouth * enamel * whiter
    detail = skin * (even - drift - clean_shading)
    planes = [
        detail,
        level,
        0 * level,
        skin * clean_shading,
        visible * eye_gain,
        visible * mouth_gain,
    ]
    return torch.cat(planes, 1)
