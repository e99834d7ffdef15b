"""The default generator: a U-Net that predicts how much of each skin operation to apply where."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fagans_fast._core import REGION_SIZE
from python_training.networks.layers import convolution, init_constant, upsample
from python_training.networks.shape import CODE

REGIONS = 6  # Oval, skin, lips, eyes, brows, mouth.
MASKS = 2  # Skin, and "clear": not hidden by a hand or an object.
WIDTHS = (32, 48, 80, 128)


def _edge_fade() -> Tensor:
    """Fades the skin mask at the crop's border, where a neck would otherwise show an edge."""
    index = torch.arange(REGION_SIZE, dtype=torch.float32)
    rise, fall = (index - 2) / 4, REGION_SIZE - 3 - index
    t = torch.minimum(torch.minimum(rise, fall / 12)[:, None], torch.minimum(rise, fall / 4))
    t = t.clamp(0, 1)
    return t * t * (3 - 2 * t)


class AppearanceNetwork(nn.Module):
    """From a crop (N, 3, 224, 224) and its regions (N, 6, 112, 112) to named outputs.

    `amounts` (N, 7, 56, 56) of the skin operations and feature `strengths` (N, 7) lie within their
    bounds. `masks` and `mask_logits` are (N, 2, 112, 112). `change` (N, 32) is the change of the
    geometry code.
    """

    min_amounts: Tensor
    max_amounts: Tensor
    max_strengths: Tensor
    edge_fade: Tensor

    def __init__(
        self,
        min_amounts: Sequence[float],
        max_amounts: Sequence[float],
        max_strengths: Sequence[float],
    ) -> None:
        super().__init__()
        self.register_buffer("min_amounts", torch.tensor(min_amounts).view(-1, 1, 1), False)
        self.register_buffer("max_amounts", torch.tensor(max_amounts).view(-1, 1, 1), False)
        self.register_buffer("max_strengths", torch.tensor(max_strengths), False)
        self.register_buffer("edge_fade", _edge_fade(), False)
        self.stem = nn.Sequential(convolution(3, 16, 2), convolution(16, WIDTHS[0], 2))
        self.regions = nn.Conv2d(REGIONS, WIDTHS[0], 2, 2)
        self.down = nn.ModuleList(
            nn.Sequential(convolution(wide, wider, 2), convolution(wider, wider))
            for wide, wider in pairwise(WIDTHS)
        )
        self.context = nn.Linear(WIDTHS[-1], WIDTHS[-1])
        self.reduce = nn.ModuleList(nn.Conv2d(wider, wide, 1) for wide, wider in pairwise(WIDTHS))
        self.up = nn.ModuleList(convolution(width, width) for width in WIDTHS[:-1])
        self.masks = nn.Conv2d(WIDTHS[0], 4 * MASKS, 3, padding=1)
        self.amounts = nn.Conv2d(WIDTHS[0], len(max_amounts), 3, padding=1)
        self.dials = nn.Linear(WIDTHS[-1], len(max_strengths))  # The feature strengths' head.
        self.change = nn.Linear(WIDTHS[-1], CODE)
        for head in (self.amounts, self.dials, self.change):
            init_constant(head)

    def forward(self, crop: Tensor, regions: Tensor) -> dict[str, Tensor]:
        levels = [self.stem(2 * crop - 1) + self.regions(regions)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        pooled = levels[-1].mean((2, 3))
        features = levels.pop() + self.context(pooled)[:, :, None, None]
        for reduce, merge in zip(self.reduce[::-1], self.up[::-1], strict=True):
            features = merge(levels.pop() + upsample(reduce(features)))
        # Fused into one convolution, the two heads fill a SIMD vector and take half the time.
        weight = torch.cat([self.masks.weight, self.amounts.weight])
        bias = torch.cat(
            [head.bias for head in (self.masks, self.amounts) if head.bias is not None]
        )
        maps = functional.conv2d(features, weight, bias, padding=1).float()
        logits = functional.pixel_shuffle(maps[:, : 4 * MASKS], 2)
        # A hard sigmoid reaches 0 and 1 exactly, so a hand gets no gain at all. The skin mask is
        # biased upwards, since wrinkles and shine lower the network's confidence.
        skin = functional.hardsigmoid(2 * logits[:, :1] + 1.5)
        clear = functional.hardsigmoid(1.5 * logits[:, 1:])
        amount_range = self.max_amounts - self.min_amounts
        return {
            "amounts": self.min_amounts + amount_range * maps[:, 4 * MASKS :].sigmoid(),
            "strengths": self.max_strengths * self.dials(pooled).float().sigmoid(),
            "masks": torch.cat([skin * self.edge_fade, clear], 1),
            "mask_logits": logits,
            "change": self.change(pooled).float(),
        }
