"""The mark by which we know a video that we retouched. It goes where a remux keeps it.

A header is written before anyone knows whether a frame will change. So every output starts with
the mark, and one in which nothing changed has it overwritten with words of the same length.
"""

import re
import zlib
from collections.abc import Mapping, MutableMapping
from typing import IO

import av

from fagans_fast.video.containers import MKV, Kind
from fagans_fast.video.reading import Packet
from fagans_fast.video.truncation import element

RETOUCHED, CONVERTED = b"retouched by fagans_fast", b"converted by fagans_fast"
EITHER = re.compile(f" ?({RETOUCHED.decode()}|{CONVERTED.decode()})")
# The video track's tag that takes it, by demuxer. FFmpeg drops a key of our own from an MP4.
KEYS = {"mov": "handler_name", "matroska": "handler_name", "avi": "title"}

# MPEG streams have no tags, so there it is user data in the first frame.
_UUID = bytes.fromhex("7b1f5c92d4a6483e9c57e2b83d6f41a9")
_SEI = bytes([5, len(_UUID + RETOUCHED)]) + _UUID + RETOUCHED + b"\x80"
_USER_DATA = b"\0\0\x01\xb2" + RETOUCHED
# By codec: the user data, and the start code before which it stands.
IN_FRAME = {
    "h264": (b"\0\0\0\x01\x06" + _SEI, b""),
    "hevc": (b"\0\0\0\x01\x4e\x01" + _SEI, b""),
    "mpeg1video": (_USER_DATA, b"\0\0\x01\x00"),
    "mpeg2video": (_USER_DATA, b"\0\0\x01\x00"),
    "mpeg4": (_USER_DATA, b"\0\0\x01\xb6"),
}
MATROSKA_TAGS, CHECKSUM = b"\x12\x54\xc3\x67", b"\xbf\x84"
PIECE = 2**20


def is_in(tags: Mapping[str, str], first: Packet) -> bool:
    """Given the video track's tags and its first packet."""
    return any(RETOUCHED.decode() in value for value in tags.values()) or RETOUCHED in bytes(first)


def add_to_tags(tags: MutableMapping[str, str], key: str) -> None:
    """After the track's own words."""
    key = next((own for own in tags if own.lower() == key), key)
    tags[key] = f"{EITHER.sub('', tags.get(key, ''))} {RETOUCHED.decode()}".lstrip()


def add_to_frame(packet: Packet, codec: str) -> Packet:
    user_data, start_code = IN_FRAME[codec]
    data = bytes(packet)
    place = data.index(start_code)
    marked = av.Packet(data[:place] + user_data + data[place:])
    for name in ("stream", "time_base", "pts", "dts", "duration", "is_keyframe"):
        setattr(marked, name, getattr(packet, name))
    return marked


def withdraw(file: IO[bytes], kind: Kind) -> None:
    """From a finished output."""
    for start in range(0, file.seek(0, 2), PIECE):
        file.seek(start)
        if (place := file.read(PIECE + len(RETOUCHED)).find(RETOUCHED)) >= 0:
            file.seek(start + place)
            file.write(CONVERTED)
            if kind is MKV:
                _renew_checksum(file, start + place)
            return


def _renew_checksum(file: IO[bytes], place: int) -> None:
    """Of the Matroska tags that hold this place."""
    file.seek(0)
    _, start, size = element(file, file.read(place).rindex(MATROSKA_TAGS))
    file.seek(start)
    if (tags := file.read(size)).startswith(CHECKSUM):
        file.seek(start + len(CHECKSUM))
        file.write(zlib.crc32(tags[6:]).to_bytes(4, "little"))
