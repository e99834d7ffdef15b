"""Streams: no flicker, no lag, and the same edit in every pixel format."""

import runpy
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import fagans_fast
from fagans_fast import Reason
from fagans_fast.backends.cpu import CpuSession
from fagans_fast.faces.networks import FaceNetworks
from fagans_fast.faces.requests import DetectionRequest
from fagans_fast.stream import Stream
from tests.support import cuda
from tests.support.footage import (
    RATE,
    compose_heads,
    flicker,
    nv12,
    read_clip,
    read_rgb,
    run_stream,
    shifted,
    small,
    swaying,
    write_video,
)
from tests.support.photos import london, london_people, needs_shared, portrait, resized, with_grain

FACE = np.s_[:, 70:170, 85:155]


def numbers(faces):
    return [[face.index for face in frame] for frame in faces]


def amounts(changes):
    return abs(changes).mean((1, 2, 3))


def noisy(count, image=None):
    return [with_grain(small() if image is None else image, 2, seed) for seed in range(count)]


def test_the_first_frame_gets_the_edit_of_a_photo_without_delay(enhancer):
    expected = enhancer(portrait(), quality="fast").astype(int) - portrait()
    (change,), ((face,),) = run_stream(Stream(enhancer), [portrait()])
    assert (face.index, face.skipped, face.reduced) == (0, None, None)
    assert abs(change - expected).mean() < 0.1 * abs(expected).mean()


def test_a_static_face_does_not_flicker(enhancer):
    frames = noisy(30)
    as_photos = np.array([enhancer(frame, quality="fast") for frame in frames], "f") - frames
    changes, _ = run_stream(Stream(enhancer), frames)
    assert flicker(changes) < flicker(as_photos) / 4
    assert abs(changes[-1] - as_photos.mean(0)).mean() < 0.3 * abs(as_photos.mean(0)).mean()


def test_the_landmarks_and_the_warp_of_a_static_face_do_not_jitter(enhancer):
    frames = noisy(20)
    _, faces = run_stream(Stream(enhancer), frames)
    as_photos = [enhancer.plan(frame, quality="fast") for frame in frames]
    for measure in (lambda face: face.landmarks, lambda face: abs(face.edit.mesh).sum()):
        ours, theirs = (
            flicker([measure(face) for (face,) in run[5:]]) for run in (faces, as_photos)
        )
        assert ours < theirs / 3


@pytest.mark.parametrize("gap", ["dropped", "black", "hidden"])
def test_the_edit_does_not_jump_after_a_gap(enhancer, gap):
    frames, stream = noisy(20, compose_heads((small(), 0))), Stream(enhancer)
    before, _ = run_stream(stream, frames[:12])
    if gap != "dropped":
        blank = frames[0].copy()
        blank[np.s_[:] if gap == "black" else np.s_[50:190, 70:170]] = 0 if gap == "black" else 150
        during, _ = run_stream(stream, [blank] * 3, 12)
        assert not during.any()
    after, faces = run_stream(stream, frames[15:], 15)
    assert amounts(after) == pytest.approx([amounts(before)[-1]] * 5, rel=0.15)
    assert gap == "black" or numbers(faces) == [[0]] * 5


def test_a_cut_or_a_seek_restarts_the_tracks(enhancer):
    other = np.roll(small()[:, ::-1], 40, axis=1)
    stream, fresh = Stream(enhancer), Stream(enhancer)(other, 0)
    run_stream(stream, swaying(4))
    assert np.array_equal(stream(other, 4 / RATE), fresh)
    assert stream.faces[0].index == 1
    assert np.array_equal(stream(other, -5), fresh)
    assert stream.faces[0].index == 2
    stream.reset()
    assert np.array_equal(stream(other, -4.9), fresh)
    assert stream.faces[0].index == 0
    assert stream(portrait(), -4.8).shape == portrait().shape


def test_a_change_of_light_is_no_cut(enhancer):
    frames = [small(), small(), (0.6 * small()).astype(np.uint8), small()]
    assert numbers(run_stream(Stream(enhancer), frames)[1]) == [[0]] * 4


