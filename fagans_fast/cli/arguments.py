"""Turns the declarations of `options` into the command's arguments."""

import argparse
from collections.abc import Iterable
from typing import Any

from fagans_fast.options import OPTIONS, face_numbers

AGAIN = "take files that are our own output, which are otherwise passed over"
TRAINED_MODEL = "a folder from fagans-train; the built-in one is non-commercial"


def _face_numbers(text: str) -> list[int]:
    try:
        return face_numbers(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_options(parser: argparse._ActionsContainer, names: Iterable[str], **helps: str) -> None:
    """Each is None unless it is given. `helps` replace the declared ones."""
    for name in names:
        option = OPTIONS[name]
        form: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        help = option.help
        if option.kind is not bool:
            parse = _face_numbers if option.kind is list else option.kind
            form = {"type": parse, "choices": option.choices or None, "metavar": option.metavar}
            if (default := option.default) is not None:
                help += f" (default: {format(default, 'g' if option.kind is float else '')})"
        parser.add_argument(f"--{name.replace('_', '-')}", help=helps.get(name, help), **form)


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
