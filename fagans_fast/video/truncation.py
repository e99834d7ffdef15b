"""Detects truncated files by their containers' length fields. FFmpeg would read them silently."""

import io
import struct
from typing import IO

from fagans_fast.video.containers import ContainerFormat, VideoError

CUT_SHORT = "the video is cut short: it was not copied or recorded to its end"
DAMAGED = "the video is damaged at byte {:,}"
UNKNOWN = -1
"""The size of a live recording's segment and clusters."""
PACKET_SIZES = {".ts": 188, ".mts": 192}
SEGMENT, CLUSTER = 0x18538067, 0x1F43B675
# The IDs that a cluster may hold: timestamp, position, previous size, blocks, padding and CRC.
IN_CLUSTER = {0xE7, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF, 0x5854, 0xEC, 0xBF}


def check_not_truncated(file: IO[bytes], kind: ContainerFormat) -> None:
    checks = {"mov": _check_boxes, "matroska": _check_elements, "avi": _check_riff}
    end = file.seek(0, io.SEEK_END)
    if check := checks.get(kind.demuxer or ""):
        check(file, end)
    if end % PACKET_SIZES.get(kind.suffix, 1):
        raise VideoError(CUT_SHORT)


def _header(file: IO[bytes], position: int) -> bytes:
    file.seek(position)
    return file.read(16).ljust(16, b"\0")


def _check_boxes(file: IO[bytes], end: int) -> None:
    position, names = 0, set()
    while position < end:
        size, name, large = struct.unpack(">I4sQ", _header(file, position))
        size = large if size == 1 else size
        names.add(name)
        if size < 8:  # It runs to the end.
            break
        position += size
        if position > end and name in (b"mdat", b"moov", b"moof"):
            raise VideoError(CUT_SHORT)
    if b"moov" not in names:
        raise VideoError(CUT_SHORT)


def _check_riff(file: IO[bytes], end: int) -> None:
    position = 0
    while (header := _header(file, position)).startswith(b"RIFF"):
        size = int.from_bytes(header[4:8], "little")
        position += 8 + size
        if position > end:
            if size == 0xFFFFFFFF:  # It was written to a pipe.
                return
            raise VideoError(CUT_SHORT)


def read_element(file: IO[bytes], position: int) -> tuple[int, int, int]:
    """A Matroska element's ID, and the start and size of its content."""
    header = _header(file, position)
    name_length = 9 - header[0].bit_length()
    size_length = 9 - header[name_length].bit_length()
    if name_length > 4 or size_length > 8:
        raise VideoError(DAMAGED.format(position))
    name, all_ones = int.from_bytes(header[:name_length]), 2 ** (7 * size_length) - 1
    size = int.from_bytes(header[name_length : name_length + size_length]) & all_ones
    if size == all_ones and name in (SEGMENT, CLUSTER):
        size = UNKNOWN
    return name, position + name_length + size_length, size


def _check_elements(file: IO[bytes], end: int) -> None:
    position, cluster_end = 0, 0
    while position < end:
        name, start, size = read_element(file, position)
        if position < cluster_end and name not in IN_CLUSTER:
            raise VideoError(DAMAGED.format(position))
        position = start
        if size == UNKNOWN:
            continue
        if position + size > end:
            raise VideoError(CUT_SHORT)
        if name == SEGMENT:
            end = position + size
        elif name == CLUSTER:
            cluster_end = position + size
        else:
            position += size
