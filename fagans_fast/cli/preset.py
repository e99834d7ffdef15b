"""Reads a preset: settings for `fagans enhance` in a TOML file."""

import os
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from fagans_fast.errors import FagansError
from fagans_fast.models.bundle import BUILT_IN
from fagans_fast.options import OPTIONS

EXPECTED: dict[type | None, str] = {
    float: "a number",
    int: "a whole number",
    bool: "true or false",
    str: "text in quotes",
    list: "a list of face numbers, such as [0, 2]",
}


HINTS = {
    r"=\s*\d+,\d": "write a decimal point, not a comma",
    r'".*\\': "put a path with backslashes in single quotes",
    r"=\s*(True|False|TRUE|FALSE|[Yy]es|[Nn]o)\s*$": "write true or false, in lower case",
    r"=\s*[\u2018\u201c\u201e]|=\s*[^\W\d]": 'put text in straight quotes, as in "classic"',
    r"^[^=]*$": "write each setting as name = value",
}


def _hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Suggests a fix for a common mistake. The parser reports only the position."""
    position = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(position[1]) - 1 if position else -1]
    return next(
        (f": {hint}" for pattern, hint in HINTS.items() if line and re.search(pattern, line)), ""
    )


def read_preset(path: Path, names: Collection[str]) -> dict[str, Any]:
    """Keys are option names, with hyphens or underscores. Paths are relative to the preset."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        entries = tomllib.loads(text)
    except OSError as error:
        raise FagansError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FagansError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise FagansError(f"{path} is not valid TOML: {error}{_hint(text, error)}") from None
    settings: dict[str, Any] = {}
    for key, value in entries.items():
        name = key.replace("-", "_")
        if name not in names:
            known = ", ".join(names).replace("_", "-")
            raise FagansError(f"{path}: {key!r} is not a setting; there are {known}")
        if name in settings:
            raise FagansError(f"{path}: {key} is set twice")
        kind = OPTIONS[name].kind
        is_valid = type(value) is kind or (kind is float and type(value) is int)
        if not is_valid or (kind is list and any(type(number) is not int for number in value)):
            raise FagansError(f"{path}: {key} must be {EXPECTED[kind]}, not {value!r}")
        if name == "keep" or (name == "model" and value not in BUILT_IN):
            if not value:
                raise FagansError(f"{path}: {key} is empty: give a path, or remove the line")
            # Path.expanduser raises for a name such as ~draft.png.
            value = str(path.parent / os.path.expanduser(value))  # noqa: PTH111
        settings[name] = value
    return settings
