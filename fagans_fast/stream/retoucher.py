"""Retouches the frames of any source in order, and starts afresh at each cut or seek."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, Protocol

from fagans_fast.backends.base import Backend
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.options import PerFace, Sliders
from fagans_fast.render.keep import keep_array, keep_mask
from fagans_fast.render.layers import Layer
from fagans_fast.render.neighbours import are_near
from fagans_fast.render.settings import RenderSettings
from fagans_fast.retouch.edit import Face, FacePlan
from fagans_fast.retouch.planner import Planner
from fagans_fast.retouch.policy import Selection
from fagans_fast.stream.choice import Choice
from fagans_fast.stream.cuts import CutFinder
from fagans_fast.stream.frames import Frame
from fagans_fast.stream.planner import ShotPlanner
from fagans_fast.stream.static_averaging import StaticAverager
from fagans_fast.stream.tracking import MEMORY, Tracker

GivenLandmarks = Sequence[Floats] | Mapping[int, Floats]

JITTER = 0.25
"""In seconds. A clock that steps back by up to this has not been set to another place."""


class Engine(Protocol):
    """What a stream needs of an `Enhancer`."""

    planner: Planner
    backend: Backend
    threads: int


class FrameRetoucher:
    def __init__(
        self,
        engine: Engine,
        selection: Selection,
        sliders: Sliders,
        *,
        per_face: PerFace = None,
        keep: Any = None,
        live: bool = False,
    ) -> None:
        """`live` is false for a file, whose encoder has better use for a spare core."""
        self._planner, self._backend, self._selection = engine.planner, engine.backend, selection
        self._choice, self._live = Choice(selection.choice), live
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
        photo = frame.photo
        size, cut = photo.size, self._cuts.is_cut(frame.planes[0])
        if self._last is None or size != self._last[1]:
            cut, self._masks = True, None
        elif -JITTER <= time - self._last[0] <= MEMORY:
            time = max(time, self._last[0])
        else:
            cut = True
        if cut:
            self._stillness = StaticAverager()
            self._tracker = Tracker(self._planner.finder, self._numbers, self._selection.min_face)
            self._shot = ShotPlanner(
                self._planner, self._tracker, self._choice, best=self._selection.best
            )
        self._last = (time, size)
        if self._keep is not None and self._masks is None:
            shown = keep_mask(self._keep, photo.height, photo.width)
            self._masks = shown, frame.as_stored(shown)
        with self._backend.session(photo.threads) as session:
            if landmarks is None:
                if session.is_cpu:
                    self._shot.anticipate(session, photo, time, photo.threads * self._live)
                session.run_searches([(photo, self._tracker.look(photo, time))])
            else:
                self._tracker.take(photo, time, landmarks)
            self._choice.follow(self._tracker.tracks, rehearsed=not self._live)
            return self._shot(session, photo, time)

    def draw(self, frame: Frame, faces: list[Face], original: Frame | None = None) -> bool:
        """Onto the planned frame, or a copy of that `original`. Says whether it drew anything."""
        shown, stored = self._masks or (None, None)
        sliders = {
            track.number: self._choice.allowance(track.number, person)[0]
            for track, person in self._choice.people.shown.items()
        }
        settings = RenderSettings(frame.photo.size, Sliders(), sliders, shown)
        layers = frame.placed(settings.layers(map(FacePlan.of, faces)))
        still = [face.edit for face in self._held(faces, sliders) if face.edit]
        held = [Layer.of(edit) for edit in still if layers]
        with self._stillness.holding(frame, frame.placed(held)):
            if layers:
                frame.draw(layers, stored, original or frame)
        return bool(layers)

    def _held(self, faces: list[Face], sliders: Mapping[int, Sliders]) -> list[Face]:
        """The still faces. The mean of earlier edits must not reach one that is left alone."""
        alone = [face for face in faces if not (face.edit and any(sliders[face.index].factors))]
        before, self._alone = self._alone, {face.index for face in alone}
        if self._choice and self._alone - before:
            return []
        moving = [face for face in alone if face.index not in self._shot.still]
        return [
            face
            for face in faces
            if face.index in self._shot.still
            and not any(are_near(face.landmarks, other.landmarks) for other in moving)
        ]
