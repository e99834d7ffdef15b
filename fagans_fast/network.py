"""Runs one ONNX network on the CPU."""

import ctypes
import os
from types import ModuleType
from typing import Any

from fagans_fast.arrays import Floats
from fagans_fast.bundle import Bundle
from fagans_fast.errors import ModelError

# These networks are too small to gain from more.
MOST_THREADS = 4


def load_runtime() -> ModuleType:
    """ONNX Runtime, which by default would send usage events to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    # The variable comes too late if the program has started the runtime already.
    onnxruntime.disable_telemetry_events()
    runtime: ModuleType = onnxruntime
    return runtime


class Network:
    """Thread-safe."""

    def __init__(self, bundle: Bundle, name: str, threads: int, **sizes: int) -> None:
        """`sizes` fix the named axes of its inputs. `batch` is 1 unless it is given."""
        runtime = load_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = min(threads, MOST_THREADS)
        # Threads spin between layers, which are microseconds apart, but rest between runs: there
        # they would take cores from the next network, the renderer and the caller.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        for axis, size in {"batch": 1, **sizes}.items():
            options.add_free_dimension_override_by_name(axis, size)
        options.log_severity_level = 3
        # Without an arena each, the networks share memory that is still in the cache.
        options.enable_cpu_mem_arena = False
        self.name = name
        self._origin = f"{name} in {bundle.folder}"
        content = bundle.read(name)
        try:
            self._session: Any = runtime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # The runtime's errors have no common base.
            raise ModelError(f"{self._origin} cannot be loaded: {error}") from error
        # Each without the batch.
        self.input_shapes, self.output_shapes = (
            {port.name: tuple(port.shape[1:]) for port in ports}
            for ports in (self._session.get_inputs(), self._session.get_outputs())
        )
        self.outputs = list(self.output_shapes)
        self._process = os.getpid()

    def __call__(self, **inputs: Floats) -> list[Floats]:
        try:
            outputs: list[Floats] = self._session.run(self.outputs, inputs)
        except Exception as error:
            raise ModelError(f"{self._origin} cannot be run: {error}") from error
        return outputs

    def __del__(self) -> None:
        # In a forked child, closing the session would wait for ever for the parent's threads.
        if getattr(self, "_process", None) not in (None, os.getpid()):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
