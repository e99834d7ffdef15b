"""One call's work on the GPU."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from fagans_fast import _core
from fagans_fast.backends.cuda.arrays import Borrowed, DevicePhoto
from fagans_fast.base.arrays import Floats
from fagans_fast.base.parallel import parallel_map
from fagans_fast.faces import anatomy, landmarker
from fagans_fast.faces.detector import DETECTORS, as_detections
from fagans_fast.faces.requests import DetectionRequest, Found, LandmarkRequest, Requests, Search
from fagans_fast.image.photo import Photo
from fagans_fast.io.sources import Source
from fagans_fast.render.renderer import RenderJob, draw
from fagans_fast.retouch.appearance import (
    AlignedFace,
    AppearanceResult,
    NetworkOutput,
    crop_placement,
    painted_gain,
)
from fagans_fast.retouch.edit import Edit

CropSource = tuple[_core.DeviceImage, bool, bool]


def suits_the_kernels(photo: Photo) -> bool:
    """Others, such as a JPEG that is decoded only round its faces, or a photo in a colour space
    of its own, are cropped and rendered on the host. That spares far more than it costs."""
    return isinstance(photo, DevicePhoto) or (type(photo) is Photo and photo.space is None)


class CudaSession:
    on_host = False

    def __init__(
        self,
        borrow: Callable[[], _core.Runner],
        fixed: NetworkOutput | None,
        device: int,
        threads: int,
        *,
        keep_gains: bool,
    ) -> None:
        self._borrow, self._fixed, self._device, self._threads = borrow, fixed, device, threads
        self.keep_gains = keep_gains
        self._uploads: dict[int, tuple[Photo, _core.DeviceImage]] = {}
        self.latest: Sequence[AlignedFace] = ()
        self._borrowed: list[Borrowed] = []

    @cached_property
    def runner(self) -> _core.Runner:
        """Borrowed late, so that decoding a file holds up no other thread."""
        return self._borrow()

    def open(self, array: Any, out: Any, *, bgr: bool, writes: bool) -> list[Source]:
        self._borrowed.append(Borrowed(array, out, self.runner, self._device, writes=writes))
        return self._borrowed[-1].sources(bgr, self._threads)

    def watch(self, searches: Sequence[tuple[Photo, Search[Found]]]) -> list[Found]:
        """Each search goes on until it needs something new. All of that is then one batch."""
        found: dict[int, Found] = {}
        known: list[dict[DetectionRequest | LandmarkRequest, Any]] = [{} for _ in searches]
        asks: dict[int, Requests | None] = dict.fromkeys(range(len(searches)))
        while asks:
            wanted: dict[tuple[int, DetectionRequest | LandmarkRequest], None] = {}
            for index, ask in list(asks.items()):
                looking, answers = searches[index][1], known[index]
                try:
                    ask = ask or next(looking)
                    while not (new := [look for look in ask.all if look not in answers]):
                        ask = looking.send([answers[look] for look in ask.now])
                except StopIteration as end:
                    found[index] = end.value
                    del asks[index]
                else:
                    asks[index] = ask
                    wanted.update(((index, look), None) for look in new)
            if wanted:
                self._answer([(searches[i][0], look, known[i]) for i, look in wanted])
        return [found[index] for index in range(len(searches))]

    def _answer(
        self, looks: Sequence[tuple[Photo, DetectionRequest | LandmarkRequest, dict[Any, Any]]]
    ) -> None:
        sources = self._sources([(photo, partial(_view, photo, look)) for photo, look, _ in looks])
        requests = [
            (source, look.view, DETECTORS.index(look.detector), look.trace_best and not source[2])
            if isinstance(look, DetectionRequest)
            else (source, look.face, -1, True)
            for source, (_, look, _) in zip(sources, looks, strict=True)
        ]
        for (_, look, known), (rows, traced) in zip(
            looks, self.runner.search(requests), strict=True
        ):
            if isinstance(look, DetectionRequest):
                known[look] = detections = as_detections(rows)
            if traced:
                trace = (
                    LandmarkRequest(detections[0].square)
                    if isinstance(look, DetectionRequest)
                    else look
                )
                known[trace] = landmarker.as_landmarks(traced)

    def _sources(self, crops: Sequence[tuple[Photo, Callable[[], Floats]]]) -> list[CropSource]:
        """Each photo comes with the way to make its crop on the host, should it need that."""
        works = [crop for photo, crop in crops if not suits_the_kernels(photo)]
        made = iter(parallel_map(works, self._threads))
        return [
            (self._image(photo), photo.bgr, False)
            if suits_the_kernels(photo)
            else (self.runner.upload(next(made).transpose(1, 2, 0)), False, True)
            for photo, _ in crops
        ]

    def _image(self, photo: Photo) -> _core.DeviceImage:
        if isinstance(photo, DevicePhoto):
            return photo.pixels
        if id(photo) not in self._uploads:
            self._uploads[id(photo)] = photo, self.runner.upload(photo.pixels)
        return self._uploads[id(photo)][1]

    def looks(
        self, subjects: Sequence[AlignedFace]
    ) -> Iterator[Sequence[tuple[int, AppearanceResult]]]:
        kinds: dict[tuple[bool, bool, bool], list[int]] = {}
        for index, subject in enumerate(subjects):
            kinds.setdefault((subject.fine, subject.heal, not subject.decision), []).append(index)
        for (fine, _, _), members in kinds.items():
            most = _core.MOST_FINE_BATCH if fine else _core.MOST_BATCH
            for first in range(0, len(members), most):
                indices = members[first : first + most]
                batch = self.start([subjects[index] for index in indices])
                yield [(index, _CudaResult(batch, member)) for member, index in enumerate(indices)]

    def start(self, subjects: Sequence[AlignedFace]) -> "_Batch":
        places = [crop_placement(subject.face, fine=subject.fine) for subject in subjects]
        crops = [
            (s.photo, partial(s.photo.crop, *at)) for s, at in zip(subjects, places, strict=True)
        ]
        requests = []
        for subject, (scale, shift, _), source in zip(
            subjects, places, self._sources(crops), strict=True
        ):
            given = subject.decision or self._fixed
            moves = given.moves if given and given.patch is None else None
            requests.append(
                (
                    source,
                    scale,
                    shift,
                    subject.face.points,
                    subject.blemish_share,
                    subject.share,
                    moves,
                )
            )
        first = subjects[0]
        gains = self.runner.start_appearance(
            anatomy.LAYOUT, requests, fine=first.fine, heal=first.heal
        )
        self.latest = subjects
        return _Batch(self, subjects, gains)

    def fetch(self, edit: Edit) -> Edit:
        gain: Any = edit.gain
        if not isinstance(gain, _core.DeviceGain):
            return edit
        planes, left, top = self.runner.fetch_gain(gain)
        return replace(edit, to_gain=edit.to_gain - [[0, 0, left], [0, 0, top]], gain=planes)

    def draw(self, drawings: Sequence[RenderJob]) -> None:
        jobs = []
        for photo, target, layers, keep in drawings:
            if not suits_the_kernels(photo):
                draw(photo, target, layers, keep)
            elif layers or isinstance(photo, DevicePhoto):
                jobs.append((self._image(photo), target, layers, keep, photo.bgr))
        if jobs:
            self.runner.render(jobs)


def _view(photo: Photo, look: DetectionRequest | LandmarkRequest) -> Floats:
    if isinstance(look, DetectionRequest):
        return photo.view(look.view, look.detector.size, black_outside=True)
    return photo.view(landmarker.view_of(look.face), landmarker.SIZE)


@dataclass(frozen=True)
class _Batch:
    processor: CudaSession
    subjects: Sequence[AlignedFace]
    gains: Sequence[_core.DeviceGain]

    def current(self) -> _core.Runner:
        """The runner, with this batch in its buffers, even if another has been through them."""
        if self.processor.latest is not self.subjects:
            self.processor.start(self.subjects)
        return self.processor.runner

    @cached_property
    def verdicts(self) -> list[tuple[float, float, Floats | None]]:
        """Each face's exposure, what covers it, and its log ratios. The first look waits."""
        return self.current().verdicts(len(self.subjects))


@dataclass(frozen=True)
class _CudaResult:
    batch: _Batch
    member: int

    @property
    def covered(self) -> float:
        return self.batch.verdicts[self.member][1]

    @property
    def log_ratios(self) -> Floats | None:
        given = self.batch.subjects[self.member].decision
        return given.log_ratios if given else self.batch.verdicts[self.member][2]

    def decision(self) -> NetworkOutput:
        given = self.batch.subjects[self.member].decision
        return given or NetworkOutput.of(self.batch.current().fetch_maps(self.member))

    def gain(self, threads: int, decision: NetworkOutput | None = None) -> tuple[Floats, Any]:
        processor, subject = self.batch.processor, self.batch.subjects[self.member]
        if not self.batch.gains:
            exposure = self.batch.verdicts[self.member][0]
            return painted_gain(subject, decision or self.decision(), exposure)
        gain = self.batch.gains[self.member]
        if decision and decision is not subject.decision:
            (gain,) = processor.start([subject._replace(decision=decision)]).gains
        if processor.keep_gains and suits_the_kernels(subject.photo):
            return subject.to_gain(0, 0), gain
        planes, left, top = processor.runner.fetch_gain(gain)
        return subject.to_gain(left, top), planes
