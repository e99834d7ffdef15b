"""The networks as TensorRT engines."""

from collections.abc import Callable, Sequence
from typing import Any

from tqdm import tqdm

from fagans_fast import _core
from fagans_fast.errors import DeviceError
from fagans_fast.gpu.building import Builder, profile
from fagans_fast.gpu.cache import Key, cached
from fagans_fast.gpu.networks import Enqueue, Wanted


def key_of(network: Wanted, tensorrt: str, cuda: _core.CudaStatus) -> Key:
    return Key(
        network.bundle.digests[network.name],
        network.precision,
        profile(network),
        tensorrt,
        cuda.version,
        cuda.device,
        cuda.capability,
        _core.__version__,
    )


class Engines:
    """Thread-safe. It is a `Bind`."""

    def __init__(self, wanted: Sequence[Wanted], builder: Builder, cuda: _core.CudaStatus) -> None:
        self._builder = builder
        self._runtime = builder.trt.Runtime(builder.logger)  # It must outlive its engines.
        self._engines: dict[tuple[str, tuple[int, ...]], Any] = {}
        # Loading from the cache is over before the bar shows.
        progress = tqdm(wanted, "building GPU engines, once", delay=1, leave=False, unit="network")
        for network in progress:

            def build(network: Wanted = network) -> bytes:
                progress.set_postfix_str(network.name)
                return builder.build(network, cuda.capability)

            key = key_of(network, builder.version, cuda)
            engine = cached(key, build, self._runtime.deserialize_cuda_engine)
            if engine is None:
                advice = ": a data-centre card needs the package tensorrt" * builder.is_rtx
                raise DeviceError(f"{builder.version} cannot run on the {cuda.device}{advice}")
            self._engines[network.name, next(iter(network.inputs.values()))] = engine

    def __call__(
        self, name: str, tensors: Sequence[_core.Tensor], scratch: Callable[[int], int]
    ) -> Enqueue:
        """Each graph gets a context of its own, since it records the context's state."""
        trt, engine = self._builder.trt, self._engines[name, tuple(tensors[0].shape[1:])]

        def check(succeeded: object, failure: str) -> None:
            if not succeeded:
                raise DeviceError(f"{self._builder.version} cannot {failure} {name}")

        context = self._context(engine)
        check(context, "make a context, perhaps for lack of GPU memory, for")
        for tensor in tensors:
            if engine.get_tensor_mode(tensor.name) == trt.TensorIOMode.INPUT:
                check(context.set_input_shape(tensor.name, tensor.shape), "take this batch for")
            check(context.set_tensor_address(tensor.name, tensor.address), "bind a buffer to")
        for tensor in tensors:
            fits = list(context.get_tensor_shape(tensor.name)) == tensor.shape
            check(fits, f"give {tensor.name} the shape {tensor.shape} in")
        # Only what this batch needs, not what the profile's largest would.
        size = context.update_device_memory_size_for_shapes()
        context.set_device_memory(scratch(size), size)
        return lambda stream: check(context.execute_async_v3(stream), "run")

    def _context(self, engine: Any) -> Any:
        trt = self._builder.trt
        strategy = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        if not self._builder.is_rtx:
            return engine.create_execution_context(strategy)
        config = engine.create_runtime_config()
        config.set_execution_context_allocation_strategy(strategy)
        # By default it starts with slow stand-in kernels, which a graph would keep for good.
        config.dynamic_shapes_kernel_specialization_strategy = (
            trt.DynamicShapesKernelSpecializationStrategy.EAGER
        )
        return engine.create_execution_context(config)
