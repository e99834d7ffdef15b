"""Detects images embedded in metadata or other data, since any may show the unretouched face."""

import binascii
import re
import string
import zlib
from collections.abc import Iterator
from contextlib import suppress

from fagans_fast.io.buffers import Part

GAIN_MAP, DEPTH_MAP = "HDR gain map", "depth map or matte"
# Auxiliary images that show no face, by the words in their metadata that declare them.
MAP_PATTERNS = {
    GAIN_MAP: re.compile(rb"(?i)gain_?map"),
    DEPTH_MAP: re.compile(rb"(?i)depth|disparity|matte|deltamap|alpha|auxid:[12]\b"),
}
# Each signature starts with literal bytes, which `re` finds quickly, and is too long to occur by
# chance. JPEG's omits the first byte, which some camera vendors overwrite.
JPEG = re.compile(rb"\xd8\xff[\xc0-\xc4\xdb\xdd\xe0-\xef\xfe]")
JPEG_HEADER = re.compile(
    rb"(?s)\xff(?:[\xe0\xe1\xee]..(?:JFIF|Exif|Adob)|\xdb(?:\0[\x43\x83\x84\xc5]|\x01[\4\6])"
    rb"|\xc4(?:\0\x1f|\x01\xa2)\0|[\xc0-\xc2]\0[\x0b\x11\x14]\x08)"
)
OTHER_SIGNATURES = [
    re.compile(signature, re.DOTALL)
    for signature in (
        rb"\x89PNG\r\n\x1a\n",
        rb"GIF8[79]a",
        rb"RIFF....(?:WEBP|AVI )",
        rb"BM....\0\0\0\0..\0\0[\x0c\x28\x34\x38\x6c\x7c]\0\0\0",
        rb"ftyp(?<=\0\0\0.ftyp)",
        rb"\0\0\0\x0c(?:jP  |JXL )\r\n\x87\n",
        rb"\xff\x4f\xff\x51\0",
        rb"8BPS\0[\1\2]\0\0",
        rb"8BIM(?:\x04[\x09\x0c]|Layr|Lr16|Lr32)",  # Photoshop's thumbnail, and its layers.
        rb"Adobe Photoshop Document Data",
        rb"PKM [12]0\0",  # ETC texture: Sony Ericsson phones store their previews in it.
        rb"v/1\x01\x02.\0\0",
        rb"P[56]\s\d{1,5}\s\d{1,5}\s(?:255|65535)\s",
    )
]
TIFF = (b"II*\0", b"MM\0*", b"II+\0\x08", b"MM\0+\0\x08")
# EXIF has a TIFF header too, so look for the tags of strips or tiles.
TIFF_IMAGE_TAGS = re.compile(
    rb"(?s)\x11\x01[\3\4\x10]\0(?:....){2,40}\x17\x01[\3\4\x10]\0"
    rb"|\x01\x11\0[\3\4\x10](?:....){2,40}\x01\x17\0[\3\4\x10]"
    rb"|\x44\x01[\4\x10]\0(?:.{8}){1,2}\x45\x01[\3\4\x10]\0"
    rb"|\x01\x44\0[\4\x10](?:.{8}){1,2}\x01\x45\0[\3\4\x10]"
)
BARE_JPEG_XL = b"\xff\x0a"
MARKER = re.compile(rb"\xff[^\0\1\xd0-\xd7\xff]")
"""Matches the next JPEG marker that is not part of a scan's data."""
MIN_IMAGE_BYTES = 64
DEFLATED = re.compile(rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b\x08")
BASE64_CHARS = (string.ascii_letters + string.digits + "+/-_").encode()
IS_BASE64 = bytes(byte in BASE64_CHARS for byte in range(256))
FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
HEXADECIMAL = re.compile(rb"[0-9A-Fa-f]{%d,}" % MIN_IMAGE_BYTES)


def map_name(purpose: bytes) -> str | None:
    """The type of map that an auxiliary image's declared purpose names, if any."""
    return next((name for name, pattern in MAP_PATTERNS.items() if pattern.search(purpose)), None)


def _jpeg_starts(data: bytes) -> Iterator[int]:
    """A 3-byte match can be chance, so the segments after it must lead to a known header."""
    tried: set[int] = set()
    for found in JPEG.finditer(data):
        position = found.start() + 1
        while position not in tried and MARKER.match(data, position):
            if JPEG_HEADER.match(data, position):
                yield found.start()
                break
            tried.add(position)
            position += 2 + int.from_bytes(data[position + 2 : position + 4])


def find_jpegs(data: bytes) -> Iterator[slice]:
    """The spans of embedded JPEG files. One without an end marker runs to the end of the data."""
    end = 0
    for start in _jpeg_starts(data):
        if start >= end:
            end = start + 1
            while (found := MARKER.search(data, end)) and found[0] != b"\xff\xd9":
                end = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
            end = found.end() if found else len(data)
            yield slice(start - (data[start - 1 : start] == b"\xff"), end)


def without_jpegs(data: bytes) -> bytes:
    """Overwrites embedded JPEG files with zeros, so that all other offsets stay valid."""
    cleared = bytearray(data)
    for span in find_jpegs(data):
        cleared[span] = bytes(span.stop - span.start)
    return bytes(cleared)


def _base64_runs(data: bytes) -> Iterator[bytes]:
    """The long runs of base64 or hexadecimal digits, without their line breaks."""
    data = data.replace(b"&#xA;", b"").replace(b"\\n", b"").translate(FROM_URL_SAFE, b" \t\r\n\\")
    mask, end = data.translate(IS_BASE64) + b"\0", 0
    while (start := mask.find(b"\1" * MIN_IMAGE_BYTES, end)) >= 0:
        end = mask.find(b"\0", start)
        yield data[start:end]


def _decoded_candidates(data: bytes) -> Iterator[bytes]:
    """The data decoded as base64, hex and zlib, at each alignment that a prefix may cause."""
    runs = list(_base64_runs(data))
    for shift in range(4 * bool(runs)):
        aligned = (run[shift : shift + (len(run) - shift) // 4 * 4] for run in runs)
        yield binascii.a2b_base64(b"".join(aligned))
    runs = HEXADECIMAL.findall(b" ".join(runs))
    for shift in range(2 * bool(runs)):
        aligned = (run[shift : shift + (len(run) - shift) // 2 * 2] for run in runs)
        yield binascii.a2b_hex(b"".join(aligned))
    if found := DEFLATED.search(data, 0, 256):
        with suppress(zlib.error):  # Images hardly compress, and their first bytes are enough.
            yield zlib.decompressobj(47).decompress(data[found.start() :], 8 * len(data))


def contains_image(part: Part, depth: int = 2) -> bool:
    """Whether the data contains an image file, in up to `depth` layers of base64, hex or zlib."""
    data = bytes(part)
    if len(data) < MIN_IMAGE_BYTES:
        return False
    if data.startswith(BARE_JPEG_XL) or any(
        signature.search(data) for signature in OTHER_SIGNATURES
    ):
        return True
    if any(header in data for header in TIFF) and TIFF_IMAGE_TAGS.search(data):
        return True
    if next(_jpeg_starts(data), None) is not None:
        return True
    return depth > 0 and any(
        contains_image(inner, depth - 1) for inner in _decoded_candidates(data)
    )
