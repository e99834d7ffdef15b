"""The default generator: a U-Net that decides, and leaves the pixels to the bounded moves."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fagans_fast._core import REGION_SIZE
from python_training.networks.layers import blank, convolution, doubled
from python_training.networks.shape import CODE

REGIONS = 6  # Oval, skin, lips, eyes, brows, mouth.
MASKS = 2  # What is skin, and what is free of hands and things.
WIDTHS = (32, 48, 80, 128)


def _edge_fade() -> Tensor:
    """Skin that runs out of the crop, as a neck does, must fade or the edge would show."""
    index = torch.arange(REGION_SIZE, dtype=torch.float32)
    rise, fall = (index - 2) / 4, REGION_SIZE - 3 - index
    t = torch.minimum(torch.minimum(rise, fall / 12)[:, None], torch.minimum(rise, fall / 4))
    t = t.clamp(0, 1)
    return t * t * (3 - 2 * t)


class Planner(nn.Module):
    """From a crop (N, 3, 224, 224) and its regions (N, 6, 112, 112) to named outputs.

    `amounts` (N, A, 56, 56) and `dials` (N, D) lie within their bounds. `mask_logits`
    is (N, 2, 112, 112). `change` (N, 32) is the change of the geometry code.
    """

    least_amounts: Tensor
    most_amounts: Tensor
    most_dials: Tensor
    edge_fade: Tensor

    def __init__(
        self,
        least_amounts: Sequence[float],
        most_amounts: Sequence[float],
        most_dials: Sequence[float],
    ) -> None:
        super().__init__()
        self.register_buffer("least_amounts", torch.tensor(least_amounts).view(-1, 1, 1), False)
        self.register_buffer("most_amounts", torch.tensor(most_amounts).view(-1, 1, 1), False)
        self.register_buffer("most_dials", torch.tensor(most_dials), False)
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
        self.amounts = nn.Conv2d(WIDTHS[0], len(most_amounts), 3, padding=1)
        self.dials = nn.Linear(WIDTHS[-1], len(most_dials))
        self.change = nn.Linear(WIDTHS[-1], CODE)
        for head in (self.amounts, self.dials, self.change):
            blank(head)

    def forward(self, crop: Tensor, regions: Tensor) -> dict[str, Tensor]:
        levels = [self.stem(2 * crop - 1) + self.regions(regions)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        summary = levels[-1].mean((2, 3))
        features = levels.pop() + self.context(summary)[:, :, None, None]
        for reduce, merge in zip(self.reduce[::-1], self.up[::-1], strict=True):
            features = merge(levels.pop() + doubled(reduce(features)))
        # As one convolution, both heads fill one vector of the processor and cost half.
        weight = torch.cat([self.masks.weight, self.amounts.weight])
        bias = torch.cat(
            [head.bias for head in (self.masks, self.amounts) if head.bias is not None]
        )
        maps = functional.conv2d(features, weight, bias, padding=1).float()
        logits = functional.pixel_shuffle(maps[:, : 4 * MASKS], 2)
        # The masks reach 0 and 1 exactly: a hand gets no gain at all.
        # Wrinkles and shine make the network doubt, so skin gets the benefit of it.
        skin = functional.hardsigmoid(2 * logits[:, :1] + 1.5)
        clear = functional.hardsigmoid(1.5 * logits[:, 1:])
        room = self.most_amounts - self.least_amounts
        return {
            "amounts": self.least_amounts + room * maps[:, 4 * MASKS :].sigmoid(),
            "dials": self.most_dials * self.dials(summary).float().sigmoid(),
            "masks": torch.cat([skin * self.edge_fade, clear], 1),
            "mask_logits": logits,
            "change": self.change(summary).float(),
        }
