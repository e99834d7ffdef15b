"""Runs every benchmark that needs no GPU, or those named. It fails if a target is missed."""

import subprocess
import sys

from tests.support.photos import SHARED

PARTS = ("photos", "files", "matrix", "video", "web", "attributes", "analysis", "study", "gpu_host")

if not SHARED.is_dir():
    sys.exit(f"The benchmarks need the baseline and the photos in {SHARED}.")
runs = [
    subprocess.run([sys.executable, "-B", "-m", f"benchmarks.{part}"], check=False)
    for part in sys.argv[1:] or PARTS
]
sys.exit(any(run.returncode for run in runs))
