"""Carries a file's tags over, less the thumbnails, which would still show the unretouched face."""

import re
import struct
import zlib
from collections.abc import Iterator

from PIL import ExifTags, Image

EXIF_PREFIX = b"Exif\0\0"
IPTC_RESOURCE = 0x0404
PNG_SIGNATURE_SIZE = 8
# The chunks of colour and of text. The others describe the old pixels' encoding.
PNG_CHUNKS_KEPT = b"iCCP sRGB gAMA cHRM cICP mDCV cLLI pHYs tIME tEXt zTXt iTXt eXIf".split()


def exif_without_thumbnail(exif: bytes) -> bytes:
    """All else stays where it was, since makers' notes hold offsets that nobody else knows."""
    tiff = bytearray(exif.removeprefix(EXIF_PREFIX))
    order = "<" if tiff.startswith(b"II") else ">"
    try:
        tags = Image.Exif()
        tags.load(exif)
        thumbnail = tags.get_ifd(ExifTags.IFD.IFD1)
        (directory,) = struct.unpack_from(order + "I", tiff, 4)
        (entries,) = struct.unpack_from(order + "H", tiff, directory)
        struct.pack_into("I", tiff, directory + 2 + 12 * entries, 0)
    except (struct.error, SyntaxError):
        return exif  # No reader will find a thumbnail in it either.
    start = thumbnail.get(ExifTags.Base.JpegIFOffset, 0)
    end = min(start + thumbnail.get(ExifTags.Base.JpegIFByteCount, 0), len(tiff)) if start else 0
    tiff[start:end] = bytes(max(end - start, 0))
    return EXIF_PREFIX + tiff


def without_thumbnails(image: Image.Image) -> dict[str, bytes]:
    """Its EXIF and XMP."""
    tags = {}
    if exif := image.info.get("exif"):
        tags["exif"] = exif_without_thumbnail(exif)
    if isinstance(xmp := image.info.get("xmp"), bytes):
        tags["xmp"] = re.sub(rb"(?s)<(xmp|xap):Thumbnails>.*?</\1:Thumbnails>", b"", xmp)
    return tags


def iptc_segment(image: Image.Image) -> bytes:
    """A JPEG segment with the image's captions, keywords and credits."""
    iptc = image.info.get("photoshop", {}).get(IPTC_RESOURCE)
    if not iptc:
        return b""
    body: bytes = b"Photoshop 3.0\08BIM" + struct.pack(">HHI", IPTC_RESOURCE, 0, len(iptc)) + iptc
    body += bytes(len(iptc) % 2)
    return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body


def _png_chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    position, kind = PNG_SIGNATURE_SIZE, b""
    while kind != b"IEND" and position + 12 <= len(png):
        size, kind = struct.unpack_from(">I4s", png, position)
        yield kind, png[position + 8 : position + 8 + size]
        position += size + 12


def with_png_tags(png: bytes, tagged: bytes) -> bytes:
    """`png`, which has no tags of its own, with those of the PNG file `tagged`."""
    chunks = []
    for kind, data in _png_chunks(tagged):
        if kind == b"eXIf":
            data = exif_without_thumbnail(data).removeprefix(EXIF_PREFIX)
        if kind in PNG_CHUNKS_KEPT:
            chunks.append(
                struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))
            )
    header_end = PNG_SIGNATURE_SIZE + 25
    return b"".join([png[:header_end], *chunks, png[header_end:]])
