"""`faces` and `per_face` follow the person, and a face that is not recognised is left alone."""

from functools import cache
from itertools import count

import numpy as np
import pytest
from skimage.transform import estimate_transform, warp

from fagans_fast import Enhancer, Reason
from fagans_fast.stream import Stream, people
from tests.support.footage import (
    RATE,
    compose_heads,
    read_clip,
    read_rgb,
    run_stream,
    shifted,
    small,
    write_video,
)
from tests.support.photos import london, london_people, needs_shared, resized, with_grain
from tests.support.samples import fagans

LEFT, RIGHT, WIDTH = 0, 240, 480
OFF = {0: {"strength": 0}}
CHOICES = {
    "per_face": {"per_face": OFF},
    "list": {"faces": [1]},
    "function": {"faces": lambda face: face.index != 0},
}
every_choice = pytest.mark.parametrize("choice", CHOICES.values(), ids=CHOICES)


@cache
def head(name):
    """Ann opts out. Under another light the stream does not recognise her."""
    return {
        "ann": small(),
        "bea": (small()[:, ::-1] * (0.6, 0.5, 0.45)).astype(np.uint8),
        "relit ann": (small() * np.linspace(0.4, 1, 240)[:, None] ** 2).astype(np.uint8),
    }[name]


@cache
def landmarks(name, x):
    (face,) = Enhancer(model="classic", device="cpu").plan(scene((name, x)))
    return face.landmarks


def scene(*placements):
    return compose_heads(*[(head(name), x) for name, x in placements], width=WIDTH)


BOTH, SWAPPED = (("ann", LEFT), ("bea", RIGHT)), (("bea", LEFT), ("ann", RIGHT))


class CheckedStream:
    """A stream that fails the test if any frame changes Ann."""

    def __init__(self, enhancer, **options):
        self.stream, self.time = Stream(enhancer, **options), 0.0

    def __call__(self, placements, frames=1, *, step=1 / RATE, scale=1, given=None):
        """Returns the names of those who are retouched in the last frame."""
        frame = resized(scene(*placements), scale)
        for _ in range(frames):
            self.time += step
            change = self.stream(frame, self.time, landmarks=given) != frame
            change = resized(change.astype("f"), 1 / scale) > 0.5
            changed = {name for name, x in placements if change[80:160, x + 95 : x + 145].any()}
            assert not any("ann" in name for name in changed)
        return changed

    @property
    def numbers(self):
        return [face.index for face in sorted(self.stream.faces, key=lambda face: face.box)]


def landmarks_of(placements):
    return [landmarks(*placement) for placement in placements]


@every_choice
def test_landmarks_may_be_given_or_found_and_in_any_order(enhancer, choice):
    play = CheckedStream(enhancer, **choice)
    for each in (
        landmarks_of(BOTH),
        None,
        landmarks_of(BOTH)[::-1],
        dict(enumerate(landmarks_of(BOTH))),
        None,
    ):
        assert play(BOTH, 2, given=each) == {"bea"}
        assert play.numbers == [0, 1]


def test_a_new_face_listed_first_does_not_take_an_existing_track(enhancer):
    stream, twins = Stream(enhancer), (("ann", RIGHT), ("ann", LEFT))
    stream(scene(*twins), 0, landmarks=landmarks_of(twins[1:]))
    stream(scene(*twins), 0.03, landmarks=landmarks_of(twins))
    assert [face.box[0] < RIGHT for face in stream.faces] == [True, False]


@every_choice
def test_the_callers_numbers_may_be_mixed_up_or_new(enhancer, choice):
    play, (ann, bea) = CheckedStream(enhancer, **choice), landmarks_of(BOTH)
    for each in ({0: ann, 1: bea}, {1: ann, 0: bea}, {5: ann, 1: bea}):
        play(BOTH, 2, given=each)
    assert play(BOTH, 2, given={5: ann, 1: bea}) == {"bea"}


def test_the_callers_own_number_is_trusted_in_any_light(enhancer):
    stream = Stream(enhancer, faces=[4])
    for time, (number, name) in enumerate([(3, "bea"), (4, "ann"), (4, "relit ann")]):
        stream(scene((name, LEFT)), 5 * time, landmarks={number: landmarks(name, LEFT)})
        assert (stream.faces[0].edit is not None) == (number == 4)


