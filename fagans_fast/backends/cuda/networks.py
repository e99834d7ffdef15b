"""Which networks a model needs on the GPU, and what the runner needs of whoever runs them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fagans_fast import _core
from fagans_fast.faces import landmarker
from fagans_fast.faces.detector import DETECTORS
from fagans_fast.models.bundle import FACE_MODELS, Bundle
from fagans_fast.retouch.appearance import AppearanceBranch
from fagans_fast.retouch.healing import HEALER, window_shape

Shape = tuple[int, ...]
Enqueue = Callable[[int], None]
"""Puts a network's work on the CUDA stream with that handle. The runner captures it once."""
Bind = Callable[[str, Sequence[_core.Tensor], Callable[[int], int]], Enqueue]
"""Takes a network's name, its inputs and then outputs, and a source of device memory."""


@dataclass(frozen=True)
class NetworkSpec:
    bundle: Bundle
    name: str
    inputs: Mapping[str, Shape]
    """Each without the batch."""
    max_batch: int = _core.MAX_BATCH


def network_specs(model: Bundle, appearance: AppearanceBranch) -> list[NetworkSpec]:
    """The geometry network is not among them: it reads landmarks and feeds the fit, on the host."""
    faces = Bundle.open(FACE_MODELS)
    sizes = {kind.network: kind.size for kind in DETECTORS} | {landmarker.NETWORK: landmarker.SIZE}
    specs = [NetworkSpec(faces, name, {"image": (3, size, size)}) for name, size in sizes.items()]
    if appearance.network:
        onnx = appearance.network.onnx
        specs.append(NetworkSpec(model, onnx.name, onnx.input_shapes))
    if appearance.healer:
        for factor, max_batch in ((1, _core.MAX_BATCH), (2, _core.MAX_FINE_BATCH)):
            specs.append(
                NetworkSpec(model, HEALER, {"log_crop": window_shape(factor)}, max_batch=max_batch)
            )
    return specs
