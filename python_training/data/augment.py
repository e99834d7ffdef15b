"""Data augmentation of pose, lighting and camera, on the training device."""

import torch
from torch import Tensor
from torch.nn import functional

from python_training.retouch.filters import blur, enlarge, grey


def uniform(like: Tensor, low: float, high: float, planes: int = 1) -> Tensor:
    """Random values (N, planes, 1, 1) for a batch like `like`."""
    return low + (high - low) * torch.rand(len(like), planes, 1, 1, device=like.device)


def bernoulli(like: Tensor, probability: float) -> Tensor:
    return uniform(like, 0, 1) < probability


def smooth_noise(like: Tensor, cells: int, planes: int = 1) -> Tensor:
    return enlarge(torch.randn(len(like), planes, cells, cells, device=like.device), like.shape[-1])


def random_pose(
    like: Tensor, zoom: tuple[float, float], rotation: float = 0.12, shift: float = 0.05
) -> Tensor:
    """Affine transforms (N, 2, 3) for `apply_pose`. Half of them mirror."""
    size, angle, flip = (
        uniform(like, *zoom),
        uniform(like, -rotation, rotation),
        bernoulli(like, 0.5),
    )
    cos, sin, sign = angle.cos() / size, angle.sin() / size, 1 - 2 * flip.float()
    x, y = uniform(like, -shift, shift, 2).split(1, 1)
    return torch.cat([sign * cos, -sin, x, sign * sin, cos, y], 1).view(-1, 2, 3)


def apply_pose(planes: Tensor, pose: Tensor, padding: str = "border") -> Tensor:
    grid = functional.affine_grid(pose, list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, padding_mode=padding, align_corners=False)


def random_lighting(crop: Tensor, amount: float | Tensor) -> Tensor:
    """Random exposure, contrast, colour cast and shading. An `amount` of 1 is extreme."""
    log = (crop + 0.02).log()
    log = log + amount * (
        uniform(crop, -0.3, 0.5) * (log + 0.6)
        + uniform(crop, -0.5, 0.3) * (log - grey(log))
        + uniform(crop, -0.7, 0.15)
        + uniform(crop, -0.25, 0.25, 3)
        + 0.3 * uniform(crop, 0, 1) * smooth_noise(crop, 4)
        + 0.05 * smooth_noise(crop, 3, 3)
    )
    return (log.exp() - 0.02).clamp(0, 1)


def random_camera(crop: Tensor) -> Tensor:
    """Random blur or sharpening, grain, and occasional conversion to grey."""
    crop = crop + uniform(crop, -0.8, 1) * (crop - blur(crop, 1.0))
    crop = torch.where(bernoulli(crop, 0.04), grey(crop), crop)
    grain = torch.randn_like(crop[:, :1]) * (0.02 * uniform(crop, 0, 1) ** 3)
    return (crop + grain).clamp(0, 1)
