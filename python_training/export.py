"""Write a model folder from PyTorch weights.

python -m python_training.export MODEL_FOLDER [--weights FOLDER]

Without weights it writes the classic model, which has none.
"""

import argparse
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from fagans_fast._core import CROP_SIZE, REGION_SIZE
from fagans_fast.bundle import FACE_MODELS, FORMAT, MANIFEST, Bundle
from fagans_fast.faces import anatomy, landmarker
from fagans_fast.network import Network
from python_training.networks import REGIONS, Planner, ShapeGenerator

STARTER = {
    "name": "starter",
    "description": "The two branches of FA-GANs, trained on SCUT-FBP5500 and MEBeauty.",
    "terms": "Non-commercial use only: its training data is licensed for non-commercial research.",
    "commercial_use": False,
}
CLASSIC = {
    "name": "classic",
    "description": "The same moves at fixed amounts, with no change of shape and no rated data.",
    "terms": "Apache-2.0: commercial use is allowed.",
    "commercial_use": True,
    "fixed_amount": 0.8,
}
# The rows of the crop that forehead and chin lie on.
FACE_TOP, FACE_BOTTOM = 32, 192


def export_network(
    network: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path
) -> None:
    torch.onnx.export(
        network.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
        opset_version=17,
        dynamo=False,
    )


def write_manifest(folder: Path, about: dict[str, Any]) -> None:
    files = sorted(path for path in folder.iterdir() if path.suffix in (".onnx", ".npz"))
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    manifest = {"format": FORMAT, **about, "files": digests}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


def export_starter(weights: Path, folder: Path) -> None:
    """From `appearance.safetensors` and `geometry.npz`."""
    folder.mkdir(parents=True, exist_ok=True)
    planner = Planner()
    state = load_file(weights / "appearance.safetensors")
    planner.load_state_dict({key.removeprefix("planner."): value for key, value in state.items()})
    example = {
        "crop": torch.zeros(1, 3, CROP_SIZE, CROP_SIZE),
        "regions": torch.zeros(1, REGIONS, REGION_SIZE, REGION_SIZE),
    }
    export_network(planner, example, ["amounts", "dials"], folder / "appearance.onnx")

    arrays = np.load(weights / "geometry.npz")
    generator = ShapeGenerator(len(arrays["edges"]))
    stored_as = {name: name for name in ("log_mean", "basis", "scale")} | {
        f"layers.{index}.{kind}": f"{kind}{index}"
        for index in range(len(generator.layers))
        for kind in ("weight", "bias")
    }
    generator.load_state_dict({key: torch.tensor(arrays[name]) for key, name in stored_as.items()})
    example = {"log_lengths": torch.zeros(1, len(arrays["edges"]))}
    export_network(generator, example, ["log_ratios"], folder / "geometry.onnx")

    np.savez(folder / "template.npz", crop=arrays["template2d"], head=arrays["template3d"])
    np.savez(
        folder / "mesh.npz", points=arrays["points"], edges=arrays["edges"], mirror=arrays["mirror"]
    )
    write_manifest(folder, STARTER)


def export_classic(folder: Path) -> None:
    """Its template is what the landmark network says of a blank picture: its own mean face."""
    folder.mkdir(parents=True, exist_ok=True)
    network = Network(Bundle.open(FACE_MODELS), "landmarks.onnx", threads=1)
    points, _ = network(image=np.full((1, 3, landmarker.SIZE, landmarker.SIZE), 0.5, np.float32))
    head = points.reshape(-1, 3) - points.reshape(-1, 3).mean(0)
    left, right = head[anatomy.CHEEKS]
    top, chin = head[anatomy.OVAL[[0, len(anatomy.OVAL) // 2]]]
    axes, signs = np.linalg.qr(
        np.stack([right - left, chin - top, np.cross(right - left, chin - top)], 1)
    )
    head = head @ (axes * np.sign(signs.diagonal()))
    head *= (FACE_BOTTOM - FACE_TOP) / np.ptp(head[:, 1])
    crop = head[:, :2] + np.array([(CROP_SIZE - 1) / 2, FACE_TOP - head[:, 1].min()], np.float32)
    np.savez(folder / "template.npz", crop=crop, head=head)
    write_manifest(folder, CLASSIC)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weights", type=Path)
    arguments = parser.parse_args()
    if arguments.weights:
        export_starter(arguments.weights, arguments.folder)
    else:
        export_classic(arguments.folder)
