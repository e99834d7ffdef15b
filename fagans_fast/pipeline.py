"""The way of a photo: open it, find its faces, plan their edits, render them, and hand it back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack, overload

from fagans_fast.backends.base import Backend, Inputs, Session
from fagans_fast.base.parallel import BackgroundTask
from fagans_fast.faces.finder import FaceFinder, FoundFace
from fagans_fast.image.batches import Batch, Item
from fagans_fast.image.photo import AnyPhoto
from fagans_fast.io.face_thumbnails import check_saved_faces, with_thumbnails
from fagans_fast.io.sources import AnyImage, FilePath, FileSettings, Source
from fagans_fast.models.bundle import Bundle
from fagans_fast.options import EnhanceOptions, PlanOptions, RenderOptions, Sliders, resolve, takes
from fagans_fast.render.keep import keep_array
from fagans_fast.render.layers import Layer, changed_boxes
from fagans_fast.render.neighbours import with_neighbours
from fagans_fast.render.renderer import RenderJob
from fagans_fast.render.settings import RenderSettings
from fagans_fast.retouch.edit import Face, FacePlan, checked_faces
from fagans_fast.retouch.policy import Selection

# In bytes. A copy this large is worth handing to another core while the faces are planned.
LARGE_COPY = 2**24


class Pipeline(ABC):
    """The calls that `Enhancer` and `Translator` share. They differ in `plan_faces` alone."""

    def __init__(
        self, model: Bundle, method: str, threads: int, finder: FaceFinder, backend: Backend
    ) -> None:
        self.model, self.method, self.threads = model, method, threads
        self.finder, self.backend = finder, backend

    @abstractmethod
    def plan_faces(
        self,
        session: Session,
        photos: Sequence[AnyPhoto],
        found: Sequence[Sequence[FoundFace]],
        selection: Selection,
    ) -> list[list[FacePlan]]:
        """For each photo, a plan for each of the faces that were found in it."""

    @property
    def device(self) -> str:
        """Where it works: "cpu" or "cuda"."""
        return self.backend.device

    @property
    def device_report(self) -> str:
        """`device`, and why that is not the GPU."""
        return self.backend.report

    @takes(PlanOptions)
    def plan(self, image: AnyImage | FilePath, **options: Unpack[PlanOptions]) -> list[Face]:
        """Every face, from left to right, each with its edit or the reason why it has none."""
        plans = self.plan_batch([image], **options)
        if len(plans) != 1:
            raise ValueError("image is a batch: use plan_batch")
        return plans[0]

    @takes(PlanOptions)
    def plan_batch(self, images: Any, **options: Unpack[PlanOptions]) -> list[list[Face]]:
        """`plan` for each of the images that `enhance_batch` takes."""
        values = resolve(options, PlanOptions)
        selection, planned = Selection.of(values), []
        for group in Batch(images, writes=False).groups(self.backend.batch_size):
            with self.backend.session(self.threads) as session:
                inputs = session.open(group, FileSettings.of(values), writes=False)
                photos = [source.photo for source in inputs.sources]
                for photo, plans in zip(
                    photos, self._plan(session, photos, selection), strict=True
                ):
                    planned.append(with_thumbnails([plan.joined() for plan in plans], photo))
        return [with_neighbours(faces) for faces in planned]

    @overload
    def render(
        self,
        image: AnyImage,
        edits: Iterable[Face],
        strength: float = ...,
        **options: Unpack[RenderOptions],
    ) -> AnyImage: ...
    @overload
    def render(
        self,
        image: FilePath,
        edits: Iterable[Face],
        strength: float = ...,
        **options: Unpack[RenderOptions],
    ) -> bytes: ...
    @takes(RenderOptions)
    def render(
        self,
        image: object,
        edits: Iterable[Face],
        strength: float = 1.0,
        **options: Unpack[RenderOptions],
    ) -> object:
        """The image with those faces' edits applied. It runs no network, so it suits a slider."""
        values = _resolved(strength, options, RenderOptions)
        with self.backend.session(self.threads) as session:
            item = Item(image, values["out"])
            sources, (result,) = session.open([item], FileSettings.of(values), writes=True)
            if len(sources) != 1:
                raise ValueError("image is a batch, but edits belong to one image")
            source, faces = sources[0], checked_faces(edits)
            settings = _render_settings(source.photo.size, values)
            layers = settings.layers(map(FacePlan.of, faces))
            check_saved_faces(faces, source.photo, session)
            _announce(source, layers)
            session.render([RenderJob(source.photo, source.canvas(), layers, settings.keep)])
        return result()

    @overload
    def enhance(
        self, image: AnyImage, strength: float = ..., **options: Unpack[EnhanceOptions]
    ) -> AnyImage: ...
    @overload
    def enhance(
        self, image: FilePath, strength: float = ..., **options: Unpack[EnhanceOptions]
    ) -> bytes: ...
    @takes(EnhanceOptions)
    def enhance(
        self, image: object, strength: float = 1.0, **options: Unpack[EnhanceOptions]
    ) -> object:
        """`plan`, then `render`."""
        values = _resolved(strength, options, EnhanceOptions)
        inputs = self._enhance([Item(image, values["out"])], Selection.of(values), values)
        return inputs.results[0]()

    __call__ = enhance

    @takes(EnhanceOptions)
    def enhance_batch(
        self, images: Any, strength: float = 1.0, **options: Unpack[EnhanceOptions]
    ) -> Any:
        """`enhance` for each of a list of images, or for an array whose first axis counts them.

        It returns a list, or such an array. On a GPU, all their faces share the networks' runs.
        """
        values = _resolved(strength, options, EnhanceOptions)
        batch, selection = Batch(images, values["out"], writes=True), Selection.of(values)
        results = []
        for group in batch.groups(self.backend.batch_size):
            for result in self._enhance(group, selection, values).results:
                results.append(result())
        return batch.joined(results)

    def _plan(
        self, session: Session, photos: Sequence[AnyPhoto], selection: Selection
    ) -> list[list[FacePlan]]:
        best, min_face, _ = selection
        searches = [(p, self.finder.search(p, best=best, min_face=min_face)) for p in photos]
        return self.plan_faces(session, photos, session.run_searches(searches), selection)

    def _enhance(
        self, group: Sequence[Item], selection: Selection, values: Mapping[str, Any]
    ) -> Inputs:
        with self.backend.session(self.threads) as session:
            inputs = session.open(group, FileSettings.of(values), writes=True)
            photos = [source.photo for source in inputs.sources]
            sizes = dict.fromkeys(photo.size for photo in photos)
            settings = {size: _render_settings(size, values) for size in sizes}
            # The caller's `out` is not touched while planning can still fail.
            canvases = [
                BackgroundTask(s.canvas, submit=self.threads > 1 and s.copies >= LARGE_COPY)
                for s in inputs.sources
            ]
            planned, jobs = self._plan(session, photos, selection), []
            for source, plans, canvas in zip(inputs.sources, planned, canvases, strict=True):
                own = settings[source.photo.size]
                _announce(source, layers := own.layers(plans))
                jobs.append(RenderJob(source.photo, canvas.result(), layers, own.keep))
            session.render(jobs)
        return inputs


def _resolved(strength: float, options: Mapping[str, Any], group: type) -> dict[str, Any]:
    """Every option's value, with the sliders gathered under "sliders"."""
    values = resolve(options, group)
    values["sliders"] = Sliders.among({"strength": strength, **options})
    if values["out"] is not None and values["keep"] is not None:
        values["keep"] = keep_array(values["keep"]).copy()  # It may be `out`'s alpha channel.
    return values


def _render_settings(size: tuple[int, int], values: Mapping[str, Any]) -> RenderSettings:
    return RenderSettings(size, values["sliders"], values["per_face"], values["keep"])


def _announce(source: Source[AnyPhoto], layers: Sequence[Layer]) -> None:
    """A file decodes and re-encodes only the boxes that will change."""
    if source.will_change:
        source.will_change(changed_boxes(layers, *source.photo.size))
