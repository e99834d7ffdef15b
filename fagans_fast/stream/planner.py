"""From tracks to this frame's edits. The policy is the photos', and its answers fade over time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from fagans_fast.base.arrays import Floats
from fagans_fast.faces.finder import FoundFace
from fagans_fast.image.photo import Photo
from fagans_fast.models.appearance import NetworkOutput
from fagans_fast.render.neighbours import are_near, confined
from fagans_fast.retouch import policy
from fagans_fast.retouch.appearance import AlignedFace, AppearanceResult, AppearanceRunner
from fagans_fast.retouch.edit import DeviceGain, Face, Gain, Reason, describe, host_edit, make_edit
from fagans_fast.retouch.planner import Planner
from fagans_fast.retouch.policy import Allowance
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


@dataclass
class _State:
    level: float
    """How much of its edit the face gets now."""
    time: float
    fine: bool = False
    has_warp: bool = False
    """Whether the model gives one."""
    clear: float = 1.0
    """`policy.clear_share`, as the network last saw it."""
    uncovered: float = 1.0
    """The same, held down for a while."""
    reason: Reason = Reason.UNCERTAIN
    person: Person | None = None
    off: bool = False
    """By the caller's choice."""
    filter: TemporalFilter = field(default_factory=TemporalFilter)


