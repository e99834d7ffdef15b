"""Retouch every face in photos and videos, or in folders of them."""

import argparse
from pathlib import Path

from fagans_fast.cli.arguments import AGAIN_HELP, add_options, given
from fagans_fast.enhancer import Enhancer
from fagans_fast.options import (
    SLIDERS,
    EngineOptions,
    FolderOptions,
    ModelOptions,
    VideoOptions,
    declared,
)

GROUPS = {
    "sliders": [*SLIDERS],
    "faces": ["faces", "min_face", "keep"],
    "outputs": ["strip_metadata", *declared(FolderOptions)],
    "video": [*declared(VideoOptions)],
    "engine": [*declared(EngineOptions), "quality", "max_megapixels"],
}
SETTINGS = [name for names in GROUPS.values() for name in names]
"""The options that a preset may set."""
QUALITY_HELP = "fast skips the finer detail (default: best, and fast for video)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a photo (JPEG, PNG, WebP, TIFF, HEIC, AVIF), a video, an animation, or a folder",
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        help="a folder; or for one input a file, whose suffix selects the format",
    )
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="allow replacing the photos themselves, and files not made from them",
    )
    parser.add_argument("--again", action="store_true", help=AGAIN_HELP)
    parser.add_argument(
        "--preset", type=Path, metavar="TOML", help="read settings from a file; options override it"
    )
    parser.add_argument(
        "--edits", metavar="PATH", help="render saved edits: a file, or a folder of them"
    )
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="run on this Ray cluster: HOST:PORT, or auto"
    )
    for title, names in GROUPS.items():
        add_options(parser.add_argument_group(title), names, quality=QUALITY_HELP)


def run(arguments: argparse.Namespace) -> int:
    from fagans_fast.batch.run import Run

    settings = given(arguments, SETTINGS)
    if arguments.preset:
        from fagans_fast.cli.preset import read_preset

        settings = read_preset(arguments.preset, SETTINGS) | settings
    engine = {name: settings[name] for name in declared(ModelOptions) if name in settings}
    batch = Run(
        arguments.inputs,
        arguments.output,
        settings,
        lambda threads: Enhancer(threads=threads, **engine),
        edits=arguments.edits,
        overwrite=arguments.overwrite,
        again=arguments.again,
        ray=arguments.ray,
    )
    return 0 if batch.execute() else 1
