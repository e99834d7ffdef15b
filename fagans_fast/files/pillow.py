"""PIL images to upright pixels and back. They stay stored the way up that they came."""

import numpy as np
from PIL import ExifTags, Image

from fagans_fast.arrays import Box
from fagans_fast.colour import colour_space
from fagans_fast.errors import ImageError
from fagans_fast.files import exif, kinds, photoshop
from fagans_fast.files.orientation import UPRIGHT, upright
from fagans_fast.files.tags import Tags
from fagans_fast.photo import Photo
from fagans_fast.pixels import check_pixels, with_channels

MODES = ("L", "LA", "RGB", "RGBA", "CMYK", "P", "PA", "1", "I;16", "I;16B", "F")
PNG_XMP = "XML:com.adobe.xmp"
# What `info` needs for the pixels to be displayed right.
DISPLAY = ("icc_profile", "nclx_profile", "gamma", "chromaticity", "srgb", "transparency")


class PillowImage:
    """Works on a copy."""

    def __init__(self, image: Image.Image, max_megapixels: float, threads: int) -> None:
        if image.mode not in MODES:
            raise ImageError(
                f"images in mode {image.mode} are not supported: convert it to RGB first"
            )
        kinds.check_size(*image.size, max_megapixels)
        try:
            image.load()
        except (OSError, SyntaxError, ValueError) as error:
            raise ImageError(f"the image is damaged: {error}") from None
        self._image = image
        self._mode = {"P": "RGB", "PA": "RGBA", "1": "L"}.get(image.mode, image.mode)
        if image.has_transparency_data:
            self._mode = {"L": "LA", "RGB": "RGBA"}.get(self._mode, self._mode)
        stored = np.array(image if self._mode == image.mode else image.convert(self._mode))
        if self._mode == "I;16B":
            stored, self._mode = stored.astype(np.uint16), "I;16"
        self._stored = with_channels(stored)
        check_pixels(self._stored[..., 0])

        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        xmp = image.info.get("xmp")
        self._tags = Tags(
            icc=image.info.get("icc_profile"),
            exif=(image.info.get("exif") or b"").removeprefix(exif.PREFIX) or None,
            xmp=xmp.encode() if isinstance(xmp, str) else xmp,
            own_orientation=orientation if orientation in UPRIGHT else 1,
        )
        space = colour_space(self._tags.profile, self._stored.shape[2], self._mode == "CMYK")
        self.photo = Photo(
            upright(self._stored, self._tags.orientation), threads=threads, space=space
        )
        self._changed = False

    def will_change(self, boxes: list[Box]) -> None:
        self._changed |= bool(boxes)

    def result(self, *, strip: bool) -> Image.Image:
        """With the original's profile and tags. A palette that has been retouched becomes RGB."""
        info = dict(self._image.info)
        if self._changed:
            image = Image.frombytes(self._mode, self._image.size, self._stored.data)
            info.pop("transparency", None)
        else:
            image = self._image.copy()
            if not strip:
                return image
        tags = self._tags.stripped() if strip else self._tags.retouched()
        if strip:
            info = {key: info[key] for key in DISPLAY if key in info}
        if "photoshop" in info:
            info["photoshop"] = {
                n: v for n, v in info["photoshop"].items() if n not in photoshop.THUMBNAILS
            }
        if PNG_XMP in info and tags.xmp:
            info[PNG_XMP] = tags.xmp.decode(errors="replace")
        new = {"exif": tags.exif and exif.PREFIX + tags.exif, "xmp": tags.xmp}
        image.info = info | {key: value for key, value in new.items() if value}
        return image
