"""Runs tracking, planning and rendering for each frame, and restarts them at a cut or a seek."""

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
from fagans_fast.stream.choice import FaceChooser
from fagans_fast.stream.cuts import CutDetector
from fagans_fast.stream.frames import Frame
from fagans_fast.stream.planner import ShotPlanner
from fagans_fast.stream.static_averaging import StaticAverager
from fagans_fast.stream.tracking import MAX_TRACK_GAP, Tracker

GivenLandmarks = Sequence[Floats] | Mapping[int, Floats]

MAX_CLOCK_JITTER = 0.25
"""In seconds. A timestamp that goes back by up to this is jitter, not a seek."""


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
        """`live` is false for a file, where spare cores are better left to the encoder."""
        self._planner, self._backend, self._selection = engine.planner, engine.backend, selection
        self._chooser, self._live = FaceChooser(selection.choice), live
        self._keep = None if keep is None else keep_array(keep).copy()  # It may overlap an `out`.
        self._masks: tuple[Pixels, Pixels] | None = None
        self._unretouched: set[int] = set()
        self.adjust(per_face, sliders)
        self.reset()

    def adjust(self, per_face: PerFace, sliders: Mapping[str, float]) -> None:
        self._chooser.adjust(per_face, sliders)
        self._averager = StaticAverager()

    def reset(self) -> None:
        self._numbers, self._cuts = count(), CutDetector()
        self._chooser.reset()
        self._last: tuple[float, tuple[int, int]] | None = None

    def plan(
        self, frame: Frame, time: float, landmarks: GivenLandmarks | None = None
    ) -> list[Face]:
        """Call once for each frame, in order."""
        photo = frame.photo
        size, cut = photo.size, self._cuts.is_cut(frame.planes[0])
        if self._last is None or size != self._last[1]:
            cut, self._masks = True, None
        elif -MAX_CLOCK_JITTER <= time - self._last[0] <= MAX_TRACK_GAP:
            time = max(time, self._last[0])
        else:
            cut = True
        if cut:
            self._averager = StaticAverager()
            self._tracker = Tracker(self._planner.finder, self._numbers, self._selection.min_face)
            self._shot = ShotPlanner(
                self._planner, self._tracker, self._chooser, best=self._selection.best
            )
        self._last = (time, size)
        if self._keep is not None and self._masks is None:
            displayed = keep_mask(self._keep, photo.height, photo.width)
            self._masks = displayed, frame.mask_to_stored(displayed)
        with self._backend.session(photo.threads) as session:
            if landmarks is None:
                if session.is_cpu:
                    self._shot.start_speculative_gains(
                        session, photo, time, photo.threads * self._live
                    )
                session.run_searches([(photo, self._tracker.search(photo, time))])
            else:
                self._tracker.use_landmarks(photo, time, landmarks)
            self._chooser.update(self._tracker.tracks, numbers_known=not self._live)
            return self._shot(session, photo, time)

    def draw(self, frame: Frame, faces: list[Face], original: Frame | None = None) -> bool:
        """Renders onto the planned frame, or a copy of `original`. Returns whether it drew."""
        displayed, stored = self._masks or (None, None)
        sliders = {
            track.number: self._chooser.sliders_for(track.number, person)[0]
            for track, person in self._chooser.people.by_track.items()
        }
        settings = RenderSettings(frame.photo.size, Sliders(), sliders, displayed)
        layers = frame.layers_to_stored(settings.layers(map(FacePlan.of, faces)))
        static_edits = [face.edit for face in self._static_faces(faces, sliders) if face.edit]
        static_layers = [Layer.of(edit) for edit in static_edits if layers]
        with self._averager.averaging(frame, frame.layers_to_stored(static_layers)):
            if layers:
                frame.draw(layers, stored, original or frame)
        return bool(layers)

    def _static_faces(self, faces: list[Face], sliders: Mapping[int, Sliders]) -> list[Face]:
        """The faces whose edits may be averaged over time.

        An average of earlier edits must not reach a face that is now left unretouched.
        """
        unretouched = [
            face for face in faces if not (face.edit and any(sliders[face.index].factors))
        ]
        before, self._unretouched = self._unretouched, {face.index for face in unretouched}
        if self._chooser and self._unretouched - before:
            return []
        moving = [face for face in unretouched if face.index not in self._shot.static_tracks]
        return [
            face
            for face in faces
            if face.index in self._shot.static_tracks
            and not any(are_near(face.landmarks, other.landmarks) for other in moving)
        ]
