"""One photo beside the baselines and the paper. The exit status is 1 if a target is missed."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import memory, report
from fagans_fast import _core
from fagans_fast.base.parallel import usable_cores
from fagans_fast.models.network import load_runtime

load_runtime()  # Its setting against telemetry then reaches the baseline too.
python = [sys.executable, "-B", "-m"]
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "results.json")
    options = ["-q", "--disable-warnings", "--benchmark-quiet", f"--benchmark-json={path}"]
    subprocess.run([*python, "pytest", "benchmarks", *options], check=True)
    results = json.loads(path.read_text())
extra = {
    name: float(subprocess.check_output([*python, "benchmarks.memory", name]))
    for name in memory.PHOTOS
}

processor = results["machine_info"]["cpu"]["brand_raw"]
print(f"\n{processor}, {usable_cores()} cores, {_core.instruction_sets()[0]}")
times = report.milliseconds(results)
report.print_paper_table(times)
sys.exit(not report.print_targets(times, extra))
