"""Writes the model folder of `fagans translate`."""

from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional

from fagans_fast.translation.regions import REGION_COUNT, SIZE
from fagans_fast.translation.targets import TARGETS
from python_training.data.celeba import TERMS, mean_face
from python_training.data.frame import FACE_WINDOW
from python_training.data.store import npz_bytes
from python_training.export import ANY_SIZE, check_replaceable, to_onnx, write_model
from python_training.networks.translators import (
    SmallTranslator,
    StarGenerator,
    Translator,
    apply_change,
)
from python_training.run import Run

DETAIL_CONTRAST = 0.4


class _ExportedTranslator(nn.Module):
    """Runs the generator on the small crop, and applies its change to the finer crop."""

    def __init__(self, generator: Translator) -> None:
        super().__init__()
        self.generator = generator

    def forward(
        self, crop: Tensor, regions: Tensor, target: Tensor, fine: Tensor
    ) -> tuple[Tensor, Tensor]:
        def upsample_to_fine(planes: Tensor) -> Tensor:
            return functional.interpolate(planes, fine.shape[2:], mode="bilinear")

        change = self.generator(crop, regions, target)
        # Stubble and fine lines are too small for the crop, so they get part of its contrast
        # change.
        detail_factor = (1 + DETAIL_CONTRAST * change.contrast) * change.gain.exp()
        detail = (fine - upsample_to_fine(crop)) * upsample_to_fine(detail_factor)
        return upsample_to_fine(apply_change(crop, change)) + detail, change.flow


def export_translator(run: Run, folder: Path) -> None:
    check_replaceable(folder, "translator.onnx")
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
        "translator.onnx": to_onnx(
            _ExportedTranslator(generator), inputs, ["painted", "flow"], any_size
        ),
        "template.npz": npz_bytes(FACE_WINDOW.template(mean_face(), SIZE)),
    }
    description = f"Five edits of a face, by the architecture '{settings.architecture}'."
    write_model(folder, {"name": folder.resolve().name, "description": description, **TERMS}, files)
    run.log(f"export: {folder} is for `fagans translate`")
