"""What can go wrong, beyond a plain `TypeError` or `ValueError` for a wrong argument."""

from collections.abc import Iterator
from contextlib import contextmanager

IN_COMMERCIAL_BUILDS = " (in a commercial build, install av yourself: its wheels are GPL)"


class FagansError(Exception):
    """The base of this package's own errors."""


class ImageError(FagansError, ValueError):
    """An image cannot be read or written."""


class EditsError(FagansError, ValueError):
    """Saved edits are damaged, too new, or for a picture of another shape."""


class ModelError(FagansError):
    """A model's folder is incomplete, damaged or too new."""


class DeviceError(FagansError, RuntimeError):
    """The device that was asked for cannot be used."""


@contextmanager
def saying(failure: str) -> Iterator[None]:
    """The system's own message does not say what was being done, or names a temporary file."""
    try:
        yield
    except OSError as error:
        raise FagansError(f"{error.strerror or error} ({failure})") from error


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Wraps the imports of an optional part, to name the missing extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FagansError(
            f"{error.name} is not installed: install fagans_fast with the extra {extra}, as in "
            f"pip install '.[{extra}]'" + IN_COMMERCIAL_BUILDS * (extra == "video")
        ) from error


def one_line(text: str) -> str:
    """A file's name may hold line breaks, or codes that a terminal would obey."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
