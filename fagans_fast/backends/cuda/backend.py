"""One model on one GPU, for any number of threads."""

import ctypes
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fagans_fast import _core
from fagans_fast.backends.cuda.networks import Bind
from fagans_fast.backends.cuda.session import CudaSession
from fagans_fast.errors import DeviceError
from fagans_fast.faces import anatomy, landmarker
from fagans_fast.faces.detector import DETECTORS
from fagans_fast.retouch.appearance import AppearanceBranch
from fagans_fast.retouch.healing import HEALER
from fagans_fast.retouch.warp import BAND

# A call spends about as long on the host as on the GPU, so a few keep it busy. Each has buffers.
MAX_CALLS = 3

_open_backends: "weakref.WeakSet[CudaBackend]" = weakref.WeakSet()


def _abandon_backends() -> None:
    """CUDA does not survive a fork, so the child must not even free what its parent made."""
    for backend in _open_backends:
        backend.is_forked = True
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(backend))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_backends)


def runner_spec(appearance: AppearanceBranch, threads: int) -> _core.RunnerSpec:
    onnx = appearance.network.onnx if appearance.network else None
    outputs = onnx.output_shapes if onnx else {}
    return _core.RunnerSpec(
        detectors=[(kind.network, kind.size, kind.anchors, kind.min_score) for kind in DETECTORS],
        mesh=landmarker.NETWORK,
        layout=anatomy.LAYOUT,
        appearance=onnx.name if onnx else "",
        region_count=onnx.input_shapes["regions"][0] if onnx else 1,
        outputs={
            name: (shape[0], shape[-1] if shape[1:] else 1) for name, shape in outputs.items()
        },
        healer=HEALER if appearance.healer else "",
        band=BAND,
        threads=threads,
    )


class CudaBackend:
    device = report = "cuda"
    batch_size = _core.MAX_BATCH

    def __init__(
        self,
        appearance: AppearanceBranch,
        threads: int,
        bind: Bind,
        device: int | _core.HostDevice,
    ) -> None:
        self.is_forked = False
        self._bind = bind
        self._device, self._spec = device, runner_spec(appearance, threads)
        self._idle: list[_core.Runner] = []
        self._free_runners = threading.Semaphore(MAX_CALLS)
        _open_backends.add(self)

    @contextmanager
    def session(self, threads: int) -> Iterator[CudaSession]:
        if self.is_forked:
            raise DeviceError(
                "CUDA cannot be used in a forked child of a process that has used it: start "
                "workers with the method 'spawn', as in multiprocessing.get_context('spawn')"
            )
        try:
            with ExitStack() as borrowed:
                yield CudaSession(
                    lambda: borrowed.enter_context(self._runner()),
                    self._device if isinstance(self._device, int) else 0,
                    threads,
                )
        except _core.GpuError as error:
            raise DeviceError(str(error)) from None

    @contextmanager
    def _runner(self) -> Iterator[_core.Runner]:
        with self._free_runners:
            try:
                runner = self._idle.pop()
            except IndexError:
                runner = _core.Runner(self._spec, self._bind, self._device)
            failed = False
            try:
                yield runner
            except (_core.GpuError, DeviceError):
                failed = True
                raise
            finally:
                runner.finish(failed=failed)
                self._idle.append(runner)
