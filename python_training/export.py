"""Write a model folder from PyTorch weights.

python -m python_training.export WEIGHTS_FOLDER MODEL_FOLDER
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
from fagans_fast.bundle import FORMAT, MANIFEST
from python_training.networks import REGIONS, Planner, ShapeGenerator

STARTER = {
    "name": "starter",
    "description": "The two branches of FA-GANs, trained on SCUT-FBP5500 and MEBeauty.",
    "terms": "Non-commercial use only: its training data is licensed for non-commercial research.",
    "commercial_use": False,
}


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    export_starter(arguments.weights, arguments.folder)
