"""The `fagans` command."""

import argparse
import atexit
import gc
import glob
import io
import logging
import sys
from collections.abc import Sequence

from fagans_fast import __version__
from fagans_fast.cli import analyze, attributes, doctor, enhance, score, serve, study, translate
from fagans_fast.errors import FagansError, one_line

COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (enhance, serve, attributes, score, analyze, translate, study, doctor)
}
ON_WINDOWS = sys.platform == "win32"


def _expanded(word: str) -> list[str]:
    """Windows' shells leave `*` and `?` to the program. Brackets are just part of a name there."""
    is_pattern = "*" in word or "?" in word
    return sorted(glob.glob(word.replace("[", "[[]")) if is_pattern else []) or [word]  # noqa: PTH207


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fagans", description="Automatic portrait retouching.")
    parser.add_argument("--version", action="version", version=f"fagans {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    # Spares the last collections, which would take as long as retouching a small photo.
    atexit.register(gc.freeze)
    if argv is None and ON_WINDOWS:
        argv = [name for word in sys.argv[1:] for name in _expanded(word)]
    arguments = parser.parse_args(argv)

    if isinstance(sys.stdout, io.TextIOWrapper):
        # For names that the terminal cannot show. Windows would give a pipe a legacy code page.
        sys.stdout.reconfigure(encoding="utf-8" if ON_WINDOWS else None, errors="backslashreplace")
    # The codecs log what they pass over in a file, without its name.
    for codec in ("imagecodecs", "tifffile"):
        logging.getLogger(codec).setLevel(logging.CRITICAL)
    try:
        return int(COMMANDS[arguments.command].run(arguments))
    except (FagansError, ValueError, OSError) as error:
        print(one_line(f"fagans: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
