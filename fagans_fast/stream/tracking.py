"""Tracks faces from frame to frame within a shot, and gives each track a number."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from fagans_fast.base.arrays import Floats
from fagans_fast.faces.alignment import Alignment
from fagans_fast.faces.confirmation import (
    MIN_CONFIRMED,
    Observation,
    confirm,
    detect_close_up,
    refine_landmarks,
)
from fagans_fast.faces.detector import Detection
from fagans_fast.faces.finder import FaceFinder
from fagans_fast.faces.landmarker import Landmarks
from fagans_fast.faces.requests import LandmarkRequest, Requests, Search
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.stream import thumbnails
from fagans_fast.stream.motion import Motion, roi_around, smoothing_weight
from fagans_fast.stream.redetection import Redetector

MIN_PRESENCE = 0.5
"""Below this, the landmark network's points are unreliable."""
# In seconds.
MAX_PREDICTED_GAP = 0.5  # Landmarks are tried at a missing face's predicted position for this long.
MAX_TRACK_GAP = 3.0  # A face that returns within this keeps its number.
CHECK_INTERVAL = 0.5  # The landmarks can lock on to a non-face, so the detector checks them.
MAX_UNCONFIRMED = 1.2  # A face that the detector has not confirmed for this long is missing.
THUMBNAIL_TIME_CONSTANT = 1.0  # Of a track's mean thumbnail.

OVERLAP = 0.3
"""Two faces overlap if their centres are nearer than this share of the sum of their sizes."""
MAX_MATCH_DIFFERENCE = 0.12
"""Below this `mean_difference`, a face matches a track wherever it reappears."""
MIN_VISIBLE_CORRELATION = 0.4
"""Above this `correlation`, a face whose landmarks were lost is still partly visible."""


@dataclass(eq=False)
class Track:
    number: int
    motion: Motion
    detection: Detection
    presence: float
    alignment: Alignment
    thumbnail: Floats
    """From the latest frame in which the face was visible."""
    mean_thumbnail: Floats
    checked_at: float
    """When the detector last checked the face."""
    confirmed_at: float
    """When it last found it."""
    missing: bool = False
    """The landmarks are from an earlier frame."""
    hidden: bool = False
    """Missing, and its last position no longer looks like it."""
    caller_numbered: bool = False
    """In this frame, the caller gave the number."""

    @property
    def observation(self) -> Observation:
        landmarks = Landmarks(self.motion.points, self.presence, self.motion.roi)
        return Observation(landmarks, self.detection)


def overlap(one: Roi, other: Roi) -> bool:
    return abs(one.centre - other.centre) < OVERLAP * (one.side + other.side)