def test_the_edit_keeps_up_with_a_fast_pan(enhancer):
    """Up to a fifth of the face's width a frame, from rest and back to it."""
    places = 120 * (1 - np.cos(np.linspace(0, np.pi, 20)))
    _, faces = run_stream(Stream(enhancer), [compose_heads((small(), x)) for x in places])
    assert numbers(faces) == [[0]] * 20
    centres = np.array([face.landmarks[:, 0].mean() for (face,) in faces]) - places
    width = faces[0][0].box[2] - faces[0][0].box[0]
    assert abs(centres - np.median(centres)).max() < 0.01 * width


def test_a_face_fades_in_as_it_enters_and_out_as_it_leaves(enhancer):
    path = [*range(-200, 0, 10), *[0] * 20, *range(0, -200, -5)]
    changes, faces = run_stream(
        Stream(enhancer), [compose_heads((small(), x), width=240 * 4) for x in path]
    )
    strength = amounts(changes) / amounts(changes).max()
    assert (strength[0], strength[-1]) == (0, 0)
    assert strength[38] > 0.8
    assert abs(np.diff(strength)).max() < 0.3
    assert {face.index for frame in faces for face in frame} == {0}


def test_a_small_newcomer_is_found_while_another_is_tracked(enhancer):
    one = np.pad(compose_heads((small(), 0)), ((0, 150), (0, 0), (0, 0)), "edge")
    both = one.copy()
    both[270:398, 560:680] = resized(compose_heads((small(), 0), width=240), 0.5)
    stream, seen = Stream(enhancer), []
    for number in range(20):
        stream(both if number else one, number / 8)
        seen.append(len(stream.faces))
    assert (seen[0], seen[-1]) == (1, 2)


@pytest.mark.parametrize("speed", [6, 16])
def test_people_keep_their_tracks_when_they_cross(enhancer, speed):
    darker = (small()[:, ::-1] * (0.6, 0.5, 0.45)).astype(np.uint8)
    places = [*range(100, 380, speed), 380, 380, 380]
    frames = [compose_heads((darker, 480 - x), (small(), x)) for x in places]
    _, faces = run_stream(Stream(enhancer), frames)
    assert {face.index for frame in faces for face in frame} == {0, 1}
    for x, frame in zip(places, faces, strict=True):
        assert frame[0].index == 0
        assert frame[0].landmarks[:, 0].mean() == pytest.approx(x + 120, abs=8)
    assert faces[-1][1].landmarks[:, 0].mean() == pytest.approx(220, abs=8)


def test_most_frames_run_neither_a_detector_nor_the_appearance_network(enhancer, monkeypatch):
    stream, detector_runs, network_runs = Stream(enhancer), [], []
    stream(small(), -1 / RATE)
    answer, run_appearance = FaceNetworks._answer, CpuSession.run_appearance
    monkeypatch.setattr(
        FaceNetworks,
        "_answer",
        lambda *a: detector_runs.append(isinstance(a[-1], DetectionRequest)) or answer(*a),
    )
    monkeypatch.setattr(
        CpuSession,
        "run_appearance",
        lambda *a: network_runs.extend(not face.output for face in a[-1]) or run_appearance(*a),
    )
    run_stream(stream, swaying(30))
    assert 2 <= sum(detector_runs) <= 6
    assert 2 <= sum(network_runs) <= 6


@needs_shared
def test_a_hand_crossing_the_chin_is_left_alone_and_nothing_jumps(enhancer):
    """As photos, frames 11, 12, 41 and 42 take its blur for skin, and 15 and 16 lose the face."""
    changes, faces = run_stream(
        Stream(enhancer), [f[:240, 200:440] for f in read_clip("asl_bird.mkv")]
    )
    assert numbers(faces) == [[0]] * len(faces)
    assert all(face.edit for (face,) in faces)
    assert faces[25][0].reduced == Reason.COVERED
    hands = {11: (135, 108), 12: (130, 108), 41: (122, 115), 42: (128, 118)}
    for number, (y, x) in (hands | dict.fromkeys(range(17, 37), (104, 112))).items():
        assert abs(changes[number, y : y + 12, x : x + 14]).mean() < 0.5, number
    brow = amounts(changes[:, 62:72, 90:110])
    assert brow.min() > 0.5
    assert abs(np.diff(brow)).max() < 0.4 * brow.mean()


