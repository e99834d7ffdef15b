"""Re-identification: keeps a record of which person each track is, or may be.

A track follows a position, so it can switch to another person. Similar thumbnails show that two
faces are the same person. Different thumbnails do not show the opposite, because light and pose
change a thumbnail more than identity does. Two people are known to be distinct only once they have
been visible at the same time.
"""

from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fagans_fast.base.arrays import Floats
from fagans_fast.stream import thumbnails
from fagans_fast.stream.tracking import Track, overlap

# A limit on `thumbnails.distances`. Among 50 people of the London set, under one light, no pair
# was below 0.054, and each stayed within 0.044 of their own photo after scaling, shifting and
# noise.
MAX_MATCH_DISTANCE = 0.045
MIN_VIEW_DISTANCE = 0.025
# A limit on `thumbnails.lower_quartile_change` between consecutive frames. None of 52 people of the
# London set was below it when put in another's exact position. Hands, speech and head turns seldom
# exceed it, even at 10 frames a second. It does not grow with the time between frames, because the
# difference between two people does not either.
MAX_FRAME_CHANGE = 0.058
MAX_VIEWS, MAX_PEOPLE = 12, 32
"""Thumbnails for each person, and people. Those who left longest ago are forgotten first."""
MATCH_INTERVAL = 4
"""In frames: how often a face of uncertain identity is compared with everyone."""


@dataclass(eq=False)
class Person:
    numbers: set[int]
    """The track numbers known to be theirs. Empty if they appeared on another person's track."""
    candidates: set["Person"] = field(default_factory=set)
    """Earlier people who may be the same person."""
    views: deque[Floats] = field(default_factory=lambda: deque(maxlen=MAX_VIEWS))
    """Distinct thumbnails, besides the first and the latest."""
    first_and_latest: list[Floats] = field(default_factory=list)
    caller_numbered: bool = False
    """The caller has passed landmarks under one of their numbers."""
    trusted: bool = False
    """The caller chose their number knowing who would get it, so `candidates` is ignored."""

    @property
    def may_be(self) -> Collection["Person"]:
        return () if self.trusted else self.candidates

    def resembles(self, thumbnail: Floats) -> bool:
        stored = [*self.first_and_latest, *self.views]
        return bool(
            stored and thumbnails.distances(np.array(stored), thumbnail).min() < MAX_MATCH_DISTANCE
        )


