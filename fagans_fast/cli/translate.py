"""Change one attribute of every face: make-up, lipstick, the nose, the age or the gender."""

import argparse

from fagans_fast.cli.arguments import AGAIN, FLAGS, face_numbers
from fagans_fast.translation.targets import TARGETS

OWN_FLAGS = ("strip_metadata", "json", "compare", "report")
SETTINGS = ("strength", "faces", "min_face", "keep", "model", "threads", "max_megapixels")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="PHOTO", help="a photo, or a folder")
    parser.add_argument("--to", required=True, choices=TARGETS, help="the edit")
    parser.add_argument(
        "-o",
        "--output",
        help="a folder, or for one photo a file; the default for one is PHOTO-EDIT beside it",
    )
    parser.add_argument("--overwrite", action="store_true", help="allow replacing files")
    parser.add_argument("--again", action="store_true", help=AGAIN)
    parser.add_argument("--strength", type=float, metavar="X", help="0 to 1; the default is 1")
    parser.add_argument("--faces", type=face_numbers, metavar="0,2", help="only these")
    parser.add_argument("--min-face", type=float, metavar="PIXELS", help="skip smaller faces")
    parser.add_argument("--keep", metavar="MASK", help="white where nothing may change")
    for name in OWN_FLAGS:
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=FLAGS[name])
    parser.add_argument(
        "--model", metavar="FOLDER", help="from fagans-train; the built-in one is non-commercial"
    )
    parser.add_argument("--threads", type=int, metavar="N", help="the default is every core")
    parser.add_argument("--max-megapixels", type=float, metavar="N", help="refuse larger files")


def _beside(arguments: argparse.Namespace) -> str:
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
    from fagans_fast.translation.run import TranslationRun

    given = ((name, getattr(arguments, name)) for name in (*SETTINGS, *OWN_FLAGS))
    settings = {name: value for name, value in given if value is not None}
    output = arguments.output or _beside(arguments)
    work = TranslationRun(
        arguments.inputs,
        output,
        arguments.to,
        settings,
        overwrite=arguments.overwrite,
        again=arguments.again,
    )
    return 0 if work.succeeds() else 1
