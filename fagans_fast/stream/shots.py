"""Retouches the frames of any source in order, and starts afresh at each cut or seek."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, cast

from fagans_fast.arrays import Floats, Pixels
from fagans_fast.edit import Face
from fagans_fast.keep import keep_array, keep_mask
from fagans_fast.options import SLIDER_NAMES, Sliders, check_number
from fagans_fast.planning import FaceChoice, Search
from fagans_fast.rendering import PerFace, RenderOptions, Settings
from fagans_fast.stream.cuts import CutFinder
from fagans_fast.stream.frames import Frame
from fagans_fast.stream.retouching import Choice, Retoucher
from fagans_fast.stream.stillness import Stillness
from fagans_fast.stream.tracking import MEMORY, Tracker

if TYPE_CHECKING:
    from fagans_fast.enhancer import Enhancer

GivenLandmarks = Sequence[Floats] | Mapping[int, Floats]


def _checked_numbers(name: str, numbers: object) -> frozenset[int]:
    """Any may turn up later, so none is wrong for naming no face."""
    if not isinstance(numbers, Iterable) or isinstance(numbers, str | bytes):
        raise TypeError(f"{name} must list track numbers, such as [0, 2], not {numbers!r}")
    listed = list(numbers)
    for number in listed:
        check_number(f"a track number in {name}", number, 0, whole=True)
    return frozenset(listed)


class Shots:
    live = False
    """Whether a spare core should do work that may be wasted. An encoder has better use for it."""

    def __init__(
        self,
        enhancer: "Enhancer",
        *,
        quality: str = "fast",
        min_face: float | None = None,
        faces: FaceChoice = None,
        per_face: PerFace = None,
        keep: Any = None,
        **sliders: float,
    ) -> None:
        self._enhancer, self._wanted = enhancer, Search(quality, min_face, None)
        self._choice: Choice = (
            faces if faces is None or callable(faces) else _checked_numbers("faces", faces)
        )
        self._keep = None if keep is None else keep_array(keep).copy()  # It may lie in an `out`.
        self._masks: tuple[Pixels, Pixels] | None = None
        self._sliders: dict[str, float] = {}
        self._per_face: Mapping[int, Mapping[str, float]] = {}
        self.adjust(per_face, sliders)
        self.reset()

    def adjust(self, per_face: PerFace, sliders: Mapping[str, float]) -> None:
        if unknown := sliders.keys() - SLIDER_NAMES:
            raise TypeError(f"there is no option {min(unknown)!r}")
        checked = Sliders(**sliders)
        if per_face is not None:
            if not isinstance(per_face, Mapping):
                raise TypeError(f"per_face must map track numbers to sliders, not {per_face!r}")
            for number in _checked_numbers("per_face", per_face):
                checked.changed(per_face[number])
            self._per_face = dict(per_face)
        self._sliders = self._sliders | dict(sliders)
        self._stillness = Stillness()

    def reset(self) -> None:
        self._numbers, self._cuts = count(), CutFinder()
        self._last: tuple[float, tuple[int, int]] | None = None

    def plan(
        self, frame: Frame, time: float, landmarks: GivenLandmarks | None = None
    ) -> list[Face]:
        """Takes every frame in turn."""
        photo, planner = frame.photo, self._enhancer._planner
        size, cut = (photo.width, photo.height), self._cuts.is_cut(frame.planes[0])
        if self._last is None or size != self._last[1]:
            cut, self._masks = True, None
        elif not 0 <= time - self._last[0] <= MEMORY:
            cut = True
        if cut:
            self._stillness = Stillness()
            self._tracker = Tracker(planner.template, self._numbers, self._wanted.min_face)
            self._retoucher = Retoucher(
                planner, self._tracker, self._choice, best=self._wanted.best
            )
        self._last = (time, size)
        if self._keep is not None and self._masks is None:
            shown = keep_mask(self._keep, photo.height, photo.width)
            self._masks = shown, frame.as_stored(shown)
        with self._enhancer._processor() as processor:
            if landmarks is None:
                if processor.on_host:
                    self._retoucher.anticipate(processor, photo, time, photo.threads * self.live)
                processor.watch([(photo, self._tracker.look(photo, time))])
            else:
                self._tracker.take(photo, time, landmarks)
            return self._retoucher(processor, photo, time)

    def draw(self, frame: Frame, faces: list[Face], original: Frame | None = None) -> bool:
        """Onto the planned frame, or a copy of that `original`. Says whether it drew anything."""
        shown, stored = self._masks or (None, None)
        own = {f.index: self._per_face[f.index] for f in faces if f.index in self._per_face}
        options: dict[str, Any] = self._sliders | {"per_face": own, "keep": shown}
        strength = options.pop("strength", 1.0)
        settings = Settings(frame.photo, strength, cast(RenderOptions, options))
        layers = frame.placed(settings.layers(faces))
        still = [face.edit for face in faces if face.edit and face.index in self._retoucher.still]
        held = [(e.to_mesh, e.mesh, e.to_gain, e.gain, [1.0]) for e in still if layers]
        with self._stillness.holding(frame, frame.placed(held)):
            if layers:
                frame.draw(layers, stored, original or frame)
        return bool(layers)