class PersonRegistry:
    """The people of a whole stream, across its cuts."""

    def __init__(self) -> None:
        self.by_track: dict[Track, Person] = {}
        """The person on each track that is not hidden."""
        self.new_tracks: list[Track] = []
        """The last frame's tracks whose numbers had not been used before."""
        self._forgotten = Person(set())
        """Stands for everyone who was dropped from `_known`."""
        self._known: list[Person] = []
        self._frame_count = 0

    def update(self, tracks: Sequence[Track]) -> None:
        """Call once for each frame. The track of a recognised person gets their old number back."""
        before, self.by_track, self.new_tracks = self.by_track, {}, []
        self._frame_count += 1
        # When two people cross, either track may end up on the one in front.
        lost = [track.motion.roi for track in before if track.hidden]
        earlier, uncertain = [*self._known], []
        for track in tracks:
            if track.hidden:
                continue
            crossed = any(overlap(track.motion.roi, roi) for roi in lost)
            person = before.get(track)
            if person and not crossed and self._is_same_person(person, track):
                self.by_track[track] = person
                if self._frame_count % MATCH_INTERVAL == 0:
                    uncertain.append(track)
            else:
                self.by_track[track] = self._person_for(track, earlier)
                uncertain.append(track)
        if uncertain := [track for track in uncertain if self.by_track[track].candidates]:
            self._mark_distinct()
            self._recognise(uncertain, tracks)
            self._mark_distinct()
        for track, person in self.by_track.items():
            if not (track.missing and person.first_and_latest):
                self._store_thumbnail(person, track)
        self._forget_oldest()

    def possible_successors(self, person: Person) -> list[Person]:
        """Later people who may be this one."""
        return [other for other in self._known if person in other.may_be]

    def assign(self, track: Track, *, resolve_identity: bool) -> None:
        """Gives the track's number to its person. `resolve_identity` ends all uncertainty too."""
        person = self.by_track[track]
        if person not in self._known:
            self._known.append(person)
        person.numbers.add(track.number)
        if resolve_identity:
            person.candidates.clear()
            for other in self._known:
                other.candidates.discard(person)

    def _is_same_person(self, person: Person, track: Track) -> bool:
        """Whether the track still shows the person that it showed in the last frame."""
        thumbnail, (first, latest) = track.thumbnail, person.first_and_latest
        if thumbnails.distances(latest, thumbnail) >= MAX_MATCH_DISTANCE:
            change = thumbnails.lower_quartile_change(latest, thumbnail, track.alignment)
            if change >= MAX_FRAME_CHANGE:
                return False
        elif self._frame_count % MATCH_INTERVAL:  # A dissolve changes little in any one frame.
            return True
        return not any(
            _are_distinct(person, other)
            and other.resembles(thumbnail)
            # They did not look alike from the start, as twins do.
            and thumbnails.distances(other.first_and_latest[0], first) >= MAX_MATCH_DISTANCE
            for other in self._known
            if other is not person
        )

    def _person_for(self, track: Track, earlier: Sequence[Person]) -> Person:
        """The person for a track that is new, has reappeared, or may have switched person."""
        everyone = {*earlier, *[self._forgotten] * bool(self._forgotten.numbers)}
        owner = next((person for person in everyone if track.number in person.numbers), None)
        if owner is None:
            self.new_tracks.append(track)
            self._known.append(Person({track.number}, everyone))
            return self._known[-1]
        if track.caller_numbered and owner.caller_numbered:
            alike = [person for person in earlier if person.resembles(track.thumbnail)]
            if owner in alike or not any(_are_distinct(owner, other) for other in alike):
                return owner
        return Person(set(), everyone)

    def _mark_distinct(self) -> None:
        """Marks people who are visible at the same time as distinct."""
        visible = [(t.motion.roi, p) for t, p in self.by_track.items() if not t.missing]
        for roi, person in visible:
            if person.candidates:
                person.candidates -= {other for at, other in visible if not overlap(roi, at)}

    def _recognise(self, uncertain: Iterable[Track], tracks: Sequence[Track]) -> None:
        """Merges each uncertain person into an earlier one, if the match is unambiguous."""
        matches = {
            track: [
                other
                for other in self.by_track[track].candidates
                if other.resembles(track.thumbnail)
            ]
            for track in uncertain
        }
        claimed = [person for alike in matches.values() for person in alike]
        for track, alike in matches.items():
            rivals = any(_are_distinct(a, b) for a in alike for b in alike if a is not b)
            if not alike or rivals or any(claimed.count(person) > 1 for person in alike):
                continue
            person = min(alike, key=lambda each: len(each.candidates & {*alike}))
            for other in {self.by_track[track], *alike} - {person}:
                self._merge(other, person)
            if track.number not in person.numbers and not track.caller_numbered:
                _renumber(track, max(person.numbers), tracks)

    def _merge(self, other: Person, person: Person) -> None:
        person.numbers |= other.numbers
        if person is not self._forgotten:
            person.views.extend(other.first_and_latest[-1:])
            person.trusted |= other.trusted
        self._known = [known for known in self._known if known is not other]
        self.by_track = {t: person if old is other else old for t, old in self.by_track.items()}
        for each in (*self._known, *self.by_track.values()):
            if other in each.candidates:
                each.candidates = (each.candidates | {person}) - {other, each}

    def _store_thumbnail(self, person: Person, track: Track) -> None:
        thumbnail = track.thumbnail
        if self._frame_count % MATCH_INTERVAL == 0 and person.first_and_latest:
            views = np.array([person.first_and_latest[0], *person.views])
            if thumbnails.distances(views, thumbnail).min() > MIN_VIEW_DISTANCE:
                person.views.append(thumbnail)
        person.first_and_latest = [(person.first_and_latest or [thumbnail])[0], thumbnail]
        person.caller_numbered |= track.caller_numbered and track.number in person.numbers

    def _forget_oldest(self) -> None:
        present = {*self.by_track.values()}
        self._known.sort(key=present.__contains__)
        for person in self._known[:-MAX_PEOPLE]:
            if person not in present:
                self._merge(person, self._forgotten)


def _are_distinct(one: Person, other: Person) -> bool:
    return one not in other.candidates and other not in one.candidates


def _renumber(track: Track, number: int, tracks: Sequence[Track]) -> None:
    for other in tracks:
        if other.number == number:
            other.number = track.number
    track.number = number
