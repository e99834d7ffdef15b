"""Finds pictures in a video's attachments and tags, since they may show the unretouched face."""

import re

from fagans_fast.io.embedded import contains_image

FONT = re.compile(rb"\0\x01\0\0|OTTO|(true|typ1|ttcf)\0|wOF[F2]")
COLOUR_PROFILE = re.compile(rb".{36}acsp", re.DOTALL)
BINARY = re.compile(rb"[\0-\x08\x0e-\x1f]")
PICTURE_AS_TEXT = re.compile(rb"\AP[1-7]\s|\A%(!PS|PDF)|<svg\b|/\* XPM \*/|_bits\[\]|\[Graphics\]")


def is_no_picture(content: bytes, media_type: str) -> bool:
    """True only for fonts, colour profiles and plain text."""
    if media_type.lower().startswith(("image/", "video/")):
        return False
    if FONT.match(content) or COLOUR_PROFILE.match(content):
        return not contains_image(content, depth=0)
    return not (
        BINARY.search(content) or PICTURE_AS_TEXT.search(content) or contains_image(content)
    )


def tag_holds_picture(value: str) -> bool:
    """Unescapes the value first: FFmpeg writes the bytes of an ID3 tag as in \\xff."""
    data = value.encode(errors="surrogateescape")
    return contains_image(
        re.sub(rb"\\x([0-9a-f]{2})", lambda byte: bytes([int(byte[1], 16)]), data)
    )
