"""Converts a PIL image to an upright `Photo` and back, keeping its stored orientation."""

import struct
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from fagans_fast.base.arrays import Box
from fagans_fast.errors import ImageError
from fagans_fast.image.colour import colour_space
from fagans_fast.image.photo import Photo
from fagans_fast.image.validation import check_pixels, with_channels
from fagans_fast.io import exif, format_detection, photoshop, profiles, raw_profiles
from fagans_fast.io.embedded import contains_image
from fagans_fast.io.orientation import UPRIGHT, upright
from fagans_fast.io.tags import Tags

MODES = ("L", "LA", "RGB", "RGBA", "CMYK", "P", "PA", "1", "I;16", "I;16B", "F")
PNG_XMP = "XML:com.adobe.xmp"
# The keys of `info` that affect how the pixels are displayed.
DISPLAY_KEYS = ("icc_profile", "nclx_profile", "gamma", "chromaticity", "srgb", "transparency")


def _orientation(image: Image.Image) -> int:
    with suppress(SyntaxError, ValueError, struct.error):  # Its EXIF is damaged.
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in UPRIGHT:
            return int(orientation)
    return 1


def _implied_profile(image: Image.Image) -> bytes | None:
    codes = image.info.get("nclx_profile") or {}
    return profiles.from_codes(
        codes.get("color_primaries", 1), codes.get("transfer_characteristics", 13)
    )


def _holds_picture(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_picture, value.values()))
    if isinstance(value, list | tuple):
        return any(map(_holds_picture, value))
    if isinstance(value, str):
        return contains_image(value.encode("latin-1", "replace"))
    return contains_image(value) if isinstance(value, bytes) else isinstance(value, Image.Image)


def _without_images(key: object, value: Any) -> Any:
    """An `info` value without embedded images, or None to drop it. EXIF and XMP are set later."""
    if key in (*DISPLAY_KEYS, PNG_XMP):
        return value
    if key == "photoshop":
        cleared = {
            n: photoshop.clean_resource(n, v) if isinstance(v, bytes) else v
            for n, v in value.items()
        }
        return {number: resource for number, resource in cleared.items() if resource is not None}
    if isinstance(value, str) and (raw := raw_profiles.read(str(key), value)):
        name, data = raw
        return (
            raw_profiles.write(name, photoshop.without_previews(data)) if name == "iptc" else None
        )
    return None if key in ("exif", "xmp", "mp", "mpoffset") or _holds_picture(value) else value


class PillowImage:
    """An editable copy of a PIL image."""

    def __init__(self, image: Image.Image, max_megapixels: float, threads: int) -> None:
        if image.mode not in MODES:
            raise ImageError(
                f"images in mode {image.mode} are not supported: convert it to RGB first"
            )
        format_detection.check_size(*image.size, max_megapixels)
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

        texts = ((key, text) for key, text in image.info.items() if isinstance(text, str))
        raw = dict(filter(None, (raw_profiles.read(str(key), text) for key, text in texts)))
        packet = image.info.get("xmp") or raw.get("xmp")
        self._tags = Tags(
            icc=image.info.get("icc_profile"),
            exif=(image.info.get("exif") or b"").removeprefix(exif.PREFIX) or raw.get("exif"),
            xmp=packet.encode() if isinstance(packet, str) else packet,
            implied_icc=_implied_profile(image),
            container_orientation=_orientation(image),
        )
        space = colour_space(self._tags.profile, self._stored.shape[2], self._mode == "CMYK")
        self.photo = Photo(
            upright(self._stored, self._tags.orientation), threads=threads, space=space
        )
        self._changed = False

    def will_change(self, boxes: list[Box]) -> None:
        self._changed |= bool(boxes)

    def result(self, *, strip: bool) -> Image.Image:
        """The result, with the original's profile and metadata. A retouched palette becomes RGB."""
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
            info = {key: info[key] for key in DISPLAY_KEYS if key in info}
        else:
            cleared = {key: _without_images(key, value) for key, value in info.items()}
            info = {key: value for key, value in cleared.items() if value is not None}
        if PNG_XMP in info and tags.xmp:
            info[PNG_XMP] = tags.xmp.decode(errors="replace")
        new = {"exif": tags.exif and exif.PREFIX + tags.exif, "xmp": tags.xmp}
        image.info = info | {key: value for key, value in new.items() if value}
        return image
