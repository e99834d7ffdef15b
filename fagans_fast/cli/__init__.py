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


def _expand_wildcards(argument: str) -> list[str]:
    """Expands `*` and `?`, which Windows shells leave to the program. Brackets are literal."""
    is_pattern = "*" in argument or "?" in argument
    return sorted(glob.glob(argument.replace("[", "[[]")) if is_pattern else []) or [argument]  # noqa: PTH207


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fagans", description="Automatic portrait retouching.")
    parser.add_argument("--version", action="version", version=f"fagans {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    # Skips the garbage collection at exit, which takes as long as retouching a small photo.
    atexit.register(gc.freeze)
    if argv is None and ON_WINDOWS:
        argv = [name for argument in sys.argv[1:] for name in _expand_wildcards(argument)]
    arguments = parser.parse_args(argv)

    if isinstance(sys.stdout, io.TextIOWrapper):
        # Escape names that the terminal cannot show. Windows would give a pipe a legacy code page.
        sys.stdout.reconfigure(encoding="utf-8" if ON_WINDOWS else None, errors="backslashreplace")
    # These codecs log harmless faults in a file, without naming the file.
    for codec in ("imagecodecs", "tifffile"):
        logging.getLogger(codec).setLevel(logging.CRITICAL)
    try:
        return int(COMMANDS[arguments.command].run(arguments))
    except (FagansError, ValueError, OSError) as error:
        print(one_line(f"fagans: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
