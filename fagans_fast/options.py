"""The sliders, and the checks on what callers pass."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

# What shape, skin, eyes and lips tend to as their sliders grow. Skin has the least room: at 1.25
# its moves have taken out all the unevenness that they can see, and more would turn it inside out.
CEILINGS = (1.5, 1.25, 1.6, 1.6)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_number(name: str, value: object, least: float, *, whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
        raise TypeError(f"{name} must be a {'whole ' * whole}number, not {value!r}")
    number: Any = value
    if not least <= number < math.inf:
        raise ValueError(f"{name} must be finite and at least {least}, not {value}")


def check_flag(name: str, value: object) -> None:
    if (isinstance(value, np.ndarray) and value.size != 1) or value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")


def checked_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a str or a Path, not {type(value).__name__}")
    return Path(value)


def check_face_numbers(name: str, numbers: Any, known: Collection[int]) -> set[int]:
    if not np.iterable(numbers) or isinstance(numbers, str | bytes):
        raise TypeError(f"{name} must list face numbers, such as [0, 2], not {numbers!r}")
    chosen = list(numbers)
    for number in chosen:
        if hasattr(number, "landmarks"):
            raise TypeError(f"{name} takes face numbers, not faces: give each face.index")
        check_number(f"a face number in {name}", number, 0, whole=True)
        if number not in known:
            listed = ", ".join(map(str, known))
            found = {0: "no face was found", 1: f"the only face is number {listed}"}.get(
                len(known), f"the faces are numbered {listed}"
            )
            raise ValueError(f"{name} names face {number}, but {found}")
    return set(chosen)


@dataclass(frozen=True)
class Sliders:
    strength: float = 1.0
    geometry: float = 1.0
    appearance: float = 1.0
    skin: float = 1.0
    eyes: float = 1.0
    lips: float = 1.0

    def __post_init__(self) -> None:
        for name in SLIDER_NAMES:
            check_number(name, getattr(self, name), 0)

    def changed(self, settings: Mapping[str, float]) -> "Sliders":
        if not isinstance(settings, Mapping):
            raise TypeError(
                f"each entry of per_face must look like {{'strength': 0.5}}, not {settings!r}"
            )
        for name in settings:
            check_choice("a setting in per_face", name, SLIDER_NAMES)
        return replace(self, **settings)

    def amounts(self) -> list[float]:
        """The factors on an edit's shape, skin, eyes and lips: linear up to 1, then saturating."""
        parts = [
            (self.geometry,),
            *((self.appearance, p) for p in (self.skin, self.eyes, self.lips)),
        ]
        amounts = []
        for factors, ceiling in zip(parts, CEILINGS, strict=True):
            # Capped first: a product that overflows would give NaN when it meets a zero.
            asked = math.prod(float(min(factor, 1e6)) for factor in (self.strength, *factors))
            room = ceiling - 1
            amounts.append(asked if asked <= 1 else 1 + room * math.tanh((asked - 1) / room))
        return amounts


SLIDER_NAMES = tuple(field.name for field in fields(Sliders))
