"""Whether the GPU can be used, and why not. It loads the GPU's code only if there is a chance."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from fagans_fast import _core
from fagans_fast.errors import DeviceError
from fagans_fast.models.bundle import Bundle
from fagans_fast.retouch.appearance import AppearanceBranch

if TYPE_CHECKING:
    from fagans_fast.backends.cuda.backend import CudaBackend

DEVICES = ("auto", "cpu", "cuda")
# TensorRT for RTX does not list data-centre cards, so the full one comes first.
TENSORRT_PACKAGES = ("tensorrt", "tensorrt_rtx")


def tensorrt_package() -> str | None:
    return next(filter(find_spec, TENSORRT_PACKAGES), None)


def open_card(model: Bundle, appearance: AppearanceBranch, threads: int) -> "CudaBackend":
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

    engines = Engines(network_specs(model, appearance.planner), builder_for(package), cuda)
    return CudaBackend(model, appearance, threads, engines, cuda.index)
