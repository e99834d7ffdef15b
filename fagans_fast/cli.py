"""The `fagans` command."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence

from fagans_fast import __version__
from fagans_fast.commands import doctor, enhance
from fagans_fast.errors import FagansError

COMMANDS = {"enhance": enhance, "doctor": doctor}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fagans", description="Automatic portrait retouching.")
    parser.add_argument("--version", action="version", version=f"fagans {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    arguments = parser.parse_args(argv)

    if isinstance(sys.stdout, io.TextIOWrapper):
        # For names that the terminal cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*decompression bomb")  # Large photos are welcome.
            warnings.showwarning = lambda message, *_: print(
                f"fagans: note: {message}", file=sys.stderr
            )
            return int(COMMANDS[arguments.command].run(arguments))
    except (FagansError, ValueError, OSError) as error:
        print(f"fagans: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