@dataclass
class Tracker:
    """Tracks the faces of one shot. Its searches yield network requests, like `FaceFinder`'s."""

    finder: FaceFinder
    numbers: Iterator[int]
    min_face: float | None
    tracks: list[Track] = field(default_factory=list)
    ran_detector: bool = False
    """Whether this frame ran the detector. If so, other periodic work is postponed."""
    _redetector: Redetector | None = None

    def search(self, photo: Photo, time: float) -> Search[None]:
        """Updates the tracks for a frame. The first call runs a full search."""
        self._drop_expired(time)
        if self._redetector is not None:
            return (yield from self._track_frame(photo, time, self._redetector))
        self._redetector = Redetector(photo, self.min_face, time)
        if self.tracks:  # So far, the caller has given the landmarks.
            yield from self._track_frame(photo, time, self._redetector)
        taken = [track.motion.roi for track in self._visible_tracks()]
        for found in (yield from self.finder.search(photo, min_face=self.min_face, best=True)):
            if not any(overlap(found.roi, roi) for roi in taken):
                self._resume_or_add(photo, time, found.observation)

    def _track_frame(self, photo: Photo, time: float, redetector: Redetector) -> Search[None]:
        active = [
            t for t in self.tracks if not t.missing or time - t.motion.time < MAX_PREDICTED_GAP
        ]
        urgent = not self.tracks or any(track.missing for track in self.tracks)
        detection_requests = redetector.due(time, urgent=urgent)
        landmark_requests = [LandmarkRequest(track.motion.predict_roi(time)) for track in active]
        results = yield Requests([*landmark_requests, *detection_requests])
        detections = [
            detection for result in results[len(landmark_requests) :] for detection in result
        ]
        self.ran_detector = bool(detection_requests)

        found: dict[Track, Landmarks] = {}
        for track, landmarks in zip(active, results, strict=False):
            if verified := (yield from self._verify_landmarks(track, landmarks, time)):
                found[track] = verified
        self._drop_hidden(photo, found)
        if any(not track.missing and track not in found for track in active):
            detections += (yield Requests([redetector.whole_frame]))[0]  # It may only have jumped.
        for track in self.tracks:
            if track in found:
                self._update_track(track, photo, time, found[track])
            else:
                self._mark_missing(track, photo, track in active)
        yield from self._confirm_detections(detections, photo, time, redetector)

    def use_landmarks(
        self, photo: Photo, time: float, given: Sequence[Floats] | Mapping[int, Floats]
    ) -> None:
        """Updates the tracks from the caller's landmarks: a list, or a mapping by track number."""
        self._drop_expired(time)
        self.ran_detector = False
        free = list(self.tracks)
        numbered = list(given.items() if isinstance(given, Mapping) else enumerate(given))
        faces = [Landmarks(points, 1.0, roi_around(points)) for _, points in numbered]
        if caller_numbered := isinstance(given, Mapping):
            by_number = {track.number: track for track in free}
            matches = [by_number.get(number) for number, _ in numbered]
        else:
            matches = self._match_tracks(photo, time, faces, free)
        for (number, _), landmarks, track in zip(numbered, faces, matches, strict=True):
            if track is None:
                observation = Observation(landmarks, Detection(landmarks.roi, 1))
                track = self._add_track(
                    photo, time, observation, number if caller_numbered else None
                )
            else:
                free.remove(track)
                self._update_track(track, photo, time, landmarks)
                track.confirmed_at = time
            track.caller_numbered = caller_numbered
        for track in free:
            self._mark_missing(track, photo, time - track.motion.time < MAX_PREDICTED_GAP)

    def _drop_expired(self, time: float) -> None:
        self.tracks = [track for track in self.tracks if time - track.motion.time <= MAX_TRACK_GAP]
        for track in self.tracks:
            track.caller_numbered = False

    def _verify_landmarks(
        self, track: Track, landmarks: Landmarks, time: float
    ) -> Search[Landmarks | None]:
        """Refines a track's landmarks, and checks them with the detector. None if unreliable."""
        expected = track.motion.predict_roi(time)
        if landmarks.presence >= MIN_PRESENCE and not landmarks.roi.is_close_to(expected, 0.15):
            landmarks = yield from refine_landmarks(landmarks.roi, best=False)
        lost = landmarks.presence < MIN_PRESENCE
        check_due = not self.ran_detector and time - track.checked_at >= CHECK_INTERVAL
        if lost or track.missing or check_due:
            detection = yield from detect_close_up(expected if lost else landmarks.roi)
            self.ran_detector, track.checked_at = True, time
            if detection.score > 0:
                track.detection, track.confirmed_at = detection, time
            if lost and detection.score >= MIN_CONFIRMED:
                landmarks = yield from refine_landmarks(detection.roi, best=False)
        confirmed = track.checked_at - track.confirmed_at < MAX_UNCONFIRMED
        return landmarks if landmarks.presence >= MIN_PRESENCE and confirmed else None

    def _drop_hidden(self, photo: Photo, found: dict[Track, Landmarks]) -> None:
        """When two people cross, both tracks land on the front face. Keeps the better match."""
        for pair in combinations(list(found), 2):
            if all(t in found for t in pair) and overlap(*(found[t].roi for t in pair)):
                behind = max(
                    pair,
                    key=lambda t: thumbnails.mean_difference(
                        t.mean_thumbnail, self._thumbnail_at(photo, found[t])
                    ),
                )
                del found[behind]

    def _thumbnail_at(self, photo: Photo, landmarks: Landmarks) -> Floats:
        return thumbnails.thumbnail(photo, self.finder.template.align(landmarks.points))

    def _update_track(self, track: Track, photo: Photo, time: float, landmarks: Landmarks) -> None:
        seconds = time - track.motion.time
        track.motion.update(landmarks.points, time)
        track.alignment = self.finder.template.align(track.motion.points)
        track.thumbnail = thumbnails.thumbnail(photo, track.alignment)
        track.presence, track.missing, track.hidden = landmarks.presence, False, False
        near = track.motion.roi.scaled(2)
        if not any(overlap(near, t.motion.roi) for t in self._visible_tracks() if t is not track):
            mean, weight = track.mean_thumbnail, smoothing_weight(seconds, THUMBNAIL_TIME_CONSTANT)
            track.mean_thumbnail = mean + weight * (track.thumbnail - mean)

    def _mark_missing(self, track: Track, photo: Photo, recent: bool) -> None:
        track.missing, track.hidden = True, True
        others = (other.motion.roi for other in self._visible_tracks())
        if recent and not any(overlap(track.motion.roi, other) for other in others):
            current = thumbnails.thumbnail(photo, track.alignment)
            if thumbnails.correlation(current, track.thumbnail) > MIN_VISIBLE_CORRELATION:
                track.thumbnail, track.hidden = current, False

    def _visible_tracks(self) -> list[Track]:
        return [track for track in self.tracks if not track.missing]

    def _confirm_detections(
        self, detections: list[Detection], photo: Photo, time: float, redetector: Redetector
    ) -> Search[None]:
        def is_taken(roi: Roi) -> bool:
            return any(overlap(roi, track.motion.roi) for track in self._visible_tracks())

        for detection in detections:
            roi = detection.roi
            # Near a missing face, retry a rejected region: the face may be reappearing.
            near_missing = any(
                overlap(roi.scaled(3), t.motion.roi) for t in self.tracks if t.missing
            )
            if is_taken(roi) or (redetector.has_rejected(roi) and not near_missing):
                continue
            observation = yield from confirm(roi, best=False)
            if observation is None:
                redetector.reject(roi, time)
            elif observation.landmarks.presence >= MIN_PRESENCE and not is_taken(
                observation.landmarks.roi
            ):
                self._resume_or_add(photo, time, observation)

    def _resume_or_add(self, photo: Photo, time: float, observation: Observation) -> None:
        """Resumes the missing track that matches the face, or starts a new one."""
        missing = [track for track in self.tracks if track.missing]
        if track := self._match_tracks(photo, time, [observation.landmarks], missing)[0]:
            track.motion, track.detection = (
                Motion(observation.landmarks.points, time),
                observation.detection,
            )
            track.checked_at = track.confirmed_at = time
            self._update_track(track, photo, time, observation.landmarks)
        else:
            self._add_track(photo, time, observation)

    def _match_tracks(
        self, photo: Photo, time: float, faces: Sequence[Landmarks], among: list[Track]
    ) -> list[Track | None]:
        """For each face, the track that matches its position or its thumbnail, at best both."""
        costs: dict[tuple[int, Track], float] = {}
        for index, landmarks in enumerate(faces if among else ()):
            thumbnail, roi = self._thumbnail_at(photo, landmarks), landmarks.roi
            for track in among:
                distance = abs(track.motion.predict_roi(time).centre - roi.centre) / roi.side
                difference = (
                    thumbnails.mean_difference(track.mean_thumbnail, thumbnail)
                    / MAX_MATCH_DIFFERENCE
                )
                if min(distance, difference) < 1:
                    costs[index, track] = difference + min(distance, 2) / 2
        matches: list[Track | None] = [None] * len(faces)
        # The best pairs go first, so that the faces' order does not matter.
        for index, track in sorted(costs, key=costs.__getitem__):
            if matches[index] is None and track not in matches:
                matches[index] = track
        return matches

    def _add_track(
        self, photo: Photo, time: float, observation: Observation, number: int | None = None
    ) -> Track:
        points, presence = observation.landmarks.points, observation.landmarks.presence
        if number is None:
            taken = {track.number for track in self.tracks}
            number = next(fresh for fresh in self.numbers if fresh not in taken)
        alignment = self.finder.template.align(points)
        thumbnail = thumbnails.thumbnail(photo, alignment)
        motion = Motion(points, time)
        self.tracks.append(
            Track(
                number,
                motion,
                observation.detection,
                presence,
                alignment,
                thumbnail,
                thumbnail,
                time,
                time,
            )
        )
        return self.tracks[-1]
