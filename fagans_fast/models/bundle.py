"""Loads a model bundle: a folder with a versioned manifest, ONNX files and arrays. No pickles."""

import hashlib
import json
import os
import re
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fagans_fast import _core
from fagans_fast.base.array_specs import ArraySpec, open_npz
from fagans_fast.errors import ModelError

FORMAT = 2
"""Format 1 has no `methods`, nor the network inputs and outputs that were added with it."""
METHODS = ("fa-gans", "two-step", "knn")
LARGEST_ARRAYS = 256 * 10**6
"""The most bytes that one `.npz` may unpack to. The shipped ones take a thousandth of this."""
MANIFEST = "manifest.json"
SHIPPED = Path(__file__).parent
BUILT_IN = {name: SHIPPED / name for name in ("natural", "starter", "classic")}
# A build for commercial use has only the last.
DEFAULT_MODEL = "natural" if BUILT_IN["natural"].is_dir() else "classic"
# Built next to the extension, which an editable install keeps outside the source tree.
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


def _is_text(value: Any) -> bool:
    """JSON allows characters that can be neither printed nor used in a path."""
    return isinstance(value, str) and not re.search(r"[\0\ud800-\udc7f\udd00-\udfff]", value)


def _is_file_table(files: Any) -> bool:
    return isinstance(files, dict) and all(
        _is_text(name) and _is_text(digest) and not {"/", ".."} & {*Path(name).parts}
        for name, digest in files.items()
    )


# For each manifest entry: a description for error messages, and a validator.
MANIFEST_SCHEMA: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "format": ("a whole number from 1", lambda value: type(value) is int and value >= 1),
    "name": ("a text", _is_text),
    "terms": ("a text", _is_text),
    "commercial_use": ("true or false", lambda value: type(value) is bool),
    "files": ("an object with the SHA-256 of each file within the folder", _is_file_table),
    "methods": (
        f"a list of some of {', '.join(METHODS)}",
        lambda value: value is None or (type(value) is list and all(m in METHODS for m in value)),
    ),
    "fixed_amount": ("from 0 to 1", lambda value: type(value) in (int, float) and 0 <= value <= 1),
}


@dataclass(frozen=True)
class Bundle:
    folder: Path
    name: str
    terms: str
    commercial_use: bool
    digests: dict[str, str]
    format: int
    methods: tuple[str, ...]
    """The supported methods, best first."""
    fixed_amount: float | None
    """In a model without an appearance network, the constant used for all of its outputs."""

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
            if type(manifest["format"]) is int and manifest["format"] > FORMAT:
                raise ModelError(
                    f"{path} has format {manifest['format']!r}, and this release reads formats "
                    f"1 to {FORMAT}: upgrade fagans_fast"
                )
            for key, (expected, is_valid) in MANIFEST_SCHEMA.items():
                if key in manifest and not is_valid(manifest[key]):
                    raise ValueError(f"{key} must be {expected}, not {reprlib.repr(manifest[key])}")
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
        except (OSError, ValueError, TypeError, RecursionError) as error:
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
        raise self.error(
            name,
            f"{problem}: its SHA-256 should be {self.digests[name]}. "
            "Restore the file, or install fagans_fast again; nothing is downloaded at run time.",
        )

    def error(self, name: str, cause: str) -> ModelError:
        return ModelError(f"{name} in {self.folder} {cause}")

    def arrays(self, name: str, *keys: str) -> list[NDArray[Any]]:
        content = self.read(name)
        try:
            with open_npz(content, LARGEST_ARRAYS) as stored:
                return [np.asarray(stored[key]) for key in keys]
        except Exception as error:  # Those of zipfile, zlib and NumPy have no common base.
            raise self.error(name, f"must hold the arrays {', '.join(keys)}: {error}") from None

    def checked_arrays(self, name: str, **specs: ArraySpec) -> list[NDArray[Any]]:
        sizes: dict[str, int] = {}
        arrays = []
        for (key, spec), array in zip(specs.items(), self.arrays(name, *specs), strict=True):
            try:
                arrays.append(spec.checked(array, sizes))
            except ValueError as error:
                raise self.error(name, f"has the wrong array {key!r}: {error}") from None
        return arrays
