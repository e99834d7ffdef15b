"""The product's ONNX files, run by eager PyTorch: a second opinion, a baseline, and a way to check
the runner on a GPU where TensorRT does not run."""

import onnx
import torch
from torch.nn import functional


def padded(x, pads, value=0.0):
    top, left, bottom, right = pads or (0, 0, 0, 0)
    return functional.pad(x, (left, right, top, bottom), value=value) if any(pads or ()) else x


def conv(x, weight, bias=None, *, pads=(0,) * 4, strides=1, dilations=1, group=1, **_):
    even = pads[:2] == pads[2:]
    x, padding = (x, pads[:2]) if even else (padded(x, pads), 0)
    # A tensor core sums in single precision too, and a CPU is slow in half.
    operands = (t if t is None or t.is_cuda else t.float() for t in (x, weight, bias))
    return functional.conv2d(*operands, strides, padding, dilations, group).to(x.dtype)


def resize(x, _, scales, *, mode, coordinate_transformation_mode="half_pixel", **__):
    assert mode == "nearest" or "half_pixel" in coordinate_transformation_mode
    mode = {"linear": "bilinear"}.get(mode, mode)
    return functional.interpolate(x, scale_factor=scales[2:], mode=mode)


def depth_to_space(x, *, blocksize, mode="DCR"):
    if mode == "DCR":
        x = x.unflatten(1, (blocksize**2, -1)).transpose(1, 2).flatten(1, 2)
    return functional.pixel_shuffle(x, blocksize)


def cut(x, starts, ends, axes, steps=None):
    index = [slice(None)] * x.ndim
    for axis, *span in zip(axes, starts, ends, steps or [1] * len(axes), strict=True):
        index[axis] = slice(*span)
    return x[tuple(index)]


OPERATORS = {
    "Add": torch.add,
    "Cast": lambda x, to: x.half() if to == onnx.TensorProto.FLOAT16 else x.float(),
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": conv,
    "DepthToSpace": depth_to_space,
    "Div": torch.div,
    "Flatten": lambda x, axis=1: x.flatten(axis),
    "Gemm": lambda x, w, b, transB=0, **_: functional.linear(x, w if transB else w.T, b),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "MatMul": torch.matmul,
    "MaxPool": lambda x, *, kernel_shape, strides, pads: functional.max_pool2d(
        padded(x, pads, -torch.inf), kernel_shape, strides
    ),
    "Mul": torch.mul,
    "Pad": lambda x, pads: functional.pad(x, (0, 0, 0, 0, pads[1], pads[5])),
    "ReduceMean": lambda x, axes, keepdims=1: x.mean(axes, keepdim=bool(keepdims)),
    "Relu": torch.relu,
    "Reshape": lambda x, shape: x.reshape(len(x), *shape[1:]),
    "Resize": resize,
    "Sigmoid": torch.sigmoid,
    "Slice": cut,
    "Sub": torch.sub,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": lambda x, axes: x.unsqueeze(*axes),
}


class TorchNetwork:
    def __init__(self, content, device="cpu"):
        graph = onnx.load_from_string(content).graph
        self.outputs, self.steps = [output.name for output in graph.output], []
        arrays = {weight.name: onnx.numpy_helper.to_array(weight) for weight in graph.initializer}
        for node in graph.node:
            values = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            if node.op_type == "Constant":
                arrays[node.output[0]] = onnx.numpy_helper.to_array(values["value"])
            elif node.op_type == "Cast" and node.input[0] in arrays:
                dtype = onnx.helper.tensor_dtype_to_np_dtype(values["to"])
                arrays[node.output[0]] = arrays[node.input[0]].astype(dtype)
            else:
                options = {k: v.decode() if isinstance(v, bytes) else v for k, v in values.items()}
                self.steps.append((node, options))
        scales = {node.input[2] for node, _ in self.steps if node.op_type == "Resize"}
        self.constants = {"": None} | {
            name: array.tolist()
            if array.dtype.kind == "i" or name in scales
            else torch.tensor(array, device=device)
            for name, array in arrays.items()
        }

    @torch.no_grad()
    def __call__(self, **inputs):
        values, waiting = self.constants | inputs, self.steps
        while waiting:  # The converter to half precision leaves its casts out of order.
            steps, waiting = waiting, []
            for node, options in steps:
                if all(name in values for name in node.input):
                    arguments = (values[name] for name in node.input)
                    values[node.output[0]] = OPERATORS[node.op_type](*arguments, **options)
                else:
                    waiting.append((node, options))
        return {name: values[name] for name in self.outputs}