class ShotPlanner:
    """Plans the frames from one cut to the next."""

    def __init__(self, planner: Planner, tracker: Tracker, choice: Choice, *, best: bool) -> None:
        self._planner, self._tracker, self._choice, self._best = planner, tracker, choice, best
        self._states: dict[Track, _State] = {}
        self._time: float | None = None
        self._latest: dict[Track, AlignedFace] = {}
        self._speculative: dict[Track, SpeculativeGain] = {}
        self.still: set[int] = set()
        """The tracks that neither moved nor faded in the last frame."""

    def anticipate(self, runner: AppearanceRunner, photo: Photo, time: float, cores: int) -> None:
        """Before the tracker has seen the frame. That takes one of the `cores` for each face."""
        for track, aligned in self._latest.items():
            if not self._states[track].filter.is_stale(time):
                self._speculative[track] = SpeculativeGain(
                    runner,
                    self._planner.appearance,
                    aligned._replace(photo=photo),
                    track.motion.expected(time).centre - track.motion.roi.centre,
                    in_background=len(self._speculative) + len(self._latest) < cores,
                )

    def __call__(self, runner: AppearanceRunner, photo: Photo, time: float) -> list[Face]:
        is_first, seconds = self._time is None, 0.0 if self._time is None else time - self._time
        self._time, self.still = time, set()
        self._states = {
            # A cut hides the edit's coming, so only a face that enters later is faded in.
            track: self._states.get(track) or _State(float(is_first), time)
            for track in self._tracker.tracks
        }
        visible = [track for track in self._states if not track.hidden]
        faces = {track: self._advance(track, photo, time, seconds, is_first) for track in visible}
        wanted = {
            track: self._aligned(track, face, photo, len(faces), seconds)
            for track, face in faces.items()
            if not face.skipped
        }

        speculative, self._speculative, self._latest = self._speculative, {}, {}
        rest = []
        for track, aligned in wanted.items():
            if (early := speculative.get(track)) and early.serves(aligned):
                faces[track] = self._edited(faces[track], track, aligned, early.gain.result)
            else:
                rest.append(track)
        for batch in runner.run_appearance(self._planner.appearance, [wanted[t] for t in rest]):
            for index, result in batch.items():
                track, output = rest[index], None
                aligned = wanted[track]
                if aligned.output is None:
                    output = self._learn(faces[track], track, aligned, result, seconds)
                    aligned = aligned._replace(output=output)
                gain = partial(result.gain, photo.threads, output)
                faces[track] = self._edited(faces[track], track, aligned, gain)
        return sorted(faces.values(), key=lambda face: face.index)

    def _advance(
        self, track: Track, photo: Photo, time: float, seconds: float, is_first: bool
    ) -> Face:
        """Fades the track's level towards what the policy allows, and gives its marked face."""
        state = self._states[track]
        if time - state.time > max(PURSUIT, seconds):  # After a short gap it goes on as it was.
            state = self._states[track] = _State(0.0, time)
        found = FoundFace(track.number, track.observation, track.alignment, photo.size)
        face, before, person = describe(found), state.level, self._choice.people.shown[track]
        refusal = self._choice.refusal(face, person)
        step = 1.0 if is_first else seconds / FADE
        if refusal and (refusal == Reason.UNRECOGNISED or state.person is not person):
            step = 1  # An edit that faded would lie on the wrong face meanwhile.
        share, reason = policy.allowance(
            found,
            self._tracker.min_face,
            refusal=refusal,
            was_retouched=before > 0 and step < 1,
            is_lost=track.missing,
        )
        state.level = min(max(share, before - step), before + step)
        state.reason = reason or state.reason
        if track.motion.is_still and abs(state.level - before) < STEADY_LEVEL:
            self.still.add(track.number)
        sliders, less = self._choice.allowance(track.number, person)
        state.time, state.person = time, person
        state.off = refusal is not None or not any(sliders.factors)
        if state.level == 0:
            state.filter, less = TemporalFilter(), None
        faded = state.reason if state.level < 1 else None
        return policy.marked(face, Allowance(state.level, less or faded))

    def _aligned(
        self, track: Track, face: Face, photo: Photo, face_count: int, seconds: float
    ) -> AlignedFace:
        """With the smoothed output of earlier frames, unless the network has to run."""
        state = self._states[track]
        state.fine = policy.gets_fine_gain(face, face_count, best=self._best, had_it=state.fine)
        state.uncovered = min(state.uncovered + seconds / UNCOVERING, state.clear)
        output = state.filter.recall(
            track.alignment,
            track.thumbnail,
            state.time,
            seconds,
            busy=self._tracker.busy,
            covered=state.clear < 1,
        )
        return AlignedFace(photo, track.alignment, state.fine, self._best, state.level, output)

    def _learn(
        self,
        face: Face,
        track: Track,
        aligned: AlignedFace,
        result: AppearanceResult,
        seconds: float,
    ) -> NetworkOutput:
        state, geometry = self._states[track], self._planner.geometry
        request = self._planner.warp_request(face, aligned, result)
        state.has_warp = request is not None
        state.clear = 0 if track.missing else policy.clear_share(result.covered)
        state.uncovered = min(state.uncovered, state.clear)
        share = policy.shape_allowance(face.pose, state.uncovered).share

        def offsets() -> Floats:
            if geometry is None or request is None or share == 0:
                return warp_maps.STILL
            ((to_mesh, mesh),) = geometry([request])
            return warp_maps.as_map(aligned.alignment, to_mesh, mesh * share)

        return state.filter.learn(
            result.output, offsets, aligned, track.thumbnail, state.time, seconds
        )

    def _edited(
        self, face: Face, track: Track, aligned: AlignedFace, gain: Callable[[], Gain | DeviceGain]
    ) -> Face:
        state, reduced = self._states[track], face.reduced
        self._latest[track] = aligned
        warp = warp_maps.as_mesh(aligned.alignment, state.filter.offsets * state.level)
        if state.has_warp and reduced is None:
            reduced = policy.shape_allowance(face.pose, state.uncovered).reason
        edit = make_edit(aligned.alignment.to_crop, warp, gain().download())
        # Someone who is lost behind this face can show on any side of it.
        lost = (t for t, other in self._states.items() if t.hidden and other.off)
        if any(are_near(face.landmarks, other.motion.points) for other in lost):
            edit, reduced = confined(edit, face), reduced or Reason.COVERED
        return replace(face, edit=host_edit(edit), reduced=reduced)
