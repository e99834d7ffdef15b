"""The user's folder for what can be deleted at any time."""

import os
from pathlib import Path


def user_cache() -> Path:
    if chosen := os.environ.get("FAGANS_CACHE"):
        return Path(chosen)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fagans_fast"
    except RuntimeError:  # A service's user may have no home. Then nothing can be cached.
        return Path(os.devnull)
