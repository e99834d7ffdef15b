"""From tracks to this frame's edits: who is retouched, how much, and with what."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from fagans_fast.backends.cpu import Session
from fagans_fast.base.arrays import Floats
from fagans_fast.image.photo import Photo
from fagans_fast.render.neighbours import are_near, confined
from fagans_fast.retouch.appearance import AlignedFace, AppearanceResult, NetworkOutput
from fagans_fast.retouch.edit import NO_MESH, Edit, Face, Reason
from fagans_fast.retouch.planner import (
    FINE_SIZE,
    SMALLEST_FACE,
    Planner,
    appearance_share,
    clear_share,
    describe,
    shape_share,
)
from fagans_fast.stream import warp_maps
from fagans_fast.stream.choice import Choice
from fagans_fast.stream.people import Person
from fagans_fast.stream.speculative_gain import SpeculativeGain
from fagans_fast.stream.temporal_filter import TemporalFilter
from fagans_fast.stream.tracking import PURSUIT, Track, Tracker

# In seconds, from no edit to all of it or back.
FADE = 0.4
UNCOVERING = 0.6  # The warp comes back slowly after a hand, which may still be there as a blur.
STEADY_LEVEL = 0.02  # From one frame to the next.
SIZE_SLACK = 0.9
"""A face that is retouched stays so until it is this share of the smallest size."""


@dataclass
class _State:
    level: float
    """How much of its edit the face gets now."""
    time: float
    fine: bool = False
    clear: float = 1.0
    """`clear_share`, as the network last saw it."""
    uncovered: float = 1.0
    """The same, held down for a while."""
    reason: Reason = Reason.UNCERTAIN
    person: Person | None = None
    off: bool = False
    """By the caller's choice."""
    steadier: TemporalFilter = field(default_factory=TemporalFilter)


