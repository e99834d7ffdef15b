"""Opens the attribute, score and translation models. Each kind has one built in."""

import os
from pathlib import Path

from fagans_fast.errors import ModelError
from fagans_fast.models.bundle import SHIPPED, Bundle, ModelName


def open_model(kind: str, model: ModelName | None) -> Bundle:
    """A model of this kind holds `<kind>.onnx`. None is the built-in one."""
    if not isinstance(model, str | os.PathLike | None):
        raise TypeError(f"model must be a folder, not {type(model).__name__}")
    bundle = Bundle.open(SHIPPED / kind if model is None else Path(model))
    if f"{kind}.onnx" not in bundle.digests:
        raise ModelError(f"{bundle.folder} holds a model of another kind: it lacks {kind}.onnx")
    return bundle
