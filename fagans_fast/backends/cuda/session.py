"""One call's work on the GPU."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from typing import Any, NamedTuple

from fagans_fast import _core
from fagans_fast.backends.base import Inputs
from fagans_fast.backends.cuda.arrays import Borrowed
from fagans_fast.backends.cuda.requests import (
    NO_DETECTOR,
    AppearanceRequest,
    CropSource,
    FaceSummary,
    RenderRequest,
    SearchRequest,
)
from fagans_fast.base.arrays import Floats
from fagans_fast.base.parallel import parallel_map
from fagans_fast.faces import anatomy, landmarker
from fagans_fast.faces.detector import DETECTORS, as_detections
from fagans_fast.faces.requests import (
    DetectionRequest,
    Found,
    LandmarkRequest,
    Request,
    Requests,
    Search,
)
from fagans_fast.image.batches import Item
from fagans_fast.image.memory import is_cuda_array
from fagans_fast.image.photo import AnyPhoto, DevicePhoto, Photo, host_photo
from fagans_fast.io.sources import FileSettings, Source, open_source
from fagans_fast.models.appearance import NetworkOutput
from fagans_fast.render.renderer import RenderJob, draw_on_cpu
from fagans_fast.retouch.appearance import (
    AlignedFace,
    AppearanceBranch,
    AppearanceResult,
    crop_placement,
    patch_gain,
)
from fagans_fast.retouch.edit import DeviceGain, Gain


def is_cropped_on_gpu(photo: AnyPhoto) -> bool:
    """False for a lazily decoded JPEG, a YUV frame, or a photo that is not sRGB. The host crops
    and renders those, which is far quicker than converting all their pixels."""
    return isinstance(photo, DevicePhoto) or (type(photo) is Photo and photo.space is None)


class _Pending(NamedTuple):
    photo: AnyPhoto
    request: Request
    answers: dict[Request, Any]
    """Those of its search, which its own joins."""


class CudaSession:
    is_cpu = False

    def __init__(self, borrow: Callable[[], _core.Runner], device: int, threads: int) -> None:
        self._borrow, self._device, self._threads = borrow, device, threads
        self._uploads: dict[int, tuple[Photo, _core.DeviceImage]] = {}
        self._borrowed: list[Borrowed] = []
        self.latest: Sequence[AlignedFace] = ()
        """The faces that the runner's buffers hold."""

    @cached_property
    def runner(self) -> _core.Runner:
        """Borrowed late, so that decoding a file holds up no other thread."""
        return self._borrow()

    def open(self, items: Sequence[Item], settings: FileSettings, *, writes: bool) -> Inputs:
        sources: list[Source[AnyPhoto]] = []
        results = []
        for image, out in items:
            if is_cuda_array(image):
                borrowed = Borrowed(image, out, self.runner, self._device, writes=writes)
                self._borrowed.append(borrowed)
                sources += borrowed.sources(settings.bgr, self._threads)
                results.append(borrowed.result)
            else:
                sources.append(open_source(image, self._threads, settings, out))
                results.append(sources[-1].result)
        return Inputs(sources, results)

    def run_searches(self, searches: Sequence[tuple[AnyPhoto, Search[Found]]]) -> list[Found]:
        """Each search goes on until it needs something new. All of that is then one batch."""
        found: dict[int, Found] = {}
        known: list[dict[Request, Any]] = [{} for _ in searches]
        waiting: dict[int, Requests | None] = dict.fromkeys(range(len(searches)))
        while waiting:
            pending: list[_Pending] = []
            for index, requests in list(waiting.items()):
                (photo, search), answers = searches[index], known[index]
                try:
                    requests = requests or next(search)
                    while not (new := [each for each in requests.all if each not in answers]):
                        requests = search.send([answers[each] for each in requests.now])
                except StopIteration as end:
                    found[index] = end.value
                    del waiting[index]
                else:
                    waiting[index] = requests
                    pending += [_Pending(photo, each, answers) for each in dict.fromkeys(new)]
            if pending:
                self._answer(pending)
        return [found[index] for index in range(len(searches))]

    def _answer(self, pending: Sequence[_Pending]) -> None:
        sources = self._sources([(p.photo, partial(_view, p.photo, p.request)) for p in pending])
        replies = self.runner.search([*map(_search_request, sources, (p.request for p in pending))])
        for (_, request, answers), (rows, landmarks) in zip(pending, replies, strict=True):
            if isinstance(request, DetectionRequest):
                answers[request] = detections = as_detections(rows)
                if landmarks:
                    request = LandmarkRequest(detections[0].roi)
            if landmarks:
                answers[request] = landmarker.as_landmarks(landmarks)

    def _sources(self, crops: Sequence[tuple[AnyPhoto, Callable[[], Floats]]]) -> list[CropSource]:
        """Each photo comes with the way to make its crop on the host, should it need that."""
        on_host = [crop for photo, crop in crops if not is_cropped_on_gpu(photo)]
        made: Iterator[Floats] = iter(parallel_map(call, on_host, self._threads))
        return [
            CropSource(self._image(photo), photo.bgr, is_crop=False)
            if is_cropped_on_gpu(photo)
            else CropSource(self.runner.upload(next(made).transpose(1, 2, 0)), False, is_crop=True)
            for photo, _ in crops
        ]

    def _image(self, photo: AnyPhoto) -> _core.DeviceImage:
        if isinstance(photo, DevicePhoto):
            return photo.image
        if id(photo) not in self._uploads:
            self._uploads[id(photo)] = photo, self.runner.upload(photo.pixels)
        return self._uploads[id(photo)][1]

    def run_appearance(
        self, branch: AppearanceBranch, faces: Sequence[AlignedFace]
    ) -> Iterator[dict[int, AppearanceResult]]:
        """The backend's engines were built from `branch`."""
        kinds: dict[tuple[bool, bool, bool], list[int]] = {}
        for index, face in enumerate(faces):
            kinds.setdefault((face.fine, face.heal, face.output is None), []).append(index)
        if branch.fixed:
            faces = [face._replace(output=face.output or branch.fixed) for face in faces]
        for (fine, _, _), members in kinds.items():
            size = _core.MAX_FINE_BATCH if fine else _core.MAX_BATCH
            for first in range(0, len(members), size):
                indices = members[first : first + size]
                batch = self.start([faces[index] for index in indices])
                yield {index: _CudaResult(batch, member) for member, index in enumerate(indices)}

    def start(self, faces: Sequence[AlignedFace]) -> "_Batch":
        sources = self._sources([(face.photo, partial(_crop, face)) for face in faces])
        requests = [*map(_appearance_request, sources, faces)]
        gains = self.runner.start_appearance(
            anatomy.LAYOUT, requests, fine=faces[0].fine, heal=faces[0].heal
        )
        self.latest = faces
        return _Batch(self, faces, gains)

    def render(self, jobs: Sequence[RenderJob]) -> None:
        requests = []
        for job in jobs:
            photo, target, layers, keep = job
            if not is_cropped_on_gpu(photo):
                draw_on_cpu(job)
            elif layers or isinstance(photo, DevicePhoto):
                requests.append(RenderRequest(self._image(photo), target, layers, keep, photo.bgr))
        if requests:
            self.runner.render(requests)


