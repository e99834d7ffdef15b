"""The reusable retoucher."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Unpack, overload

from fagans_fast import _core
from fagans_fast.arrays import Pixels
from fagans_fast.bundle import Bundle, ModelName, model_folder
from fagans_fast.drawing import draw, reach
from fagans_fast.edit import Face
from fagans_fast.errors import DeviceError
from fagans_fast.faces.search import SMALLEST_SEARCH
from fagans_fast.helpers import Errand
from fagans_fast.options import check_choice, check_number
from fagans_fast.photo import Photo
from fagans_fast.planning import FaceChoice, Planner
from fagans_fast.processor import CpuProcessor, Processor
from fagans_fast.rendering import RenderOptions, Settings
from fagans_fast.sources import MAX_MEGAPIXELS, AnyImage, FilePath, Source, open_source

METHODS = ("fa-gans", "two-step", "knn")
QUALITIES = ("best", "fast")
DEVICES = ("auto", "cpu", "cuda")


# In bytes. A copy this large is worth handing to another core while the faces are planned.
LARGE_COPY = 2**24


class DrawOptions(RenderOptions, total=False):
    out: Pixels | None
    bgr: bool
    strip_metadata: bool
    max_megapixels: float


class EnhanceOptions(DrawOptions, total=False):
    quality: str
    min_face: float | None
    faces: FaceChoice


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Enhancer:
    """Holds a model's networks. One object serves any number of threads.

    `method` is "fa-gans", "two-step" or "knn"; the default is the model's best. `model` is
    "natural" (the default), "starter" (both non-commercial), "classic" or a model's folder.
    `threads` is the most that one call uses; the default is every core that the process may use.
    """

    def __init__(
        self,
        method: str | None = None,
        model: ModelName | None = None,
        threads: int | None = None,
        *,
        device: str = "auto",
    ) -> None:
        if method is not None:
            check_choice("method", method, METHODS)
        check_choice("device", device, DEVICES)
        if threads is not None:
            check_number("threads", threads, 1, whole=True)
        if device == "cuda" and (problem := _core.query_cuda().problem):
            raise DeviceError(f"device 'cuda' cannot be used: {problem}")
        # Only the renderer runs on a GPU, and the round trip costs more than it saves.
        self.device = "cpu" if device == "auto" else device
        self.threads = min(int(threads or usable_cores()), usable_cores())
        self.model = Bundle.open(model_folder(model))
        self.method = method or self.model.methods[0]
        check_choice(f"with the model {self.model.name}, method", self.method, self.model.methods)
        self._planner = Planner(self.model, self.method)
        self._cpu = CpuProcessor(self.model, self.threads, one_pass=self._planner.one_pass)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process loads the model again, since networks cannot be pickled."""
        arguments = (self.method, self.model.folder.absolute(), self.threads)
        return partial(Enhancer, device=self.device), arguments

    def plan(
        self,
        image: AnyImage | FilePath,
        *,
        quality: str = "best",
        min_face: float | None = None,
        faces: FaceChoice = None,
        bgr: bool = False,
        max_megapixels: float = MAX_MEGAPIXELS,
    ) -> list[Face]:
        """Every face, from left to right, each with its edit or the reason why it has none."""
        source = open_source(image, self.threads, bgr=bgr, max_megapixels=max_megapixels)
        return self._plan(source.photo, quality, min_face, faces)

    @overload
    def render(
        self,
        image: AnyImage,
        edits: Iterable[Face],
        strength: float = ...,
        **options: Unpack[DrawOptions],
    ) -> AnyImage: ...
    @overload
    def render(
        self,
        image: FilePath,
        edits: Iterable[Face],
        strength: float = ...,
        **options: Unpack[DrawOptions],
    ) -> bytes: ...
    def render(
        self,
        image: object,
        edits: Iterable[Face],
        strength: float = 1.0,
        *,
        out: Pixels | None = None,
        bgr: bool = False,
        strip_metadata: bool = False,
        max_megapixels: float = MAX_MEGAPIXELS,
        **options: Unpack[RenderOptions],
    ) -> object:
        """The image with those faces' edits applied. It runs no network, so it suits a slider."""
        source = self._open(image, out, bgr, strip_metadata, max_megapixels)
        self._draw(source, Settings(source.photo, strength, options), edits, source.canvas)
        return source.result()

    @overload
    def enhance(
        self, image: AnyImage, strength: float = ..., **options: Unpack[EnhanceOptions]
    ) -> AnyImage: ...
    @overload
    def enhance(
        self, image: FilePath, strength: float = ..., **options: Unpack[EnhanceOptions]
    ) -> bytes: ...
    def enhance(
        self,
        image: object,
        strength: float = 1.0,
        *,
        quality: str = "best",
        min_face: float | None = None,
        faces: FaceChoice = None,
        out: Pixels | None = None,
        bgr: bool = False,
        strip_metadata: bool = False,
        max_megapixels: float = MAX_MEGAPIXELS,
        **options: Unpack[RenderOptions],
    ) -> object:
        """`plan`, then `render`."""
        source = self._open(image, out, bgr, strip_metadata, max_megapixels)
        settings = Settings(source.photo, strength, options)
        # The caller's `out` is not touched while planning can still fail.
        early = out is None and source.photo.pixels.nbytes >= LARGE_COPY and self.threads > 1
        canvas = Errand(source.canvas, alongside=early)
        edits = self._plan(source.photo, quality, min_face, faces)
        self._draw(source, settings, edits, canvas.result)
        return source.result()

    __call__ = enhance

    def _open(
        self, image: object, out: Pixels | None, bgr: bool, strip: bool, limit: float
    ) -> Source:
        return open_source(image, self.threads, bgr=bgr, max_megapixels=limit, strip=strip, out=out)

    def _plan(
        self, photo: Photo, quality: str, min_face: float | None, faces: FaceChoice
    ) -> list[Face]:
        check_choice("quality", quality, QUALITIES)
        if min_face is not None:
            check_number("min_face", min_face, SMALLEST_SEARCH)
        with self._processor() as processor:
            best = quality == "best"
            return self._planner(processor, [photo], best=best, min_face=min_face, choice=faces)[0]

    def _processor(self) -> AbstractContextManager[Processor]:
        """Lends a processor for one call's work."""
        return nullcontext(self._cpu)

    def _draw(
        self,
        source: Source,
        settings: Settings,
        edits: Iterable[Face],
        canvas: Callable[[], Pixels],
    ) -> None:
        layers = settings.layers(edits)  # It can still refuse, so it goes before the canvas.
        if source.will_change:
            source.will_change(reach(layers, source.photo.width, source.photo.height))
        draw(source.photo, canvas(), layers, settings.keep, self.device)
