"""The one-line way to retouch a photo."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, Unpack, overload

from fagans_fast.enhancer import Enhancer
from fagans_fast.io.sources import AnyImage, FilePath
from fagans_fast.models.bundle import model_folder
from fagans_fast.options import ModelOptions, OneCallOptions, declared, resolve, takes


@lru_cache(maxsize=4)
def _shared_enhancer(method: str | None, folder: Path, device: str) -> Enhancer:
    return Enhancer(method, folder, device=device)


if hasattr(os, "register_at_fork"):
    # The parent's networks have lost their threads.
    os.register_at_fork(after_in_child=_shared_enhancer.cache_clear)


@overload
def enhance(
    image: AnyImage, strength: float = ..., **options: Unpack[OneCallOptions]
) -> AnyImage: ...
@overload
def enhance(image: FilePath, strength: float = ..., **options: Unpack[OneCallOptions]) -> bytes: ...
@takes(OneCallOptions)
def enhance(image: Any, strength: float = 1.0, **options: Unpack[OneCallOptions]) -> Any:
    """Retouch every face at full resolution, and return the same kind of image.

    `image` is an array (uint8, uint16, or float32 from 0 to 1; grey, RGB or RGBA), a PIL image, or
    an image file as bytes or as a path. It is not changed. A path gives bytes. `faces` may also be
    a function that takes a `Face` and says yes or no.
    """
    rest: dict[str, Any] = dict(options)
    engine = resolve({n: rest.pop(n) for n in declared(ModelOptions) if n in rest}, ModelOptions)
    folder = model_folder(engine["model"]).absolute()
    enhancer = _shared_enhancer(engine["method"], folder, engine["device"])
    return enhancer.enhance(image, strength, **rest)
