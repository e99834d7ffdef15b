"""The networks as TensorRT engines."""

from collections.abc import Callable, Sequence
from typing import Any

from tqdm import tqdm

from fagans_fast import _core
from fagans_fast.backends.cuda.building import PRECISION, Builder, profile
from fagans_fast.backends.cuda.cache import Key, cached
from fagans_fast.backends.cuda.networks import Enqueue, NetworkSpec
from fagans_fast.errors import DeviceError


def key_of(network: NetworkSpec, tensorrt: str, cuda: _core.CudaStatus) -> Key:
    return Key(
        network.bundle.digests[network.name],
        PRECISION,
        profile(network),
        tensorrt,
        cuda.version,
        cuda.device,
        cuda.capability,
        _core.__version__,
    )


class Engines:
    """Thread-safe. It is a `Bind`."""

    def __init__(
        self, specs: Sequence[NetworkSpec], builder: Builder, cuda: _core.CudaStatus
    ) -> None:
        # TensorRT's objects must go before what made them, and attributes go in this order.
        self._engines: dict[tuple[str, tuple[int, ...]], Any] = {}
        self._runtime = builder.trt.Runtime(builder.logger)
        self._builder = builder
        # Loading from the cache is over before the bar shows.
        progress = tqdm(specs, "building GPU engines, once", delay=1, leave=False, unit="network")
        for network in progress:

            def build(network: NetworkSpec = network) -> bytes:
                progress.set_postfix_str(network.name)
                return builder.build(network, cuda.capability)

            key = key_of(network, builder.version, cuda)
            engine = cached(key, build, self._runtime.deserialize_cuda_engine)
            if engine is None:
                advice = ": a data-centre GPU needs the package tensorrt" * builder.is_rtx
                raise DeviceError(f"{builder.version} cannot run on the {cuda.device}{advice}")
            self._engines[network.name, next(iter(network.inputs.values()))] = engine

    def __call__(
        self, name: str, tensors: Sequence[_core.Tensor], scratch: Callable[[int], int]
    ) -> Enqueue:
        engine = self._engines[name, tuple(tensors[0].shape[1:])]
        return _Context(self._builder, engine, name, tensors, scratch)


class _Context:
    """An engine tied to one graph's buffers. A graph records its state, so none is shared."""

    def __init__(
        self,
        builder: Builder,
        engine: Any,
        name: str,
        tensors: Sequence[_core.Tensor],
        scratch: Callable[[int], int],
    ) -> None:
        trt = builder.trt
        strategy = setup = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        if builder.is_rtx:
            setup = engine.create_runtime_config()
            setup.set_execution_context_allocation_strategy(strategy)
            # By default it starts with slower general kernels, which a graph would keep for good.
            setup.dynamic_shapes_kernel_specialization_strategy = (
                trt.DynamicShapesKernelSpecializationStrategy.EAGER
            )
        self._context = context = engine.create_execution_context(setup)
        self._setup, self._failure = setup, f"{builder.version} cannot {{}} {name}"
        self._check(context is not None, "make a context, perhaps for lack of GPU memory, for")
        for tensor in tensors:
            if engine.get_tensor_mode(tensor.name) == trt.TensorIOMode.INPUT:
                self._check(
                    context.set_input_shape(tensor.name, tensor.shape), "take this batch for"
                )
            self._check(context.set_tensor_address(tensor.name, tensor.address), "bind a buffer to")
        for tensor in tensors:
            fits = list(context.get_tensor_shape(tensor.name)) == tensor.shape
            self._check(fits, f"give {tensor.name} the shape {tensor.shape} in")
        # Only what this batch needs, not what the profile's largest would.
        size = context.update_device_memory_size_for_shapes()
        context.set_device_memory(scratch(size), size)

    def __call__(self, stream: int) -> None:
        self._check(self._context.execute_async_v3(stream), "run")

    def _check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise DeviceError(self._failure.format(action))
