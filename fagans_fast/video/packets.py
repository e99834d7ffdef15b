"""The type of PyAV's packets, and the track that one belongs to."""

from typing import Any, TypeAlias

import av

Packet: TypeAlias = "av.Packet[Any]"


def track_index(packet: Packet) -> int:
    """For a demuxed packet. In PyAV 18, `stream_index` is 0 in every track's flush packet."""
    assert packet.stream is not None
    return int(packet.stream.index)
