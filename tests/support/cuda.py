"""Enhancers that take the GPU's path: on the host with a stand-in for the GPU, or on a real one."""

import ctypes
import os
from functools import cache
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from fagans_fast import Enhancer, _core
from fagans_fast.backends import selection
from fagans_fast.backends.cuda.backend import CudaBackend
from fagans_fast.backends.cuda.building import in_precision
from fagans_fast.backends.cuda.networks import network_specs
from fagans_fast.models.network import load_runtime

# Where TensorRT does not run, FAGANS_TEST_NETWORKS=pytorch checks all the rest.
REAL = os.environ.get("FAGANS_TEST_NETWORKS", "tensorrt")
KINDS = ["stand-in", pytest.param(REAL, marks=pytest.mark.gpu)]


def host_view(tensor):
    floats = ctypes.cast(tensor.address, ctypes.POINTER(ctypes.c_float))
    return np.ctypeslib.as_array(floats, tensor.shape)


def device_view(tensor):
    import torch

    layout = {"shape": tuple(tensor.shape), "typestr": "<f4", "data": (tensor.address, False)}
    foreign = SimpleNamespace(__cuda_array_interface__=layout | {"version": 2})
    return torch.as_tensor(foreign, device="cuda")


@cache
def session(content):
    options = load_runtime().SessionOptions()
    options.intra_op_num_threads = 1
    return load_runtime().InferenceSession(content, options, providers=["CPUExecutionProvider"])


def with_onnx_runtime(network, views, inputs):
    runtime = session(network.bundle.read(network.name))
    outputs = [name for name in views if name not in inputs]

    def run(_):
        results = runtime.run(outputs, {name: views[name] for name in inputs})
        for name, result in zip(outputs, results, strict=True):
            views[name][...] = result

    return run


def with_pytorch(network, views, inputs):
    """In the precision that the engines have."""
    import torch

    from tests.support.torch_networks import TorchNetwork

    views = {name: torch.as_tensor(view) for name, view in views.items()}
    device = next(iter(views.values())).device
    model = TorchNetwork(in_precision(network), device)

    def run(stream):
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)) if stream else torch.no_grad():
            for name, result in model(**{name: views[name] for name in inputs}).items():
                views[name].copy_(result)

    if device.type == "cuda":
        torch.cuda.current_stream().synchronize()
    return run


def on_device(kind="stand-in", *, device_choice="cuda", device=None, runs=None, **options):
    """`runs` collects the name and the batch of each network that is run."""
    if kind == "tensorrt":
        return Enhancer(device="cuda", **options)
    is_real = kind == "pytorch"
    tie = with_onnx_runtime if kind == "stand-in" else with_pytorch

    def open_cuda(model, appearance, threads):
        wanted = {network.name: network for network in network_specs(model, appearance)}

        def bind(name, tensors, scratch):
            views = {t.name: (device_view if is_real else host_view)(t) for t in tensors}
            run, batch = tie(wanted[name], views, wanted[name].inputs), tensors[0].shape[0]
            return (
                run if runs is None else lambda stream: (runs.append((name, batch)), run(stream))[1]
            )

        return CudaBackend(
            appearance, threads, bind, 0 if is_real else device or _core.HostDevice()
        )

    with mock.patch.object(selection, "open_cuda", open_cuda):
        return Enhancer(device=device_choice, **options)


shared = cache(on_device)


@cache
def pretender():
    import torch

    class Pretender(torch.Tensor):
        """A tensor on the host that says it is on the GPU."""

        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, stream=None):
            return self.as_subclass(torch.Tensor).__dlpack__()

    return Pretender


def to_device(kind, array):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(array.copy())
    return tensor.as_subclass(pretender()) if kind.startswith("stand-in") else tensor.cuda()


def to_host(tensor):
    return tensor.cpu().numpy()