def test_a_drawn_hand_crossing_the_chin_is_neither_smoothed_nor_bent(enhancer):
    skin, stream = small()[125:135, 95:105].mean((0, 1)), Stream(enhancer)
    fingers = skin * (0.85 + 0.15 * np.sin(np.arange(44) / 1.5))[:, None, None]
    hand = with_grain(fingers.repeat(70, axis=1), 3)
    (whole,), _ = run_stream(stream, [small()])
    brow = [abs(whole[75:95, 95:145]).mean()]
    for number, x in enumerate(range(0, 160, 8), 1):
        frame = small().copy()
        frame[146:190, x : x + 70] = hand
        (change,), _ = run_stream(stream, [frame], number)
        assert abs(change[152:184, x + 6 : x + 64]).mean() < 0.5
        brow.append(abs(change[75:95, 95:145]).mean())
    assert abs(np.diff(brow)).max() < 0.25 * brow[0]
    assert min(brow) > 0.3 * brow[0]


@needs_shared
def test_speech_and_blinks_keep_their_shape(enhancer):
    def openings(frame):
        points = enhancer.plan(frame, quality="fast")[0].landmarks[:, :2]
        return [np.linalg.norm(points[a] - points[b]) for a, b in ((13, 14), (159, 145), (61, 291))]

    frames, stream = read_clip("grid_brbk7n.mpg")[14:36], Stream(enhancer)
    outputs = [stream(frame, number / 25) for number, frame in enumerate(frames)]
    before, after = (np.array([*map(openings, clip[::2])]) for clip in (frames, outputs))
    assert (np.ptp(before, axis=0) > 2).all()
    assert abs(after - before).mean(0).max() < 0.01 * stream.faces[0].size


@needs_shared
def test_a_cut_to_another_person_on_the_same_background_gives_their_own_edit(enhancer):
    one, other = (resized(london(person), 0.3) for person in london_people()[:2])
    changes, _ = run_stream(Stream(enhancer), [one] * 3 + [other])
    (own,), _ = run_stream(Stream(enhancer), [other])
    assert abs(changes[-1] - own).mean() < 0.5 * abs(own).mean()


@pytest.mark.parametrize("format", ["nv12", "p010"])
def test_yuv_gets_the_edit_that_rgb_gets(enhancer, format):
    frames = [nv12(frame) for frame in swaying(3)]
    rgb = [cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12) for frame in frames]
    expected = run_stream(Stream(enhancer), rgb)[0][-1]
    if format == "p010":
        frames = [frame.astype(np.uint16) << 8 for frame in frames]
    change = run_stream(Stream(enhancer, format=format), frames)[0][-1]
    if format == "p010":
        assert not (change % 64).any()
        assert (change % 256).any()
        change /= 256
    assert not change[:20].any()
    assert not change[256:266].any()
    luma = expected @ (0.299, 0.587, 0.114)
    red = (expected[..., 0] - luma).reshape(128, 2, 120, 2).mean((1, 3))
    assert abs(change[:256] - luma * 219 / 255).mean() < 0.25 * abs(luma).mean()
    assert np.corrcoef(change[256:, 1::2].ravel(), red.ravel())[0, 1] > 0.7


def test_a_frame_may_be_bgr_two_padded_planes_or_retouched_in_place(enhancer):
    expected = Stream(enhancer)(small(), 0)
    assert np.array_equal(
        Stream(enhancer, format="bgr")(small()[..., ::-1], 0)[..., ::-1], expected
    )
    frame = nv12(small())
    expected = Stream(enhancer, format="nv12")(frame, 0)
    assert np.array_equal(frame, nv12(small()))
    padded = np.pad(frame, ((0, 0), (0, 16)))
    planes = padded[:256, :240], padded[256:, :240]
    result = Stream(enhancer, format="nv12")(planes, 0, out=planes)
    assert result[0] is planes[0]
    assert np.array_equal(np.vstack(planes), expected)


