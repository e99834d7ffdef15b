"""What the planner and the renderer need of the CPU or the GPU. No decision is made here."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from fagans_fast.appearance import AppearanceBranch, Look, Subject
from fagans_fast.bundle import Bundle
from fagans_fast.drawing import Drawing, draw
from fagans_fast.edit import Edit
from fagans_fast.errors import DeviceError
from fagans_fast.faces.looks import Found, Looking
from fagans_fast.faces.search import FaceFinder
from fagans_fast.photo import Photo
from fagans_fast.sources import Source


class Processor(Protocol):
    on_host: bool
    """Whether a gain takes the time of a core."""

    def open(self, array: Any, out: Any, *, bgr: bool, writes: bool) -> list[Source]:
        """The images of an array that is on the GPU."""

    def watch(self, searches: Sequence[tuple[Photo, Looking[Found]]]) -> list[Found]:
        """Answers each search until it ends, and gives what each has found."""

    def looks(self, subjects: Sequence[Subject]) -> Iterator[Sequence[tuple[int, Look]]]:
        """Batches of looks, each with its subject's index. Using each in turn is quickest."""

    def fetch(self, edit: Edit) -> Edit:
        """With its gain on the host."""

    def draw(self, drawings: Sequence[Drawing]) -> None: ...


class CpuProcessor:
    """Thread-safe. Its batches hold one face, which stays in the cache."""

    on_host = True

    def __init__(self, bundle: Bundle, threads: int, *, one_pass: bool) -> None:
        self.finder = FaceFinder()
        self.appearance = AppearanceBranch(bundle, threads, one_pass=one_pass)
        self.why_no_gpu = "it was made with device='cpu'"

    def open(self, array: Any, out: Any, *, bgr: bool, writes: bool) -> list[Source]:
        raise DeviceError(f"the image is on the GPU, but this Enhancer is not: {self.why_no_gpu}")

    def watch(self, searches: Sequence[tuple[Photo, Looking[Found]]]) -> list[Found]:
        return [self.finder.watch(photo, looking) for photo, looking in searches]

    def looks(self, subjects: Sequence[Subject]) -> Iterator[Sequence[tuple[int, Look]]]:
        for index, subject in enumerate(subjects):
            yield [(index, self.appearance(subject))]

    def fetch(self, edit: Edit) -> Edit:
        return edit

    def draw(self, drawings: Sequence[Drawing]) -> None:
        for drawing in drawings:
            draw(*drawing)
