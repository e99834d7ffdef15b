"""Synthetic skin marks as log gains: spots to remove, and moles and texture to keep."""

from typing import NamedTuple

import torch
from torch import Tensor

from python_training.data.augment import bernoulli, smooth_noise, uniform
from python_training.retouch.filters import blur, constant, pixel_grid

# Melanin's relative absorption of red, green and blue.
MELANIN = (0.7, 1.0, 1.2)


class Marks(NamedTuple):
    spots: Tensor
    """Pimples, and the marks that they leave."""
    moles: Tensor
    """Moles, studs and bindis."""
    texture: Tensor
    """Freckles, stubble and pores."""


class _Scatter:
    """Up to `count` random ellipses for each image. Radii are in pixels of the fine crop."""

    def __init__(self, like: Tensor, count: int, scale: Tensor, radii: tuple[float, float]) -> None:
        self.like, self.count, size = like, count, like.shape[-1]
        radius = scale * radii[0] * (radii[1] / radii[0]) ** self.random(0, 1)
        x, y = (
            pixel_grid(size, like.device) + 0.6 * scale * smooth_noise(like, size // 4, 2)
        ).split(1, 1)
        stretch = self.random(-0.25, 0.25).exp()
        self.x = (x - self.random(0, size)) / (radius * stretch)
        self.y = (y - self.random(0, size)) / (radius / stretch)
        self.distance = (self.x**2 + self.y**2).sqrt()
        self.present = self.random(0, 1) < uniform(like, -0.15, 1)

    def random(self, low: float, high: float) -> Tensor:
        return uniform(self.like, low, high, self.count)

    def total(self, values: Tensor) -> Tensor:
        return (values * self.present).sum(1, keepdim=True)


def _spots(like: Tensor, scale: Tensor, count: int) -> Tensor:
    spots = _Scatter(like, count, scale, (1.5, 6.5))
    body = torch.exp(-(spots.distance ** spots.random(1.5, 3)))
    inflamed = spots.random(0, 1) < 0.75
    depth = body * torch.where(inflamed, spots.random(0.07, 0.42), spots.random(0.06, 0.2))
    scab = (
        torch.exp(-((spots.distance * spots.random(1.5, 3)) ** 2))
        * spots.random(-0.25, 0.25).relu()
    )
    relief = (
        body * (spots.x * uniform(like, -0.6, 0.6) - spots.y) * spots.random(-0.08, 0.16).relu()
    )
    head = torch.exp(-((3 * spots.distance) ** 2)) * spots.random(-0.5, 0.3).relu()
    # Each spot has a hue of its own. With one for all, real spots end as grey dots.
    red = torch.where(inflamed, spots.random(0, 0.65), spots.random(0.4, 0.9))
    blue = torch.where(inflamed, spots.random(0.55, 1.15), spots.random(0.9, 1.3))
    pigment = torch.cat([spots.total(depth * share) for share in (red, 1, blue)], 1)
    return spots.total((relief + head - scab) * inflamed) - pigment


def _moles(like: Tensor, scale: Tensor, count: int) -> Tensor:
    dots = _Scatter(like, count, scale, (1.2, 4.5))
    depth = dots.total(torch.exp(-(dots.distance ** dots.random(2.5, 6))) * dots.random(0.35, 1.3))
    studs = _Scatter(like, 1, scale, (1.3, 3.5))
    glint = 0.9 * torch.exp(-((studs.distance * 1.3) ** 4)) - 0.5 * torch.exp(
        -((studs.x**2 + (studs.y - 0.6) ** 2) ** 2)
    )
    bindis = _Scatter(like, 1, scale, (3, 10))
    disc = bindis.total(torch.sigmoid(14 * (1 - bindis.distance)))
    dye = uniform(like, 0, 1) ** 2 + uniform(like, 0.6, 1.6) * constant((0.05, 1, 0.9), like.device)
    metal = uniform(like, 0, 1) * constant((-0.2, 0.0, 0.2), like.device) + 1
    return studs.total(glint) * metal - depth * constant(MELANIN, like.device) - disc * dye


def _dots(like: Tensor, density: Tensor, sigma: float) -> Tensor:
    seeds = torch.rand_like(like[:, :1])
    return blur((seeds < density) * (0.4 + 0.6 * seeds / density), sigma) * (6.3 * sigma**2)


def _texture(like: Tensor, scale: Tensor) -> Tensor:
    density = uniform(like, 0.006, 0.03) * (0.4 * smooth_noise(like, 4)).exp() / scale**2
    freckles = torch.where(scale > 0.7, _dots(like, density, 1.4), _dots(like, density, 0.75))
    freckles = freckles * uniform(like, 0.06, 0.25) * bernoulli(like, 0.15)
    stubble = _dots(like, uniform(like, 0.03, 0.15), 0.5) * uniform(like, 0.05, 0.35) * scale
    pores = _dots(like, uniform(like, 0.03, 0.1), 0.6) * uniform(like, 0, 0.09) * scale
    brown = (freckles + pores) * constant(MELANIN, like.device)
    return -brown - stubble * bernoulli(like, 0.15)


def random_marks(like: Tensor, scale: Tensor, spots: int, moles: int) -> Marks:
    """Marks for a batch like `like`. `scale` (N, 1, 1, 1) is 1 for the fine crop, else 0.5."""
    return Marks(_spots(like, scale, spots), _moles(like, scale, moles), _texture(like, scale))
