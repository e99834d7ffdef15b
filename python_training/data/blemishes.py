"""Synthetic marks on skin, as log gains: those to remove, and those that belong to the person."""

from typing import NamedTuple

import torch
from torch import Tensor

from python_training.data.augment import smooth_noise, sometimes, uniform
from python_training.retouch.filters import blur, constant, pixel_grid

# How much of red, green and blue it takes away.
MELANIN = (0.7, 1.0, 1.2)


class Marks(NamedTuple):
    spots: Tensor
    """Pimples, and the marks that they leave."""
    keepsakes: Tensor
    """Moles, studs and bindis."""
    texture: Tensor
    """Freckles, stubble and pores."""


class _Scatter:
    """Random places, a few for each picture. Sizes are in pixels of the fine crop."""

    def __init__(self, like: Tensor, count: int, scale: Tensor, radii: tuple[float, float]) -> None:
        self.like, self.count, size = like, count, like.shape[-1]
        radius = scale * radii[0] * (radii[1] / radii[0]) ** self.each(0, 1)
        x, y = (
            pixel_grid(size, like.device) + 0.6 * scale * smooth_noise(like, size // 4, 2)
        ).split(1, 1)
        stretch = self.each(-0.25, 0.25).exp()
        self.x = (x - self.each(0, size)) / (radius * stretch)
        self.y = (y - self.each(0, size)) / (radius / stretch)
        self.distance = (self.x**2 + self.y**2).sqrt()
        self.present = self.each(0, 1) < uniform(like, -0.15, 1)

    def each(self, low: float, high: float) -> Tensor:
        return uniform(self.like, low, high, self.count)

    def total(self, values: Tensor) -> Tensor:
        return (values * self.present).sum(1, keepdim=True)


def _spots(like: Tensor, scale: Tensor, count: int) -> Tensor:
    at = _Scatter(like, count, scale, (1.5, 6.5))
    body = torch.exp(-(at.distance ** at.each(1.5, 3)))
    inflamed = at.each(0, 1) < 0.75
    depth = body * torch.where(inflamed, at.each(0.07, 0.42), at.each(0.06, 0.2))
    scab = torch.exp(-((at.distance * at.each(1.5, 3)) ** 2)) * at.each(-0.25, 0.25).relu()
    relief = body * (at.x * uniform(like, -0.6, 0.6) - at.y) * at.each(-0.08, 0.16).relu()
    head = torch.exp(-((3 * at.distance) ** 2)) * at.each(-0.5, 0.3).relu()
    # Each spot has a hue of its own. With one for all, real spots end as grey dots.
    red = torch.where(inflamed, at.each(0, 0.65), at.each(0.4, 0.9))
    blue = torch.where(inflamed, at.each(0.55, 1.15), at.each(0.9, 1.3))
    pigment = torch.cat([at.total(depth * share) for share in (red, 1, blue)], 1)
    return at.total((relief + head - scab) * inflamed) - pigment


def _keepsakes(like: Tensor, scale: Tensor, count: int) -> Tensor:
    moles = _Scatter(like, count, scale, (1.2, 4.5))
    depth = moles.total(torch.exp(-(moles.distance ** moles.each(2.5, 6))) * moles.each(0.35, 1.3))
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
    freckles = freckles * uniform(like, 0.06, 0.25) * sometimes(like, 0.15)
    stubble = _dots(like, uniform(like, 0.03, 0.15), 0.5) * uniform(like, 0.05, 0.35) * scale
    pores = _dots(like, uniform(like, 0.03, 0.1), 0.6) * uniform(like, 0, 0.09) * scale
    brown = (freckles + pores) * constant(MELANIN, like.device)
    return -brown - stubble * sometimes(like, 0.15)


def random_marks(like: Tensor, scale: Tensor, spots: int, moles: int) -> Marks:
    """For pictures like these. `scale` (N, 1, 1, 1) is 1 for the fine crop, 0.5 for the other."""
    return Marks(_spots(like, scale, spots), _keepsakes(like, scale, moles), _texture(like, scale))
