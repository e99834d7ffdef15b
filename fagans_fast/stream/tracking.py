"""Follows each face from frame to frame, under one number."""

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
from fagans_fast.stream.motion import Motion, eased, roi_around
from fagans_fast.stream.redetection import Redetector

LOST = 0.5
"""Below this presence, the mesh's points are guesses."""
# In seconds.
PURSUIT = 0.5  # A missing face is traced where it should be, and after that left to the patrol.
MEMORY = 3.0  # If it comes back within this, it keeps its number.
CHECK_EVERY = 0.5  # The mesh can cling to what is no face, so the detector has to agree.
DOUBT = 1.2  # A face that it has not seen for this long is missing.
LEARNING = 1.0  # Of what a face looks like.

OVERLAP = 0.3
"""Faces whose centres are nearer than this share of their two sizes hide each other."""
SAME_PERSON = 0.12
"""The `unlikeness` below which a face is known again, wherever it comes back."""
STILL_THERE = 0.4
"""The `correlation` above which a face that the mesh has lost is still partly in view."""


@dataclass(eq=False)
class Track:
    number: int
    motion: Motion
    detection: Detection
    presence: float
    alignment: Alignment
    thumbnail: Floats
    """In the latest frame that showed it."""
    portrait: Floats
    """Its thumbnails, averaged."""
    checked: float
    confirmed: float
    missing: bool = False
    """The landmarks are from an earlier frame."""
    hidden: bool = False
    """Missing, and nothing like it is where it was."""
    named: bool = False
    """In this frame, the caller gave the number."""

    @property
    def observation(self) -> Observation:
        landmarks = Landmarks(self.motion.points, self.presence, self.motion.roi)
        return Observation(landmarks, self.detection)


def overlap(one: Roi, other: Roi) -> bool:
    return abs(one.centre - other.centre) < OVERLAP * (one.side + other.side)


