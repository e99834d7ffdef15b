"""Writes the model folder of `fagans translate`."""

from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional

from fagans_fast.translation.regions import REGION_COUNT, SIZE
from fagans_fast.translation.targets import TARGETS
from python_training.data.celeba import TERMS, mean_face
from python_training.data.frame import FACE_WINDOW
from python_training.data.store import packed
from python_training.export import ANY_SIZE, check_free, to_onnx, write_model
from python_training.networks.translators import (
    SmallTranslator,
    StarGenerator,
    Translator,
    paint,
)
from python_training.run import Run


class _Shipped(nn.Module):
    """Decides on the small crop, and paints the same view at a finer resolution."""

    def __init__(self, generator: Translator) -> None:
        super().__init__()
        self.generator = generator

    def forward(
        self, crop: Tensor, regions: Tensor, target: Tensor, fine: Tensor
    ) -> tuple[Tensor, Tensor]:
        def enlarged(planes: Tensor) -> Tensor:
            return functional.interpolate(planes, fine.shape[2:], mode="bilinear")

        change = self.generator(crop, regions, target)
        finer = fine - enlarged(crop)
        return fine + enlarged(paint(crop, change) - crop) + finer * enlarged(
            change.gain.exp() - 1
        ), change.flow


def export_translator(run: Run, folder: Path) -> None:
    check_free(folder, "translator.onnx")
    settings = run.preset.translator
    small = settings.architecture == "small"
    generator = run.load(
        "translator", SmallTranslator() if small else StarGenerator(settings.width)
    )
    inputs = {
        "crop": (3, SIZE, SIZE),
        "regions": (REGION_COUNT, SIZE, SIZE),
        "target": (len(TARGETS),),
        "fine": (3, 2 * SIZE, 2 * SIZE),
    }
    any_size = dict.fromkeys(("fine", "painted"), ANY_SIZE)
    files = {
        "translator.onnx": to_onnx(_Shipped(generator), inputs, ["painted", "flow"], any_size),
        "template.npz": packed(FACE_WINDOW.template(mean_face(), SIZE)),
    }
    description = f"Five edits of a face, by the architecture '{settings.architecture}'."
    write_model(folder, {"name": folder.resolve().name, "description": description, **TERMS}, files)
    run.say(f"export: {folder} is for `fagans translate`")
