"""A run's folder, and the processes that share it."""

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
PATIENCE = timedelta(days=1)
Network = TypeVar("Network", bound=nn.Module)


@contextmanager
def processes(device: str) -> Iterator[torch.device]:
    """This process's device. Under `torchrun` it joins the others."""
    if device == "cuda" and not torch.cuda.is_available():
        raise TrainingError("--device cuda: this PyTorch finds no GPU")
    chosen = torch.device("cpu")
    if device != "cpu" and torch.cuda.is_available():
        chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(chosen)
        torch.backends.cudnn.benchmark = True
    if together := distributed.is_torchelastic_launched():
        distributed.init_process_group(
            "nccl" if chosen.type == "cuda" else "gloo", timeout=PATIENCE
        )
    try:
        yield chosen
    finally:
        if together:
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
        together = distributed.is_initialized()
        self.rank = distributed.get_rank() if together else 0
        self.world = distributed.get_world_size() if together else 1
        self.leads = self.rank == 0
        """Only this process writes and prints."""

    def say(self, text: str) -> None:
        if self.leads:
            print(text, flush=True)

    def meet(self) -> None:
        if self.world > 1:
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
    def admired(self) -> Tensor:
        """The paper's Y. It is taken within each group, since ratings carry bias."""
        return self.faces.rank > 1 - self.preset.top_share

    @cached_property
    def ordinary(self) -> Tensor:
        """The paper's X."""
        return ~self.admired & (self.faces.rank <= max(0.5, self.preset.top_share))

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh.of(read_template(self.data)["head"])

    @cached_property
    def warp(self) -> Warp:
        return Warp(self.mesh).to(self.device)

    def weights(self, stage: str) -> Path:
        return self.folder / f"{stage}.safetensors"

    def notes(self, stage: str) -> dict[str, str]:
        """What a finished stage stored beside its weights; nothing if it is not finished."""
        if not self.weights(stage).exists():
            return {}
        try:
            with safetensors.safe_open(self.weights(stage), "pt") as stored:
                notes = dict(stored.metadata())
        except safetensors.SafetensorError as error:
            raise TrainingError(f"{self.weights(stage)} is damaged: {error}") from None
        if notes["format"] != FORMAT:
            raise TrainingError(f"{self.weights(stage)} needs a later release of fagans_fast")
        return notes

    def save(self, stage: str, network: nn.Module, **notes: str) -> None:
        if self.leads:
            state = {key: value.cpu().contiguous() for key, value in network.state_dict().items()}
            content = safetensors.torch.save(state, {"format": FORMAT, **notes})
            write_atomically(self.weights(stage), content)
        self.meet()

    def place(self, network: Network) -> Network:
        network.to(self.device)
        for weight in network.parameters():
            if weight.ndim == 4:
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)
        return network

    def load(self, stage: str, network: Network) -> Network:
        """With that stage's weights, frozen."""
        if not self.notes(stage):
            raise TrainingError(f"run `fagans-train {stage}` first")
        try:
            network.load_state_dict(safetensors.torch.load_file(self.weights(stage)))
        except RuntimeError:
            raise TrainingError(
                f"{self.weights(stage)} was trained with other settings: "
                f"run `fagans-train {stage}` again"
            ) from None
        return self.place(network).eval().requires_grad_(False)
