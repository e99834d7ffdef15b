"""Checks an installed wheel, outside the checkout and with nothing but its own needs."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from fagans_fast import _core

assert not find_spec("torch")
assert not shutil.which("cc")

names = {file.as_posix() for file in files("fagans_fast")}
assert {"fagans_fast/py.typed", "fagans_fast/_core.pyi"} <= names
for ending in ("/NOTICE", "/ceres/LICENSE", "/pybind11/LICENSE", "/studio.html"):
    assert any(name.endswith(ending) for name in names), ending
assert not any(name.startswith("fagans_fast.libs/") for name in names)
assert not re.search(
    r"lib(ceres|hwy|jpeg|cudart)",
    Path("/proc/self/maps").read_text().replace("pillow.libs/libjpeg", ""),
)
if Path("/usr/local/cuda").exists():
    assert _core.query_cuda().version

subprocess.run(["fagans", "doctor"], check=True)
subprocess.run(["fagans", "enhance", sys.argv[1], "-o", "out.png"], check=True)
before, after = (np.asarray(Image.open(name), int) for name in (sys.argv[1], "out.png"))
assert 0.02 < (abs(after - before) > 3).mean() < 0.6
print("The wheel works.")
