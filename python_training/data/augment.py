"""Random changes of pose and light, made on the training device."""

import torch
from torch import Tensor
from torch.nn import functional

from python_training.retouch.filters import blur, enlarge, grey


def uniform(like: Tensor, low: float, high: float, planes: int = 1) -> Tensor:
    """(N, planes, 1, 1)"""
    return low + (high - low) * torch.rand(len(like), planes, 1, 1, device=like.device)


def sometimes(like: Tensor, chance: float) -> Tensor:
    return uniform(like, 0, 1) < chance


def smooth_noise(like: Tensor, cells: int, planes: int = 1) -> Tensor:
    return enlarge(torch.randn(len(like), planes, cells, cells, device=like.device), like.shape[-1])


def random_pose(
    like: Tensor, zoom: tuple[float, float], turn: float = 0.12, shift: float = 0.05
) -> Tensor:
    """(N, 2, 3), for `repose`. Half of them mirror."""
    size, angle, flip = uniform(like, *zoom), uniform(like, -turn, turn), sometimes(like, 0.5)
    cos, sin, sign = angle.cos() / size, angle.sin() / size, 1 - 2 * flip.float()
    x, y = uniform(like, -shift, shift, 2).split(1, 1)
    return torch.cat([sign * cos, -sin, x, sign * sin, cos, y], 1).view(-1, 2, 3)


def repose(planes: Tensor, pose: Tensor, padding: str = "border") -> Tensor:
    grid = functional.affine_grid(pose, list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, padding_mode=padding, align_corners=False)


def relight(crop: Tensor, amount: float | Tensor) -> Tensor:
    """Another exposure, contrast, cast and direction of light. At 1 they are extreme."""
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


def recapture(crop: Tensor) -> Tensor:
    """As another camera would: softer or sharper, with grain, and now and then without colour."""
    crop = crop + uniform(crop, -0.8, 1) * (crop - blur(crop, 1.0))
    crop = torch.where(sometimes(crop, 0.04), grey(crop), crop)
    grain = torch.randn_like(crop[:, :1]) * (0.02 * uniform(crop, 0, 1) ** 3)
    return (crop + grain).clamp(0, 1)
