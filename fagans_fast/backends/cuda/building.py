"""From an ONNX file to a TensorRT plan. `tensorrt_rtx` needs no GPU for this."""

from functools import cache
from importlib import import_module
from typing import Any

from fagans_fast.backends.cuda.networks import NetworkSpec, Shape
from fagans_fast.errors import DeviceError, needing
from fagans_fast.models.network import load_runtime

PRECISION = "fp16"
USUAL_BATCH = 8


def profile(network: NetworkSpec) -> dict[str, list[Shape]]:
    batches = (1, USUAL_BATCH, network.max_batch)
    return {name: [(batch, *shape) for batch in batches] for name, shape in network.inputs.items()}


def in_precision(network: NetworkSpec) -> bytes:
    """The ONNX file in half precision, which TensorRT keeps to. Its ports stay float32."""
    content = network.bundle.read(network.name)
    load_runtime()
    with needing("gpu"):
        import onnx
        from onnxruntime.transformers.float16 import convert_float_to_float16

    half = convert_float_to_float16(onnx.load_from_string(content), keep_io_types=True)
    return bytes(half.SerializeToString())


class Builder:
    def __init__(self, package: str) -> None:
        self.trt: Any = import_module(package)
        self.is_rtx = package == "tensorrt_rtx"
        self.logger = self.trt.Logger(self.trt.Logger.ERROR)
        self.version = f"{package} {self.trt.__version__}"

    def build(self, network: NetworkSpec, capability: int) -> bytes:
        """`capability` is that of the GPU, such as 89."""
        trt = self.trt
        builder = trt.Builder(self.logger)
        graph = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(graph, self.logger)
        if not parser.parse(in_precision(network)):
            raise DeviceError(f"{self.version} cannot read {network.name}: {parser.get_error(0)}")
        config = builder.create_builder_config()
        shapes = builder.create_optimization_profile()
        for name, extents in profile(network).items():
            shapes.set_shape(name, *extents)
        config.add_optimization_profile(shapes)
        if self.is_rtx:
            config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)  # Or it cannot be captured.
            # By default it builds for Ampere and later.
            if (target := getattr(trt.ComputeCapability, f"SM{capability}", None)) is not None:
                config.num_compute_capabilities = 1
                config.set_compute_capability(target, 0)
        plan = builder.build_serialized_network(graph, config)
        if plan is None:
            raise DeviceError(f"{self.version} cannot build an engine from {network.name}")
        return bytes(plan)


@cache
def builder_for(package: str) -> Builder:
    """TensorRT keeps the first logger that it is given, for as long as the process lives."""
    return Builder(package)
