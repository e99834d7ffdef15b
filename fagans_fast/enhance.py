"""The one-line way to retouch a photo."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, Unpack, overload

from fagans_fast.backends.selection import DEVICES
from fagans_fast.base.arrays import Pixels
from fagans_fast.enhancer import EnhanceOptions, Enhancer
from fagans_fast.io.sources import MAX_MEGAPIXELS, AnyImage, FilePath
from fagans_fast.models.bundle import METHODS, ModelName, model_folder
from fagans_fast.options import check_choice
from fagans_fast.render.settings import PerFace
from fagans_fast.retouch.planner import FaceChoice


@lru_cache(maxsize=4)
def _shared_enhancer(method: str | None, folder: Path, device: str) -> Enhancer:
    return Enhancer(method, folder, device=device)


if hasattr(os, "register_at_fork"):
    # The parent's networks have lost their threads.
    os.register_at_fork(after_in_child=_shared_enhancer.cache_clear)


class Options(EnhanceOptions, total=False):
    method: str | None
    model: ModelName | None
    device: str


@overload
def enhance(image: AnyImage, strength: float = ..., **options: Unpack[Options]) -> AnyImage: ...
@overload
def enhance(image: FilePath, strength: float = ..., **options: Unpack[Options]) -> bytes: ...
def enhance(
    image: Any,
    strength: float = 1.0,
    *,
    geometry: float = 1.0,
    appearance: float = 1.0,
    skin: float = 1.0,
    eyes: float = 1.0,
    lips: float = 1.0,
    faces: FaceChoice = None,
    per_face: PerFace = None,
    keep: Any = None,
    min_face: float | None = None,
    quality: str = "best",
    method: str | None = None,
    model: ModelName | None = None,
    device: str = "auto",
    bgr: bool = False,
    out: Pixels | None = None,
    strip_metadata: bool = False,
    max_megapixels: float = MAX_MEGAPIXELS,
) -> Any:
    """Retouch every face at full resolution, and return the same kind of image.

    Args:
        image: An array (uint8, uint16, or float32 from 0 to 1; grey, RGB or RGBA), a PIL image,
            or an image file as bytes or as a path. It is not changed. A path gives bytes.
        strength: Scales the whole edit. 0 changes nothing; above 1 the effect saturates.
        geometry: Scales the change of shape.
        appearance: Scales `skin`, `eyes` and `lips` together.
        skin: Scales the evening of the skin.
        eyes: Scales the definition of eyes and brows.
        lips: Scales the colour of the lips.
        faces: The faces to retouch: their numbers, from 0 and from left to right, or a function
            that takes a `Face` and says yes or no.
        per_face: Other values of the six sliders for some faces, such as `{1: {"skin": 0.5}}`.
        keep: A mask of the image's height and width. Where it is true or white, nothing changes.
        min_face: Search for all faces down to this height in pixels, and skip smaller ones.
        quality: "best", or "fast", which leaves out the finer work.
        method: "fa-gans", "two-step" or "knn". The default is the model's best.
        model: "natural" (the default), "starter" (both non-commercial), "classic" or a folder.
        device: "auto", "cpu" or "cuda".
        bgr: The array's channels are in OpenCV's order.
        out: An array to render into and return. It may be `image` itself.
        strip_metadata: Keep only the colour profile and the orientation.
        max_megapixels: A larger file or PIL image is refused before it is decoded.
    """
    if method is not None:
        check_choice("method", method, METHODS)
    check_choice("device", device, DEVICES)
    return _shared_enhancer(method, model_folder(model).absolute(), device).enhance(
        image,
        strength,
        geometry=geometry,
        appearance=appearance,
        skin=skin,
        eyes=eyes,
        lips=lips,
        faces=faces,
        per_face=per_face,
        keep=keep,
        min_face=min_face,
        quality=quality,
        bgr=bgr,
        out=out,
        strip_metadata=strip_metadata,
        max_megapixels=max_megapixels,
    )
