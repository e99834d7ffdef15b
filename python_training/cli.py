"""The `fagans-train` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from fagans_fast.cli.analyze import TABLE_OPTIONS, flag
from fagans_fast.errors import FagansError

STAGES = {
    "ranker": "Train the ranking module.",
    "identity": "Train the face descriptor of the identity loss.",
    "skin": "Pretrain the appearance network's skin and occlusion masks.",
    "healer": "Train the network that removes spots.",
    "geometry": "Train the geometry GAN.",
    "extractor": "Train extractor E, which predicts a face's geometry code.",
    "appearance": "Train the appearance GAN.",
    "unified": "Train the one-pass network.",
}
COMMANDS = {
    "prepare": "Find, align and crop the faces.",
    **STAGES,
    "export": "Write the model folder.",
    "evaluate": "Compare the model's methods.",
    "all": "Do all of the above that is not done yet.",
    "scorer": "Train the compact ranker of `fagans score`.",
    "prepare-celeba": "Find and align CelebA's faces, for the three commands below.",
    "attributes": "Fine-tune the compact attribute network.",
    "forests": "Fit and test the second paper's 40 random forests.",
    "translator": "Train the translator.",
}
KINDS = ("retouching", "attributes", "scorer", "translator")


def _parse_setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must look like ranker.steps=500")
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value


def _parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number from 1 up")
    return int(text)


def _add_sources(parser: argparse.ArgumentParser) -> None:
    for option, help_text in {
        "--scut": "the SCUT-FBP5500_v2 folder",
        "--mebeauty": "the MEBeauty folder",
        "--photos": "your own folder of rated photos",
        "--people": "photos by person, for the identity loss: CelebA, or a folder for each",
    }.items():
        parser.add_argument(option, type=Path, metavar="FOLDER", help=help_text)
    parser.add_argument("--ratings", type=Path, metavar="TABLE", help="the table of --photos")
    for name, settings in TABLE_OPTIONS.items():
        parser.add_argument(flag(name), **settings)


def _add_evaluation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--on",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="photos to evaluate on; may be repeated (default: the test faces)",
    )
    parser.add_argument("--judge", type=Path, metavar="NPZ", help="a judge that is fitted already")
    parser.add_argument(
        "--limit", type=_parse_count, default=200, help="the maximum faces for each set"
    )


def _add_forests(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--descriptor", type=Path, metavar="ONNX", help="default: DINOv2")
    parser.add_argument("--faces", type=_parse_count, metavar="N", help="the maximum to train on")
    parser.add_argument(
        "--trees", type=_parse_count, default=60, metavar="N", help="in each forest"
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fagans-train", description="Train the models.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, help_text in COMMANDS.items():
        command = commands.add_parser(name, help=help_text, description=help_text)
        command.set_defaults(kind="retouching")
        command.add_argument("run", type=Path, help="the folder for all that training writes")
        command.add_argument("--preset", choices=("default", "paper"), help="the run remembers it")
        command.add_argument(
            "--set",
            type=_parse_setting,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="change a setting, such as ranker.steps=500; the run remembers it",
        )
        command.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
        command.add_argument("--save-every", type=float, default=120, metavar="SECONDS")
        if name in ("prepare", "all"):
            _add_sources(command)
        if name in ("export", "evaluate", "all"):
            command.add_argument("--model", type=Path, metavar="FOLDER", help="default: RUN/model")
        if name in ("evaluate", "all"):
            _add_evaluation(command)
        if name in ("export", "evaluate"):
            kinds = KINDS if name == "export" else ("retouching", "translator")
            command.add_argument("--kind", choices=kinds, help="others go to RUN/KIND by default")
        if name == "prepare-celeba":
            command.add_argument("celeba", type=Path, help="the data set's top folder")
        if name == "forests":
            _add_forests(command)
        if name == "ranker":
            command.add_argument("--folds", action="store_true", help="cross-validate instead")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if not find_spec("torch"):
        print("fagans-train: install fagans_fast with its extra 'train'", file=sys.stderr)
        return 1
    from python_training.commands import execute

    try:
        execute(arguments)
    except (FagansError, OSError) as error:
        print(f"fagans-train: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
