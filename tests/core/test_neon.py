"""The NEON kernels under an emulator, against the portable ones that the oracles check."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
COMPILER, EMULATOR, EIGEN = "aarch64-linux-gnu-g++", "qemu-aarch64", Path("/usr/include/eigen3")
SOURCES = """appearance/gain base/thread_pool face/regions geometry/dense_mesh geometry/spline
image/crop image/image render/layer render/render_cpu"""


def start_build(compiler, program):
    sources = [
        ROOT / "tests/native/pipeline.cc",
        *(ROOT / f"csrc/{name}.cc" for name in SOURCES.split()),
    ]
    flags = [
        "-std=c++17",
        "-O1",
        "-static",
        "-pthread",
        "-DHWY_COMPILE_ONLY_STATIC",
        "-idirafter",
        "/usr/include",
    ]
    return subprocess.Popen(
        [compiler, *flags, f"-I{ROOT}/csrc", f"-I{EIGEN}", *sources, "-o", program]
    )


def results(*command):
    run = subprocess.run(command, capture_output=True, check=True)
    values, arrays = np.frombuffer(run.stdout, np.float32), []
    while len(values):
        _, array, values = np.split(values, [1, 1 + int(values[0])])
        arrays.append(array)
    return run.stderr.decode(), arrays


@pytest.mark.skipif(
    not (shutil.which(COMPILER) and shutil.which(EMULATOR) and EIGEN.is_dir()),
    reason=f"needs {COMPILER}, {EMULATOR}, and the system's Eigen and Highway",
)
def test_neon_agrees_with_the_portable_kernels(tmp_path):
    builds = [start_build(COMPILER, tmp_path / "arm"), start_build("g++", tmp_path / "host")]
    assert [build.wait() for build in builds] == [0, 0]
    (target, neon), (_, portable) = results(EMULATOR, tmp_path / "arm"), results(tmp_path / "host")
    assert target.startswith("NEON")
    assert len(neon) == len(portable) == 5
    for ours, expected in zip(neon, portable, strict=True):
        assert expected.std() > 0.01
        assert (abs(ours - expected) > 1e-4).mean() < 1e-3  # A few pixels round the other way.
