"""Classifiers for CelebA's attributes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fagans_fast.attributes import NAMES
from fagans_fast.translation import regions
from python_training.data.frame import FACE_WINDOW, HEAD_WINDOW
from python_training.networks.backbones import ResNet18
from python_training.retouch.filters import pixel_grid, smooth_step


class AttributeNetwork(nn.Module):
    """ResNet-18 with attention pooling per attribute: a global mean would miss an earring."""

    WINDOW, SIZE, LEVELS = HEAD_WINDOW, 160, 5

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNet18()
        self.heads = nn.ModuleList(
            nn.Conv2d(width, 2 * len(NAMES), 1) for width in ResNet18.widths[: self.LEVELS][-2:]
        )

    def levels(self, crop: Tensor) -> list[Tensor]:
        return self.backbone.levels(crop, self.LEVELS)

    def logits(self, levels: Sequence[Tensor]) -> Tensor:
        pooled = []
        for head, level in zip(self.heads, levels[-2:], strict=True):
            scores, attention = head(level).float().flatten(2).chunk(2, 1)
            pooled.append((scores * attention.softmax(2)).sum(2))
        logits: Tensor = pooled[0] + pooled[1]
        return logits

    def forward(self, crop: Tensor) -> Tensor:
        return self.logits(self.levels(crop))


class FaceClassifier(AttributeNetwork):
    """The translator's classification loss. It masks hair and clothes, which no edit changes."""

    WINDOW, SIZE, LEVELS = FACE_WINDOW, regions.SIZE, 4

    def levels(self, crop: Tensor) -> list[Tensor]:
        x, y = pixel_grid(crop.shape[-1], crop.device) / (crop.shape[-1] - 1) * 2 - 1
        mask = smooth_step(8 * (1 - torch.hypot(x / 0.84, y / 1.04)))
        return super().levels((crop - 0.45) * mask + 0.45)
