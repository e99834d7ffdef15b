"""What each person gets. A face gets no more than anyone would whom it may be."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from fagans_fast.base.checks import check_number
from fagans_fast.options import SLIDERS, FaceChoice, PerFace, Sliders
from fagans_fast.retouch.edit import Face, Reason
from fagans_fast.stream.people import People, Person
from fagans_fast.stream.tracking import Track


def _checked_numbers(name: str, numbers: object) -> frozenset[int]:
    """Any may turn up later, so none is wrong for naming no face."""
    if not isinstance(numbers, Iterable) or isinstance(numbers, str | bytes):
        raise TypeError(f"{name} must list track numbers, such as [0, 2], not {numbers!r}")
    listed = list(numbers)
    for number in listed:
        check_number(f"a track number in {name}", number, 0, whole=True)
    return frozenset(listed)


def _least(sliders: Iterable[Sliders]) -> Sliders:
    listed = list(sliders)
    return Sliders(**{name: min(each[name] for each in listed) for name in SLIDERS})


class Choice:
    def __init__(self, faces: FaceChoice) -> None:
        self._function = faces if callable(faces) else None
        self._listed = (
            None if faces is None or callable(faces) else _checked_numbers("faces", faces)
        )
        self._refused: set[int] = set()
        """The numbers under which the function has said no."""
        self._per_face: dict[int, dict[str, float]] = {}
        self._sliders = Sliders()
        self.people = People()

    def __bool__(self) -> bool:
        """Whether it matters who is who."""
        return bool(self._per_face) or self._function is not None or self._listed is not None

    def adjust(self, per_face: PerFace, sliders: Mapping[str, float]) -> None:
        checked = Sliders(**{**self._sliders, **sliders})
        if per_face is not None:
            if not isinstance(per_face, Mapping):
                raise TypeError(f"per_face must map track numbers to sliders, not {per_face!r}")
            for number in _checked_numbers("per_face", per_face):
                checked.changed(per_face[number])
            for track in self.people.shown:
                new, old = (each.get(track.number, {}) for each in (per_face, self._per_face))
                if new and new != old:  # The caller means the face that has this number now.
                    switched_on = 0 < new.get("strength", 0) != old.get("strength")
                    self.people.assign(track, settle=switched_on)
            self._per_face = {number: dict(entry) for number, entry in per_face.items()}
        self._sliders = checked

    def reset(self) -> None:
        if not self:  # Otherwise whoever opted out could come back under another number.
            self.people = People()

    def follow(self, tracks: Sequence[Track], *, rehearsed: bool) -> None:
        """Takes every frame's tracks. A file is `rehearsed`: an earlier run showed its numbers."""
        self.people.follow(tracks)
        for track in self.people.newcomers:
            chosen = track.number in (self._listed or ()) or track.number in self._per_face
            self.people.shown[track].foreseen |= chosen and (rehearsed or track.named)

    def refusal(self, face: Face, person: Person) -> Reason | None:
        """Why the face is to have no edit at all."""
        if not self:
            return None
        if (listed := self._listed) is not None:
            if not person.numbers & listed:
                return Reason.UNRECOGNISED if face.index in listed else Reason.NOT_CHOSEN
            if not all(other.ends and other.numbers & listed for other in person.doubts):
                return Reason.UNRECOGNISED
        if (function := self._function) is not None:
            if not function(face):
                self._refused.add(face.index)
                return Reason.NOT_CHOSEN
            if self._refuses(function, face, [person]):
                return Reason.NOT_CHOSEN
            if self._refuses(function, face, [*person.doubts, *self.people.successors(person)]):
                return Reason.UNRECOGNISED
        sliders, reason = self.allowance(face.index, person)
        return None if any(sliders.factors) else reason

    def allowance(self, number: int, person: Person) -> tuple[Sliders, Reason | None]:
        """The face's sliders, and why they give less than its number alone would get."""
        if not self._per_face:
            return self._sliders, None
        asked, own = self._of({number}), self._of(person.numbers | {number})
        later = [p for p in self.people.successors(person) if p.numbers & self._per_face.keys()]
        others = [other.numbers for other in (*person.doubts, *later)]
        if not person.numbers:
            others.append(set())  # It may be a stranger.
        least = _least([own, *map(self._of, others)])
        if all(a >= b for a, b in zip(least.factors, asked.factors, strict=True)):
            return least, None
        return least, Reason.NOT_CHOSEN if least == own else Reason.UNRECOGNISED

    def _of(self, numbers: set[int]) -> Sliders:
        entries = [entry for number, entry in self._per_face.items() if number in numbers]
        return _least(map(self._sliders.changed, entries)) if entries else self._sliders

    def _refuses(
        self, function: Callable[[Face], bool], face: Face, people: Iterable[Person]
    ) -> bool:
        """A function may go by the number, so it is asked under those that it has refused."""
        for number in (number for person in people for number in self._refused & person.numbers):
            if not function(replace(face, index=number)):
                return True
            self._refused.discard(number)
        return False
