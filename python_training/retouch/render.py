"""The renderer of `csrc/render/`, at strength 1 and the crop's own size."""

import torch
from torch import Tensor

from python_training.retouch.filters import grey, pixel_grid, sample

LEVEL_SLACK = 0.012


def _resample(image: Tensor, source: Tensor) -> Tensor:
    """The product's sharp kernel. With one that blurs, any warp would be rewarded as smoothing."""
    size = image.shape[-1]
    nearest = (source.detach() + 0.5).floor()
    t = source - nearest
    weights = (t * t / 6 - t / 2, 1 - t * t / 3, t * t / 6 + t / 2)
    taps = [(nearest + step).clamp(0, size - 1).long() for step in (-1, 0, 1)]
    result = torch.zeros_like(image)
    for row, down in zip(taps, weights, strict=True):
        for column, across in zip(taps, weights, strict=True):
            index = (row[:, 1:] * size + column[:, :1]).flatten(2).expand(-1, 3, -1)
            values = image.flatten(2).gather(2, index).view_as(image)
            result = result + values * (down[:, 1:] * across[:, :1])
    return result.clamp(0, 1)


def _apply_gain(image: Tensor, planes: Tensor) -> Tensor:
    detail, level, _, shading, eyes, lips = planes.split([3, 1, 1, 1, 1, 3], 1)
    lift, brightness = grey(detail), grey(image)
    distance = 2 * (level - brightness) / (level.abs() + brightness + 1e-4)
    reach = lift.abs().clamp(min=LEVEL_SLACK)
    depth = torch.where(lift > 0, distance, -distance).relu()
    share = (depth / reach + (LEVEL_SLACK / reach) ** 2).clamp(max=1) ** 2
    gain = share * detail + shading + eyes + lips
    need = torch.maximum(gain / 0.75, -gain / 5).amax(1, keepdim=True)
    headroom = (1 - image.amax(1, keepdim=True)).relu()
    return image * torch.exp(gain * (headroom / (need + 1e-6)).clamp(max=1))


def render(crop: Tensor, planes: Tensor | None = None, offsets: Tensor | None = None) -> Tensor:
    """`offsets` (N, 2, 224, 224) point from each pixel to its source."""
    if offsets is not None:
        source = pixel_grid(crop.shape[-1], crop.device) + offsets
        crop = _resample(crop, source)
        planes = None if planes is None else sample(planes, source)
    return crop if planes is None else _apply_gain(crop, planes)
