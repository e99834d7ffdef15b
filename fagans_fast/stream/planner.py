"""Makes each frame's edits from the tracks, with the policy for photos faded over time."""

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
from fagans_fast.stream.choice import FaceChooser
from fagans_fast.stream.people import Person
from fagans_fast.stream.speculative_gain import SpeculativeGain
from fagans_fast.stream.temporal_filter import TemporalFilter
from fagans_fast.stream.tracking import MAX_PREDICTED_GAP, Track, Tracker

# In seconds: from no edit to the full edit, or back.
FADE_TIME = 0.4
# In seconds. The warp returns slowly after a hand, which may still be there as motion blur.
WARP_RECOVERY_TIME = 0.6
MAX_STATIC_LEVEL_CHANGE = 0.02  # A face whose level changes more between frames is not static.


@dataclass
class _TrackState:
    level: float
    """How much of its edit the face gets now."""
    time: float
    fine: bool = False
    has_warp: bool = False
    """Whether the model predicts a warp."""
    clear: float = 1.0
    """`policy.clear_share` of the latest network output."""
    smoothed_clear: float = 1.0
    """Falls with `clear` at once, and rises over `WARP_RECOVERY_TIME`."""
    reason: Reason = Reason.UNCERTAIN
    person: Person | None = None
    excluded: bool = False
    """The caller's choice excludes the face."""
    filter: TemporalFilter = field(default_factory=TemporalFilter)


