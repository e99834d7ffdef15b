"""Builds ICC profiles for colour spaces that a file declares without embedding a profile."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from fagans_fast.base.arrays import Floats

D65 = (0.3127, 0.3290)
# White, red, green and blue as x and y, by their code in ITU-T H.273.
PRIMARIES = {
    1: (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    12: (*D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
SRGB_PRIMARIES = PRIMARIES[1]
ADOBE_RGB = ((*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)
SIGNAL = np.linspace(0, 1, 1024)


def _srgb(signal: Floats) -> Floats:
    return np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


# For HDR, white is paper white as ITU-R BT.2408 sets it. Brighter pixels get no gain.
def _pq(signal: Floats) -> Floats:
    power = signal ** (32 / 2523)
    light = (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    return np.asarray(light * 10000 / 203)


def _hlg(signal: Floats) -> Floats:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper) / 0.265


TRANSFER_CURVES: dict[int, Callable[[Floats], Floats]] = {
    8: lambda signal: signal,
    16: _pq,
    18: _hlg,
}


def _build_profile(primaries: Sequence[float], light: Floats) -> bytes | None:
    import imagecodecs

    white, *rgb = ((*primaries[i : i + 2], 1.0) for i in range(0, 8, 2))
    try:
        profile = imagecodecs.cms_profile(
            "rgb",
            whitepoint=white,
            primaries=[number for colour in rgb for number in colour],
            transferfunction=light.clip(0, 1).astype(np.float32),
        )
    except imagecodecs.CmsError:  # The primaries are degenerate.
        return None
    return profile[:24] + bytes(12) + profile[36:]  # Zero the date, for reproducible output.


@lru_cache(maxsize=16)
def from_codes(primaries: int, transfer: int) -> bytes | None:
    """The profile for H.273 codes, or None for sRGB and the TV spaces that viewers show as sRGB."""
    if (
        PRIMARIES.get(primaries, SRGB_PRIMARIES) == SRGB_PRIMARIES
        and transfer not in TRANSFER_CURVES
    ):
        return None
    return _build_profile(
        PRIMARIES.get(primaries, SRGB_PRIMARIES), TRANSFER_CURVES.get(transfer, _srgb)(SIGNAL)
    )


@lru_cache(maxsize=16)
def from_gamma(primaries: tuple[float, ...], gamma: float | None) -> bytes | None:
    """The profile for primaries and a gamma. A gamma of None means the sRGB curve."""
    if gamma is None and np.allclose(primaries, SRGB_PRIMARIES, atol=1e-3):
        return None
    return _build_profile(primaries, _srgb(SIGNAL) if gamma is None else SIGNAL**gamma)
