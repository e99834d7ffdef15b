"""Checks on the arguments that callers pass. Each error names the argument."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_number(name: str, value: object, minimum: float, *, whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
        raise TypeError(f"{name} must be a {'whole ' * whole}number, not {value!r}")
    number: Any = value
    if not minimum <= number < math.inf:
        raise ValueError(f"{name} must be finite and at least {minimum}, not {value}")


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
