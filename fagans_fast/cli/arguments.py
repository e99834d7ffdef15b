"""Builds command-line arguments from the declarations in `options.py`."""

import argparse
from collections.abc import Iterable
from typing import Any

from fagans_fast.options import OPTIONS, face_numbers

AGAIN_HELP = "also process files that are our own output, which are otherwise skipped"
MODEL_HELP = "a folder from fagans-train; the built-in one is non-commercial"


def _face_numbers(text: str) -> list[int]:
    try:
        return face_numbers(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_options(parser: argparse._ActionsContainer, names: Iterable[str], **helps: str) -> None:
    """Adds the named options, each defaulting to None. `helps` overrides their help texts."""
    for name in names:
        option = OPTIONS[name]
        settings: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        help = option.help
        if option.kind is not bool:
            parse = _face_numbers if option.kind is list else option.kind
            settings = {"type": parse, "choices": option.choices or None, "metavar": option.metavar}
            if (default := option.default) is not None:
                help += f" (default: {format(default, 'g' if option.kind is float else '')})"
        parser.add_argument(f"--{name.replace('_', '-')}", help=helps.get(name, help), **settings)


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The named options that the user has set."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