class ShotPlanner:
    """Plans the frames from one cut to the next."""

    def __init__(
        self, planner: Planner, tracker: Tracker, chooser: FaceChooser, *, best: bool
    ) -> None:
        self._planner, self._tracker, self._chooser, self._best = planner, tracker, chooser, best
        self._states: dict[Track, _TrackState] = {}
        self._time: float | None = None
        self._latest: dict[Track, AlignedFace] = {}
        self._speculative: dict[Track, SpeculativeGain] = {}
        self.static_tracks: set[int] = set()
        """The tracks that neither moved nor faded in the last frame."""

    def start_speculative_gains(
        self, runner: AppearanceRunner, photo: Photo, time: float, cores: int
    ) -> None:
        """Starts each face's speculative gain. Call it before the tracker gets the frame.

        The tracker needs one of the `cores` for each face. The rest run gains in the background.
        """
        for track, aligned in self._latest.items():
            if not self._states[track].filter.is_stale(time):
                self._speculative[track] = SpeculativeGain(
                    runner,
                    self._planner.appearance,
                    aligned._replace(photo=photo),
                    track.motion.predict_roi(time).centre - track.motion.roi.centre,
                    in_background=len(self._speculative) + len(self._latest) < cores,
                )

    def __call__(self, runner: AppearanceRunner, photo: Photo, time: float) -> list[Face]:
        is_first, seconds = self._time is None, 0.0 if self._time is None else time - self._time
        self._time, self.static_tracks = time, set()
        self._states = {
            # A cut hides the start of an edit, so only a face that enters later fades in.
            track: self._states.get(track) or _TrackState(float(is_first), time)
            for track in self._tracker.tracks
        }
        visible = [track for track in self._states if not track.hidden]
        faces = {
            track: self._update_level(track, photo, time, seconds, is_first) for track in visible
        }
        wanted = {
            track: self._aligned_face(track, face, photo, len(faces), seconds)
            for track, face in faces.items()
            if not face.skipped
        }

        speculative, self._speculative, self._latest = self._speculative, {}, {}
        rest = []
        for track, aligned in wanted.items():
            if (prepared := speculative.get(track)) and prepared.matches(aligned):
                faces[track] = self._with_edit(faces[track], track, aligned, prepared.gain.result)
            else:
                rest.append(track)
        for batch in runner.run_appearance(self._planner.appearance, [wanted[t] for t in rest]):
            for index, result in batch.items():
                track, output = rest[index], None
                aligned = wanted[track]
                if aligned.output is None:
                    output = self._filter_output(faces[track], track, aligned, result, seconds)
                    aligned = aligned._replace(output=output)
                gain = partial(result.gain, photo.threads, output)
                faces[track] = self._with_edit(faces[track], track, aligned, gain)
        return sorted(faces.values(), key=lambda face: face.index)

    def _update_level(
        self, track: Track, photo: Photo, time: float, seconds: float, is_first: bool
    ) -> Face:
        """Moves the track's level towards what the policy allows. Returns its face and reason."""
        state = self._states[track]
        if time - state.time > max(MAX_PREDICTED_GAP, seconds):  # A shorter gap keeps the state.
            state = self._states[track] = _TrackState(0.0, time)
        found = FoundFace(track.number, track.observation, track.alignment, photo.size)
        face, before, person = describe(found), state.level, self._chooser.people.by_track[track]
        refusal = self._chooser.refusal(face, person)
        step = 1.0 if is_first else seconds / FADE_TIME
        if refusal and (refusal == Reason.UNRECOGNISED or state.person is not person):
            step = 1  # A fade would leave the edit on the wrong person for a while.
        share, reason = policy.allowance(
            found,
            self._tracker.min_face,
            refusal=refusal,
            was_retouched=before > 0 and step < 1,
            is_lost=track.missing,
        )
        state.level = min(max(share, before - step), before + step)
        state.reason = reason or state.reason
        if track.motion.is_static and abs(state.level - before) < MAX_STATIC_LEVEL_CHANGE:
            self.static_tracks.add(track.number)
        sliders, choice_reason = self._chooser.sliders_for(track.number, person)
        state.time, state.person = time, person
        state.excluded = refusal is not None or not any(sliders.factors)
        if state.level == 0:
            state.filter, choice_reason = TemporalFilter(), None
        fade_reason = state.reason if state.level < 1 else None
        return policy.marked(face, Allowance(state.level, choice_reason or fade_reason))

    def _aligned_face(
        self, track: Track, face: Face, photo: Photo, face_count: int, seconds: float
    ) -> AlignedFace:
        """Its `output` is the filtered one of earlier frames, or None if the network must run."""
        state = self._states[track]
        state.fine = policy.gets_fine_gain(face, face_count, best=self._best, had_it=state.fine)
        state.smoothed_clear = min(state.smoothed_clear + seconds / WARP_RECOVERY_TIME, state.clear)
        output = state.filter.predict(
            track.alignment,
            track.thumbnail,
            state.time,
            seconds,
            ran_detector=self._tracker.ran_detector,
            covered=state.clear < 1,
        )
        return AlignedFace(photo, track.alignment, state.fine, self._best, state.level, output)

    def _filter_output(
        self,
        face: Face,
        track: Track,
        aligned: AlignedFace,
        result: AppearanceResult,
        seconds: float,
    ) -> NetworkOutput:
        """Gives a new network output to the temporal filter, and returns the filtered output."""
        state, geometry = self._states[track], self._planner.geometry
        request = self._planner.warp_request(face, aligned, result)
        state.has_warp = request is not None
        state.clear = 0 if track.missing else policy.clear_share(result.covered)
        state.smoothed_clear = min(state.smoothed_clear, state.clear)
        share = policy.shape_allowance(face.pose, state.smoothed_clear).share

        def offsets() -> Floats:
            if geometry is None or request is None or share == 0:
                return warp_maps.NO_OFFSETS
            ((to_mesh, mesh),) = geometry([request])
            return warp_maps.as_map(aligned.alignment, to_mesh, mesh * share)

        return state.filter.update(
            result.output, offsets, aligned, track.thumbnail, state.time, seconds
        )

    def _with_edit(
        self, face: Face, track: Track, aligned: AlignedFace, gain: Callable[[], Gain | DeviceGain]
    ) -> Face:
        state, reduced = self._states[track], face.reduced
        self._latest[track] = aligned
        warp = warp_maps.as_mesh(aligned.alignment, state.filter.offsets * state.level)
        if state.has_warp and reduced is None:
            reduced = policy.shape_allowance(face.pose, state.smoothed_clear).reason
        edit = make_edit(aligned.alignment.to_crop, warp, gain().download())
        # An excluded person who is hidden behind this face may show on any side of it.
        lost = (t for t, other in self._states.items() if t.hidden and other.excluded)
        if any(are_near(face.landmarks, other.motion.points) for other in lost):
            edit, reduced = confined(edit, face), reduced or Reason.COVERED
        return replace(face, edit=host_edit(edit), reduced=reduced)
