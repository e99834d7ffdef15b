"""Translate MediaPipe's three face networks from TFLite to channels-first ONNX.

Only the operators of those networks are known. The graphs are written so that ONNX Runtime can
keep its blocked channel layout from the first layer to the last, which is most of their speed.
"""

from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 17
# Inside the network, channels are padded with zeros to whole blocks of this many.
BLOCK = 16
DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}
INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


def convert(flatbuffer: bytes, outputs: list[str]) -> onnx.ModelProto:
    """The network with the input `image` (batch, 3, H, W), and each output as (batch, values)."""
    return _Translator(flatbuffer).run(outputs)


def _view(kind: Any, table: Any) -> Any:
    view = kind()
    view.Init(table.Bytes, table.Pos)
    return view


def _blocks(channels: int) -> int:
    return -(-channels // BLOCK) * BLOCK


def _padded(array: NDArray[Any], *extents: int) -> NDArray[Any]:
    """With zeros after its leading dimensions, up to `extents`."""
    shape = (*extents, *array.shape[len(extents) :])
    return np.pad(array, [(0, new - old) for new, old in zip(shape, array.shape, strict=True)])


def _densify(values: NDArray[Any], tensor: Any) -> NDArray[Any]:
    """Expand a tensor whose last dimension is stored as compressed sparse rows."""
    shape = tensor.ShapeAsNumpy()
    last = tensor.Sparsity().DimMetadata(len(shape) - 1)
    starts = _view(INDEX_VECTORS[last.ArraySegmentsType()], last.ArraySegments()).ValuesAsNumpy()
    columns = _view(INDEX_VECTORS[last.ArrayIndicesType()], last.ArrayIndices()).ValuesAsNumpy()
    dense = np.zeros((len(starts) - 1, shape[-1]), values.dtype)
    dense[np.repeat(np.arange(len(dense)), np.diff(starts.astype(int))), columns] = values
    return dense.reshape(shape)


class _Translator:
    """Walks the operators in order; the method that translates one bears its TFLite name."""

    def __init__(self, flatbuffer: bytes) -> None:
        self.model = tflite.Model.GetRootAsModel(flatbuffer)
        self.graph = self.model.Subgraphs(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.names = {self.graph.Inputs(0): "image"}
        self.stored_as: dict[int, int] = {}
        # Spatial padding waits here for the convolution that follows it: (source, ONNX pads).
        self.padded: dict[int, tuple[int, list[int]]] = {}

    def run(self, outputs: list[str]) -> onnx.ModelProto:
        for position in range(self.graph.OperatorsLength()):
            op = self.graph.Operators(position)
            kind = tflite.opcode2name(self.model.OperatorCodes(op.OpcodeIndex()).BuiltinCode())
            if name := getattr(self, kind.lower())(op):
                self.names[op.Outputs(0)] = name

        def declare(name: str, *shape: int) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])

        results = []
        for name, index in zip(outputs, self.graph.OutputsAsNumpy(), strict=True):
            self.nodes.append(helper.make_node("Flatten", [self.unpadded(index)], [name]))
            results.append(declare(name, int(np.prod(self.shape(index)))))
        _, height, width, channels = self.shape(self.graph.Inputs(0))
        image = declare("image", channels, height, width)
        graph = helper.make_graph(self.nodes, "mediapipe", [image], results, self.weights)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
        onnx.checker.check_model(model, full_check=True)
        return model

    def shape(self, index: int) -> list[int]:
        return [int(extent) for extent in self.graph.Tensors(index).ShapeAsNumpy()]

    def constant(self, index: int) -> NDArray[Any]:
        if index in self.stored_as:
            return self.constant(self.stored_as[index]).astype(np.float32)
        tensor = self.graph.Tensors(index)
        values = self.model.Buffers(tensor.Buffer()).DataAsNumpy().view(DTYPES[tensor.Type()])
        return _densify(values, tensor) if tensor.Sparsity() else values.reshape(self.shape(index))

    def node(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        sources = [x if isinstance(x, str) else f"{name}.{i}" for i, x in enumerate(inputs)]
        for source, value in zip(sources, inputs, strict=True):
            if not isinstance(value, str):
                self.weights.append(numpy_helper.from_array(value, source))
        self.nodes.append(helper.make_node(kind, sources, [name], **attributes))
        return name

    def source(self, op: Any) -> str:
        return self.names[op.Inputs(0)]

    def unpadded(self, index: int) -> str:
        shape = self.shape(index)
        if len(shape) < 4 or shape[3] % BLOCK == 0:
            return self.names[index]
        start, end, axis = (np.array([value], np.int64) for value in (0, shape[3], 1))
        return self.node("Slice", self.names[index], start, end, axis)

    def activate(self, name: str, options: Any) -> str:
        return {
            tflite.ActivationFunctionType.NONE: lambda: name,
            tflite.ActivationFunctionType.RELU: lambda: self.node("Relu", name),
        }[options.FusedActivationFunction()]()

    def window(self, op: Any, options: Any, kernel: int) -> tuple[str, dict[str, Any]]:
        """The source of a sliding window, with its strides and explicit padding."""
        source, pads = self.padded.get(op.Inputs(0), (op.Inputs(0), [0] * 4))
        stride = options.StrideH()
        if options.Padding() == tflite.Padding.SAME:
            reach = (self.shape(op.Outputs(0))[1] - 1) * stride + kernel
            total = max(reach - self.shape(op.Inputs(0))[1], 0)
            pads = [pad + (total + side // 2) // 2 for side, pad in enumerate(pads)]
        layout = {"strides": [stride] * 2, "pads": pads, "kernel_shape": [kernel] * 2}
        return self.names[source], layout

    def convolve(self, op: Any, options: Any, weight: NDArray[Any], *, depthwise: bool) -> str:
        source, layout = self.window(op, options, weight.shape[-1])
        outputs, inputs = _blocks(len(weight)), weight.shape[1]
        weight = _padded(
            weight, outputs, inputs if depthwise or source == "image" else _blocks(inputs)
        )
        bias = _padded(self.constant(op.Inputs(2)), outputs)
        result = self.node(
            "Conv", source, weight, bias, group=outputs if depthwise else 1, **layout
        )
        return self.activate(result, options)

    def conv_2d(self, op: Any) -> str:
        weight = self.constant(op.Inputs(1)).transpose(0, 3, 1, 2)
        return self.convolve(
            op, _view(tflite.Conv2DOptions, op.BuiltinOptions()), weight, depthwise=False
        )

    def depthwise_conv_2d(self, op: Any) -> str:
        weight = self.constant(op.Inputs(1)).transpose(3, 0, 1, 2)
        options = _view(tflite.DepthwiseConv2DOptions, op.BuiltinOptions())
        return self.convolve(op, options, weight, depthwise=True)

    def max_pool_2d(self, op: Any) -> str:
        options = _view(tflite.Pool2DOptions, op.BuiltinOptions())
        source, layout = self.window(op, options, options.FilterHeight())
        return self.node("MaxPool", source, **layout)

    def dequantize(self, op: Any) -> None:
        self.stored_as[op.Outputs(0)] = op.Inputs(0)

    densify = dequantize

    def pad(self, op: Any) -> str | None:
        _, rows, columns, channels = self.constant(op.Inputs(1)).tolist()
        if not any(channels):
            self.padded[op.Outputs(0)] = (op.Inputs(0), [rows[0], columns[0], rows[1], columns[1]])
            return None
        before, after = (_blocks(self.shape(i)[3]) for i in (op.Inputs(0), op.Outputs(0)))
        if before == after:
            return self.source(op)
        # As a convolution, it fuses with the sum that follows and keeps the blocked layout.
        identity = np.eye(after, before, dtype=np.float32)
        return self.node("Conv", self.source(op), identity[..., None, None])

    def add(self, op: Any) -> str:
        total = self.node("Add", self.source(op), self.names[op.Inputs(1)])
        return self.activate(total, _view(tflite.AddOptions, op.BuiltinOptions()))

    def relu(self, op: Any) -> str:
        return self.node("Relu", self.source(op))

    def prelu(self, op: Any) -> str:
        slope = self.constant(op.Inputs(1)).reshape(-1, 1, 1, 1)
        # slope * x + (1 - slope) * relu(x): PRelu itself would leave the blocked layout.
        linear = self.node("Conv", self.source(op), slope, group=len(slope))
        rectified = self.node("Conv", self.relu(op), 1 - slope, group=len(slope))
        return self.node("Add", linear, rectified)

    def resize_bilinear(self, op: Any) -> str:
        options = _view(tflite.ResizeBilinearOptions, op.BuiltinOptions())
        factor = self.shape(op.Outputs(0))[1] / self.shape(op.Inputs(0))[1]
        return self.node(
            "Resize",
            self.source(op),
            "",
            np.array([1, 1, factor, factor], np.float32),
            mode="linear",
            coordinate_transformation_mode=(
                "half_pixel" if options.HalfPixelCenters() else "asymmetric"
            ),
        )

    def depth_to_space(self, op: Any) -> str:
        block = _view(tflite.DepthToSpaceOptions, op.BuiltinOptions()).BlockSize()
        spread = self.node("DepthToSpace", self.unpadded(op.Inputs(0)), blocksize=block)
        channels = self.shape(op.Outputs(0))[3]
        pads = np.array([0, 0, 0, 0, 0, _blocks(channels) - channels, 0, 0], np.int64)
        return self.node("Pad", spread, pads) if pads.any() else spread

    def reshape(self, op: Any) -> str:
        channels_last = self.node("Transpose", self.unpadded(op.Inputs(0)), perm=[0, 2, 3, 1])
        shape = np.array([0, *self.shape(op.Outputs(0))[1:]], np.int64)
        return self.node("Reshape", channels_last, shape)

    def concatenation(self, op: Any) -> str:
        axis = _view(tflite.ConcatenationOptions, op.BuiltinOptions()).Axis()
        return self.node("Concat", *(self.names[i] for i in op.InputsAsNumpy()), axis=axis)
