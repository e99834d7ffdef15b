"""The reusable retoucher."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np

from fagans_fast import _core
from fagans_fast.backends import selection
from fagans_fast.backends.cpu import CpuSession, Session
from fagans_fast.backends.selection import DEVICES
from fagans_fast.base.arrays import Pixels
from fagans_fast.base.parallel import BackgroundTask
from fagans_fast.errors import DeviceError
from fagans_fast.image import batches
from fagans_fast.image.photo import Photo
from fagans_fast.io.face_thumbnails import check_saved_faces, with_thumbnails
from fagans_fast.io.sources import (
    MAX_MEGAPIXELS,
    AnyImage,
    FilePath,
    Source,
    is_cuda_array,
    open_source,
)
from fagans_fast.models.bundle import METHODS, Bundle, ModelName, model_folder
from fagans_fast.options import check_choice, check_flag, check_number
from fagans_fast.render.keep import keep_array
from fagans_fast.render.neighbours import with_neighbours
from fagans_fast.render.renderer import RenderJob, changed_boxes
from fagans_fast.render.settings import Layer, RenderOptions, RenderSettings
from fagans_fast.retouch.edit import Face, checked_faces
from fagans_fast.retouch.planner import QUALITIES, FaceChoice, Planner, SearchSettings

if TYPE_CHECKING:
    from fagans_fast.backends.cuda.backend import CudaBackend
    from fagans_fast.stream import Stream, StreamOptions

# In bytes. A copy this large is worth handing to another core while the faces are planned.
LARGE_COPY = 2**24


class DrawOptions(RenderOptions, total=False):
    out: Any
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
        self.threads = min(int(threads or usable_cores()), usable_cores())
        self.model = Bundle.open(model_folder(model))
        self.method = method or self.model.methods[0]
        check_choice(f"with the model {self.model.name}, method", self.method, self.model.methods)
        self._planner = Planner(self.model, self.method)
        self._cpu = CpuSession(self.model, self.threads, one_pass=self._planner.one_pass)
        self._asked_device = device
        self._card = None if device == "cpu" else self._open_card(insist=device == "cuda")

    def _open_card(self, *, insist: bool) -> "CudaBackend | None":
        try:
            card = selection.open_card(self.model, self._cpu.appearance, self.threads)
            from fagans_fast.backends.cuda.self_test import check_agreement

            with card.processor(self.threads, keep_gains=True) as gpu:
                check_agreement(gpu, self._cpu, self._planner.template)
        except Exception as error:  # TensorRT and its libraries fail in ways of their own.
            if insist:
                raise DeviceError(f"device 'cuda' cannot be used: {error}") from error
            self._cpu.why_no_gpu = str(error)
            return None
        return card

    @property
    def device(self) -> str:
        """Where it works: "cpu" or "cuda"."""
        return "cuda" if self._card else "cpu"

    @property
    def device_report(self) -> str:
        """`device`, and why that is not the GPU."""
        return "cuda" if self._card else f"cpu, because {self._cpu.why_no_gpu}"

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process loads the model again, since networks cannot be pickled."""
        arguments = (self.method, self.model.folder.absolute(), self.threads)
        return partial(Enhancer, device=self._asked_device), arguments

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
        plans = self.plan_batch(
            [image],
            quality=quality,
            min_face=min_face,
            faces=faces,
            bgr=bgr,
            max_megapixels=max_megapixels,
        )
        if len(plans) != 1:
            raise ValueError("image is a batch: use plan_batch")
        return plans[0]

    def plan_batch(
        self,
        images: Any,
        *,
        quality: str = "best",
        min_face: float | None = None,
        faces: FaceChoice = None,
        bgr: bool = False,
        max_megapixels: float = MAX_MEGAPIXELS,
    ) -> list[list[Face]]:
        """`plan` for each of the images that `enhance_batch` takes."""
        search, plans = SearchSettings(quality, min_face, faces), list[list[Face]]()
        for group in self._groups(images, None):
            with self._processor() as processor:
                sources = self._open(processor, group, bgr, False, max_megapixels, writes=False)
                photos = [source.photo for own in sources for source in own]
                plans += map(with_thumbnails, self._plan(processor, photos, search), photos)
        return [with_neighbours(faces) for faces in plans]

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
        out: Any = None,
        bgr: bool = False,
        strip_metadata: bool = False,
        max_megapixels: float = MAX_MEGAPIXELS,
        **options: Unpack[RenderOptions],
    ) -> object:
        """The image with those faces' edits applied. It runs no network, so it suits a slider."""
        options = _with_own_mask(options, out)
        with self._processor() as processor:
            (sources,) = self._open(processor, [(image, out)], bgr, strip_metadata, max_megapixels)
            if len(sources) != 1:
                raise ValueError("image is a batch, but edits belong to one image")
            settings = RenderSettings(sources[0].photo, strength, options)
            layers = settings.layers(faces := checked_faces(edits))
            check_saved_faces(faces, sources[0].photo, processor)
            processor.draw([_drawing(sources[0], layers, settings, sources[0].canvas)])
        return sources[0].result()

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
        out: Any = None,
        bgr: bool = False,
        strip_metadata: bool = False,
        max_megapixels: float = MAX_MEGAPIXELS,
        **options: Unpack[RenderOptions],
    ) -> object:
        """`plan`, then `render`."""
        search, opening = (
            SearchSettings(quality, min_face, faces),
            (bgr, strip_metadata, max_megapixels),
        )
        options = _with_own_mask(options, out)
        return self._enhance([(image, out)], strength, search, opening, options)[0].result()

    __call__ = enhance

    def enhance_batch(
        self,
        images: Any,
        strength: float = 1.0,
        *,
        quality: str = "best",
        min_face: float | None = None,
        faces: FaceChoice = None,
        out: Any = None,
        bgr: bool = False,
        strip_metadata: bool = False,
        max_megapixels: float = MAX_MEGAPIXELS,
        **options: Unpack[RenderOptions],
    ) -> Any:
        """`enhance` for each of a list of images, or for an array whose first axis counts them.

        It returns a list, or such an array. On a GPU, all their faces share the networks' runs.
        """
        search, opening = (
            SearchSettings(quality, min_face, faces),
            (bgr, strip_metadata, max_megapixels),
        )
        options = _with_own_mask(options, out)
        if isinstance(images, np.ndarray) and out is None:
            out = np.empty(images.shape, images.dtype)
        results = []
        for group in self._groups(images, out):
            for source in self._enhance(group, strength, search, opening, options):
                results.append(source.result())
        if is_cuda_array(images):
            return results[0]
        return results if out is None else out

    def stream(self, **options: "Unpack[StreamOptions]") -> "Stream":
        """For the frames of one video, in order. See `Stream` for the options."""
        from fagans_fast.stream import Stream

        return Stream(self, **options)

    def _plan(
        self, processor: Session, photos: Sequence[Photo], search: SearchSettings
    ) -> list[list[Face]]:
        return self._planner(processor, photos, search)

    def _processor(self, *, keep_gains: bool = False) -> AbstractContextManager[Session]:
        """Lends a processor for one call's work."""
        return (
            self._card.processor(self.threads, keep_gains=keep_gains)
            if self._card
            else nullcontext(self._cpu)
        )

    def _groups(self, images: Any, outs: Any) -> Iterator[list[tuple[Any, Any]]]:
        """Each image with its `out`, as many at a time as are worked on together."""
        return batches.groups(images, outs, _core.MOST_BATCH if self._card else 1)

    def _open(
        self,
        processor: Session,
        group: Sequence[tuple[Any, Any]],
        bgr: bool,
        strip: bool,
        limit: float,
        *,
        writes: bool = True,
    ) -> list[list[Source]]:
        """One source for each image, or several for a batch on the GPU."""
        check_flag("bgr", bgr)
        return [
            processor.open(image, out, bgr=bool(bgr), writes=writes)
            if is_cuda_array(image)
            else [
                open_source(
                    image, self.threads, bgr=bgr, max_megapixels=limit, strip=strip, out=out
                )
            ]
            for image, out in group
        ]

    def _enhance(
        self,
        group: Sequence[tuple[Any, Any]],
        strength: float,
        search: SearchSettings,
        opening: tuple[bool, bool, float],
        options: RenderOptions,
    ) -> list[Source]:
        """Gives, for each image, a source that has its result."""
        with self._processor(keep_gains=True) as processor:
            opened = self._open(processor, group, *opening)
            sources = [source for own in opened for source in own]
            shapes = {source.photo.pixels.shape: source.photo for source in sources}
            settings = {
                shape: RenderSettings(photo, strength, options) for shape, photo in shapes.items()
            }
            # The caller's `out` is not touched while planning can still fail.
            early = self.threads > 1 and group[0][1] is None
            canvases = [
                BackgroundTask(source.canvas, alongside=early and _is_large(source))
                for source in sources
            ]
            plans = self._plan(processor, [source.photo for source in sources], search)
            drawings = []
            for source, faces, canvas in zip(sources, plans, canvases, strict=True):
                own_settings = settings[source.photo.pixels.shape]
                layers = own_settings.layers(faces, processor.fetch)
                drawings.append(_drawing(source, layers, own_settings, canvas.result))
            processor.draw(drawings)
        return [own[0] for own in opened]


def _with_own_mask(options: RenderOptions, out: object) -> RenderOptions:
    """`keep` may lie in `out`, as its alpha channel does."""
    if out is None or options.get("keep") is None:
        return options
    return options | {"keep": keep_array(options["keep"]).copy()}


def _is_large(source: Source) -> bool:
    return isinstance(source.photo.pixels, np.ndarray) and source.photo.pixels.nbytes >= LARGE_COPY


def _drawing(
    source: Source, layers: list[Layer], settings: RenderSettings, canvas: Callable[[], Pixels]
) -> RenderJob:
    if source.will_change:
        source.will_change(changed_boxes(layers, source.photo.width, source.photo.height))
    return RenderJob(source.photo, canvas(), layers, settings.keep)
