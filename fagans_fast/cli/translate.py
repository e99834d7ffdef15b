"""Change one attribute of every face: make-up, lipstick, the nose, the age or the gender."""

import argparse

from fagans_fast.cli.arguments import AGAIN_HELP, MODEL_HELP, add_options, given
from fagans_fast.translation.targets import TARGETS

SETTINGS = (
    *("strength", "faces", "min_face", "keep", "strip_metadata", "json", "compare", "report"),
    *("model", "threads", "max_megapixels"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="PHOTO", help="a photo, or a folder")
    parser.add_argument("--to", required=True, choices=TARGETS, help="the edit")
    parser.add_argument(
        "-o",
        "--output",
        help="a folder, or for one photo a file; the default for one is PHOTO-EDIT beside it",
    )
    parser.add_argument("--overwrite", action="store_true", help="allow replacing files")
    parser.add_argument("--again", action="store_true", help=AGAIN_HELP)
    add_options(parser, SETTINGS, strength="0 to 1 (default: 1)", model=MODEL_HELP)


def _default_output(arguments: argparse.Namespace) -> str:
    from pathlib import Path

    from fagans_fast.errors import FagansError

    photo, *others = map(Path, arguments.inputs)
    if others or photo.is_dir() or "://" in arguments.inputs[0]:
        raise FagansError("name the output folder with -o")
    output = photo.with_stem(f"{photo.stem}-{arguments.to}")
    if output.exists() and (output.is_dir() or not arguments.overwrite):
        raise FagansError(f"{output} exists: name another output with -o, or pass --overwrite")
    return str(output)


def run(arguments: argparse.Namespace) -> int:
    from fagans_fast.batch.run import Run
    from fagans_fast.translation.translator import Translator

    batch = Run(
        arguments.inputs,
        arguments.output or _default_output(arguments),
        given(arguments, SETTINGS),
        lambda threads: Translator(arguments.to, arguments.model, threads),
        overwrite=arguments.overwrite,
        again=arguments.again,
    )
    return 0 if batch.execute() else 1
