"""All that needs a GPU, in under ten minutes: its tests, compute-sanitizer and its benchmark."""

import os
import shutil
import subprocess
import sys

from benchmarks.report import print_table
from fagans_fast import _core
from fagans_fast.backends.selection import tensorrt_package

PYTEST = [sys.executable, "-m", "pytest", "-q", "-m", "gpu"]
# Between them they launch every kernel.
SANITIZED = ["-k", "cuda_kernel or comes_back_there or in_place or fine or float or earlier_frame"]


def status(command: list[str], seconds: int) -> str:
    if not shutil.which(command[0]):
        return f"NOT RUN: {command[0]} is missing"
    try:
        code = subprocess.run(command, timeout=seconds, check=False).returncode
    except subprocess.TimeoutExpired:
        return f"FAILED: over {seconds} s"
    return "FAILED" if code else "passed"


if __name__ == "__main__":
    if problem := _core.query_cuda().problem:
        sys.exit(f"There is no GPU: {problem}.")
    os.environ["FAIL_WITHOUT_CUDA"] = "1"
    networks = os.environ.setdefault(
        "FAGANS_TEST_NETWORKS", "tensorrt" if tensorrt_package() else "pytorch"
    )
    sanitizer = ["compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no"]
    steps = [
        [f"tests, networks by {networks}", status(PYTEST, 300)],
        ["benchmark", status([sys.executable, "-m", "benchmarks.gpu"], 90)],
        ["compute-sanitizer", status([*sanitizer, *PYTEST, *SANITIZED], 180)],
    ]
    print_table(["Step", "Result"], steps)
    sys.exit(any(result != "passed" for _, result in steps))
