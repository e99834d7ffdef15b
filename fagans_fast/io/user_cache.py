"""Locates the user's cache folder, whose content can be deleted at any time."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path


def user_cache() -> Path:
    if chosen := os.environ.get("FAGANS_CACHE"):
        return Path(chosen)
    if parent := os.environ.get("XDG_CACHE_HOME"):  # On Windows too.
        return Path(parent, "fagans_fast")
    # A service account may have no home folder. Then nothing is cached.
    with suppress(RuntimeError):
        if (usual := user_cache_path("fagans_fast", appauthor=False)).is_absolute():
            return usual
    return Path(os.devnull)
