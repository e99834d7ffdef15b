"""Retouch every face in a photo."""

import argparse
import stat
from pathlib import Path

from fagans_fast.edit import Face
from fagans_fast.enhancer import DEVICES, QUALITIES, Enhancer
from fagans_fast.errors import FagansError, ImageError
from fagans_fast.files.atomic import destination, would_replace, write_atomically
from fagans_fast.options import Sliders

SLIDERS = {
    "strength": "the whole edit; 0 changes nothing, and above 1 it saturates",
    "geometry": "the change of shape",
    "appearance": "skin, eyes and lips together",
    "skin": "the evening of the skin",
    "eyes": "the definition of eyes and brows",
    "lips": "the colour of the lips",
}
FORMAT_BY_SUFFIX = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP"}


def face_numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers such as 0,2, not {text!r}") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photo", type=Path, help="a JPEG, PNG or WebP file")
    parser.add_argument(
        "-o", "--output", required=True, help="a file, whose ending gives the format, or a folder"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="allow the output to be the photo itself"
    )
    sliders = parser.add_argument_group("sliders (each is 1 by default)")
    for name, meaning in SLIDERS.items():
        sliders.add_argument(f"--{name}", type=float, default=1.0, metavar="X", help=meaning)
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
        "--keep", type=Path, metavar="MASK", help="a picture that is white where nothing may change"
    )
    engine = parser.add_argument_group("engine")
    engine.add_argument(
        "--model", help="starter (the default; non-commercial), classic, or a model's folder"
    )
    engine.add_argument("--quality", choices=QUALITIES, default="best")
    engine.add_argument("--device", choices=DEVICES, default="auto")
    engine.add_argument("--threads", type=int, metavar="N", help="the default is every core")


def output_path(photo: Path, output: str, overwrite: bool) -> Path:
    path = Path(output)
    if path.is_dir() or output.endswith(("/", "\\")):
        path /= photo.name
    target = destination(path)
    if target.exists() and not target.is_file():
        raise FagansError(f"{path} is not a regular file")
    if would_replace(path, photo) and not overwrite:
        raise FagansError(f"{path} is the photo itself: choose another output, or pass --overwrite")
    return path


def describe(face: Face) -> str:
    left, top, right, bottom = face.box
    where = f"face {face.index} ({right - left} x {bottom - top} at {left}, {top})"
    if face.skipped:
        return f"{where}: skipped, {face.skipped}"
    return f"{where}: retouched" + (f" less, {face.reduced}" if face.reduced else "")


def run(arguments: argparse.Namespace) -> int:
    from fagans_fast.files.codec import read_image, read_mask

    sliders = {name: getattr(arguments, name) for name in SLIDERS}
    active = any(Sliders(**sliders).amounts())
    photo: Path = arguments.photo
    file = read_image(photo)
    output = output_path(photo, arguments.output, arguments.overwrite)
    suffix = output.suffix.lower()
    if suffix not in FORMAT_BY_SUFFIX and suffix != photo.suffix.lower():
        raise ImageError(f"{output}: the name must end in {', '.join(FORMAT_BY_SUFFIX)}")
    format = FORMAT_BY_SUFFIX.get(suffix, file.format)
    keep = read_mask(arguments.keep) if arguments.keep else None
    if keep is not None and would_replace(output, arguments.keep):
        raise FagansError(f"{output} is the mask: choose another output")

    enhancer = Enhancer(model=arguments.model, threads=arguments.threads, device=arguments.device)
    pixels = file.pixels
    faces = enhancer.plan(
        pixels, quality=arguments.quality, min_face=arguments.min_face, faces=arguments.faces
    )
    enhancer.render(pixels, faces, out=pixels, keep=keep, **sliders)

    changed = active and any(face.edit for face in faces)
    data = file.encode(format) if changed or format != file.format else file.data
    try:
        destination(output).parent.mkdir(parents=True, exist_ok=True)
        # A private photo stays private.
        write_atomically(output, data, photo.stat().st_mode & 0o666 | stat.S_IWUSR)
    except OSError as error:
        raise FagansError(f"cannot write {output}: {error.strerror}") from None
    print(*[describe(face) for face in faces] or ["no face found: nothing was retouched"], sep="\n")
    print(f"wrote {output}")
    return 0
