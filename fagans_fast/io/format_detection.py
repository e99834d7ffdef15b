"""Detects an image file's format from its content, and its size from its header."""

import importlib
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from fagans_fast.errors import FagansError, ImageError
from fagans_fast.io.buffers import Sliceable
from fagans_fast.io.formats.container import Container, raw_file_error

SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "webp": rb"RIFF....WEBP",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "avif": rb"....ftyp(....){0,8}avi[fs]",
    "heic": rb"....ftyp(....){0,8}(hei[cxms]|hev[cx]|mif1|msf1)",
}
SUFFIXES = {
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".png": "png",
    ".webp": "webp",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".heic": "heic",
    ".heif": "heic",
    ".avif": "avif",
}
# Camera RAW signatures. Other RAW formats are TIFF files, and are recognised by their tags.
RAW = rb"II\*\0....(CR|IIII)|IIR[OS]|MMOR|IIU\0|FUJIFILM|....ftypcrx |II....HEAPCCDR|FOVb|\0MRM"
UNSUPPORTED = {
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM....\0\0\0\0",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "Photoshop": rb"8BPS",
    "OpenEXR": rb"v/1\x01",
}
SUPPORTED = "JPEG, PNG, WebP, TIFF, HEIC and AVIF are supported"


class NotAnImageError(ImageError):
    """In a folder, such a file is skipped, unless it has an image's suffix."""


def container(name: str) -> type[Container]:
    """The class for a format. Its module and codec are imported on first use."""
    try:
        module = importlib.import_module(f"fagans_fast.io.formats.{name}")
    except ModuleNotFoundError as error:  # pillow-heif may be left out for its licence.
        raise ImageError(f"{name.upper()} needs {error.name}, which is not installed") from error
    format: type[Container] = getattr(module, name.title())
    return format


@contextmanager
def translate_errors(format: type[Container]) -> Iterator[None]:
    """Turns codec and parser errors, which have no common base class, into `ImageError`."""
    try:
        yield
    except FagansError:
        raise
    except (ValueError, RuntimeError, EOFError, SyntaxError, zlib.error) as error:
        cause = " ".join(str(error).split())
        raise ImageError(f"the {format.NAME} file is damaged: {cause}") from error
    except (LookupError, TypeError, ArithmeticError, struct.error) as error:
        raise ImageError(
            f"the {format.NAME} file is damaged: its structure makes no sense"
        ) from error


def check_size(width: int, height: int, max_megapixels: float) -> None:
    if width * height / 1e6 > max_megapixels:
        raise ImageError(
            f"the image is too large: {width} x {height} is more than {max_megapixels:g} "
            "megapixels, the limit that --max-megapixels or max_megapixels sets"
        )


def identify(data: Sliceable, max_megapixels: float) -> type[Container]:
    """Detects the format and checks the image's size, reading only the header."""
    head = bytes(data[:64])
    if not head:
        raise NotAnImageError("the file is empty")
    if re.match(RAW, head, re.DOTALL):
        raise raw_file_error()
    for name, signature in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            format = container(name)
            with translate_errors(format):
                check_size(*format.read_size(data), max_megapixels)
            return format
    for name, signature in UNSUPPORTED.items():
        if re.match(signature, head, re.DOTALL):
            raise ImageError(f"this is a {name} file: only {SUPPORTED}")
    raise NotAnImageError(f"this is not an image of a known kind: {SUPPORTED}")
