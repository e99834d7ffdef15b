"""The pipeline on the CPU."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from fagans_fast.backends.base import Inputs, Session
from fagans_fast.errors import DeviceError
from fagans_fast.faces.networks import FaceNetworks
from fagans_fast.faces.requests import Found, Search
from fagans_fast.image.batches import Item
from fagans_fast.image.memory import is_cuda_array
from fagans_fast.image.photo import AnyPhoto, host_photo
from fagans_fast.io.sources import FileSettings, open_source
from fagans_fast.render.renderer import RenderJob, draw_on_cpu
from fagans_fast.retouch.appearance import AlignedFace, AppearanceBranch, AppearanceResult


class CpuBackend:
    device = "cpu"
    batch_size = 1  # One face at a time stays in the processor's cache.

    def __init__(self, networks: FaceNetworks, why_no_gpu: str) -> None:
        self.networks, self.why_no_gpu = networks, why_no_gpu
        self.report = f"cpu, because {why_no_gpu}"

    def session(self, threads: int) -> AbstractContextManager[Session]:
        return nullcontext(CpuSession(self, threads))


@dataclass
class CpuSession:
    backend: CpuBackend
    threads: int
    is_cpu = True

    def open(self, items: Sequence[Item], settings: FileSettings, *, writes: bool) -> Inputs:
        if any(is_cuda_array(item.image) for item in items):
            raise DeviceError(
                f"the image is on the GPU, but this Enhancer is not: {self.backend.why_no_gpu}"
            )
        sources = [open_source(image, self.threads, settings, out) for image, out in items]
        return Inputs(sources, [source.result for source in sources])

    def run_searches(self, searches: Sequence[tuple[AnyPhoto, Search[Found]]]) -> list[Found]:
        return [self.backend.networks.run(host_photo(photo), search) for photo, search in searches]

    def run_appearance(
        self, branch: AppearanceBranch, faces: Sequence[AlignedFace]
    ) -> Iterator[dict[int, AppearanceResult]]:
        for index, face in enumerate(faces):
            yield {index: branch(face)}

    def render(self, jobs: Sequence[RenderJob]) -> None:
        for job in jobs:
            draw_on_cpu(job)
