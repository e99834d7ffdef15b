"""Loads a model's appearance network. Whatever its format, it gives today's `NetworkOutput`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.array_specs import Shape
from fagans_fast.base.arrays import Floats
from fagans_fast.models.bundle import Bundle
from fagans_fast.models.network import Network, Shapes

REGION_COUNT = 6
PORTS = ("amounts", "dials", "masks", "log_ratios", "patch")
"""What an ONNX file calls each field of `NetworkOutput`."""
# Format 1 knows only this many of the regions, the skin operations and the feature strengths.
FORMAT_1_COUNT = 5


class NetworkOutput(NamedTuple):
    """What the appearance network says of a face. Each map spans the face's crop."""

    amounts: Floats | None = None
    """A map for each skin operation, of how much to apply it."""
    strengths: Floats | None = None
    """A number for each feature operation, on the eyes, brows, lips and teeth."""
    masks: Floats | None = None
    """What is skin, and what no hand or object covers."""
    log_ratios: Floats | None = None
    """From a one-pass network: how much each edge of the mesh should change."""
    patch: Floats | None = None
    """From an image-to-image model, in place of all the others."""

    @classmethod
    def of(cls, ports: Mapping[str, Floats]) -> "NetworkOutput":
        return cls(*map(ports.get, PORTS))

    @property
    def operations(self) -> tuple[Floats, Floats, Floats | None]:
        """What the gain is computed from. An image-to-image model has none."""
        assert self.amounts is not None
        assert self.strengths is not None
        return self.amounts, self.strengths, self.masks


class AppearanceNetwork:
    def __init__(self, onnx: Network) -> None:
        self.onnx = onnx

    def __call__(self, crop: Floats, regions: Floats) -> NetworkOutput:
        batches = self.onnx(crop=crop[None], regions=regions[None])
        names = self.onnx.outputs
        return NetworkOutput.of({n: batch[0] for n, batch in zip(names, batches, strict=True)})


class _Format1Network(AppearanceNetwork):
    def __call__(self, crop: Floats, regions: Floats) -> NetworkOutput:
        known = regions[None, :FORMAT_1_COUNT]
        (amounts,), (strengths,) = self.onnx(crop=crop[None], regions=known)
        return _padded(amounts, strengths)


def load_network(
    bundle: Bundle, name: str, threads: int, edge_count: int | None
) -> AppearanceNetwork:
    """`edge_count` is that of the model's mesh, if it has one."""
    network = Network(bundle, name, threads)
    if bundle.format == 1:
        outputs = _operation_ports(FORMAT_1_COUNT, FORMAT_1_COUNT)
        network.expect(_input_ports(FORMAT_1_COUNT), outputs)
        return _Format1Network(network)
    outputs = _operation_ports(_core.AMOUNT_COUNT, _core.STRENGTH_COUNT)
    if not ("patch" in network.outputs or set(outputs) <= set(network.outputs)):
        raise bundle.error(name, "gives neither amounts nor a patch")
    outputs |= {"masks": _planes(2, _core.REGION_SIZE), "patch": _planes(4, _core.CROP_SIZE)}
    if edge_count is not None:
        outputs["log_ratios"] = (edge_count,)
    present = {port: shape for port, shape in outputs.items() if port in network.outputs}
    return AppearanceNetwork(network.expect(_input_ports(REGION_COUNT), present))


def fixed_output(bundle: Bundle) -> NetworkOutput | None:
    """For a model that has one amount in place of a network."""
    amount = bundle.fixed_amount
    return None if amount is None else _padded(amount, amount)


def _padded(amounts: Floats | float, strengths: Floats | float) -> NetworkOutput:
    """Format 1's operations, with zeros for those that came later."""
    all_amounts = np.zeros((_core.AMOUNT_COUNT, _core.AMOUNT_SIZE, _core.AMOUNT_SIZE), np.float32)
    all_strengths = np.zeros(_core.STRENGTH_COUNT, np.float32)
    all_amounts[:FORMAT_1_COUNT], all_strengths[:FORMAT_1_COUNT] = amounts, strengths
    return NetworkOutput(all_amounts, all_strengths)


def _planes(count: int, size: int) -> Shape:
    return count, size, size


def _input_ports(regions: int) -> Shapes:
    return {"crop": _planes(3, _core.CROP_SIZE), "regions": _planes(regions, _core.REGION_SIZE)}


def _operation_ports(amounts: int, strengths: int) -> dict[str, Shape]:
    return {"amounts": _planes(amounts, _core.AMOUNT_SIZE), "dials": (strengths,)}
