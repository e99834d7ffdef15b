"""A model on disk: a folder with a versioned manifest, ONNX files and arrays, and no pickles."""

import hashlib
import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from fagans_fast import _core
from fagans_fast.errors import ModelError

FORMAT = 2
"""Format 1 lacks `methods`, and the networks' inputs and outputs that came with it."""
MANIFEST = "manifest.json"
SHIPPED = Path(__file__).parent / "models"
BUILT_IN = {name: SHIPPED / name for name in ("natural", "starter", "classic")}
# A build for commercial use has only the last.
DEFAULT_MODEL = "natural" if BUILT_IN["natural"].is_dir() else "classic"
# The build writes these beside the extension, which an editable install keeps elsewhere.
FACE_MODELS = Path(_core.__file__).parent / "models" / "faces"

ModelName = str | os.PathLike[str]


def model_folder(model: ModelName | None) -> Path:
    if model is None:
        return BUILT_IN[DEFAULT_MODEL]
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model must be a name or a folder, not {type(model).__name__}")
    if model in BUILT_IN:
        return BUILT_IN[str(model)]
    if model == "" or not Path(model).is_dir():
        names = ", ".join(map(repr, BUILT_IN))
        raise ValueError(f"model must be {names} or a model's folder, not {os.fspath(model)!r}")
    return Path(model)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    name: str
    terms: str
    commercial_use: bool
    digests: dict[str, str]
    format: int
    methods: tuple[str, ...]
    """The best comes first."""
    fixed_amount: float | None
    """Stands in for every output of the appearance network, in a model that has none."""

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        if folder.parent == SHIPPED and not folder.exists():
            raise ModelError(
                f"the model {folder.name} is for non-commercial use, and this build leaves it out"
            )
        path = folder / MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            if not isinstance(manifest, dict):
                raise TypeError("it is not a JSON object")
            if manifest["format"] not in range(1, FORMAT + 1):
                raise ModelError(
                    f"{path} has format {manifest['format']!r}, and this release reads formats "
                    f"1 to {FORMAT}: upgrade fagans_fast"
                )
            return cls(
                folder,
                manifest["name"],
                manifest["terms"],
                manifest["commercial_use"],
                dict(manifest["files"]),
                manifest["format"],
                tuple(manifest.get("methods") or ["two-step"]),
                float(manifest["fixed_amount"]) if "fixed_amount" in manifest else None,
            )
        except KeyError as error:
            raise ModelError(f"{path} lacks the entry {error}") from None
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"cannot read the model manifest {path}: {error}") from None

    def read(self, name: str) -> bytes:
        """A file's content, checked against its digest."""
        if name not in self.digests:
            raise ModelError(f"the manifest in {self.folder} does not list {name}")
        try:
            content = (self.folder / name).read_bytes()
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        else:
            if hashlib.sha256(content).hexdigest() == self.digests[name]:
                return content
            problem = "is damaged"
        raise ModelError(
            f"{name} in {self.folder} {problem}: its SHA-256 should be {self.digests[name]}. "
            "Restore the file, or install fagans_fast again; nothing is downloaded at run time."
        )

    def arrays(self, name: str, *keys: str) -> list[NDArray[Any]]:
        try:
            with np.load(io.BytesIO(self.read(name))) as stored:
                return [stored[key] for key in keys]
        except (KeyError, ValueError, BadZipFile):
            raise ModelError(
                f"{name} in {self.folder} must hold the arrays {', '.join(keys)}"
            ) from None
