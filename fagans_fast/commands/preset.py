"""Settings from a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fagans_fast.bundle import BUILT_IN
from fagans_fast.errors import FagansError

EXPECTED = {
    float: "a number",
    int: "a whole number",
    bool: "true or false",
    str: "text in quotes",
    list: "a list of face numbers, such as [0, 2]",
}


def read_preset(path: Path, kinds: Mapping[str, type]) -> dict[str, Any]:
    """Keys are the options' names, with hyphens or underscores. Paths start from its folder."""
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FagansError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FagansError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise FagansError(f"{path} is not valid TOML: {error}") from None
    settings: dict[str, Any] = {}
    for key, value in entries.items():
        name = key.replace("-", "_")
        if name not in kinds:
            known = ", ".join(kinds).replace("_", "-")
            raise FagansError(f"{path}: {key!r} is not a setting; there are {known}")
        if name in settings:
            raise FagansError(f"{path}: {key} is set twice")
        kind = kinds[name]
        fits = type(value) is kind or (kind is float and type(value) is int)
        if not fits or (kind is list and any(type(number) is not int for number in value)):
            raise FagansError(f"{path}: {key} must be {EXPECTED[kind]}, not {value!r}")
        if name == "keep" or (name == "model" and value not in BUILT_IN):
            value = str(path.parent / Path(value).expanduser())
        settings[name] = value
    return settings
