"""The pyramid discriminator, and the least-squares GAN losses of both branches."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

WIDTH = 48
LEVELS = 4


def _block(inputs: int, size: int, stride: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, WIDTH, size, stride, size // 2)
    return nn.Sequential(spectral_norm(layer), nn.LeakyReLU(0.2))


class PyramidDiscriminator(nn.Module):
    """Scores patches of a frozen ranker's first four levels, merged from fine to coarse.

    It is conditioned on the face's group, so that a face cannot score higher by resembling another
    group.
    """

    def __init__(self, widths: Sequence[int], groups: int, *, compress: bool = True) -> None:
        """`compress` (asinh) is for levels whose scales differ 100-fold. It is slow on a CPU."""
        super().__init__()
        self.compress = compress
        # Checkpoint keys: `take` projects each level, `verdict` is the output layer, and `taste`
        # is the group's embedding, as in a projection discriminator.
        self.take = nn.ModuleList(_block(width, 1, 1) for width in widths[:LEVELS])
        self.halve = nn.ModuleList(_block(WIDTH, 3, 2) for _ in pairwise(range(LEVELS)))
        self.last = _block(WIDTH, 3, 1)
        self.verdict = nn.Conv2d(WIDTH, 1, 1)
        self.taste = nn.Embedding(groups, WIDTH)
        nn.init.zeros_(self.taste.weight)

    def forward(self, levels: Sequence[Tensor], group: Tensor) -> Tensor:
        levels = [level.asinh() if self.compress else level for level in levels]
        x, *others = (take(level) for take, level in zip(self.take, levels, strict=True))
        for halve, level in zip(self.halve, others, strict=True):
            x = halve(x) + level
        x = self.last(x)
        score: Tensor = self.verdict(x)[:, 0] + (x * self.taste(group)[..., None, None]).sum(1)
        return score.float()


def discriminator_loss(real: Tensor, generated: Tensor, negatives: Tensor) -> Tensor:
    """Real faces outside the target domain are `negatives`, or any real face would pass."""
    return adversarial_loss(real) + (generated.square().mean() + negatives.square().mean()) / 2


def adversarial_loss(score: Tensor) -> Tensor:
    return torch.square(score - 1).mean()