@every_choice
def test_a_choice_survives_any_timestamp_size_and_reset(enhancer, choice):
    play = CheckedStream(enhancer, **choice)
    for step in (0.03, -0.01, 0, 0.03, -0.2):
        assert play(BOTH, step=step) == {"bea"}
        assert play.numbers == [0, 1]
    assert play(BOTH, step=-9) == play(SWAPPED, step=60) == play(BOTH, scale=1.5) == {"bea"}
    play.stream.reset()
    assert play(SWAPPED) == {"bea"}


@every_choice
def test_people_who_swap_places_keep_their_numbers(enhancer, choice, monkeypatch):
    monkeypatch.setattr("fagans_fast.stream.cuts.MIN_CHANGE", 9)
    play = CheckedStream(enhancer, **choice)
    play(BOTH, 2)
    assert play(SWAPPED, 4) == {"bea"}
    assert play.numbers == [1, 0]


@every_choice
@pytest.mark.parametrize("absence", [1, 5])
def test_a_face_that_may_be_an_absent_excluded_person_is_left_alone(enhancer, choice, absence):
    play = CheckedStream(enhancer, **choice)
    play(BOTH)
    play(BOTH[1:], absence, step=0.9)
    assert play((("relit ann", LEFT), BOTH[1]), 3, step=0.3) == {"bea"}
    face, _ = sorted(play.stream.faces, key=lambda face: face.box)
    assert face.index == 0 or face.skipped in (Reason.UNRECOGNISED, Reason.NOT_CHOSEN)


def test_a_stranger_does_not_inherit_a_chosen_track(enhancer, monkeypatch):
    monkeypatch.setattr("fagans_fast.stream.cuts.MIN_CHANGE", 9)
    play = CheckedStream(enhancer, faces=[0])
    assert play([("bea", LEFT)], 2) == {"bea"}
    play([("ann", LEFT)], 2)
    assert play.stream.faces[0].skipped == Reason.UNRECOGNISED
    assert play([("bea", LEFT)], 4) == {"bea"}


def test_a_dissolve_to_an_excluded_person_ends_the_edit(enhancer):
    play, (ann, bea) = (
        CheckedStream(enhancer, per_face=OFF),
        (scene((name, LEFT)) for name, _ in BOTH),
    )
    play(BOTH)
    assert play([("bea", LEFT)], step=9) == {"bea"}
    for number, share in enumerate(np.linspace(0, 1, 30)):
        play.stream((bea + share * (ann.astype("f") - bea)).astype(np.uint8), 9.1 + number / RATE)
    play.time = 10.1
    play([("ann", LEFT)])


def test_an_uncertain_face_gets_the_lower_sliders_until_both_people_are_visible(enhancer):
    stream, frame = Stream(enhancer, per_face={0: {"geometry": 0, "skin": 0.5}}), scene(BOTH[1])
    stream(scene(BOTH[0]), 0)
    assert np.array_equal(stream(frame, 9), Stream(enhancer, geometry=0, skin=0.5)(frame, 0))
    assert stream.faces[0].reduced == Reason.UNRECOGNISED
    for time in np.arange(9.3, 12, 0.3):
        stream(scene(*BOTH), time)
    assert max(stream.faces, key=lambda face: face.box).reduced is None


def test_a_later_choice_covers_earlier_people_and_a_new_strength_resolves_the_identity(enhancer):
    stream = Stream(enhancer)
    stream(scene(("relit ann", LEFT)), 0)
    stream(scene(("ann", LEFT)), 9)
    stream.adjust(per_face={1: {"strength": 0}})
    frame = scene(("relit ann", LEFT))
    assert np.array_equal(stream(frame, 18), frame)
    (face,) = stream.faces
    assert face.skipped == Reason.UNRECOGNISED
    stream.adjust(per_face={1: {"strength": 0}, face.index: {"strength": 1}})
    assert not np.array_equal(stream(frame, 18.5), frame)


