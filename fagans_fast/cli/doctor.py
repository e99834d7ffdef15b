"""Show versions, vector instructions, the GPU and the models, and check that they work."""

import argparse
import platform
from pathlib import Path

import numpy as np

from fagans_fast import _core
from fagans_fast.backends.selection import tensorrt_package
from fagans_fast.base.parallel import usable_cores
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import ModelError
from fagans_fast.models.bundle import (
    BUILT_IN,
    DEFAULT_MODEL,
    FACE_MODELS,
    MANIFEST,
    SHIPPED,
    Bundle,
    model_folder,
)
from fagans_fast.models.network import load_runtime


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="FOLDER", help="check this model too")


def show(label: str, text: object) -> None:
    print(f"{label:<21}{text}")


def check_model(folder: Path, *, is_retoucher: bool) -> bool:
    try:
        bundle = Bundle.open(folder)
        for name in bundle.digests:
            bundle.read(name)
        if is_retoucher:
            Enhancer(model=folder, device="cpu")
    except ModelError as error:
        show(f"model {folder.name}", f"BROKEN: {error}")
        return False
    default = ", the default" * (folder == BUILT_IN[DEFAULT_MODEL])
    show(f"model {bundle.name}", f"ok{default}. {bundle.terms}")
    return True


def runtime_conflict(versions: dict[str, str]) -> str | None:
    """Describes the conflict and its fix, if several distributions installed `onnxruntime/`."""
    if len(versions) < 2:
        return None
    *others, wanted = sorted(versions)  # The CPU build sorts first, and any other can replace it.
    return (
        f"{', '.join(others)} and {wanted} overwrite each other's files. To keep {wanted}, run:\n"
        f"  pip uninstall --yes {' '.join(others)} {wanted}\n"
        f"  pip install {wanted}=={versions[wanted]}"
    )


def run(arguments: argparse.Namespace) -> int:
    from importlib.metadata import packages_distributions, version

    import imagecodecs
    import PIL

    custom = [] if arguments.model is None else [model_folder(arguments.model)]
    show("fagans_fast", _core.__version__)
    show("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    show("NumPy", np.__version__)
    show("Pillow", PIL.__version__)
    show("libjpeg-turbo", _core.LIBJPEG_TURBO_VERSION)
    show("imagecodecs", imagecodecs.__version__)
    owners = packages_distributions()
    if heif := owners.get("pillow_heif") or owners.get("pi_heif"):
        show(heif[0].replace("_", "-"), version(heif[0]))
    else:
        show("pillow-heif", "not installed")
    if conflict := runtime_conflict(
        {name: version(name) for name in owners.get("onnxruntime", [])}
    ):
        show("ONNX Runtime", f"BROKEN: {conflict}")
        return 1
    show("ONNX Runtime", load_runtime().__version__)
    show("Ceres", _core.CERES_VERSION)
    show("Highway", _core.HIGHWAY_VERSION)
    best, *others = _core.instruction_sets()
    show("vector instructions", best + f" (also {', '.join(others)})" * bool(others))
    show("cores", usable_cores())
    cuda = _core.query_cuda()
    show("CUDA", cuda.version or "not built in")
    show("GPU", cuda.device or f"none: {cuda.problem}")
    show("TensorRT", tensorrt_package() or "not installed")
    shipped = sorted(
        {FACE_MODELS, *(path.parent for path in SHIPPED.glob(f"*/{MANIFEST}"))},
        key=lambda folder: folder.name,
    )
    retouchers = [*BUILT_IN.values(), *custom]
    broken = [
        folder
        for folder in dict.fromkeys([*shipped, *custom])
        if not check_model(folder, is_retoucher=folder in retouchers)
    ]
    if not broken:
        show("device auto", Enhancer().device_report)
    return 1 if broken else 0
