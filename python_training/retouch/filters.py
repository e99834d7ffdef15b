"""Filters on batches of planes. Borders and sampling grids match the compiled ones."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional


@cache
def _blur_matrix(size: int, sigma: float, device: torch.device) -> Tensor:
    radius = int(3 * sigma + 0.5)
    taps = torch.arange(-radius, radius + 1)
    kernel = torch.exp(-(taps**2) / (2 * sigma**2))
    columns = (torch.arange(size)[:, None] + taps).clamp(0, size - 1)
    matrix = torch.zeros(size, size).scatter_add(1, columns, kernel.expand(size, -1))
    return (matrix / kernel.sum()).to(device)


def blur(planes: Tensor, sigma: float, sigma_x: float | None = None) -> Tensor:
    """Gaussian, as two matrix products: far faster to differentiate than a grouped convolution."""
    down = _blur_matrix(planes.shape[-2], sigma, planes.device)
    across = _blur_matrix(planes.shape[-1], sigma_x or sigma, planes.device)
    return down @ planes @ across.T


def weighted_blur(planes: Tensor, weights: Tensor, sigma: float) -> Tensor:
    return blur(planes * weights, sigma) / blur(weights, sigma)


def mean_over(planes: Tensor, weights: Tensor) -> Tensor:
    total = weights.sum((2, 3), keepdim=True) + 1e-3
    return (planes * weights).sum((2, 3), keepdim=True) / total


def halve(planes: Tensor) -> Tensor:
    return functional.avg_pool2d(planes, 2)


def enlarge(planes: Tensor, size: int) -> Tensor:
    return functional.interpolate(planes, size, mode="bilinear")


def grey(planes: Tensor) -> Tensor:
    return planes.mean(1, keepdim=True)


def smooth_step(value: Tensor) -> Tensor:
    t = value.clamp(0, 1)
    return t * t * (3 - 2 * t)


def pixel_grid(size: int, device: torch.device) -> Tensor:
    """(2, size, size): x, then y."""
    index = torch.arange(size, dtype=torch.float32, device=device)
    return torch.stack(torch.meshgrid(index, index, indexing="xy"))


def sample(planes: Tensor, positions: Tensor) -> Tensor:
    """Bilinear, at positions (N, 2, H, W) in the square planes' own pixels."""
    grid = positions.permute(0, 2, 3, 1) * (2 / (planes.shape[-1] - 1)) - 1
    return functional.grid_sample(planes, grid, padding_mode="border", align_corners=True)


@cache
def constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """One value for each plane. Cached, because an upload makes the host wait for the GPU."""
    return torch.tensor(values, device=device).view(-1, 1, 1)
