"""Gives a test run's skin stage the fully trained weights of `natural`.

The product changes no shape on a face whose occlusion mask covers 5% of it (`policy.COVERED`). A
network that cannot yet see occluders predicts how often training pastes them on each pixel, which
comes to 9%. Learning to see them takes hundreds of steps, too many for a test.
"""

import onnx
import torch
from onnx.numpy_helper import to_array

from fagans_fast.models.bundle import BUILT_IN
from python_training.commands import preset_of
from python_training.run import Run
from python_training.stages.skin import new_network


def _layers():
    """The weight and bias of each layer, by module name. Export has folded batch norm into them."""
    graph = onnx.load(BUILT_IN["natural"] / "appearance.onnx").graph
    tensors = {each.name: torch.tensor(to_array(each)) for each in graph.initializer}
    return {
        node.name.split("/")[-2]: [tensors[name] for name in node.input[1:]]
        for node in graph.node
        if node.op_type in ("Conv", "Gemm")
    }


def load_shipped_masks(folder):
    """Replaces the trunk and the mask head. The other heads get random weights in place of 0."""
    run = Run(folder, preset_of(folder), torch.device("cpu"))
    network, layers = run.load("skin", new_network(run)), _layers()
    del layers["dials"]
    # The heads for masks and amounts are exported as one convolution.
    layers["masks"] = [each[: network.masks.out_channels] for each in layers.pop("generator")]
    for name, (weight, bias) in layers.items():
        layer = network.get_submodule(name)
        layer.weight.copy_(weight)
        if layer.bias is None:
            _, layer, _ = network.get_submodule(name.removesuffix(".0"))
            layer.reset_parameters()  # The batch norm now adds only the bias.
        layer.bias.copy_(bias)
    torch.manual_seed(0)
    for head, std in ((network.amounts, 0.1), (network.dials, 0.3), (network.change, 0.3)):
        head.weight.normal_(0, std)
    run.save("skin", network, **run.metadata("skin"))
