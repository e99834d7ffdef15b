"""Pastes synthetic occluders on faces. Their outlines give exact mask labels."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fagans_fast._core import CROP_SIZE
from fagans_fast.base.arrays import Floats
from python_training.data import sprites
from python_training.data.augment import apply_pose, bernoulli, random_pose, smooth_noise, uniform
from python_training.data.faces import Batch
from python_training.data.sprites import Kind
from python_training.retouch.filters import blur, constant, halve, mean_over

# Hands are the hardest, since they have the colour of skin.
MIX = (*Kind, Kind.HAND, Kind.HAND, Kind.GLASSES)


class Occluded(NamedTuple):
    crop: Tensor
    not_skin: Tensor
    """(N, 1, 112, 112): the pixels that any occluder hides."""
    solid: Tensor
    """The same for hands and objects only, not for hair, glasses or paint."""


class Occluders:
    def __init__(self, template: Floats, count: int, seed: int, device: torch.device) -> None:
        rng = np.random.default_rng(seed)
        kinds = [MIX[index % len(MIX)] for index in range(count)]
        drawn = np.stack([sprites.draw(kind, template, rng) for kind in kinds])
        self.sprites = torch.tensor(drawn, device=device)
        self.kinds = torch.tensor(kinds, device=device)
        self.template = torch.tensor(template, device=device) * (2 / CROP_SIZE) - 1

    def _to_template(self, landmarks: Tensor) -> Tensor:
        """(N, 2, 3): the affine map from each face to the mean face."""
        known = functional.pad(landmarks[..., :2] * (2 / CROP_SIZE) - 1, (0, 1), value=1)
        solution: Tensor = torch.linalg.solve_ex(known.mT @ known, known.mT @ self.template)[0]
        return solution.mT

    def __call__(self, crop: Tensor, batch: Batch, probability: float) -> Occluded:
        chosen = torch.randint(len(self.kinds), (len(crop),), device=crop.device)
        kind = self.kinds[chosen].view(-1, 1, 1, 1)
        is_solid, is_hair = kind <= Kind.OBJECT, kind >= Kind.FRINGE
        loose, tight = (
            random_pose(crop, (0.8, 1.2), 0.3, 0.15),
            random_pose(crop, (0.97, 1.03), 0.02, 0.01),
        )
        jitter = torch.where(is_solid[:, 0], loose, tight)
        pose = jitter[..., :2] @ self._to_template(batch.landmarks) + functional.pad(
            jitter[..., 2:], (2, 0)
        )
        alpha, shade = apply_pose(self.sprites[chosen], pose).split(1, 1)
        shade = shade.clamp(min=0.05)
        alpha = torch.lerp(alpha, blur(alpha, 1.2), uniform(crop, 0, 1) ** 2) * bernoulli(
            crop, probability
        )

        skin = mean_over(halve(crop), batch.regions[:, 1:2])
        hand = skin * (uniform(crop, -0.2, 0.15) + uniform(crop, -0.04, 0.04, 3)).exp()
        warmth = uniform(crop, 0, 1) * constant((0.0, -0.25, -0.55), crop.device)
        hair = (0.04 + 0.8 * uniform(crop, 0, 1) ** 2.5) * warmth.exp()
        object_colour = uniform(crop, 0, 1) ** 2 * (
            1 - uniform(crop, 0, 1) * uniform(crop, 0, 1, 3)
        )
        colour = torch.where(kind == Kind.HAND, hand, torch.where(is_hair, hair, object_colour))
        colour = torch.where(kind == Kind.PAINT, uniform(crop, 0, 1, 3).round() * 0.8 + 0.1, colour)
        mottle = 2 * smooth_noise(crop, 6) + smooth_noise(crop, 18) + 0.4 * smooth_noise(crop, 50)
        redness = smooth_noise(crop, 10) * constant((0.2, -0.2, -0.15), crop.device)
        colour = colour * shade * (uniform(crop, 0.02, 0.11) * (mottle + 2 * redness)).exp()
        # Skin glows red in its shadows.
        colour = colour * shade ** (constant((-0.2, 0.15, 0.25), crop.device) * (kind == Kind.HAND))
        # Another photo's corners hold clothes, hair and scenery.
        background = crop.roll((1, CROP_SIZE // 2, CROP_SIZE // 2), (0, 2, 3))
        colour = torch.where(kind == Kind.OBJECT, background, colour)

        shadow = 1 - uniform(crop, 0, 0.6) * blur(alpha, 3.0).roll(2, 2) * ~is_hair
        covered = torch.lerp(crop * shadow, colour.clamp(0, 1), alpha)
        outline = functional.max_pool2d(alpha, 4, 2, 1) > 0.35
        not_skin = torch.where(kind == Kind.BEARD, blur(halve(alpha), 1.5) > 0.12, outline)
        return Occluded(covered, not_skin, outline & is_solid)
