"""Reads and writes JPEG, PNG and WebP. What would lose pixels, depth or frames is refused."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin, UnidentifiedImageError

from fagans_fast.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.files import metadata, pillow

FORMATS = ("JPEG", "PNG", "WEBP")
SUPPORTED = "JPEG, PNG and WebP are supported"
KEPT = ("icc_profile", "exif", "xmp", "dpi", "comment")
# For a lossy file whose source gives no setting to copy.
QUALITY = 95
# Where a PNG file's header gives its depth, and then its colour type.
PNG_DEPTH = 24
DEEP_GREY_ALPHA = bytes([16, 4])


@dataclass(frozen=True)
class ImageFile:
    data: bytes
    format: str
    image: Image.Image
    stored: Pixels
    """The way up that the file has them. `encode` writes whatever they are by then."""

    @property
    def pixels(self) -> Pixels:
        """A view of `stored` as it is displayed."""
        return pillow.upright(self.stored, self.image)

    def encode(self, format: str | None = None) -> bytes:
        """In the source's format unless another is given, with its profile and tags."""
        format = format or self.format
        if self.image.format == "MPO":
            warnings.warn(
                "the output lacks the JPEG's extra pictures (preview, depth or HDR gain map)",
                stacklevel=2,
            )
        try:
            if self.format == format == "PNG":
                return metadata.with_png_tags(self._plain_png(), self.data)
            stored = self.stored
            if stored.dtype == np.uint16:
                stored = np.rint(stored / np.float32(257)).astype(np.uint8)
            image = pillow.like(self.image, stored)
            if format == "JPEG" and image.has_transparency_data:
                if stored[..., 3].min() < 255:
                    raise ValueError("JPEG has no transparency; use PNG or WebP")
                image = image.convert(Image.getmodebase(image.mode))
            return _save(image, format, **self._options(format, image.info))
        except (OSError, ValueError) as error:
            raise ImageError(f"cannot encode it as {format}: {error}") from None

    def _options(self, format: str, info: dict[Any, Any]) -> dict[str, Any]:
        options: dict[str, Any] = {key: info[key] for key in KEPT if key in info}
        if format == "PNG" and "xmp" in options:
            options["pnginfo"] = PngImagePlugin.PngInfo()
            options["pnginfo"].add_itxt("XML:com.adobe.xmp", options["xmp"])
        elif format == "WEBP":
            lossless = self.format == "PNG" or _is_lossless_webp(self.data)
            options |= {"lossless": True, "exact": True} if lossless else {"quality": QUALITY}
        elif format == "JPEG" and isinstance(self.image, JpegImagePlugin.JpegImageFile):
            options |= {
                "qtables": self.image.quantization,
                "subsampling": JpegImagePlugin.get_sampling(self.image),
                "progressive": "progressive" in self.image.info,
                "extra": metadata.iptc_segment(self.image),
            }
        elif format == "JPEG":
            options |= {"quality": QUALITY, "subsampling": 0}
        return options

    def _plain_png(self) -> bytes:
        if self.data[PNG_DEPTH : PNG_DEPTH + 2] == DEEP_GREY_ALPHA:
            raise ValueError("16-bit grey with alpha cannot be written; convert it to RGBA first")
        if self.stored.dtype == np.uint16 and self.stored.ndim == 3:
            import cv2

            return cv2.imencode(".png", _swap_red_and_blue(self.stored))[1].tobytes()
        # Higher levels take several times as long, for a few per cent.
        return _save(
            pillow.like(self.image, self.stored), "PNG", icc_profile=None, compress_level=3
        )


def decode(data: bytes) -> ImageFile:
    if not data:
        raise ImageError("the file is empty")
    try:
        image = Image.open(io.BytesIO(data))
    except UnidentifiedImageError:
        raise ImageError(f"this is not an image of a known kind: {SUPPORTED}") from None
    except Image.DecompressionBombError as error:
        raise ImageError(f"the image is too large: {error}") from None
    except (OSError, ValueError) as error:
        raise ImageError(f"the image is damaged: {error}") from None
    format = "JPEG" if image.format == "MPO" else str(image.format)
    if format not in FORMATS:
        raise ImageError(f"this is a {format} file: only {SUPPORTED}")
    if format != "JPEG" and getattr(image, "is_animated", False):
        raise ImageError(f"this {format} file is animated: only still images are supported")
    stored = pillow.stored_pixels(image)
    if format == "PNG" and data[PNG_DEPTH] == 16 and stored.dtype == np.uint8:
        stored = _deep_colour_png(data)
    return ImageFile(data, format, image, stored)


def _deep_colour_png(data: bytes) -> Pixels:
    """Pillow would drop the lower eight bits."""
    import cv2

    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ImageError("the image is damaged")
    return _swap_red_and_blue(pixels)


def _swap_red_and_blue(pixels: Pixels) -> Pixels:
    return pixels.take([2, 1, 0, 3][: pixels.shape[2]], axis=2)


def _is_lossless_webp(data: bytes) -> bool:
    position = 12
    while data.startswith(b"RIFF") and position < len(data):
        if data.startswith(b"VP8L", position):
            return True
        size = int.from_bytes(data[position + 4 : position + 8], "little")
        position += 8 + size + size % 2
    return False


def _save(image: Image.Image, format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def read_image(path: Path) -> ImageFile:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise ImageError(f"cannot read {path}: {error.strerror}") from None
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from None


def read_mask(path: Path) -> Pixels:
    """A picture's brightness as it would show on black, 0 to 1."""
    pixels = read_image(path).pixels
    white = np.float32(np.iinfo(pixels.dtype).max)
    mask: Pixels = pixels[..., :3].max(axis=2) / white
    return mask * (pixels[..., 3] / white) if pixels.shape[2] == 4 else mask
