"""Static 8-bit quantisation: a quarter of the size, and about three times as fast."""

import logging
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from torch import Tensor

from fagans_fast.base.arrays import Floats
from fagans_fast.models.network import load_runtime


class _Calibration:
    def __init__(self, crops: Iterable[Tensor]) -> None:
        self._crops = iter(crops)

    def get_next(self) -> dict[str, Floats] | None:
        crop = next(self._crops, None)
        return None if crop is None else {"crop": crop.cpu().numpy()}


def quantise(content: bytes, crops: Iterable[Tensor], *, quantise_output: bool) -> bytes:
    """Quantises the whole ONNX graph if `quantise_output`, or else only its convolutional layers.

    `crops` are batches of training faces, for calibration.
    """
    load_runtime()
    from onnxruntime import quantization

    model = onnx.load_from_string(content)
    operators = ("Conv", "Relu", "MaxPool", "Add")
    layers = [node.name for node in model.graph.node if node.op_type in operators]
    logging.disable(logging.WARNING)  # It advises a step that the exporter has done already.
    try:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "network.onnx"
            quantization.quantize_static(
                model,
                path,
                _Calibration(crops),
                per_channel=True,
                # Weights of the full 8 bits overflow on processors without VNNI.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=None if quantise_output else layers,
                extra_options={"CalibMovingAverage": True},
            )
            return path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)
