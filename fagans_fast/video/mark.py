"""Writes and reads the mark that identifies a retouched video. It survives a remux.

The header is written before it is known whether any frame will change. So every output starts with
the mark. If nothing changed, the mark is then overwritten with a text of the same length.
"""

import re
import zlib
from collections.abc import Mapping, MutableMapping
from typing import IO

import av

from fagans_fast.video.containers import MKV, ContainerFormat
from fagans_fast.video.packets import Packet
from fagans_fast.video.truncation import read_element

RETOUCHED, CONVERTED = b"retouched by fagans_fast", b"converted by fagans_fast"
ANY_MARK = re.compile(f" ?({RETOUCHED.decode()}|{CONVERTED.decode()})")
# The tag of the video track that holds the mark, by demuxer. FFmpeg drops custom keys from an MP4.
KEYS = {"mov": "handler_name", "matroska": "handler_name", "avi": "title"}

# MPEG streams have no tags, so there it is user data in the first frame.
_UUID = bytes.fromhex("7b1f5c92d4a6483e9c57e2b83d6f41a9")
_SEI = bytes([5, len(_UUID + RETOUCHED)]) + _UUID + RETOUCHED + b"\x80"
_USER_DATA = b"\0\0\x01\xb2" + RETOUCHED
# By codec: the user data, and the start code before which it is inserted.
IN_FRAME = {
    "h264": (b"\0\0\0\x01\x06" + _SEI, b""),
    "hevc": (b"\0\0\0\x01\x4e\x01" + _SEI, b""),
    "mpeg1video": (_USER_DATA, b"\0\0\x01\x00"),
    "mpeg2video": (_USER_DATA, b"\0\0\x01\x00"),
    "mpeg4": (_USER_DATA, b"\0\0\x01\xb6"),
}
MATROSKA_TAGS, CHECKSUM = b"\x12\x54\xc3\x67", b"\xbf\x84"
CHUNK_SIZE = 2**20


def is_present(tags: Mapping[str, str], first: Packet) -> bool:
    """Whether the video track's tags or its first packet hold the mark."""
    return any(RETOUCHED.decode() in value for value in tags.values()) or RETOUCHED in bytes(first)


def add_to_tags(tags: MutableMapping[str, str], key: str) -> None:
    """Appends the mark to the tag's existing text."""
    key = next((own for own in tags if own.lower() == key), key)
    tags[key] = f"{ANY_MARK.sub('', tags.get(key, ''))} {RETOUCHED.decode()}".lstrip()


def add_to_frame(packet: Packet, codec: str) -> Packet:
    user_data, start_code = IN_FRAME[codec]
    data = bytes(packet)
    offset = data.index(start_code)
    marked = av.Packet(data[:offset] + user_data + data[offset:])
    for name in ("stream", "time_base", "pts", "dts", "duration", "is_keyframe"):
        setattr(marked, name, getattr(packet, name))
    return marked


def remove(file: IO[bytes], kind: ContainerFormat) -> None:
    """Replaces the mark with `CONVERTED` in a finished output."""
    for start in range(0, file.seek(0, 2), CHUNK_SIZE):
        file.seek(start)
        if (offset := file.read(CHUNK_SIZE + len(RETOUCHED)).find(RETOUCHED)) >= 0:
            file.seek(start + offset)
            file.write(CONVERTED)
            if kind is MKV:
                _update_checksum(file, start + offset)
            return


def _update_checksum(file: IO[bytes], offset: int) -> None:
    """Updates the CRC of the Matroska Tags element that contains `offset`."""
    file.seek(0)
    _, start, size = read_element(file, file.read(offset).rindex(MATROSKA_TAGS))
    file.seek(start)
    if (tags := file.read(size)).startswith(CHECKSUM):
        file.seek(start + len(CHECKSUM))
        file.write(zlib.crc32(tags[6:]).to_bytes(4, "little"))
