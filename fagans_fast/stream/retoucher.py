"""Retouches the frames of any source in order, and starts afresh at each cut or seek."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.options import Sliders
from fagans_fast.render.keep import keep_array, keep_mask
from fagans_fast.render.neighbours import are_near
from fagans_fast.render.settings import PerFace, RenderSettings
from fagans_fast.retouch.edit import Face
from fagans_fast.retouch.planner import FaceChoice, SearchSettings
from fagans_fast.stream.choice import Choice
from fagans_fast.stream.cuts import CutFinder
from fagans_fast.stream.frames import Frame
from fagans_fast.stream.planner import ShotPlanner
from fagans_fast.stream.static_averaging import StaticAverager
from fagans_fast.stream.tracking import MEMORY, Tracker

if TYPE_CHECKING:
    from fagans_fast.enhancer import Enhancer

GivenLandmarks = Sequence[Floats] | Mapping[int, Floats]

JITTER = 0.25
"""In seconds. A clock that steps back by up to this has not been set to another place."""


class FrameRetoucher:
    live = False
    """Not a file, whose encoder has better use for a spare core than work that may be wasted."""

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
        self._enhancer, self._wanted = enhancer, SearchSettings(quality, min_face, None)
        self._choice = Choice(faces)
        self._keep = None if keep is None else keep_array(keep).copy()  # It may lie in an `out`.
        self._masks: tuple[Pixels, Pixels] | None = None
        self._alone: set[int] = set()
        self.adjust(per_face, sliders)
        self.reset()

    def adjust(self, per_face: PerFace, sliders: Mapping[str, float]) -> None:
        self._choice.adjust(per_face, sliders)
        self._stillness = StaticAverager()

    def reset(self) -> None:
        self._numbers, self._cuts = count(), CutFinder()
        self._choice.reset()
        self._last: tuple[float, tuple[int, int]] | None = None

    def plan(
        self, frame: Frame, time: float, landmarks: GivenLandmarks | None = None
    ) -> list[Face]:
        """Takes every frame in turn."""
        photo, planner = frame.photo, self._enhancer._planner
        size, cut = (photo.width, photo.height), self._cuts.is_cut(frame.planes[0])
        if self._last is None or size != self._last[1]:
            cut, self._masks = True, None
        elif -JITTER <= time - self._last[0] <= MEMORY:
            time = max(time, self._last[0])
        else:
            cut = True
        if cut:
            self._stillness = StaticAverager()
            self._tracker = Tracker(planner.template, self._numbers, self._wanted.min_face)
            self._retoucher = ShotPlanner(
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
            self._choice.follow(self._tracker.tracks, time, rehearsed=not self.live)
            return self._retoucher(processor, photo, time)

    def draw(self, frame: Frame, faces: list[Face], original: Frame | None = None) -> bool:
        """Onto the planned frame, or a copy of that `original`. Says whether it drew anything."""
        shown, stored = self._masks or (None, None)
        sliders = {
            track.number: self._choice.allowance(track.number, person)[0]
            for track, person in self._choice.people.shown.items()
        }
        own = {number: vars(each) for number, each in sliders.items()}
        settings = RenderSettings(frame.photo, 1.0, {"per_face": own, "keep": shown})
        layers = frame.placed(settings.layers(faces))
        still = [face.edit for face in self._held(faces, sliders) if face.edit]
        held = [(e.to_mesh, e.mesh, e.to_gain, e.gain, [1.0]) for e in still if layers]
        with self._stillness.holding(frame, frame.placed(held)):
            if layers:
                frame.draw(layers, stored, original or frame)
        return bool(layers)

    def _held(self, faces: list[Face], sliders: Mapping[int, Sliders]) -> list[Face]:
        """The still faces. The mean of earlier edits must not reach one that is left alone."""
        alone = [face for face in faces if not (face.edit and any(sliders[face.index].amounts()))]
        before, self._alone = self._alone, {face.index for face in alone}
        if self._choice and self._alone - before:
            return []
        moving = [face for face in alone if face.index not in self._retoucher.still]
        return [
            face
            for face in faces
            if face.index in self._retoucher.still
            and not any(are_near(face.landmarks, other.landmarks) for other in moving)
        ]