def _view(photo: AnyPhoto, request: Request) -> Floats:
    if isinstance(request, DetectionRequest):
        return host_photo(photo).view(request.view, request.detector.size, black_outside=True)
    return host_photo(photo).view(landmarker.view_of(request.face), landmarker.SIZE)


def _crop(face: AlignedFace) -> Floats:
    return host_photo(face.photo).crop(*crop_placement(face.alignment, fine=face.fine))


def _search_request(source: CropSource, request: Request) -> SearchRequest:
    if isinstance(request, LandmarkRequest):
        return SearchRequest(source, request.face, NO_DETECTOR, with_landmarks=True)
    with_landmarks = request.landmarks_next and not source.is_crop
    return SearchRequest(source, request.view, DETECTORS.index(request.detector), with_landmarks)


def _appearance_request(source: CropSource, face: AlignedFace) -> AppearanceRequest:
    scale, shift, _ = crop_placement(face.alignment, fine=face.fine)
    given = face.output.operations if face.output and face.output.patch is None else None
    return AppearanceRequest(
        source, scale, shift, face.alignment.points, face.blemish_share, face.share, given
    )


@dataclass(frozen=True)
class _Batch:
    session: CudaSession
    faces: Sequence[AlignedFace]
    gains: Sequence[_core.DeviceGain]
    """Empty for an image-to-image model."""

    def current(self) -> _core.Runner:
        """The runner, with this batch in its buffers, even if another has been through them."""
        if self.session.latest is not self.faces:
            self.session.start(self.faces)
        return self.session.runner

    @cached_property
    def summaries(self) -> list[FaceSummary]:
        """The first use waits for the GPU."""
        return [*map(FaceSummary._make, self.current().summaries(len(self.faces)))]


@dataclass(frozen=True)
class _CudaResult:
    batch: _Batch
    member: int

    @property
    def covered(self) -> float:
        return self.batch.summaries[self.member].covered

    @property
    def log_ratios(self) -> Floats | None:
        return (self._face.output or self.batch.summaries[self.member]).log_ratios

    @property
    def output(self) -> NetworkOutput:
        return self._face.output or NetworkOutput.of(self.batch.current().fetch_maps(self.member))

    @property
    def _face(self) -> AlignedFace:
        return self.batch.faces[self.member]

    def gain(self, threads: int, output: NetworkOutput | None = None) -> Gain | DeviceGain:
        session, face = self.batch.session, self._face
        if not self.batch.gains:
            exposure = self.batch.summaries[self.member].exposure
            return patch_gain(face, output or self.output, exposure)
        on_device = self.batch.gains[self.member]
        if output and output is not face.output:
            (on_device,) = session.start([face._replace(output=output)]).gains

        def download() -> Gain:
            planes, left, top = session.runner.fetch_gain(on_device)
            return Gain(face.to_gain(left, top), planes)

        if is_cropped_on_gpu(face.photo):
            return DeviceGain(face.to_gain(0, 0), on_device, download)
        return download()
