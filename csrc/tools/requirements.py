"""The requirements that depend on the build: a dynamic-metadata provider for pyproject.toml."""

import os
import sysconfig
from collections.abc import Mapping
from importlib.metadata import distributions
from typing import Any


def is_commercial() -> bool:
    """As scikit-build-core reads the variable when it leaves out the models."""
    value = os.environ.get("FAGANS_COMMERCIAL", "").lower()
    return value.lstrip("0") not in {"", "n", "no", "off", "false", "f"}


def onnx_runtime() -> str:
    """The build of ONNX Runtime that is installed already, since a second would overwrite it.

    pip hides the user's packages from a build's imports, but runs it with the user's interpreter.
    A release is built in an environment of its own, and so gets the plain one.
    """
    names = (
        one.name
        for one in distributions(path=[sysconfig.get_path("platlib")])
        if "onnxruntime" in (one.read_text("top_level.txt") or "").split()
    )
    return max(names, default="onnxruntime")


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    chosen = settings["commercial" if is_commercial() else "usual"]
    return {
        "dependencies": [onnx_runtime() + settings["onnxruntime"], *chosen["dependencies"]],
        "optional-dependencies": {"video": chosen["video"]},
    }


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    """Installers must not take the sdist's requirements for the wheel's."""
    return {"dependencies": True, "optional-dependencies": True}
