"""Converts between a photo's own colour space and sRGB, which the networks expect."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats, Pixels

NAMES = {1: "gray", 3: "rgb", 4: "cmyk"}
STEPS = {1: 129, 3: 33, 4: 17}
# The many profiles that are called sRGB differ from each other by less than this.
LIKE_SRGB = 0.015
SKIN_TONES = np.array([[[0.9, 0.72, 0.62], [0.7, 0.5, 0.38], [0.35, 0.22, 0.16]]], np.float32)


@dataclass(frozen=True, eq=False)
class ColourSpace:
    table: Floats
    """As `csrc/colour/table.h` describes it."""

    @property
    def colours(self) -> int:
        """1 for grey, 3 for RGB, 4 for CMYK. Any further channel is alpha or the like."""
        return self.table.ndim - 1

    @cached_property
    def is_near_srgb(self) -> bool:
        """True of Display P3: its greys equal sRGB's, and its skin tones nearly do."""
        greys = np.linspace(0, 1, 17, dtype=np.float32)[None, :, None].repeat(3, axis=2)
        return self.colours == 3 and all(
            abs(self.to_srgb(colours) - colours).max() < most
            for colours, most in ((greys, 0.005), (SKIN_TONES, 0.05))
        )

    def to_srgb(self, pixels: Pixels) -> Floats:
        """Colours beyond sRGB's gamut lie outside 0 to 1."""
        srgb = np.empty((*pixels.shape[:2], 3), np.float32)
        _core.to_srgb(self.table, pixels[..., : self.colours], srgb)
        return srgb

    def match(self, pixels: Pixels, srgb: Floats) -> None:
        """Sets `pixels` to those sRGB colours. Pixels that match already stay bit-exact."""
        _core.match_srgb(self.table, pixels[..., : self.colours], srgb)


def colour_space(profile: bytes | None, channels: int, cmyk: bool = False) -> ColourSpace | None:
    """None for pixels that the core can take as they are: sRGB, as grey, RGB or RGBA."""
    colours = 4 if cmyk else 1 if channels < 3 else 3
    space = _from_profile(profile, colours) if profile else None
    if space is None and (cmyk or channels == 2):
        return _without_profile(colours)
    return space


def _grid(colours: int) -> Floats:
    axis = np.linspace(0, 1, STEPS[colours], dtype=np.float32) ** 2
    return np.stack(np.meshgrid(*[axis] * colours, indexing="ij"), axis=-1)


@lru_cache(maxsize=2)
def _without_profile(colours: int) -> ColourSpace:
    grid = _grid(colours)
    if colours == 1:
        return ColourSpace(grid.repeat(3, axis=-1))
    return ColourSpace((1 - grid[..., :3]) * (1 - grid[..., 3:]))


@lru_cache(maxsize=16)
def _from_profile(profile: bytes, colours: int) -> ColourSpace | None:
    """A profile that is damaged, or made for other channels, is ignored, as viewers ignore it."""
    import imagecodecs

    grid = _grid(colours)
    with suppress(imagecodecs.CmsError):
        table = imagecodecs.cms_transform(
            np.rint(grid * 65535).astype(np.uint16).reshape(1, -1, colours),
            profile,
            imagecodecs.cms_profile("srgb"),
            colorspace=NAMES[colours],
            outcolorspace="rgb",
            outdtype=np.float32,
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
            flags=imagecodecs.CMS.FLAGS.BLACKPOINTCOMPENSATION,
        ).reshape(*grid.shape[:-1], 3)
        if colours == 4 or abs(table - grid).max() > LIKE_SRGB:
            return ColourSpace(np.nan_to_num(table))
    return None
