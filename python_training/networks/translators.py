"""Generators that change one attribute of a face: StarGAN's own, and a small residual one.

`target` is (N, 5): 1 for the edit to make, in the order of `TARGETS`, and -1 to undo it.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fagans_fast.translation.regions import (
    BROWS,
    CHEEKS,
    EYES,
    LIPS,
    MOUTH,
    NOSE,
    OVAL,
    REGION_COUNT,
    SIZE,
)
from fagans_fast.translation.targets import TARGETS
from python_training.networks.layers import convolution, init_constant, upsample
from python_training.retouch.filters import blur, enlarge, grey, mean_over, pixel_grid

# A gain on pure black would do nothing.
FLOOR = 0.06


class Change(NamedTuple):
    """All at the crop's size. Zeros change nothing."""

    gain: Tensor
    """The log gain of red, green and blue."""
    contrast: Tensor
    """How much of the face's own fine detail is added. At -1 it is gone."""
    flow: Tensor
    """The offset from each pixel to its source: x, then y."""


def apply_change(crop: Tensor, change: Change) -> Tensor:
    sharpened = crop + change.contrast * (crop - blur(crop, 1.2))
    return (sharpened + FLOOR) * change.gain.exp() - FLOOR


def _face_mask(regions: Tensor) -> Tensor:
    return regions[:, OVAL, None] * (1 - regions[:, MOUTH, None])


def _keep_skin_tone(gain: Tensor, mask: Tensor, regions: Tensor) -> Tensor:
    """Keeps the skin's mean colour. CelebA's women are paler, and its big noses darker."""
    cheeks = regions[:, CHEEKS, None]
    return mask * (gain - mean_over(mask * gain, cheeks) / (mean_over(mask, cheeks) + 0.02))


class Bounds(NamedTuple):
    """The limits of one edit. Without them it fools the classifier with hair drawn on a cheek."""

    face: float = 0
    nose: float = 0
    """These two select the region that may change."""
    lips: float = 0
    shading: float = 0
    lines: float = 0
    eye_lines: float = 0
    """Log gains: broad ones, fine ones, and fine ones round the eyes and brows."""
    colour: float = 0
    contrast: float = 0
    flow: float = 0
    """In the crop's pixels."""


BOUNDS = {
    "heavy-makeup": Bounds(face=1, lips=0.9, shading=0.5, eye_lines=1, colour=0.14, contrast=0.8),
    "lipstick": Bounds(lips=1),
    "big-nose": Bounds(nose=1, shading=0.15, lines=0.1, contrast=0.5, flow=1.5),
    "older": Bounds(
        face=1, shading=0.4, lines=0.24, eye_lines=0.4, colour=0.02, contrast=1, flow=3
    ),
    "feminine": Bounds(
        face=1, lips=0.6, shading=0.7, eye_lines=0.9, colour=0.1, contrast=1, flow=3.5
    ),
}
# The log gains of red, of depth and of a bluer hue. With free colours, lips turn neon or green.
LIPSTICKS = ((0, -0.62, -0.45), (-0.15, -0.15, -0.15), (0, 0, 0.1))
# The nose starts this much larger. From no change, training converges on a sneer instead.
NOSE_GROWTH = 0.25


