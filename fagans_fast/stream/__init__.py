"""Retouches frames one at a time, and keeps each face's edit steady from one to the next."""

from fagans_fast.stream.live import Stream, StreamOptions

__all__ = ["Stream", "StreamOptions"]