def test_the_callers_landmarks_replace_the_search(enhancer, monkeypatch):
    (face,) = enhancer.plan(small(), quality="fast")
    expected = Stream(enhancer)(small(), 0)
    monkeypatch.setattr(CpuSession, "run_searches", None)
    stream = Stream(enhancer)
    out = stream(small(), 0, landmarks={7: np.vstack([face.landmarks, np.zeros((10, 3))])})
    assert abs(out.astype(int) - expected).mean() < 0.02
    stream(shifted(small(), 9), 1 / RATE, landmarks=[face.landmarks + np.array([9, 0, 0])])
    assert [seen.index for seen in stream.faces] == [7]
    assert stream.faces[0].box[0] == pytest.approx(face.box[0] + 9, abs=1)
    assert np.array_equal(stream(small(), 1, landmarks=[]), small())


def test_sliders_choices_and_masks_go_by_track(enhancer):
    frame = compose_heads((small(), 0), (small(), 300))

    def changed(stream, time=0):
        change = stream(frame, time) != frame
        return bool(change[:, :270].any()), bool(change[:, 270:].any())

    assert changed(Stream(enhancer, faces=[1, 5])) == (False, True)
    assert changed(Stream(enhancer, faces=lambda face: face.box[0] < 200)) == (True, False)
    assert changed(Stream(enhancer, keep=np.tile(np.arange(720) < 270, (256, 1)))) == (False, True)
    stream = Stream(enhancer, per_face={1: {"strength": 0}, 9: {"lips": 0}})
    assert changed(stream) == (True, False)
    stream.adjust(strength=0, per_face={})
    assert changed(stream, 0.03) == (False, False)


@pytest.mark.parametrize("options", [{"model": "classic"}, {"model": "starter"}, {"method": "knn"}])
def test_every_model_streams(options):
    enhancer = fagans_fast.Enhancer(**options)
    frames = [frame.astype("f") / 255 for frame in swaying(3)]
    changes, _ = run_stream(Stream(enhancer, quality="best"), frames)
    expected = enhancer(frames[-1]) - frames[-1]
    assert abs(changes[-1] - expected).mean() < 0.5 * abs(expected).mean()


@pytest.mark.parametrize("kind", cuda.KINDS)
@pytest.mark.parametrize("format", ["rgb", "nv12"])
def test_the_gpu_serves_streams(enhancer, kind, format):
    frames = swaying(4) if format == "rgb" else [*map(nv12, swaying(4))]
    ours, expected = (
        run_stream(Stream(each, format=format), frames)[0] for each in (cuda.shared(kind), enhancer)
    )
    assert abs(ours - expected).mean() < 0.1 * abs(expected).mean()


@pytest.mark.parametrize(
    ("options", "arguments", "error", "words"),
    [
        ({"format": "yuyv"}, {}, ValueError, "format must be one of"),
        ({"strenght": 1}, {}, TypeError, "no option 'strenght'"),
        ({"faces": "all"}, {}, TypeError, "must list track numbers"),
        ({"per_face": {0: {"glow": 1}}}, {}, ValueError, "per_face"),
        ({"format": "nv12"}, {}, ValueError, r"height \* 3 / 2"),
        ({"format": "p010"}, {"frame": nv12(small())}, TypeError, "uint16"),
        ({}, {"frame": b"video"}, TypeError, "NumPy array"),
        ({}, {"time": None}, TypeError, "seconds"),
        ({}, {"time": float("nan")}, ValueError, "finite"),
        ({}, {"landmarks": [np.zeros((68, 2))]}, ValueError, r"\(468, 3\)"),
        ({}, {"landmarks": [np.random.default_rng(0).random((468, 3))]}, ValueError, "in pixels"),
    ],
)
def test_a_wrong_argument_is_named(enhancer, options, arguments, error, words):
    with pytest.raises(error, match=words):
        Stream(enhancer, **options)(**{"frame": small(), "time": 0} | arguments)


def test_the_webcam_example_runs_on_a_file(tmp_path, monkeypatch):
    source, target = tmp_path / "a.mp4", tmp_path / "b.mp4"
    write_video(source, swaying(5))
    monkeypatch.setattr(sys, "argv", ["webcam.py", str(source), "--record", str(target)])
    runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/webcam.py"), run_name="__main__")
    change = abs(read_rgb(target) - read_rgb(source))
    assert change[FACE].mean() > 1.3 * change[:, :, :60].mean()
