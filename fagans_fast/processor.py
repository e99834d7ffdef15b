"""What the planner needs of the CPU or the GPU. Every decision stays with the planner."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from fagans_fast.appearance import AppearanceBranch, Look, Subject
from fagans_fast.bundle import Bundle
from fagans_fast.faces.looks import Found, Looking
from fagans_fast.faces.search import FaceFinder
from fagans_fast.photo import Photo


class Processor(Protocol):
    def watch(self, searches: Sequence[tuple[Photo, Looking[Found]]]) -> list[Found]:
        """Answers each search until it ends, and gives what each has found."""

    def looks(self, subjects: Sequence[Subject]) -> Iterator[Sequence[tuple[int, Look]]]:
        """Batches of looks, each with its subject's index. A batch lasts until the next one."""


class CpuProcessor:
    """Thread-safe. Its batches hold one face, which stays in the cache."""

    def __init__(self, bundle: Bundle, threads: int, *, one_pass: bool) -> None:
        self.finder = FaceFinder()
        self.appearance = AppearanceBranch(bundle, threads, one_pass=one_pass)

    def watch(self, searches: Sequence[tuple[Photo, Looking[Found]]]) -> list[Found]:
        return [self.finder.watch(photo, looking) for photo, looking in searches]

    def looks(self, subjects: Sequence[Subject]) -> Iterator[Sequence[tuple[int, Look]]]:
        for index, subject in enumerate(subjects):
            yield [(index, self.appearance(subject))]
