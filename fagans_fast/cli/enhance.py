"""Retouch every face in photos and videos, or in folders of them."""

import argparse
from pathlib import Path

from fagans_fast.backends.selection import DEVICES
from fagans_fast.cli.arguments import AGAIN, FLAGS, SLIDERS, face_numbers
from fagans_fast.io.sources import MAX_MEGAPIXELS
from fagans_fast.models.bundle import BUILT_IN, DEFAULT_MODEL, METHODS
from fagans_fast.retouch.planner import QUALITIES

# What a preset may hold.
SETTINGS: dict[str, type] = {
    **dict.fromkeys([*SLIDERS, "min_face", "max_megapixels", "crf"], float),
    **dict.fromkeys(["keep", "model", "method", "quality", "device", "codec"], str),
    **dict.fromkeys(FLAGS, bool),
    "faces": list,
    "threads": int,
}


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
        help="a folder; or for one input a file, whose ending gives the format",
    )
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="allow replacing the photos themselves, and files not made from them",
    )
    parser.add_argument("--again", action="store_true", help=AGAIN)
    parser.add_argument(
        "--preset", type=Path, metavar="TOML", help="settings; options given here win"
    )
    parser.add_argument(
        "--edits", metavar="PATH", help="render saved edits: a file, or a folder of them"
    )
    sliders = parser.add_argument_group("sliders (each is 1 by default)")
    for name, meaning in SLIDERS.items():
        sliders.add_argument(f"--{name}", type=float, metavar="X", help=meaning)
    faces = parser.add_argument_group("faces")
    faces.add_argument(
        "--faces",
        type=face_numbers,
        metavar="0,2",
        help="only these, numbered from 0 and from the left",
    )
    faces.add_argument(
        "--min-face",
        type=float,
        metavar="PIXELS",
        help="search down to faces this tall, and skip smaller ones",
    )
    faces.add_argument(
        "--keep", metavar="MASK", help="a picture that is white where nothing may change"
    )
    outputs = parser.add_argument_group("outputs")
    for name, meaning in FLAGS.items():
        outputs.add_argument(
            f"--{name.replace('_', '-')}", action=argparse.BooleanOptionalAction, help=meaning
        )
    video = parser.add_argument_group("video")
    video.add_argument(
        "--codec", help="h264, hevc, vp9, av1, prores or ffv1; the default is the input's, or h264"
    )
    video.add_argument(
        "--crf", type=float, metavar="N", help="lower is finer; the default is visually lossless"
    )
    engine = parser.add_argument_group("engine")
    engine.add_argument(
        "--model",
        help=f"{', '.join(BUILT_IN)} or a model's folder; "
        f"the default is {DEFAULT_MODEL}, and only classic allows commercial use",
    )
    engine.add_argument("--method", choices=METHODS, help="the default is the model's best")
    engine.add_argument(
        "--quality", choices=QUALITIES, help="the default is best, and fast for video"
    )
    engine.add_argument("--device", choices=DEVICES)
    engine.add_argument("--threads", type=int, metavar="N", help="the default is every core")
    engine.add_argument(
        "--max-megapixels",
        type=float,
        metavar="N",
        help=f"refuse larger files; the default is {MAX_MEGAPIXELS:g}",
    )
    engine.add_argument(
        "--ray", metavar="ADDRESS", help="run on this Ray cluster: HOST:PORT, or auto"
    )


def run(arguments: argparse.Namespace) -> int:
    from fagans_fast.batch.run import Run

    settings = {name: value for name in SETTINGS if (value := getattr(arguments, name)) is not None}
    if arguments.preset:
        from fagans_fast.cli.preset import read_preset

        settings = read_preset(arguments.preset, SETTINGS) | settings
    work = Run(
        arguments.inputs,
        arguments.output,
        settings,
        edits=arguments.edits,
        overwrite=arguments.overwrite,
        again=arguments.again,
        ray=arguments.ray,
    )
    return 0 if work.succeeds() else 1
