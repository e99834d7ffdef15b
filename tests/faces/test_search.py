"""Which faces are found, which are skipped, and why."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data

from fagans_fast import Reason
from fagans_fast.faces.detector import FAR, NEAR
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.retouch.geometry import WarpRequest
from tests.golden import mediapipe_output
from tests.support.measures import difference
from tests.support.photos import (
    DATA,
    grid,
    london,
    london_people,
    needs_shared,
    photo,
    portrait,
    resized,
)

MEDIAPIPE = json.loads(mediapipe_output.PATH.read_text())


def retouched_count(faces):
    return sum(face.edit is not None for face in faces)


def on_canvas(image, shape, top, left):
    canvas = np.full((*shape, 3), 128, np.uint8)
    canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    return canvas


@pytest.mark.parametrize(("name", "kind"), [("near", NEAR), ("far", FAR)])
def test_detectors_agree_with_mediapipe(enhancer, name, kind):
    detector, expected = replace(kind, min_score=0.5), MEDIAPIPE[name]
    view = Roi((detector.size - 1) * (0.5 + 0.5j), detector.size)
    network = enhancer.finder.networks.by_name[detector.network]
    (seen,) = detector(network, Photo(mediapipe_output.picture(detector.size)), view)
    assert seen.score == pytest.approx(expected["score"], abs=2e-3)
    assert seen.roi.centre == pytest.approx(complex(*expected["centre"]), abs=0.05)
    assert seen.roi.side == pytest.approx(expected["side"], abs=0.05)


def test_landmarks_agree_with_mediapipe(enhancer):
    (face,) = enhancer.plan(mediapipe_output.picture(128))
    # MediaPipe takes pixels' corners for their centres, which shifts an enlarged face.
    shift = (1 - 1.5 * MEDIAPIPE["near"]["side"] / 192) / 2
    error = face.landmarks - MEDIAPIPE["landmarks"] - (shift, shift, 0)
    assert np.linalg.norm(error, axis=1).mean() < 0.005 * face.size


@needs_shared
@pytest.mark.parametrize("quality", ["best", "fast"])
@pytest.mark.parametrize("turns", range(4))
def test_all_ten_of_a_crew(enhancer, quality, turns):
    faces = enhancer.plan(
        np.rot90(photo("portraits/group_iss003e5168.jpg"), turns), quality=quality
    )
    assert len(faces) == retouched_count(faces) == 10


@pytest.mark.parametrize("quality", ["best", "fast"])
@pytest.mark.parametrize("people", ["one", pytest.param("london", marks=needs_shared)])
def test_a_grid_of_25(enhancer, people, quality):
    cells = (
        [portrait()] * 25
        if people == "one"
        else [resized(london(p), 0.3) for p in london_people()[:25]]
    )
    faces = enhancer.plan(grid(cells, 5), quality=quality)
    assert len(faces) == retouched_count(faces) == 25
    assert [face.index for face in faces] == list(range(25))
    assert [face.box[0] // cells[0].shape[1] for face in faces] == sorted(list(range(5)) * 5)


def test_a_small_face_beside_a_large_one(enhancer):
    image = on_canvas(resized(portrait(), 2), (1024, 1500), 0, 0)
    image[300:556, 1100:1340] = resized(portrait(), 0.5)
    assert retouched_count(enhancer.plan(image)) == 2


def test_faces_each_way_up_in_one_photo(enhancer):
    faces = enhancer.plan(np.hstack([np.rot90(portrait()[:480], turns) for turns in range(4)]))
    assert [round(face.pose.roll / -90) % 4 for face in faces] == [0, 1, 2, 3]


def test_a_face_in_a_panorama(enhancer):
    assert retouched_count(enhancer.plan(on_canvas(portrait(), (512, 12000), 0, 7000))) == 1


@pytest.mark.parametrize("angle", [30, 60, 90, 135, 180, 270])
def test_a_tilted_face_gets_the_same_retouch(enhancer, angle):
    image = cv2.copyMakeBorder(portrait(), 60, 60, 76, 76, cv2.BORDER_REPLICATE)
    turn = cv2.getRotationMatrix2D((315.5, 315.5), angle, 1)
    tilted = cv2.warpAffine(image, turn, (632, 632), flags=cv2.INTER_CUBIC)
    (upright,), (face,) = enhancer.plan(image), enhancer.plan(tilted)
    assert (face.pose.roll - upright.pose.roll + angle + 180) % 360 == pytest.approx(180, abs=2)
    error = upright.landmarks[:, :2] @ turn[:, :2].T + turn[:, 2] - face.landmarks[:, :2]
    assert np.linalg.norm(error, axis=1).mean() < 0.01 * face.size

    expected = np.float32(enhancer(image, geometry=0)) - image
    change = np.float32(enhancer(tilted, geometry=0)) - tilted
    change = cv2.warpAffine(change, turn, (632, 632), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    assert np.corrcoef(change.ravel(), expected.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("size", [512, 4096])
def test_a_face_that_fills_the_frame(enhancer, face, size):
    left, top, right, bottom = face.box
    faces = enhancer.plan(resized(portrait()[top:bottom, left:right], size / (bottom - top)))
    assert len(faces) == retouched_count(faces) == 1


@pytest.mark.parametrize("size", [24, 48, 96])
def test_a_tiny_face_in_twelve_megapixels(enhancer, face, size):
    image = on_canvas(resized(portrait(), size / face.size), (3000, 4000), 1700, 2500)
    (tiny,) = enhancer.plan(image, min_face=20)
    assert tiny.skipped == (Reason.TOO_SMALL if size < 32 else None)
    rows = np.flatnonzero((enhancer.render(image, [tiny]) != image).any((1, 2)))
    assert len(rows) == 0 if tiny.skipped else 0.9 * size < len(rows) < 1.35 * size
    if size == 96:
        assert retouched_count(enhancer.plan(image)) == 1


def test_min_face_skips_smaller_faces(enhancer):
    assert [face.skipped for face in enhancer.plan(portrait(), min_face=300)] == [Reason.TOO_SMALL]


@pytest.mark.parametrize("side", range(4))
def test_a_face_cut_by_the_border(enhancer, face, side):
    left, top, right, bottom = face.box
    box = [0, 0, 480, 512]
    box[side] = face.box[side] + (1, 1, -1, -1)[side] * (right - left, bottom - top)[side % 2] // 5
    image = np.maximum(portrait()[box[1] : box[3], box[0] : box[2]], 60)
    (cut,) = enhancer.plan(image)
    expected = face.landmarks[:, :2] - box[:2]
    visible = ((expected > 0) & (expected < image.shape[1::-1])).all(1)
    error = np.linalg.norm(cut.landmarks[:, :2] - expected, axis=1)[visible].mean()
    assert cut.skipped is None
    assert error < 0.03 * face.size
    moved = enhancer.render(image, [cut], appearance=0)
    edge = (np.s_[:, 0], np.s_[0], np.s_[:, -1], np.s_[-1])[side]
    assert np.array_equal(moved[edge], image[edge])
    retouched = enhancer.render(image, [cut])
    assert difference(retouched, image).max() > 5
    assert retouched.min() > 25


@needs_shared
@pytest.mark.parametrize("person", ["001", "005", "021", "025", "037", "043"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_reshaping_fades_with_yaw(enhancer, person, side):
    views = ("neutral_front", f"neutral_{side}_3quarter", f"neutral_{side}_profile")
    (front,), (turned,), (profile,) = (enhancer.plan(london(person, view)) for view in views)
    assert (front.reduced, turned.reduced, profile.skipped) == (None, *[Reason.TURNED_AWAY] * 2)
    assert 25 < turned.pose.yaw * {"left": -1, "right": 1}[side] < 50
    aligned = enhancer.finder.template.align(turned.landmarks)
    ((_, unfaded),) = enhancer.planner.geometry([WarpRequest(aligned, turned.image_size)])
    assert abs(turned.edit.mesh).max() < 0.5 * abs(unfaded).max()
    assert turned.edit.detail.any()


@pytest.mark.parametrize(
    "name",
    ["chelsea", "coffee", "rocket", "coins", "clock", "grass", "moon", "hubble_deep_field", "logo"],
)
@pytest.mark.parametrize("min_face", [None, 24])
def test_things_are_not_faces(enhancer, name, min_face):
    assert enhancer.plan(getattr(skimage.data, name)(), min_face=min_face) == []


@pytest.mark.parametrize("shape", [(64, 64, 3), (1, 1), (3, 5000, 4), (20, 900, 3), (300, 400, 3)])
@pytest.mark.parametrize("top", [1, 256])
def test_without_a_face_nothing_changes(enhancer, shape, top):
    image = np.random.default_rng(0).integers(0, top, shape, np.uint8)
    assert enhancer.plan(image) == []
    assert np.array_equal(enhancer(image), image)


@needs_shared
def test_every_portrait_has_exactly_one_face(enhancer):
    paths = [*DATA.glob("portraits/congress/*.jpg"), *DATA.glob("portraits/large_*")]
    faces = [enhancer.plan(photo(path.relative_to(DATA))) for path in paths]
    assert [(len(found), retouched_count(found)) for found in faces] == [(1, 1)] * 26


def test_close_faces_add_up_in_any_order_and_can_be_chosen(enhancer, face):
    left, _, right, _ = face.box
    image = np.hstack([portrait()[:, : right + 8], portrait()[:, left - 8 :]])
    faces = enhancer.plan(image)
    assert retouched_count(faces) == 2
    assert np.array_equal(enhancer.render(image, faces), enhancer.render(image, faces[::-1]))

    assert [face.skipped for face in enhancer.plan(image, faces=[1])] == [Reason.NOT_CHOSEN, None]
    second = enhancer.render(image, faces[1:])
    change = difference(second, image)
    assert not change[:, : right - 30].any()
    assert change[:, right:].any()
    for options in (
        {"faces": [1]},
        {"faces": lambda face: face.box[0] > right},
        {"per_face": {0: {"strength": 0}}},
    ):
        assert np.array_equal(enhancer(image, **options), second)
