"""PIL images to upright pixels and back. They stay stored the way up that they came."""

import numpy as np
from PIL import ExifTags, Image

from fagans_fast.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.files import metadata
from fagans_fast.pixels import check_pixels, with_channels

MODES = ("L", "LA", "RGB", "RGBA", "P", "PA", "1", "I;16", "F")
# By EXIF orientation: whether to swap rows and columns, then the steps down and across.
UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def upright(stored: Pixels, image: Image.Image) -> Pixels:
    """A view of `image`'s pixels as they are displayed. Writing to it writes to `stored`."""
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    swap, down, across = UPRIGHT.get(orientation, (False, 1, 1))
    pixels = with_channels(stored)
    return (pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across]


def stored_pixels(image: Image.Image) -> Pixels:
    """A copy, as grey, RGB or RGBA."""
    if image.mode not in MODES:
        raise ImageError(f"images in mode {image.mode} are not supported: convert it to RGB first")
    try:
        image.load()
    except (OSError, SyntaxError, ValueError) as error:
        raise ImageError(f"the image is damaged: {error}") from None
    mode = {"P": "RGB", "1": "L"}.get(image.mode, image.mode)
    if image.has_transparency_data and mode not in ("I;16", "F"):
        mode = "RGBA"
    pixels = np.array(image if mode == image.mode else image.convert(mode))
    check_pixels(pixels)
    return pixels


def like(original: Image.Image, stored: Pixels) -> Image.Image:
    """An image of those pixels with the original's profile and tags. A palette becomes RGB."""
    image = Image.fromarray(stored)
    if image.mode == "RGBA" and Image.getmodebase(original.mode) == "L":
        image = image.convert("LA")
    image.info = {key: value for key, value in original.info.items() if key != "transparency"}
    image.info.update(metadata.without_thumbnails(original))
    return image
