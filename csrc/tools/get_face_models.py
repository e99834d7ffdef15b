"""Build step: write MediaPipe's face networks, as ONNX with a manifest, into a model folder."""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tflite_to_onnx import convert

# The last release whose wheel holds the networks. Any platform's would do; the digests decide.
WHEEL = ["mediapipe==0.10.21", "--platform=manylinux_2_28_x86_64", "--python-version=3.11"]
NETWORKS = {
    "near_detector": (
        "face_detection/face_detection_short_range.tflite",
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
        ["boxes", "logits"],
    ),
    "far_detector": (
        "face_detection/face_detection_full_range_sparse.tflite",
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
        ["boxes", "logits"],
    ),
    "landmarks": (
        "face_landmark/face_landmark.tflite",
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
        ["points", "presence"],
    ),
}


def download() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--only-binary=:all:", "--dest", folder, *WHEEL], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            return {path: wheel.read(f"mediapipe/modules/{path}") for path, *_ in NETWORKS.values()}


def read(folder: Path) -> dict[str, bytes]:
    return {path: (folder / Path(path).name).read_bytes() for path, *_ in NETWORKS.values()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--source", type=Path, help="a folder with the three .tflite files")
    arguments = parser.parse_args()
    originals = read(arguments.source) if arguments.source else download()

    arguments.output.mkdir(parents=True, exist_ok=True)
    digests = {}
    for name, (path, digest, outputs) in NETWORKS.items():
        if hashlib.sha256(originals[path]).hexdigest() != digest:
            sys.exit(f"{Path(path).name} is not MediaPipe 0.10.21's: its SHA-256 must be {digest}")
        network = convert(originals[path], outputs).SerializeToString()
        (arguments.output / f"{name}.onnx").write_bytes(network)
        digests[f"{name}.onnx"] = hashlib.sha256(network).hexdigest()
    manifest = {
        "format": 1,
        "name": "faces",
        "description": "Face detection and 468 landmarks: MediaPipe 0.10.21, converted to ONNX.",
        "terms": "Apache-2.0, copyright Google LLC.",
        "commercial_use": True,
        "files": digests,
    }
    text = json.dumps(manifest, indent=2) + "\n"
    (arguments.output / "manifest.json").write_text(text, newline="\n")


if __name__ == "__main__":
    main()
