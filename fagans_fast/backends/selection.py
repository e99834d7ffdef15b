"""Chooses the backend. It loads the GPU's code only if there is a chance that it works."""

from importlib.util import find_spec

from fagans_fast import _core
from fagans_fast.backends.base import Backend
from fagans_fast.backends.cpu import CpuBackend
from fagans_fast.errors import DeviceError
from fagans_fast.models.bundle import Bundle
from fagans_fast.retouch.appearance import AppearanceBranch
from fagans_fast.retouch.planner import Planner

# TensorRT for RTX does not list data-centre GPUs, so the full one comes first.
TENSORRT_PACKAGES = ("tensorrt", "tensorrt_rtx")


def tensorrt_package() -> str | None:
    return next(filter(find_spec, TENSORRT_PACKAGES), None)


def open_backend(device: str, model: Bundle, planner: Planner, threads: int) -> Backend:
    """The GPU is used only after it has passed a self-test against the CPU."""
    cpu = CpuBackend(planner.finder.networks, "it was made with device='cpu'")
    if device == "cpu":
        return cpu
    try:
        cuda = open_cuda(model, planner.appearance, threads)
        from fagans_fast.backends.cuda.self_test import check_agreement

        with cuda.session(threads) as on_gpu, cpu.session(threads) as on_cpu:
            check_agreement(on_gpu, on_cpu, planner)
    except Exception as error:  # TensorRT and its libraries fail in ways of their own.
        if device == "cuda":
            raise DeviceError(f"device 'cuda' cannot be used: {error}") from error
        return CpuBackend(cpu.networks, str(error))
    return cuda


def open_cuda(model: Bundle, appearance: AppearanceBranch, threads: int) -> Backend:
    # First, since asking CUDA anything would spoil it for every forked child of this process.
    if (package := tensorrt_package()) is None:
        raise DeviceError("TensorRT is not installed: install fagans_fast with the extra gpu")
    cuda = _core.query_cuda()
    if cuda.problem:
        raise DeviceError(cuda.problem)

    from fagans_fast.backends.cuda.backend import CudaBackend
    from fagans_fast.backends.cuda.building import builder_for
    from fagans_fast.backends.cuda.engines import Engines
    from fagans_fast.backends.cuda.networks import network_specs

    engines = Engines(network_specs(model, appearance), builder_for(package), cuda)
    return CudaBackend(appearance, threads, engines, cuda.index)
