"""Applies `faces` and `per_face` to people, whatever their current track numbers.

A face whose identity is uncertain gets the lowest sliders of all the people who it may be.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from fagans_fast.base.checks import check_number
from fagans_fast.options import SLIDERS, FaceChoice, PerFace, Sliders
from fagans_fast.retouch.edit import Face, Reason
from fagans_fast.stream.people import Person, PersonRegistry
from fagans_fast.stream.tracking import Track


def _checked_numbers(name: str, numbers: object) -> frozenset[int]:
    """Accepts numbers that are not in use, since such a track may appear later."""
    if not isinstance(numbers, Iterable) or isinstance(numbers, str | bytes):
        raise TypeError(f"{name} must list track numbers, such as [0, 2], not {numbers!r}")
    listed = list(numbers)
    for number in listed:
        check_number(f"a track number in {name}", number, 0, whole=True)
    return frozenset(listed)


def _min_sliders(sliders: Iterable[Sliders]) -> Sliders:
    listed = list(sliders)
    return Sliders(**{name: min(each[name] for each in listed) for name in SLIDERS})


class FaceChooser:
    def __init__(self, faces: FaceChoice) -> None:
        self._function = faces if callable(faces) else None
        self._chosen_numbers = (
            None if faces is None or callable(faces) else _checked_numbers("faces", faces)
        )
        self._rejected: set[int] = set()
        """Track numbers for which the `faces` function has returned False."""
        self._per_face: dict[int, dict[str, float]] = {}
        self._sliders = Sliders()
        self.people = PersonRegistry()

    def __bool__(self) -> bool:
        """Whether any option depends on a face's identity."""
        return (
            bool(self._per_face) or self._function is not None or self._chosen_numbers is not None
        )

    def adjust(self, per_face: PerFace, sliders: Mapping[str, float]) -> None:
        checked = Sliders(**{**self._sliders, **sliders})
        if per_face is not None:
            if not isinstance(per_face, Mapping):
                raise TypeError(f"per_face must map track numbers to sliders, not {per_face!r}")
            for number in _checked_numbers("per_face", per_face):
                checked.changed(per_face[number])
            for track in self.people.by_track:
                new, old = (each.get(track.number, {}) for each in (per_face, self._per_face))
                if new and new != old:  # The caller means the face that has this number now.
                    switched_on = 0 < new.get("strength", 0) != old.get("strength")
                    self.people.assign(track, resolve_identity=switched_on)
            self._per_face = {number: dict(entry) for number, entry in per_face.items()}
        self._sliders = checked

    def reset(self) -> None:
        if not self:  # Or someone who opted out could return under a chosen number.
            self.people = PersonRegistry()

    def update(self, tracks: Sequence[Track], *, numbers_known: bool) -> None:
        """Call once for each frame.

        `numbers_known` is true for a file: the caller has seen its track numbers in an earlier run.
        """
        self.people.update(tracks)
        for track in self.people.new_tracks:
            chosen = track.number in (self._chosen_numbers or ()) or track.number in self._per_face
            self.people.by_track[track].trusted |= chosen and (
                numbers_known or track.caller_numbered
            )

    def refusal(self, face: Face, person: Person) -> Reason | None:
        """Why the caller's choice excludes this face, or None."""
        if not self:
            return None
        if (listed := self._chosen_numbers) is not None:
            if not person.numbers & listed:
                return Reason.UNRECOGNISED if face.index in listed else Reason.NOT_CHOSEN
            if not all(
                other.first_and_latest and other.numbers & listed for other in person.may_be
            ):
                return Reason.UNRECOGNISED
        if (function := self._function) is not None:
            if not function(face):
                self._rejected.add(face.index)
                return Reason.NOT_CHOSEN
            if self._rejects_as_any_of(function, face, [person]):
                return Reason.NOT_CHOSEN
            if self._rejects_as_any_of(
                function, face, [*person.may_be, *self.people.possible_successors(person)]
            ):
                return Reason.UNRECOGNISED
        sliders, reason = self.sliders_for(face.index, person)
        return None if any(sliders.factors) else reason

    def sliders_for(self, number: int, person: Person) -> tuple[Sliders, Reason | None]:
        """The face's sliders, and the reason if they are lower than those set for its number."""
        if not self._per_face:
            return self._sliders, None
        requested, own = (
            self._sliders_of_numbers({number}),
            self._sliders_of_numbers(person.numbers | {number}),
        )
        later = [
            p for p in self.people.possible_successors(person) if p.numbers & self._per_face.keys()
        ]
        others = [other.numbers for other in (*person.may_be, *later)]
        if not person.numbers:
            others.append(set())  # It may be a stranger.
        lowest = _min_sliders([own, *map(self._sliders_of_numbers, others)])
        if all(a >= b for a, b in zip(lowest.factors, requested.factors, strict=True)):
            return lowest, None
        return lowest, Reason.NOT_CHOSEN if lowest == own else Reason.UNRECOGNISED

    def _sliders_of_numbers(self, numbers: set[int]) -> Sliders:
        entries = [entry for number, entry in self._per_face.items() if number in numbers]
        return _min_sliders(map(self._sliders.changed, entries)) if entries else self._sliders

    def _rejects_as_any_of(
        self, function: Callable[[Face], bool], face: Face, people: Iterable[Person]
    ) -> bool:
        """Whether the function rejects the face under any rejected number of these people.

        The function may decide by `face.index`, so it is called again with each such number.
        """
        for number in (number for person in people for number in self._rejected & person.numbers):
            if not function(replace(face, index=number)):
                return True
            self._rejected.discard(number)
        return False
