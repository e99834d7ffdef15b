"""Who each tracked face is, or may be. A track follows a place, and can slip to another person.

Looks can show that two faces are one person's, but never that they are not: light and pose change
a thumbnail more than the person does. Only being in sight at once tells two people apart.
"""

from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fagans_fast.base.arrays import Floats
from fagans_fast.stream import thumbnails
from fagans_fast.stream.tracking import Track, overlap

# As `thumbnails.differences`. Among 50 people of the London set, under one light, no two came below
# 0.054, and each stayed within 0.044 of their own photo when it was scaled, moved and made noisy.
PLAINLY_SAME = 0.045
NEW_VIEW = 0.025
# As `thumbnails.least_change`, from one frame to the next. None of 52 people of the London set came
# below it in another's exact place. Hands, speech and turns seldom pass it, even at 10 frames a
# second. It does not grow with the time between frames, since strangers differ no more for that.
GOING_ON = 0.058
VIEWS, REMEMBERED = 12, 32
"""Of each person, and of people. Those who left longest ago can no longer be recognised."""
RETRY = 4
"""In frames. A face in doubt is compared with everyone this often."""


@dataclass(eq=False)
class Person:
    numbers: set[int]
    """Those that are surely theirs. None, if they have come by another's track."""
    maybe: set["Person"] = field(default_factory=set)
    """Earlier people, any of whom this may be."""
    views: deque[Floats] = field(default_factory=lambda: deque(maxlen=VIEWS))
    """Glimpses that differ, without the first and the latest."""
    ends: list[Floats] = field(default_factory=list)
    """The first thumbnail and the latest."""
    named: bool = False
    """The caller's landmarks came under their number."""
    foreseen: bool = False
    """The caller chose their number knowing whose it would be."""

    @property
    def doubts(self) -> Collection["Person"]:
        return () if self.foreseen else self.maybe

    def resembles(self, thumbnail: Floats) -> bool:
        seen = [*self.ends, *self.views]
        return bool(seen and thumbnails.differences(np.array(seen), thumbnail).min() < PLAINLY_SAME)


class People:
    """For a whole stream, across its cuts."""

    def __init__(self) -> None:
        self.shown: dict[Track, Person] = {}
        self.newcomers: list[Track] = []
        """The last frame's tracks whose numbers had not been used before."""
        self._forgotten = Person(set())
        self._known: list[Person] = []
        self._frames = 0

    def follow(self, tracks: Sequence[Track]) -> None:
        """Takes every frame's tracks in turn. It may give a person's number back to them."""
        before, self.shown, self.newcomers = self.shown, {}, []
        self._frames += 1
        # Where two people cross, either's track may stay on the one in front.
        lost = [track.motion.roi for track in before if track.hidden]
        earlier, doubted = [*self._known], []
        for track in tracks:
            if track.hidden:
                continue
            crossed = any(overlap(track.motion.roi, roi) for roi in lost)
            if (person := before.get(track)) and not crossed and self._goes_on(person, track):
                self.shown[track] = person
                if self._frames % RETRY == 0:
                    doubted.append(track)
            else:
                self.shown[track] = self._arrival(track, earlier)
                doubted.append(track)
        if doubted := [track for track in doubted if self.shown[track].maybe]:
            self._tell_apart()
            self._recognise(doubted, tracks)
            self._tell_apart()
        for track, person in self.shown.items():
            if not (track.missing and person.ends):
                self._learn(person, track)
        self._forget()

    def successors(self, person: Person) -> list[Person]:
        """Later people who may be this one."""
        return [other for other in self._known if person in other.doubts]

    def assign(self, track: Track, *, settle: bool) -> None:
        """Makes the track's number its person's own. To `settle` is to end all doubt about them."""
        person = self.shown[track]
        if person not in self._known:
            self._known.append(person)
        person.numbers.add(track.number)
        if settle:
            person.maybe.clear()
            for other in self._known:
                other.maybe.discard(person)

    def _goes_on(self, person: Person, track: Track) -> bool:
        thumbnail = track.thumbnail
        sudden = thumbnails.differences(person.ends[-1], thumbnail) >= PLAINLY_SAME
        if sudden:
            if thumbnails.least_change(person.ends[-1], thumbnail, track.alignment) >= GOING_ON:
                return False
        elif self._frames % RETRY:  # A dissolve changes little in any one frame.
            return True
        return not any(
            _are_distinct(person, other)
            and other.resembles(thumbnail)
            and thumbnails.differences(other.ends[0], person.ends[0]) >= PLAINLY_SAME  # Not a twin.
            for other in self._known
            if other is not person
        )

    def _arrival(self, track: Track, earlier: Sequence[Person]) -> Person:
        everyone = {*earlier, *[self._forgotten] * bool(self._forgotten.numbers)}
        owner = next((person for person in everyone if track.number in person.numbers), None)
        if owner is None:
            self.newcomers.append(track)
            self._known.append(Person({track.number}, everyone))
            return self._known[-1]
        if track.named and owner.named:
            alike = [person for person in earlier if person.resembles(track.thumbnail)]
            if owner in alike or not any(_are_distinct(owner, other) for other in alike):
                return owner
        return Person(set(), everyone)

    def _tell_apart(self) -> None:
        in_sight = [(t.motion.roi, p) for t, p in self.shown.items() if not t.missing]
        for roi, person in in_sight:
            if person.maybe:
                person.maybe -= {other for at, other in in_sight if not overlap(roi, at)}

    def _recognise(self, doubted: Iterable[Track], tracks: Sequence[Track]) -> None:
        matches = {
            track: [other for other in self.shown[track].maybe if other.resembles(track.thumbnail)]
            for track in doubted
        }
        claimed = [person for alike in matches.values() for person in alike]
        for track, alike in matches.items():
            rivals = any(_are_distinct(a, b) for a in alike for b in alike if a is not b)
            if not alike or rivals or any(claimed.count(person) > 1 for person in alike):
                continue
            person = min(alike, key=lambda each: len(each.maybe & {*alike}))
            for other in {self.shown[track], *alike} - {person}:
                self._merge(other, person)
            if track.number not in person.numbers and not track.named:
                _renumber(track, max(person.numbers), tracks)

    def _merge(self, other: Person, person: Person) -> None:
        person.numbers |= other.numbers
        if person is not self._forgotten:
            person.views.extend(other.ends[-1:])
            person.foreseen |= other.foreseen
        self._known = [known for known in self._known if known is not other]
        self.shown = {t: person if shown is other else shown for t, shown in self.shown.items()}
        for each in (*self._known, *self.shown.values()):
            if other in each.maybe:
                each.maybe = (each.maybe | {person}) - {other, each}

    def _learn(self, person: Person, track: Track) -> None:
        thumbnail = track.thumbnail
        if self._frames % RETRY == 0 and person.ends:
            views = np.array([person.ends[0], *person.views])
            if thumbnails.differences(views, thumbnail).min() > NEW_VIEW:
                person.views.append(thumbnail)
        person.ends = [(person.ends or [thumbnail])[0], thumbnail]
        person.named |= track.named and track.number in person.numbers

    def _forget(self) -> None:
        shown = {*self.shown.values()}
        self._known.sort(key=shown.__contains__)
        for person in self._known[:-REMEMBERED]:
            if person not in shown:
                self._merge(person, self._forgotten)


def _are_distinct(one: Person, other: Person) -> bool:
    return one not in other.maybe and other not in one.maybe


def _renumber(track: Track, number: int, tracks: Sequence[Track]) -> None:
    for other in tracks:
        if other.number == number:
            other.number = track.number
    track.number = number