def test_a_forgotten_person_is_still_left_alone(enhancer, monkeypatch):
    monkeypatch.setattr(people, "MAX_PEOPLE", 1)
    play = CheckedStream(enhancer, per_face=OFF)
    for placements in (BOTH, BOTH[1:], BOTH[:1]):
        play(placements, step=9)
    assert play.stream.faces[0].skipped == Reason.UNRECOGNISED


@pytest.mark.parametrize("front", ["ann", "bea", "twin"])
def test_the_choice_holds_while_two_people_cross(enhancer, front):
    stream, other = Stream(enhancer, per_face=OFF), "ann" if front == "twin" else "bea"
    y, x = np.indices((256, WIDTH))
    for number, place in enumerate([*range(20, 221, 12), 220, 220, 220]):
        placements = [("ann", place), (other, 240 - place)][:: -1 if front == "ann" else 1]
        frame = scene(*placements)
        change = (stream(frame, number / 15) != frame).any(2)
        seen = np.hypot((x - 120 - place) / 42, (y - 120) / 50) < 1
        if front != "ann":
            seen &= np.hypot((x - 360 + place) / 63, (y - 118) / 89) > 1
        assert not change[seen].any(), place
    assert change[:, :240].any() == (front != "twin")


def test_faces_on_a_video_hold_across_a_cut(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = [scene(*BOTH)] * 2 + [scene(("bea", 10), ("ann", 200))] * 2
    write_video("a.mkv", frames, codec="ffv1")
    for number in (1, 2):  # Bea's track before the cut, and after it.
        assert fagans(f"a.mkv -o {number}.mkv --faces {number}") == 0
        change = read_rgb(f"{number}.mkv") != read_rgb("a.mkv")
        assert change[2:, :, :200].any((1, 2, 3)).all()
        assert not change[:2, :, :240].any()
        assert not change[2:, :, 240:].any()


@needs_shared
@pytest.mark.parametrize(("name", "every"), [("asl_bird.mkv", 1), ("asl_want.mkv", 3)])
def test_a_chosen_face_stays_chosen_under_a_moving_hand(name, every):
    stream = Stream(Enhancer(model="classic", device="cpu"), faces=[0])
    for number, frame in zip(count(0, every), read_clip(name)[::every]):
        stream(frame, number / RATE)
        assert stream.faces[0].edit


@needs_shared
@pytest.mark.parametrize("first", range(0, 50, 10))
def test_real_people_under_one_light_are_not_mixed_up(enhancer, first):
    one, other = (
        shifted(resized(london(person), 0.22), -28, -30, (240, 256))
        for person in london_people()[first : first + 2]
    )
    scenes = [
        compose_heads((a, LEFT), (b, RIGHT), width=WIDTH) for a, b in [(one, other), (other, one)]
    ]
    frames = [with_grain(scenes[number > 1], 2, number) for number in range(6)]
    changes, _ = run_stream(Stream(enhancer, per_face=OFF), frames)
    assert not changes[:2, :, :240].any()
    assert not changes[2:, :, 240:].any()
    assert changes[-1, :, :240].any()


@needs_shared
@pytest.mark.parametrize("rate", [10, 25])
@pytest.mark.parametrize(
    ("view", "pair"),
    [
        ("neutral_front", ("091", "107")),
        ("smiling_front", ("069", "141")),
        ("neutral_left_3quarter", ("001", "005")),
    ],
)
def test_a_lookalike_in_the_exact_place_is_left_alone(enhancer, view, pair, rate, monkeypatch):
    monkeypatch.setattr("fagans_fast.stream.cuts.MIN_CHANGE", 9)
    chosen, stranger = (resized(london(person, view), 0.22) for person in pair)
    here, there = (enhancer.plan(each)[0].landmarks[:, :2] for each in (chosen, stranger))
    stranger = warp(stranger, estimate_transform("similarity", here, there), preserve_range=True)
    stream = Stream(enhancer, faces=[0])
    assert not np.array_equal(stream(chosen, 0), chosen)
    for number in range(1, 6):
        frame = with_grain(stranger, 2, number)
        assert np.array_equal(stream(frame, number / rate), frame)
