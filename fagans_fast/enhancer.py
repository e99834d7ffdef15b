"""The reusable retoucher."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Unpack, cast

from fagans_fast import _core
from fagans_fast.arrays import Pixels
from fagans_fast.bundle import Bundle, ModelName, model_folder
from fagans_fast.edit import Face
from fagans_fast.errors import DeviceError
from fagans_fast.faces.search import SMALLEST_SEARCH
from fagans_fast.helpers import Errand
from fagans_fast.options import check_choice, check_flag, check_number
from fagans_fast.photo import Photo
from fagans_fast.planning import FaceChoice, Planner
from fagans_fast.rendering import RenderOptions, Settings
from fagans_fast.sources import AnyImage, Source, open_source

METHODS = ("two-step",)
QUALITIES = ("best", "fast")
DEVICES = ("auto", "cpu", "cuda")


# In bytes. A copy this large is worth handing to another core while the faces are planned.
LARGE_COPY = 2**24


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Enhancer:
    """Holds a model's networks. One object serves any number of threads.

    `model` is "starter" (the default; non-commercial), "classic" or a model's folder. `threads` is
    the most that one call uses; the default is every core that the process may use.
    """

    def __init__(
        self,
        method: str = "two-step",
        model: ModelName | None = None,
        threads: int | None = None,
        *,
        device: str = "auto",
    ) -> None:
        check_choice("method", method, METHODS)
        check_choice("device", device, DEVICES)
        if threads is not None:
            check_number("threads", threads, 1, whole=True)
        if device == "cuda" and (problem := _core.query_cuda().problem):
            raise DeviceError(f"device 'cuda' cannot be used: {problem}")
        self.method = method
        # Only the renderer runs on a GPU, and the round trip costs more than it saves.
        self.device = "cpu" if device == "auto" else device
        self.threads = min(int(threads or usable_cores()), usable_cores())
        self.model = Bundle.open(model_folder(model))
        self._planner = Planner(self.model, self.threads)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process loads the model again, since networks cannot be pickled."""
        arguments = (self.method, self.model.folder.absolute(), self.threads)
        return partial(Enhancer, device=self.device), arguments

    def plan(
        self,
        image: AnyImage,
        *,
        quality: str = "best",
        min_face: float | None = None,
        faces: FaceChoice = None,
        bgr: bool = False,
    ) -> list[Face]:
        """Every face, from left to right, each with its edit or the reason why it has none."""
        return self._plan(self._photo(open_source(image, bgr=bgr), bgr), quality, min_face, faces)

    def render(
        self,
        image: AnyImage,
        edits: Iterable[Face],
        strength: float = 1.0,
        *,
        out: Pixels | None = None,
        bgr: bool = False,
        **options: Unpack[RenderOptions],
    ) -> AnyImage:
        """The image with those faces' edits applied. It runs no network, so it suits a slider."""
        source = open_source(image, bgr=bgr, out=out)
        photo = self._photo(source, bgr)
        settings = Settings(photo, strength, options)
        return cast(
            AnyImage,
            self._draw(source, photo, settings, edits, partial(source.canvas, self.threads)),
        )

    def enhance(
        self,
        image: AnyImage,
        strength: float = 1.0,
        *,
        quality: str = "best",
        min_face: float | None = None,
        faces: FaceChoice = None,
        out: Pixels | None = None,
        bgr: bool = False,
        **options: Unpack[RenderOptions],
    ) -> AnyImage:
        """`plan`, then `render`."""
        source = open_source(image, bgr=bgr, out=out)
        photo = self._photo(source, bgr)
        settings = Settings(photo, strength, options)
        # The caller's `out` is not touched while planning can still fail.
        early = out is None and source.pixels.nbytes >= LARGE_COPY and self.threads > 1
        canvas = Errand(partial(source.canvas, self.threads), alongside=early)
        edits = self._plan(photo, quality, min_face, faces)
        return cast(AnyImage, self._draw(source, photo, settings, edits, canvas.result))

    __call__ = enhance

    def _photo(self, source: Source, bgr: bool) -> Photo:
        check_flag("bgr", bgr)
        return Photo(source.pixels, bool(bgr), self.threads)

    def _plan(
        self, photo: Photo, quality: str, min_face: float | None, faces: FaceChoice
    ) -> list[Face]:
        check_choice("quality", quality, QUALITIES)
        if min_face is not None:
            check_number("min_face", min_face, SMALLEST_SEARCH)
        return self._planner(photo, best=quality == "best", min_face=min_face, choice=faces)

    def _draw(
        self,
        source: Source,
        photo: Photo,
        settings: Settings,
        edits: Iterable[Face],
        canvas: Callable[[], Pixels],
    ) -> object:
        layers = settings.layers(edits)  # It can still refuse, so it goes before the canvas.
        _core.render(
            photo.pixels,
            canvas(),
            layers,
            keep=settings.keep,
            bgr=photo.bgr,
            backend=self.device,
            threads=self.threads,
        )
        return source.result(bool(layers))
