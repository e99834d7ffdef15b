"""Writes model folders that the product loads."""

import hashlib
import io
import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fagans_fast._core import CROP_SIZE, REGION_SIZE
from fagans_fast.faces import landmarker
from fagans_fast.io.atomic import write_atomically
from fagans_fast.models.bundle import FACE_MODELS, FORMAT, MANIFEST, Bundle
from fagans_fast.models.network import Network
from python_training.data.faces import read_template
from python_training.data.frame import template_arrays
from python_training.data.store import npz_bytes
from python_training.errors import TrainingError
from python_training.networks.appearance import REGIONS
from python_training.networks.healer import Healer
from python_training.networks.image_to_image import ImageToImageGenerator
from python_training.networks.shape import ShapeCode
from python_training.run import Run
from python_training.stages import geometry, identity
from python_training.stages.appearance import Generator, new_generator

# The shipped manifest's text. Its "moves" are the skin operations.
CLASSIC = {
    "name": "classic",
    "description": "The same moves at fixed amounts, with no change of shape and no rated data.",
    "terms": "Apache-2.0: commercial use is allowed.",
    "commercial_use": True,
    "fixed_amount": 0.8,
}
CLASSIC_ROWS = (32, 192)
ANY_SIZE = {2: "rows", 3: "columns"}


class _ExportedGenerator(nn.Module):
    """A generator with only the outputs that the product reads. `code` adds the shape output."""

    def __init__(self, generator: Generator, code: ShapeCode | None) -> None:
        super().__init__()
        self.generator, self.code = generator, code
        self.outputs = ["amounts", "dials", "masks", *(["log_ratios"] if code else [])]
        if isinstance(generator, ImageToImageGenerator):
            self.outputs = ["patch"]

    def forward(self, crop: Tensor, regions: Tensor) -> list[Tensor]:
        output = self.generator(crop, regions)
        if "strengths" in output:
            output["dials"] = output["strengths"]  # Their port's name in the model format.
        if self.code and "change" in output:
            output["log_ratios"] = self.code.edge_changes(output["change"])
        return [output[name] for name in self.outputs]


def to_onnx(
    network: nn.Module,
    inputs: Mapping[str, tuple[int, ...]],
    outputs: list[str],
    free_axes: Mapping[str, Mapping[int, str]] | None = None,
) -> bytes:
    content: Any = io.BytesIO()
    axes = {name: {0: "batch", **(free_axes or {}).get(name, {})} for name in (*inputs, *outputs)}
    # The newer exporter leaves the machine's paths in the file.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network.cpu().eval(),
            tuple(torch.zeros(1, *shape) for shape in inputs.values()),
            content,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return bytes(content.getvalue())


def write_model(
    folder: Path, manifest_fields: Mapping[str, Any], files: Mapping[str, bytes]
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    digests = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    manifest = {"format": FORMAT, **manifest_fields, "files": digests}
    write_atomically(folder / MANIFEST, (json.dumps(manifest, indent=2) + "\n").encode())


def _neighbours_npz(run: Run) -> bytes:
    """The geometry codes of the top-rated faces, for the KNN baseline."""
    log_lengths, code = geometry.all_log_lengths(run).cpu(), ShapeCode(len(run.mesh.edges), True)
    code.fit(log_lengths[run.faces.training.cpu()])
    codes = code(log_lengths[run.top_rated.cpu()]) * code.scale
    return npz_bytes({"mean": code.mean, "basis": code.basis, "codes": codes})


def terms_of(run: Run) -> dict[str, Any]:
    terms = "Those of the faces and the pretrained weights that it learned from."
    if run.index["sources"] != ["own"]:
        terms = (
            "Non-commercial use only: its training data is licensed for non-commercial research."
        )
    return {"terms": terms, "commercial_use": False}  # Only the user can know otherwise.


def _manifest_fields(run: Run) -> dict[str, Any]:
    sources = ["your own faces" if name == "own" else name for name in run.index["sources"]]
    if identity.has_people(run) and not run.preset.descriptor:
        sources.append("photos by person for the identity loss")
    return {"description": f"FA-GANs, trained on: {', '.join(sources)}.", **terms_of(run)}


def check_replaceable(folder: Path, marker: str) -> None:
    """An export may replace only a model of the same kind, known by the file `marker`."""
    if any(folder.glob("[!.]*")) and not (folder / marker).exists():
        raise TrainingError(f"{folder} holds other files: export to a folder of its own")


def export(run: Run, folder: Path) -> None:
    """Writes the retouching model, with each method whose stages are finished."""
    check_replaceable(folder, "mesh.npz")
    shape = geometry.load(run)
    files = {
        "template.npz": npz_bytes(read_template(run.data)),
        "mesh.npz": npz_bytes(vars(run.mesh)),
        "neighbours.npz": _neighbours_npz(run),
        "geometry.onnx": to_onnx(shape, {"log_lengths": (len(run.mesh.edges),)}, ["log_ratios"]),
    }
    crop = (3, CROP_SIZE, CROP_SIZE)
    inputs = {"crop": crop, "regions": (REGIONS, REGION_SIZE, REGION_SIZE)}
    one_pass = bool(run.metadata("unified"))
    generators = {"appearance": None, "unified": shape.code} if one_pass else {"appearance": None}
    for stage, code in generators.items():
        exported = _ExportedGenerator(run.load(stage, new_generator(run)), code)
        files[f"{stage}.onnx"] = to_onnx(exported, inputs, exported.outputs)
    if run.metadata("healer"):
        healer = run.load("healer", Healer())
        any_size = dict.fromkeys(("log_crop", "healing"), ANY_SIZE)
        files["healer.onnx"] = to_onnx(healer, {"log_crop": crop}, ["healing"], any_size)
    methods = ["fa-gans"] * one_pass + ["two-step", "knn"]
    write_model(
        folder, {"name": folder.resolve().name, **_manifest_fields(run), "methods": methods}, files
    )
    run.log(f"export: {folder} has the methods {', '.join(methods)}")


def export_classic(folder: Path) -> None:
    """Writes `classic`. Its template is the landmark network's output for a blank image."""
    network = Network(Bundle.open(FACE_MODELS), "landmarks.onnx", threads=1)
    points, _ = network(image=np.full((1, 3, landmarker.SIZE, landmarker.SIZE), 0.5, np.float32))
    template = template_arrays(points.reshape(-1, 3), CLASSIC_ROWS)
    write_model(folder, CLASSIC, {"template.npz": npz_bytes(template)})