class SmallTranslator(nn.Module):
    """A U-Net that only dodges, burns, tints, softens and warps the face's own pixels.

    It starts as the identity, so no training goes into learning to draw a face.
    """

    WIDTHS = (32, 64, 96, 128)
    # Light at each of four pixels; then colour, the lips' own colour, and contrast.
    PLANES = (4, 3, 3, 1)
    bounds: Tensor
    lipsticks: Tensor

    def __init__(self) -> None:
        super().__init__()
        widths, count = self.WIDTHS, len(TARGETS)
        self.down = nn.ModuleList([convolution(3 + REGION_COUNT, widths[0], 2, 4)])
        self.down.extend(
            nn.Sequential(convolution(wide, wider, 2, 4), convolution(wider, wider))
            for wide, wider in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(wider, wide, 1) for wide, wider in pairwise(widths))
        self.up = nn.ModuleList(convolution(width, width) for width in widths[:-1])
        # Checkpoint keys: `tell` embeds the target, `painter` is the head for light and colour,
        # and `mover` is the head for the flow.
        self.tell = nn.ModuleList(nn.Linear(count, width) for width in widths[:-1])
        self.painter = nn.Conv2d(widths[0], count * sum(self.PLANES), 1)
        self.mover = nn.Conv2d(widths[1], count * 2, 1)
        init_constant(self.painter)
        init_constant(self.mover)
        self.register_buffer("bounds", torch.tensor([BOUNDS[name] for name in TARGETS]).float())
        self.register_buffer("lipsticks", torch.tensor(LIPSTICKS)[..., None, None])

    def _run_unet(self, crop: Tensor, regions: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        relative = (crop + FLOOR) / (mean_over(grey(crop), regions[:, CHEEKS, None]) + FLOOR)
        x = torch.cat([2 * relative.log(), regions], 1)
        x, levels = x.contiguous(memory_format=torch.channels_last), []
        for stage in self.down:
            levels.append(x := stage(x))
        for i in reversed(range(len(self.up))):
            condition = self.tell[i](target)[..., None, None]
            levels[i] = x = self.up[i](upsample(self.narrow[i](x) + condition) + levels[i])
        planes, flow = (
            _target_head(head, level, target)
            for head, level in zip((self.painter, self.mover), levels, strict=False)
        )
        return planes, flow

    def forward(self, crop: Tensor, regions: Tensor, target: Tensor) -> Change:
        """Averages its outputs for the face and its mirror image, to keep edits symmetric."""
        crops, masks = (torch.cat([planes, planes.flip(3)]) for planes in (crop, regions))
        planes, flow = self._run_unet(crops, masks, torch.cat([target, target]))
        with torch.autocast(crop.device.type, enabled=False):
            light, others = planes.split([self.PLANES[0], sum(self.PLANES[1:])], 1)
            light, others = (
                _mirror_average(functional.pixel_shuffle(light, 2)),
                _mirror_average(others),
            )
            flow = torch.cat([_mirror_average(flow[:, :1], -1), _mirror_average(flow[:, 1:])], 1)
            return self._apply_bounds(light, others, flow, regions, target)

    def _apply_bounds(
        self, light: Tensor, others: Tensor, flow: Tensor, regions: Tensor, target: Tensor
    ) -> Change:
        bounds = Bounds(*(target @ self.bounds)[..., None, None].split(1, 1))
        lips, eyes, nose = (regions[:, region, None] for region in (LIPS, EYES, NOSE))
        colour, lip_colour, contrast = enlarge(others, SIZE).split(self.PLANES[1:], 1)
        # A forehead's lines run across it. Others would be streaks.
        grid = pixel_grid(SIZE, flow.device)
        forehead = ((mean_over(grid[1:], regions[:, BROWS, None]) - grid[1:] - 2) / 4).clamp(0, 1)
        light = light + forehead * (blur(light, 0.3, sigma_x=7.0) - light)
        fine, broad = blur(light, 0.7), blur(light, 3.0)
        inner = (4 * blur(regions[:, OVAL, None], 6.0) - 3).clamp(0, 1)
        at_eyes = (4 * blur(eyes, 2.0)).clamp(max=1)
        # Keep to the brow itself. Given a margin, the network draws a second brow in it.
        at_brows = blur(regions[:, BROWS, None], 0.7) * (1 - at_eyes)
        light = (
            bounds.shading * functional.leaky_relu(broad, 0.4)
            + bounds.lines * inner * (fine - broad)
            + bounds.eye_lines * (at_eyes * fine + 0.7 * at_brows * fine)
        )
        colour = blur(colour, 1.5) * (0.4 + 0.6 * at_eyes) * (1 - eyes) * (1 - lips)
        mask = bounds.face * _face_mask(regions) + bounds.nose * nose
        gain = _keep_skin_tone(light + bounds.colour * (colour - grey(colour)), mask, regions)
        shades = functional.leaky_relu(lip_colour, 0.2).split(1, 1)
        for shade, rgb in zip(shades, self.lipsticks.split(1), strict=True):
            gain = gain + bounds.lips * lips * shade * rgb
        # The jaw can move only if the background beside it moves too.
        around = (2.2 * blur(regions[:, OVAL, None], 3.0)).clamp(max=1)
        movable = bounds.face * around + bounds.nose * nose
        flow = blur(enlarge(flow, SIZE) * movable, 2.0) * bounds.flow
        flow = flow + NOSE_GROWTH * bounds.nose * blur(nose * (mean_over(grid, nose) - grid), 2.0)
        return Change(gain, bounds.contrast * contrast * mask, flow * _edge_fade(flow))


def _target_head(head: nn.Module, features: Tensor, target: Tensor) -> Tensor:
    """Each edit has a last layer of its own."""
    planes = head(features)
    planes = planes.reshape(-1, len(TARGETS), planes.shape[1] // len(TARGETS), *planes.shape[2:])
    selected: Tensor = (planes.float() * target[..., None, None, None]).sum(1)
    return selected


def _mirror_average(both: Tensor, sign: int = 1) -> Tensor:
    """Averages the outputs for the faces and their mirror images, and maps them to -1 to 1."""
    plain, mirrored = both.chunk(2)
    return torch.tanh((plain + sign * mirrored.flip(3)) / 2)


def _edge_fade(like: Tensor) -> Tensor:
    """Fades to 0 at the crop's edge, which would show otherwise."""
    position = torch.arange(SIZE, device=like.device)
    ramp = ((torch.minimum(position, SIZE - 1 - position) - 2) / 8).clamp(0, 1)
    return ramp * ramp[:, None]


def _with_norm(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    """With instance norm, in the form that exports without warnings."""
    width = layer.out_channels
    return nn.Sequential(layer, nn.GroupNorm(width, width), nn.ReLU())


class StarGenerator(nn.Module):
    """StarGAN's generator (Choi et al.): two strided layers, six residual blocks, two up."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        widths = (width, 2 * width, 4 * width)
        self.down = nn.Sequential(
            _with_norm(nn.Conv2d(3 + len(TARGETS), width, 7, 1, 3, bias=False)),
            *(_with_norm(nn.Conv2d(a, b, 4, 2, 1, bias=False)) for a, b in pairwise(widths)),
        )

        def layer() -> nn.Sequential:
            return _with_norm(nn.Conv2d(widths[-1], widths[-1], 3, 1, 1, bias=False))

        self.blocks = nn.ModuleList(nn.Sequential(layer(), layer()[:-1]) for _ in range(6))
        self.up = nn.Sequential(
            *(
                _with_norm(nn.ConvTranspose2d(a, b, 4, 2, 1, bias=False))
                for a, b in pairwise(widths[::-1])
            ),
            nn.Conv2d(width, 3, 7, 1, 3, bias=False),
        )

    def image(self, crop: Tensor, target: Tensor) -> Tensor:
        labels = target[..., None, None].expand(-1, -1, *crop.shape[2:])
        x = self.down(torch.cat([2 * crop - 1, labels], 1))
        for block in self.blocks:
            x = x + block(x)
        image: Tensor = (self.up(x).float().tanh() + 1) / 2
        return image

    def forward(self, crop: Tensor, regions: Tensor, target: Tensor) -> Change:
        """The generated image, as a change that is confined to the face."""
        gain = ((self.image(crop, target) + FLOOR) / (crop + FLOOR)).log()
        nothing = torch.zeros_like(crop)
        return Change(
            _keep_skin_tone(gain, _face_mask(regions), regions), nothing[:, :1], nothing[:, :2]
        )


class StarDiscriminator(nn.Module):
    """Six strided layers. `verdict` scores patches as real, and `classes` predicts attributes."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        widths = (3, *(width << step for step in range(6)))
        self.down = nn.Sequential(
            *(nn.Sequential(nn.Conv2d(a, b, 4, 2, 1), nn.LeakyReLU()) for a, b in pairwise(widths))
        )
        self.verdict = nn.Conv2d(widths[-1], 1, 3, 1, 1, bias=False)
        self.classes = nn.Conv2d(widths[-1], len(TARGETS), SIZE >> 6, bias=False)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features = self.down(2 * image - 1)
        return self.verdict(features).float(), self.classes(features).float().flatten(1)


Translator = SmallTranslator | StarGenerator
