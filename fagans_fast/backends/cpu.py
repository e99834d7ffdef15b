"""What the planner and the renderer need of the CPU or the GPU. No decision is made here."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from fagans_fast.errors import DeviceError
from fagans_fast.faces.requests import Found, Search
from fagans_fast.faces.search import FaceNetworks
from fagans_fast.image.photo import Photo
from fagans_fast.io.sources import Source
from fagans_fast.models.bundle import Bundle
from fagans_fast.render.renderer import RenderJob, draw
from fagans_fast.retouch.appearance import AlignedFace, AppearanceBranch, AppearanceResult
from fagans_fast.retouch.edit import Edit


class Session(Protocol):
    on_host: bool
    """Whether a gain takes the time of a core."""

    def open(self, array: Any, out: Any, *, bgr: bool, writes: bool) -> list[Source]:
        """The images of an array that is on the GPU."""

    def watch(self, searches: Sequence[tuple[Photo, Search[Found]]]) -> list[Found]:
        """Answers each search until it ends, and gives what each has found."""

    def looks(
        self, subjects: Sequence[AlignedFace]
    ) -> Iterator[Sequence[tuple[int, AppearanceResult]]]:
        """Batches of looks, each with its subject's index. Using each in turn is quickest."""

    def fetch(self, edit: Edit) -> Edit:
        """With its gain on the host."""

    def draw(self, drawings: Sequence[RenderJob]) -> None: ...


class CpuSession:
    """Thread-safe. Its batches hold one face, which stays in the cache."""

    on_host = True

    def __init__(self, bundle: Bundle, threads: int, *, one_pass: bool) -> None:
        self.finder = FaceNetworks()
        self.appearance = AppearanceBranch(bundle, threads, one_pass=one_pass)
        self.why_no_gpu = "it was made with device='cpu'"

    def open(self, array: Any, out: Any, *, bgr: bool, writes: bool) -> list[Source]:
        raise DeviceError(f"the image is on the GPU, but this Enhancer is not: {self.why_no_gpu}")

    def watch(self, searches: Sequence[tuple[Photo, Search[Found]]]) -> list[Found]:
        return [self.finder.watch(photo, looking) for photo, looking in searches]

    def looks(
        self, subjects: Sequence[AlignedFace]
    ) -> Iterator[Sequence[tuple[int, AppearanceResult]]]:
        for index, subject in enumerate(subjects):
            yield [(index, self.appearance(subject))]

    def fetch(self, edit: Edit) -> Edit:
        return edit

    def draw(self, drawings: Sequence[RenderJob]) -> None:
        for drawing in drawings:
            draw(*drawing)
