"""The paper's generator: an image-to-image U-Net."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from python_training.networks.layers import convolution

WIDTHS = (32, 64, 128, 256)


def _double_convolution(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs), convolution(outputs, outputs))


class ImageToImageGenerator(nn.Module):
    """`image` is the paper's output. `patch` is what the product blends in: RGB and alpha."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_double_convolution(*widths) for widths in pairwise((3, *WIDTHS)))
        self.enlarge = nn.ModuleList(
            nn.ConvTranspose2d(wider, wide, 2, 2) for wide, wider in pairwise(WIDTHS)
        )
        self.up = nn.ModuleList(_double_convolution(2 * width, width) for width in WIDTHS[:-1])
        self.head = nn.Conv2d(WIDTHS[0], 3, 1)

    def forward(self, crop: Tensor, regions: Tensor) -> dict[str, Tensor]:
        first, *others = self.down
        levels = [first(2 * crop - 1)]
        for stage in others:
            levels.append(stage(functional.max_pool2d(levels[-1], 2)))
        features = levels.pop()
        for enlarge, merge in zip(self.enlarge[::-1], self.up[::-1], strict=True):
            features = merge(torch.cat([levels.pop(), enlarge(features)], 1))
        image = self.head(features).float().sigmoid()

        # The paper's generator whitens skin, which the product must never do.
        oval, skin = functional.interpolate(regions[:, :2], scale_factor=2.0).split(1, 1)
        tone, new_tone = ((skin * rgb).mean((2, 3), keepdim=True) + 1e-6 for rgb in (crop, image))
        # The alpha extends past the face's outline, since the output may move the jaw.
        alpha = functional.avg_pool2d(functional.max_pool2d(oval, 13, 1, 6), 5, 1, 2)
        return {"image": image, "patch": torch.cat([image * tone / new_tone, alpha], 1)}
