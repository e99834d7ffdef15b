"""A training run: its folder, data, device and stored weights."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import safetensors
import safetensors.torch
import torch
from torch import Tensor, distributed, nn

from fagans_fast.io.atomic import write_atomically
from python_training.data.celeba import CelebaFaces
from python_training.data.faces import RatedFaces, read_template
from python_training.data.prepare import INDEX
from python_training.errors import TrainingError
from python_training.presets import Preset
from python_training.retouch.mesh import Mesh
from python_training.retouch.warp import Warp

FORMAT = "1"
# The others wait while the first process prepares the faces.
BARRIER_TIMEOUT = timedelta(days=1)
Network = TypeVar("Network", bound=nn.Module)


@contextmanager
def process_group(device: str) -> Iterator[torch.device]:
    """Yields this process's device. Under `torchrun` it also joins the process group."""
    if device == "cuda" and not torch.cuda.is_available():
        raise TrainingError("--device cuda: this PyTorch finds no GPU")
    chosen = torch.device("cpu")
    if device != "cpu" and torch.cuda.is_available():
        chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(chosen)
        torch.backends.cudnn.benchmark = True
    if is_distributed := distributed.is_torchelastic_launched():
        distributed.init_process_group(
            "nccl" if chosen.type == "cuda" else "gloo", timeout=BARRIER_TIMEOUT
        )
    try:
        yield chosen
    finally:
        if is_distributed:
            distributed.destroy_process_group()


class Run:
    def __init__(
        self, folder: Path, preset: Preset, device: torch.device, save_every: float = 120
    ) -> None:
        self.folder, self.preset, self.device = folder, preset, device
        self.save_every = save_every
        """Seconds between checkpoints."""
        self.data = folder / "data"
        self.celeba_data = folder / "celeba"
        is_distributed = distributed.is_initialized()
        self.rank = distributed.get_rank() if is_distributed else 0
        self.world_size = distributed.get_world_size() if is_distributed else 1
        self.is_main = self.rank == 0
        """Only this process writes and prints."""

    def log(self, text: str) -> None:
        if self.is_main:
            print(text, flush=True)

    def barrier(self) -> None:
        if self.world_size > 1:
            distributed.barrier()

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, self.preset.precision == "bf16")

    @cached_property
    def index(self) -> dict[str, Any]:
        return dict(json.loads((self.data / INDEX).read_bytes()))

    @cached_property
    def faces(self) -> RatedFaces:
        return RatedFaces(self.data, self.device)

    @cached_property
    def celeba_index(self) -> dict[str, Any]:
        return dict(json.loads((self.celeba_data / INDEX).read_bytes()))

    @cached_property
    def celeba(self) -> CelebaFaces:
        return CelebaFaces(self.celeba_data, self.device)

    @cached_property
    def top_rated(self) -> Tensor:
        """A mask of the paper's Y. It is taken within each group, since ratings carry bias."""
        return self.faces.rank > 1 - self.preset.top_share

    @cached_property
    def low_rated(self) -> Tensor:
        """A mask of the paper's X."""
        return ~self.top_rated & (self.faces.rank <= max(0.5, self.preset.top_share))

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh.of(read_template(self.data)["head"])

    @cached_property
    def warp(self) -> Warp:
        return Warp(self.mesh).to(self.device)

    def weights_path(self, stage: str) -> Path:
        return self.folder / f"{stage}.safetensors"

    def metadata(self, stage: str) -> dict[str, str]:
        """What a finished stage stored beside its weights. Empty if it is not finished."""
        if not self.weights_path(stage).exists():
            return {}
        try:
            with safetensors.safe_open(self.weights_path(stage), "pt") as stored:
                metadata = dict(stored.metadata())
        except safetensors.SafetensorError as error:
            raise TrainingError(f"{self.weights_path(stage)} is damaged: {error}") from None
        if metadata["format"] != FORMAT:
            raise TrainingError(f"{self.weights_path(stage)} needs a later release of fagans_fast")
        return metadata

    def save(self, stage: str, network: nn.Module, **metadata: str) -> None:
        if self.is_main:
            state = {key: value.cpu().contiguous() for key, value in network.state_dict().items()}
            content = safetensors.torch.save(state, {"format": FORMAT, **metadata})
            write_atomically(self.weights_path(stage), content)
        self.barrier()

    def to_device(self, network: Network) -> Network:
        network.to(self.device)
        for weight in network.parameters():
            if weight.ndim == 4:
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)
        return network

    def load(self, stage: str, network: Network) -> Network:
        """Loads that stage's weights into `network`, and freezes it."""
        if not self.metadata(stage):
            raise TrainingError(f"run `fagans-train {stage}` first")
        try:
            network.load_state_dict(safetensors.torch.load_file(self.weights_path(stage)))
        except RuntimeError:
            raise TrainingError(
                f"{self.weights_path(stage)} was trained with other settings: "
                f"run `fagans-train {stage}` again"
            ) from None
        return self.to_device(network).eval().requires_grad_(False)