@dataclass
class Tracker:
    """For one shot. Its searches are generators, like those of `faces`."""

    finder: FaceFinder
    numbers: Iterator[int]
    min_face: float | None
    tracks: list[Track] = field(default_factory=list)
    busy: bool = False
    """Whether the last frame took a detector, so that other work had better wait."""
    _redetector: Redetector | None = None

    def look(self, photo: Photo, time: float) -> Search[None]:
        self._forget(time)
        if self._redetector is not None:
            return (yield from self._pursue(photo, time, self._redetector))
        self._redetector = Redetector(photo, self.min_face, time)
        if self.tracks:  # So far, the caller has given the landmarks.
            yield from self._pursue(photo, time, self._redetector)
        taken = [track.motion.roi for track in self._in_sight()]
        for found in (yield from self.finder.search(photo, min_face=self.min_face, best=True)):
            if not any(overlap(found.roi, roi) for roi in taken):
                self._welcome(photo, time, found.observation)

    def _pursue(self, photo: Photo, time: float, redetector: Redetector) -> Search[None]:
        pursued = [t for t in self.tracks if not t.missing or time - t.motion.time < PURSUIT]
        alert = not self.tracks or any(track.missing for track in self.tracks)
        scans = redetector.due(time, alert=alert)
        traces = [LandmarkRequest(track.motion.expected(time)) for track in pursued]
        answers = yield Requests([*traces, *scans])
        detections = [seen for scan in answers[len(traces) :] for seen in scan]
        self.busy = bool(scans)

        found: dict[Track, Landmarks] = {}
        for track, landmarks in zip(pursued, answers, strict=False):
            if settled := (yield from self._settle(track, landmarks, time)):
                found[track] = settled
        self._drop_hidden(photo, found)
        if any(not track.missing and track not in found for track in pursued):
            detections += (yield Requests([redetector.whole]))[0]  # It may only have jumped.
        for track in self.tracks:
            if track in found:
                self._follow(track, photo, time, found[track])
            else:
                self._miss(track, photo, track in pursued)
        yield from self._examine(detections, photo, time, redetector)

    def take(
        self, photo: Photo, time: float, given: Sequence[Floats] | Mapping[int, Floats]
    ) -> None:
        """In place of `look`: the caller's landmarks, by the caller's numbers or by none."""
        self._forget(time)
        self.busy = False
        free = list(self.tracks)
        numbered = list(given.items() if isinstance(given, Mapping) else enumerate(given))
        faces = [Landmarks(points, 1.0, roi_around(points)) for _, points in numbered]
        if named := isinstance(given, Mapping):
            by_number = {track.number: track for track in free}
            matches = [by_number.get(number) for number, _ in numbered]
        else:
            matches = self._recognise(photo, time, faces, free)
        for (number, _), landmarks, track in zip(numbered, faces, matches, strict=True):
            if track is None:
                seen = Observation(landmarks, Detection(landmarks.roi, 1))
                track = self._add(photo, time, seen, number if named else None)
            else:
                free.remove(track)
                self._follow(track, photo, time, landmarks)
                track.confirmed = time
            track.named = named
        for track in free:
            self._miss(track, photo, time - track.motion.time < PURSUIT)

    def _forget(self, time: float) -> None:
        self.tracks = [track for track in self.tracks if time - track.motion.time <= MEMORY]
        for track in self.tracks:
            track.named = False

    def _settle(self, track: Track, landmarks: Landmarks, time: float) -> Search[Landmarks | None]:
        """From the first trace of a frame to landmarks that can be trusted, if there are any."""
        expected = track.motion.expected(time)
        if landmarks.presence >= LOST and not landmarks.roi.is_close_to(expected, 0.15):
            landmarks = yield from refine_landmarks(landmarks.roi, best=False)
        lost = landmarks.presence < LOST
        if lost or track.missing or (not self.busy and time - track.checked >= CHECK_EVERY):
            seen = yield from detect_close_up(expected if lost else landmarks.roi)
            self.busy, track.checked = True, time
            if seen.score > 0:
                track.detection, track.confirmed = seen, time
            if lost and seen.score >= MIN_CONFIRMED:
                landmarks = yield from refine_landmarks(seen.roi, best=False)
        trusted = landmarks.presence >= LOST and track.checked - track.confirmed < DOUBT
        return landmarks if trusted else None

    def _drop_hidden(self, photo: Photo, found: dict[Track, Landmarks]) -> None:
        """Where two people cross, both meshes land on the one in front. It stays that one's."""
        for pair in combinations(list(found), 2):
            if all(t in found for t in pair) and overlap(*(found[t].roi for t in pair)):
                behind = max(
                    pair,
                    key=lambda t: thumbnails.unlikeness(t.portrait, self._see(photo, found[t])),
                )
                del found[behind]

    def _see(self, photo: Photo, landmarks: Landmarks) -> Floats:
        return thumbnails.thumbnail(photo, self.finder.template.align(landmarks.points))

    def _follow(self, track: Track, photo: Photo, time: float, landmarks: Landmarks) -> None:
        seconds = time - track.motion.time
        track.motion.follow(landmarks.points, time)
        track.alignment = self.finder.template.align(track.motion.points)
        track.thumbnail = thumbnails.thumbnail(photo, track.alignment)
        track.presence, track.missing, track.hidden = landmarks.presence, False, False
        near = track.motion.roi.scaled(2)
        if not any(overlap(near, t.motion.roi) for t in self._in_sight() if t is not track):
            track.portrait = track.portrait + eased(seconds, LEARNING) * (
                track.thumbnail - track.portrait
            )

    def _miss(self, track: Track, photo: Photo, recent: bool) -> None:
        track.missing, track.hidden = True, True
        others = (other.motion.roi for other in self._in_sight())
        if recent and not any(overlap(track.motion.roi, other) for other in others):
            there = thumbnails.thumbnail(photo, track.alignment)
            if thumbnails.correlation(there, track.thumbnail) > STILL_THERE:
                track.thumbnail, track.hidden = there, False

    def _in_sight(self) -> list[Track]:
        return [track for track in self.tracks if not track.missing]

    def _examine(
        self, detections: list[Detection], photo: Photo, time: float, redetector: Redetector
    ) -> Search[None]:
        def is_taken(roi: Roi) -> bool:
            return any(overlap(roi, track.motion.roi) for track in self._in_sight())

        for detection in detections:
            roi = detection.roi
            # A face that is coming out from behind something deserves another look.
            awaited = any(overlap(roi.scaled(3), t.motion.roi) for t in self.tracks if t.missing)
            if is_taken(roi) or (redetector.has_rejected(roi) and not awaited):
                continue
            seen = yield from confirm(roi, best=False)
            if seen is None:
                redetector.reject(roi, time)
            elif seen.landmarks.presence >= LOST and not is_taken(seen.landmarks.roi):
                self._welcome(photo, time, seen)

    def _welcome(self, photo: Photo, time: float, seen: Observation) -> None:
        missing = [track for track in self.tracks if track.missing]
        if track := self._recognise(photo, time, [seen.landmarks], missing)[0]:
            track.motion, track.detection = Motion(seen.landmarks.points, time), seen.detection
            track.checked = track.confirmed = time
            self._follow(track, photo, time, seen.landmarks)
        else:
            self._add(photo, time, seen)

    def _recognise(
        self, photo: Photo, time: float, faces: Sequence[Landmarks], among: list[Track]
    ) -> list[Track | None]:
        """For each face, the track that is where it is or looks like it, and best of all both."""
        costs: dict[tuple[int, Track], float] = {}
        for place, landmarks in enumerate(faces if among else ()):
            looks, roi = self._see(photo, landmarks), landmarks.roi
            for track in among:
                away = abs(track.motion.expected(time).centre - roi.centre) / roi.side
                unlike = thumbnails.unlikeness(track.portrait, looks) / SAME_PERSON
                if min(away, unlike) < 1:
                    costs[place, track] = unlike + min(away, 2) / 2
        matches: list[Track | None] = [None] * len(faces)
        # The best pairs go first, so that the faces' order does not matter.
        for place, track in sorted(costs, key=costs.__getitem__):
            if matches[place] is None and track not in matches:
                matches[place] = track
        return matches

    def _add(
        self, photo: Photo, time: float, seen: Observation, number: int | None = None
    ) -> Track:
        points, presence = seen.landmarks.points, seen.landmarks.presence
        if number is None:
            taken = {track.number for track in self.tracks}
            number = next(fresh for fresh in self.numbers if fresh not in taken)
        alignment = self.finder.template.align(points)
        looks = thumbnails.thumbnail(photo, alignment)
        motion = Motion(points, time)
        self.tracks.append(
            Track(number, motion, seen.detection, presence, alignment, looks, looks, time, time)
        )
        return self.tracks[-1]
