"""Retouches frames one at a time, with face tracking and temporal filtering."""

from fagans_fast.stream.live import Stream, StreamOptions

__all__ = ["Stream", "StreamOptions"]
