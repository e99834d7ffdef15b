"""The pyramid discriminator, and the least-squares game that both branches play."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

WIDTH = 48
LEVELS = 4


def _step(inputs: int, size: int, stride: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, WIDTH, size, stride, size // 2)
    return nn.Sequential(spectral_norm(layer), nn.LeakyReLU(0.2))


class PyramidDiscriminator(nn.Module):
    """Judges patches of a frozen ranker's first four levels, merged from fine to coarse.

    It is told the face's group, so that no group can pass for better by looking like another.
    """

    def __init__(self, widths: Sequence[int], groups: int, *, squash: bool = True) -> None:
        """`squash` is for levels that differ in size by a hundred times. It is slow on a CPU."""
        super().__init__()
        self.squash = squash
        self.take = nn.ModuleList(_step(width, 1, 1) for width in widths[:LEVELS])
        self.halve = nn.ModuleList(_step(WIDTH, 3, 2) for _ in pairwise(range(LEVELS)))
        self.last = _step(WIDTH, 3, 1)
        self.verdict = nn.Conv2d(WIDTH, 1, 1)
        self.taste = nn.Embedding(groups, WIDTH)
        nn.init.zeros_(self.taste.weight)

    def forward(self, levels: Sequence[Tensor], group: Tensor) -> Tensor:
        levels = [level.asinh() if self.squash else level for level in levels]
        x, *others = (take(level) for take, level in zip(self.take, levels, strict=True))
        for halve, level in zip(self.halve, others, strict=True):
            x = halve(x) + level
        x = self.last(x)
        verdict: Tensor = self.verdict(x)[:, 0] + (x * self.taste(group)[..., None, None]).sum(1)
        return verdict.float()


def discriminator_loss(admired: Tensor, generated: Tensor, ordinary: Tensor) -> Tensor:
    """Ordinary faces are negatives too, or any real face would pass."""
    return adversarial_loss(admired) + (generated.square().mean() + ordinary.square().mean()) / 2


def adversarial_loss(verdict: Tensor) -> Tensor:
    return torch.square(verdict - 1).mean()
