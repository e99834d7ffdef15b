"""Predict which of CelebA's 40 attributes each face has."""

import argparse
from pathlib import Path

from fagans_fast.cli.arguments import MODEL_HELP, add_options
from fagans_fast.options import MAX_MEGAPIXELS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="PHOTO", help="a photo, or a folder")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write a .csv, .json or .jsonl file"
    )
    parser.add_argument("--overwrite", action="store_true", help="allow replacing that file")
    formats = parser.add_mutually_exclusive_group()
    for name, description in {
        "csv": "a row for each face",
        "json": "a line for each photo",
    }.items():
        formats.add_argument(
            f"--{name}",
            dest="format",
            action="store_const",
            const=name,
            help=f"print {description}",
        )
    options = ["min_face", "model", "threads", "max_megapixels"]
    add_options(parser, options, min_face="search down to faces this tall", model=MODEL_HELP)
    parser.set_defaults(max_megapixels=MAX_MEGAPIXELS)


def run(arguments: argparse.Namespace) -> int:
    from fagans_fast.attributes import NAMES, AttributeReader, FaceAttributes
    from fagans_fast.attributes.listing import Listing

    reader = AttributeReader(arguments.model, arguments.threads)

    def describe(face: FaceAttributes) -> str:
        scores = face.probabilities
        present = (i for i in (-scores).argsort() if scores[i] >= reader.thresholds[i])
        return ", ".join(f"{NAMES[i]} {scores[i]:.2f}" for i in present) or "none"

    listing = Listing(NAMES, lambda face: face.probabilities, describe)
    listing.show(reader, arguments)
    return int(listing.failed)
