"""A server's resource limits. The command line imports this without the `web` extra."""

from dataclasses import dataclass

MEGABYTE = 10**6


@dataclass(frozen=True)
class Limits:
    upload: int = 256 * MEGABYTE
    """Bytes in one request body."""
    queue: int = 64
    """Requests that are fully received, and are waiting or being processed."""
    memory: int = 2000 * MEGABYTE
    """Bytes of all uploads received so far, plus responses that clients have not yet read."""
    timeout: float = 30
    """Seconds that a client may go without sending or reading, or take over its headers."""