class ShotPlanner:
    """For one shot."""

    def __init__(self, planner: Planner, tracker: Tracker, choice: Choice, *, best: bool) -> None:
        self._planner, self._tracker, self._choice, self._best = planner, tracker, choice, best
        self._states: dict[Track, _State] = {}
        self._time: float | None = None
        self._latest: dict[Track, AlignedFace] = {}
        self._starts: dict[Track, SpeculativeGain] = {}
        self.still: set[int] = set()
        """The tracks that neither moved nor faded in the last frame."""

    def anticipate(self, processor: Session, photo: Photo, time: float, cores: int) -> None:
        """Before the tracker has seen the frame. That takes one of the `cores` for each face."""
        for track, subject in self._latest.items():
            if not self._states[track].steadier.is_stale(time):
                move = track.motion.expected(time).centre - track.motion.square.centre
                aside = len(self._starts) + len(self._latest) < cores
                self._starts[track] = SpeculativeGain(
                    processor, subject._replace(photo=photo), move, aside=aside
                )

    def __call__(self, processor: Session, photo: Photo, time: float) -> list[Face]:
        opening, seconds = self._time is None, 0.0 if self._time is None else time - self._time
        self._time, self.still = time, set()
        self._states = {
            # A cut hides the edit's coming, so only a face that enters later is faded in.
            track: self._states.get(track) or _State(float(opening), time)
            for track in self._tracker.tracks
        }
        faces: dict[Track, Face] = {}
        subjects: dict[Track, AlignedFace] = {}
        for track, state in self._states.items():
            if track.hidden:
                continue
            if time - state.time > max(PURSUIT, seconds):  # After a short gap it goes on as it was.
                state = self._states[track] = _State(0.0, time)
            face = describe(track.number, photo, track.sighting, track.alignment)
            level, person = state.level, self._choice.people.shown[track]
            self._fade(state, face, track, person, 1.0 if opening else seconds / FADE)
            if track.motion.is_still and abs(state.level - level) < STEADY_LEVEL:
                self.still.add(track.number)
            sliders, less = self._choice.allowance(track.number, person)
            state.time, state.off = time, state.off or not any(sliders.amounts())
            if state.level == 0:
                faces[track], state.steadier = replace(face, skipped=state.reason), TemporalFilter()
                continue
            reduced = less if state.level == 1 else less or state.reason
            faces[track] = replace(face, reduced=reduced) if reduced else face
            state.fine = self._best and face.size >= FINE_SIZE * (SIZE_SLACK if state.fine else 1)
            state.uncovered = min(state.uncovered + seconds / UNCOVERING, state.clear)
            decision = state.steadier.recall(
                track.alignment,
                track.glimpse,
                time,
                seconds,
                busy=self._tracker.busy,
                covered=state.clear < 1,
            )
            subjects[track] = AlignedFace(
                photo, track.alignment, state.fine, self._best, state.level, decision
            )

        starts, self._starts, self._latest = self._starts, {}, {}
        rest = []
        for track, subject in subjects.items():
            if (start := starts.get(track)) and start.serves(subject):
                faces[track] = self._edited(faces[track], track, subject, start.gain.result)
            else:
                rest.append(track)
        for batch in processor.looks([subjects[track] for track in rest]):
            for index, look in batch:
                track, decision = rest[index], None
                subject = subjects[track]
                if subject.decision is None:
                    decision = self._learn(faces[track], track, subject, look, seconds)
                    subject = subject._replace(decision=decision)
                gain = partial(look.gain, photo.threads, decision)
                faces[track] = self._edited(faces[track], track, subject, gain)
        return sorted(faces.values(), key=lambda face: face.index)

    def _fade(self, state: _State, face: Face, track: Track, person: Person, step: float) -> None:
        share, reason = appearance_share(face, track.sighting)
        smallest = max(SMALLEST_FACE, self._tracker.min_face or 0)
        known, state.person = state.person is person, person
        refusal = self._choice.refusal(face, person)
        state.off = refusal is not None
        if refusal:
            share, reason = 0, refusal
            if refusal == Reason.UNRECOGNISED or not known:
                step = 1  # An edit that faded would lie on the wrong face meanwhile.
        elif face.size < smallest * (SIZE_SLACK if state.level and step < 1 else 1):
            share, reason = 0, Reason.TOO_SMALL
        elif track.missing:
            share, reason = 0, Reason.UNCERTAIN
        if share < 1:
            state.reason = reason
        state.level = min(max(share, state.level - step), state.level + step)

    def _learn(
        self, face: Face, track: Track, subject: AlignedFace, look: AppearanceResult, seconds: float
    ) -> NetworkOutput:
        state, alignment, ratios = self._states[track], subject.face, look.log_ratios
        state.clear = 0 if track.missing else clear_share(look.covered)
        state.uncovered = min(state.uncovered, state.clear)
        share, geometry = shape_share(face.pose) * state.uncovered, self._planner.geometry

        def moves() -> Floats:
            if geometry is None or share == 0 or (self._planner.one_pass and ratios is None):
                return warp_maps.STILL
            to_mesh, mesh = geometry(alignment, face.image_size, ratios)
            return warp_maps.as_map(alignment, to_mesh, mesh * share)

        return state.steadier.learn(
            look.decision(), moves, subject, track.glimpse, state.time, seconds
        )

    def _edited(
        self,
        face: Face,
        track: Track,
        subject: AlignedFace,
        gain: Callable[[], tuple[Floats, Floats]],
    ) -> Face:
        state, alignment, reduced = self._states[track], subject.face, face.reduced
        self._latest[track] = subject
        warp = warp_maps.as_mesh(alignment, state.steadier.moves * state.level)
        if self._planner.geometry is not None and reduced is None:
            if shape_share(face.pose) < 1:
                reduced = Reason.TURNED_AWAY
            elif state.uncovered < 1:
                reduced = Reason.COVERED
        to_gain, planes = gain()
        to_mesh, mesh = warp or (to_gain, NO_MESH)
        edit = Edit(alignment.to_crop, to_mesh, mesh, to_gain, planes)
        # Someone who is lost behind this face can show on any side of it.
        lost = (t for t, other in self._states.items() if t.hidden and other.off)
        if any(are_near(face.landmarks, other.motion.points) for other in lost):
            edit, reduced = confined(edit, face), reduced or Reason.COVERED
        return replace(face, edit=edit, reduced=reduced)
