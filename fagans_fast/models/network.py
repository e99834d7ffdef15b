"""Runs one ONNX network on the CPU."""

import ctypes
import os
from collections.abc import Iterable, Mapping
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from fagans_fast.base.array_specs import Shape, format_shape, shape_matches
from fagans_fast.base.arrays import Floats
from fagans_fast.errors import ModelError
from fagans_fast.models.bundle import Bundle

Shapes = Mapping[str, Shape]

# These networks are too small to gain from more.
MAX_THREADS = 4


def load_runtime() -> ModuleType:
    """ONNX Runtime, which by default would send usage events to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    # The variable comes too late if the program has started the runtime already.
    onnxruntime.disable_telemetry_events()
    runtime: ModuleType = onnxruntime
    return runtime


def _are_finite(arrays: Iterable[Floats]) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


class Network:
    """Thread-safe."""

    def __init__(self, bundle: Bundle, name: str, threads: int, **sizes: int) -> None:
        """`sizes` fix the named axes of its inputs. `batch` is 1 unless it is given."""
        runtime = load_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = min(threads, MAX_THREADS)
        # Threads spin between layers, which are microseconds apart, but rest between runs: there
        # they would take cores from the next network, the renderer and the caller.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._sizes = {"batch": 1, **sizes}
        for axis, size in self._sizes.items():
            options.add_free_dimension_override_by_name(axis, size)
        options.log_severity_level = 3
        # Without an arena each, the networks share memory that is still in the cache.
        options.enable_cpu_mem_arena = False
        self.name = name
        self._error = partial(bundle.error, name)
        content = bundle.read(name)
        try:
            self._session: Any = runtime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"]
            )
            # Each without the batch.
            self.input_shapes, self.output_shapes = (
                {port.name: tuple(port.shape[1:]) for port in ports}
                for ports in (self._session.get_inputs(), self._session.get_outputs())
            )
        except Exception as error:  # The runtime's errors have no common base.
            raise self._error(f"cannot be loaded: {error}") from error
        self.outputs = list(self.output_shapes)
        self._process = os.getpid()
        self._expected: tuple[Shapes, Shapes] | None = None

    def expect(self, inputs: Shapes, outputs: Shapes) -> "Network":
        """Requires these shapes, without the batch axis, and returns these outputs in order.

        Outputs with other names are matched by position. Dynamic axes and the values are checked
        on each run.
        """
        if set(self.input_shapes) != set(inputs):
            has = ", ".join(self.input_shapes)
            raise self._error(f"must have the inputs {', '.join(inputs)}, not {has or 'none'}")
        if set(outputs) <= set(self.outputs):
            self.outputs = list(outputs)
        elif len(outputs) != len(self.outputs):
            has = ", ".join(self.outputs)
            raise self._error(f"must have the outputs {', '.join(outputs)}, not {has}")
        inputs = {name: ("batch", *shape) for name, shape in inputs.items()}
        outputs = {n: ("batch", *s) for n, s in zip(self.outputs, outputs.values(), strict=True)}
        for ports, shapes in (
            (self._session.get_inputs(), inputs),
            (self._session.get_outputs(), outputs),
        ):
            for port in (port for port in ports if port.name in shapes):
                self._check_port(port, shapes[port.name])
        self._expected = inputs, outputs
        return self

    def _check_port(self, port: Any, shape: Shape) -> None:
        if port.type != "tensor(float)":
            raise self._error(f"must have {port.name} in float32, not as {port.type}")
        wanted = [self._sizes.get(str(axis), axis) for axis in shape]
        # No axes at all means that the file does not say.
        if port.shape and (
            len(port.shape) != len(wanted)
            or any(isinstance(n, int) and n != m for n, m in zip(port.shape, wanted, strict=True))
        ):
            raise self._misshapen(port.name, port.shape, shape, self._sizes)

    def _check_run(self, inputs: dict[str, Floats], outputs: list[Floats]) -> None:
        if self._expected is None:
            return
        arrays, sizes = [*map(inputs.__getitem__, self._expected[0]), *outputs], dict[str, int]()
        shapes = [item for ports in self._expected for item in ports.items()]
        for array, (name, shape) in zip(arrays, shapes, strict=True):
            if not shape_matches(array.shape, shape, sizes):
                raise self._misshapen(name, array.shape, shape, sizes)
        if not _are_finite(outputs) and _are_finite(inputs.values()):
            raise self._error("gives values that are not finite: its weights are damaged")

    def _misshapen(self, name: str, has: Any, shape: Shape, sizes: dict[str, int]) -> ModelError:
        wanted = format_shape(shape, sizes)
        return self._error(f"must have {name} of the shape {wanted}, not {tuple(has)}")

    def __call__(self, **inputs: Floats) -> list[Floats]:
        try:
            outputs: list[Floats] = self._session.run(self.outputs, inputs)
        except Exception as error:
            raise self._error(f"cannot be run: {error}") from error
        self._check_run(inputs, outputs)
        return outputs

    def __del__(self) -> None:
        # In a forked child, closing the session would wait for ever for the parent's threads.
        if getattr(self, "_process", None) not in (None, os.getpid()):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
