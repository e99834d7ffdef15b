"""Tell which of CelebA's 40 attributes each face has."""

import argparse
from pathlib import Path

from fagans_fast.io.sources import MAX_MEGAPIXELS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="PHOTO", help="a photo, or a folder")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write a .csv, .json or .jsonl file"
    )
    parser.add_argument("--overwrite", action="store_true", help="allow replacing that file")
    formats = parser.add_mutually_exclusive_group()
    for name, about in {"csv": "a row for each face", "json": "a line for each photo"}.items():
        formats.add_argument(
            f"--{name}", dest="format", action="store_const", const=name, help=f"print {about}"
        )
    parser.add_argument(
        "--min-face", type=float, metavar="PIXELS", help="search down to faces this tall"
    )
    parser.add_argument(
        "--model", metavar="FOLDER", help="from fagans-train; the built-in one is non-commercial"
    )
    parser.add_argument("--threads", type=int, metavar="N", help="the default is every core")
    parser.add_argument(
        "--max-megapixels",
        type=float,
        default=MAX_MEGAPIXELS,
        metavar="N",
        help="refuse larger files; the default is %(default)g",
    )


def run(arguments: argparse.Namespace) -> int:
    from fagans_fast.attributes import NAMES, AttributeReader, FaceAttributes
    from fagans_fast.attributes.listing import Listing

    reader = AttributeReader(arguments.model, arguments.threads)

    def sentence(face: FaceAttributes) -> str:
        chances = face.probabilities
        present = (i for i in (-chances).argsort() if chances[i] >= reader.thresholds[i])
        return ", ".join(f"{NAMES[i]} {chances[i]:.2f}" for i in present) or "none"

    listing = Listing(NAMES, lambda face: face.probabilities, sentence)
    listing.show(reader, arguments)
    return int(listing.failed)
