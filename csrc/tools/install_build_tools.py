"""Install what the build needs into this environment, for `pip install --no-build-isolation`.

pip's own build environment has a new path every time, which makes CMake compile everything again.
"""

import importlib
import subprocess
import sys
import tomllib
from pathlib import Path


def install(requirements: list[str]) -> None:
    if requirements:
        pip = [sys.executable, "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, *requirements], check=True)


def main() -> None:
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    # The flag also applies to requirements that have no wheel, and those are built by setuptools.
    install([*project["build-system"]["requires"], "setuptools>=70.1"])

    importlib.invalidate_caches()
    backend = importlib.import_module(project["build-system"]["build-backend"])
    install(backend.get_requires_for_build_editable())  # CMake and Ninja, if the system lacks them.


if __name__ == "__main__":
    main()
