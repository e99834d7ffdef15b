"""Identifies video and animation formats by their first bytes, without loading a codec library."""

import codecs
import re
from dataclasses import dataclass

from fagans_fast.errors import ImageError
from fagans_fast.io import format_detection as stills

HEADER_SIZE = 512
"""The bytes that `identify` needs."""


class VideoError(ImageError):
    """A video or an animation cannot be read or written."""


@dataclass(frozen=True)
class ContainerFormat:
    """A container format."""

    signature: bytes
    demuxer: str | None
    """FFmpeg's name for it, or None for an animation."""
    muxer: str | None
    suffixes: str
    """The usual one first."""

    @property
    def suffix(self) -> str:
        return self.suffixes.split()[0]


GIF = ContainerFormat(rb"GIF8[79]a", None, None, ".gif")
_ANIMATED = re.escape(bytes(flags for flags in range(64) if flags & 2))
WEBP = ContainerFormat(rb"RIFF....WEBPVP8X....[%b]" % _ANIMATED, None, None, ".webp")
MOV = ContainerFormat(rb"....(ftypqt  |moov)|\0...(mdat|wide|free)", "mov", "mov", ".mov")
MP4 = ContainerFormat(rb"....ftyp(?!M4[ABP] )", "mov", "mp4", ".mp4 .m4v")
WEBM = ContainerFormat(rb"\x1a\x45\xdf\xa3.{0,40}webm", "matroska", "webm", ".webm")
MKV = ContainerFormat(rb"\x1a\x45\xdf\xa3", "matroska", "matroska", ".mkv")
# These are written only from an input of the same format, since their muxers accept tracks that no
# player would find.
LEGACY = (
    ContainerFormat(rb"RIFF....AVI ", "avi", "avi", ".avi"),
    ContainerFormat(rb"\0\0\x01\xba[\x20-\x2f]", "mpeg", "mpeg", ".mpg .mpeg"),
    ContainerFormat(rb"\0\0\x01\xba", "mpeg", "vob", ".mpg .mpeg .vob"),
    ContainerFormat(rb"G[\x00-\x5f][\x00-\x1f].{185}G.{187}G", "mpegts", "mpegts", ".ts"),
    ContainerFormat(
        rb"....G[\x00-\x5f][\x00-\x1f].{189}G.{191}G", "mpegts", "mpegts", ".mts .m2ts"
    ),
)
ANIMATIONS, VIDEOS = (GIF, WEBP), (MOV, MP4, WEBM, MKV)
FORMATS = (*ANIMATIONS, *VIDEOS, *LEGACY)
TYPESCRIPT = (".ts", ".mts")
SUFFIXES = {end for kind in FORMATS for end in kind.suffixes.split()}


def identify(head: bytes) -> ContainerFormat | None:
    """None for a still image, and for anything else."""
    still_signatures = (stills.RAW, stills.SIGNATURES["heic"], stills.SIGNATURES["avif"])
    if any(re.match(signature, head, re.DOTALL) for signature in still_signatures):
        return None
    return next((kind for kind in FORMATS if re.match(kind.signature, head, re.DOTALL)), None)


def _is_text(head: bytes) -> bool:
    """Whether it is UTF-8, or UTF-16 with a byte order mark. The last character may be cut off."""
    wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = codecs.getincrementaldecoder("utf-16" if wide else "utf-8")().decode(head)
    except UnicodeError:
        return False
    return bool(text) and not re.search(r"[\0-\x08\x0e-\x1f]", text)


def check_name(suffix: str, head: bytes) -> None:
    """Raises if a file that `identify` did not recognise has the suffix of a video."""
    still = any(re.match(signature, head, re.DOTALL) for signature in stills.SIGNATURES.values())
    script = suffix in TYPESCRIPT and _is_text(head)
    if not (still or script) and suffix in SUFFIXES - stills.SUFFIXES.keys():
        what = "animation" if suffix == GIF.suffix else "video"
        cause = "it is damaged, or of another kind" if head else "the file is empty"
        raise VideoError(f"this is no {suffix} {what}: {cause}")


def output_format(suffix: str, source: ContainerFormat) -> ContainerFormat:
    """The output format that `suffix` selects for an input of the format `source`."""
    choices = (source, *(ANIMATIONS if source in ANIMATIONS else VIDEOS))
    for kind in choices:
        if suffix in kind.suffixes.split():
            return kind
    listed = ", ".join(dict.fromkeys(kind.suffix for kind in choices))
    raise VideoError(f"the output's name must end in {listed}")
