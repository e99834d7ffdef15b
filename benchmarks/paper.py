"""FA-GANs with the usual libraries, as its paper describes it. Only its time matters here."""

from itertools import pairwise

import numpy as np
import torch
from scipy.optimize import least_squares
from skimage.transform import PiecewiseAffineTransform, warp
from torch import Tensor, nn

from fagans_fast.base.arrays import Floats, Pixels
from tests.oracles.fit import residuals


def fit(start: Floats, edges: Pixels, lengths: Floats, weights: Floats, anchor: float) -> Floats:
    problem = (start, edges, lengths, weights, anchor)
    fitted: Floats = least_squares(residuals, start.ravel(), method="lm", args=problem).x
    return fitted.reshape(-1, 2)


def map_texture(image: Pixels, points: Floats, offsets: Floats) -> Floats:
    height, width = image.shape[:2]
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    transform = PiecewiseAffineTransform()
    transform.estimate(np.vstack([points + offsets, corners]), np.vstack([points, corners]))
    warped: Floats = warp(image, transform)
    return warped


def _block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(outputs, outputs, 3, padding=1),
        nn.ReLU(),
    )


class UNet(nn.Module):
    """Image to image, at the released generator's widths: 1.95 M parameters."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256)) -> None:
        super().__init__()
        self.down = nn.ModuleList(_block(*pair) for pair in pairwise((3, *widths)))
        self.up = nn.ModuleList(_block(deep + skip, skip) for deep, skip in pairwise(widths[::-1]))
        self.head = nn.Conv2d(widths[0], 3, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            skips.append(block(nn.functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for block in self.up:
            x = block(torch.cat([nn.functional.interpolate(x, scale_factor=2), skips.pop()], 1))
        return torch.tanh(self.head(x))
