"""The two networks of a two-step model."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

REGIONS = 5  # Oval, skin, lips, eyes, brows.
AMOUNTS = 5  # Spots, bumps, shadows, shine, blotches.
DIALS = 5  # Lashes, whites, brow depth, lip colour, lip depth.


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, padding=1), nn.ReLU())


class Planner(nn.Module):
    """A U-Net that says how far to apply each move of `csrc/appearance/moves.inc`.

    It takes a crop (N, 3, 224, 224) and its regions (N, 5, 112, 112), and gives amounts
    (N, 5, 56, 56) and dials (N, 5). All lie between 0 and 1.
    """

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 96, 128)) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(wide, wider, stride=2), _convolution(wider, wider))
            for wide, wider in pairwise((3, *widths))
        )
        self.regions = nn.Conv2d(REGIONS, widths[0], 3, padding=1)
        self.context = nn.Linear(widths[-1], widths[-1])
        self.dials = nn.Linear(widths[-1], DIALS)
        self.reduce = nn.ModuleList(
            nn.Conv2d(wider, wide, 1) for wide, wider in pairwise(widths[1:])
        )
        self.up = nn.ModuleList(_convolution(width, width) for width in widths[1:-1])
        self.head = nn.Conv2d(widths[1], AMOUNTS, 3, padding=1)

    def forward(self, crop: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        stem, *stages = self.down
        halve, refine = stem.children()
        levels = [refine(halve(2 * crop - 1) + self.regions(regions))]
        for stage in stages:
            levels.append(stage(levels[-1]))
        summary = levels[-1].mean((2, 3))
        features = levels.pop() + self.context(summary)[:, :, None, None]
        for reduce, merge in zip(self.reduce[::-1], self.up[::-1], strict=True):
            enlarged = functional.interpolate(reduce(features), scale_factor=2, mode="bilinear")
            features = merge(levels.pop() + enlarged)
        return torch.sigmoid(self.head(features) / 4), torch.sigmoid(self.dials(summary) / 2)


class ShapeGenerator(nn.Module):
    """The paper's geometry generator between its PCA and the inverse.

    It takes the log lengths of the mesh's edges, and gives how much each should change. The paper
    predicts the lengths themselves, which pulls every face to the mean face.
    """

    log_mean: Tensor
    basis: Tensor
    scale: Tensor

    def __init__(self, edges: int, code: int = 32, hidden: int = 64) -> None:
        super().__init__()
        self.register_buffer("log_mean", torch.zeros(edges))
        self.register_buffer("basis", torch.zeros(code, edges))
        self.register_buffer("scale", torch.ones(code))
        widths = (code, hidden, hidden, hidden, hidden, code)
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))

    def forward(self, log_lengths: Tensor) -> Tensor:
        first, *others = self.layers
        code: Tensor = first((log_lengths - self.log_mean) @ self.basis.T / self.scale)
        for layer in others:
            code = layer(code.relu())
        return code * self.scale @ self.basis
