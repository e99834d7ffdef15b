"""Blemishes are removed, and what belongs to the person stays."""

from functools import partial
from itertools import islice

import cv2
import numpy as np
import pytest

from fagans_fast import Reason
from fagans_fast.faces import anatomy
from tests.support.measures import carried, cheek, difference, fine_contrast, mean_lab, outline_mask
from tests.support.photos import DATA, london, needs_shared, photo, readme_portrait, resized

LIGHT, MEDIUM, DARK = "001", "005", "025"
NOSE_WING, FOREHEAD, CHIN, UNDER_EYE = 48, 151, 152, [229, 230, 231, 449, 450, 451]


def portraits(readme, london_set, view="neutral_front"):
    """Sets `image` to each of those faces. Every clone has the README's; the others are sharper."""
    loaders = [pytest.param(partial(readme_portrait, i), id=f"readme-{i}") for i in readme]
    loaders += [
        pytest.param(partial(london, person, view), id=person, marks=needs_shared)
        for person in london_set
    ]
    return pytest.mark.parametrize("image", loaders, indirect=True)


@pytest.fixture
def image(request):
    return request.param()


every_tone = portraits(range(3), [LIGHT, MEDIUM, DARK])


def share_left(enhancer, image, landmark, radius, depth, power=2, shift=(0, 0)):
    """How much of a round mark is left after retouching. Sizes are shares of the face's height."""
    (face,) = enhancer.plan(image)
    x, y = face.landmarks[landmark, :2] + face.size * np.array(shift)
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    body = np.exp(-((np.hypot(columns - x, rows - y) / (radius * face.size)) ** power))
    marked = (image * np.exp(-body[..., None] * depth)).clip(0, 255).round().astype(np.uint8)
    core = body > 0.5
    before = (marked.astype(float) - image)[core].mean(0)
    after = (enhancer(marked, geometry=0).astype(float) - enhancer(image, geometry=0))[core].mean(0)
    return np.linalg.norm(after) / np.linalg.norm(before)


@every_tone
@pytest.mark.parametrize("scale", [0.5, 1, 2.5])
def test_a_pimple_is_removed_not_faded(enhancer, image, scale):
    assert share_left(enhancer, resized(image, scale), 50, 0.012, (0.07, 0.24, 0.2)) < 0.3


@every_tone
@pytest.mark.parametrize(
    ("landmark", "radius", "depth"),
    [(50, 0.008, (0.45, 0.6, 0.7)), (9, 0.02, (0.3, 1.5, 1.4)), (280, 0.04, (1.2, 0.6, 0))],
    ids=["mole", "bindi", "paint"],
)
def test_a_permanent_or_deliberate_mark_stays(enhancer, image, landmark, radius, depth):
    assert share_left(enhancer, image, landmark, radius, depth, power=4) > 0.85


@portraits([2, 3], [LIGHT, "013", DARK])
@pytest.mark.parametrize(
    ("landmark", "shift"), [(10, (0, -0.03)), (CHIN, (0, 0.13))], ids=["forehead", "neck"]
)
def test_skin_beyond_the_face_mesh_is_evened(enhancer, image, landmark, shift):
    assert share_left(enhancer, image, landmark, 0.012, (0.04, 0.14, 0.12), shift=shift) < 0.6


@portraits([3], ["123"])
def test_a_nose_stud_stays(enhancer, image):
    assert share_left(enhancer, image, NOSE_WING, 0.006, (-0.6, -0.7, -0.8), power=4) > 0.85


@needs_shared
def test_blue_eyes_stay_blue(enhancer):
    image = london("123")
    (face,) = enhancer.plan(image)
    lab = cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    eyes = sum(outline_mask(face, eye, image.shape) for eye in anatomy.EYES) > 0
    iris = eyes & (lab[..., 1] < 1) & (lab[..., 0] > 20) & (lab[..., 0] < 45)
    before, after = (mean_lab(each, iris) for each in (image, enhancer(image, geometry=0)))
    assert iris.sum() > 200
    assert abs(after - before) == pytest.approx([0, 0, 0], abs=4)
    assert np.linalg.norm(after[1:] - before[1:]) < 1


@needs_shared
@pytest.mark.parametrize("person", ["C000537", "K000009"])
def test_the_frames_of_glasses_stay_straight(enhancer, person):
    (face,) = enhancer.plan(photo(f"portraits/congress/{person}.jpg"))
    assert abs(face.edit.mesh).max() > 0.1
    # The rims run from a temple to the nose, above and below each eye.
    for ends in ((156, 168), (383, 168), (116, 196), (345, 419)):
        rim = carried(face.edit, np.linspace(*face.landmarks[ends, :2], 20))
        _, _, (_, across) = np.linalg.svd(rim - rim.mean(0))
        assert abs((rim - rim.mean(0)) @ across).max() < 0.003 * face.size


@portraits([], ["037", "123"])
def test_stubble_keeps_its_texture(enhancer, image):
    (face,) = enhancer.plan(image)
    out = enhancer.render(image, [face], geometry=0)
    for x, y in face.landmarks[[169, 175, 394, 164], :2].astype(int):
        patch = np.s_[y - 15 : y + 15, x - 15 : x + 15]
        assert fine_contrast(out[patch]).std() > 0.85 * fine_contrast(image[patch]).std()


@every_tone
def test_freckled_skin_stays_freckled(enhancer, image):
    (face,) = enhancer.plan(image)
    dots = np.random.default_rng(0).random(image.shape[:2]) < 0.006
    freckles = 6 * cv2.GaussianBlur(dots.astype(np.float32), (0, 0), 2)
    freckled = (image * np.exp(-freckles[..., None] * (0.7, 1, 1.2))).round().astype(np.uint8)
    before, after = (
        fine_contrast(each[cheek(face, 35)], 3)
        for each in (freckled, enhancer(freckled, geometry=0))
    )
    assert np.vdot(before, after) / np.vdot(before, before) > 0.6


@portraits([2], ["013", "037", DARK], "smiling_front")
def test_dark_circles_lift_and_teeth_brighten_a_little(enhancer, image):
    (face,) = enhancer.plan(image)
    mouth = outline_mask(face, anatomy.MOUTH, image.shape) > 0
    teeth = mouth & (image[..., 1] > np.median(image[mouth][:, 1]))
    out = enhancer(image, geometry=0)
    before, after = (mean_lab(each, teeth) for each in (image, out))
    assert 1 < after[0] - before[0] < 7
    assert after[2] < before[2]

    circles = np.zeros(image.shape[:2], np.uint8)
    for point in face.landmarks[UNDER_EYE, :2].astype(int):
        cv2.circle(circles, point, 10, 1, -1)
    assert 1.05 < out[circles > 0].mean() / image[circles > 0].mean() < 1.2


every_light = pytest.mark.parametrize(
    "light", [(1, 1, 1), (0.3, 0.3, 0.3), (1, 0.75, 0.5), (0.6, 0.7, 1)]
)


@portraits([0], [LIGHT])
@every_light
def test_a_pimple_is_removed_in_poor_light(enhancer, image, light):
    lit = (image * light).astype(np.uint8)
    assert share_left(enhancer, lit, FOREHEAD, 0.012, (0.07, 0.24, 0.2)) < 0.35


@needs_shared
@every_light
def test_a_pimple_is_removed_from_a_turned_head(enhancer, light):
    lit = (london(LIGHT, "neutral_left_3quarter") * light).astype(np.uint8)
    assert share_left(enhancer, lit, FOREHEAD, 0.012, (0.07, 0.24, 0.2)) < 0.35


def frames(name):
    video = cv2.VideoCapture(str(DATA / "video" / name))
    while (frame := video.read()[1]) is not None:
        yield frame[..., ::-1]


@needs_shared
def test_a_real_hand_is_neither_smoothed_nor_bent(enhancer):
    fingers, brow = np.s_[103:118, 310:328], np.s_[62:72, 290:310]
    changes = []
    for frame in islice(frames("asl_bird.mkv"), 17, 37):
        (face,) = enhancer.plan(frame)
        assert face.edit is None or not face.edit.mesh.any()
        change = difference(enhancer.render(frame, [face]), frame)
        changes.append((change[fingers].mean(), change[brow].mean()))
    on_hand, on_skin = np.array(changes).T
    assert on_hand.max() < 0.5 < on_skin.mean()


@needs_shared
def test_the_edit_does_not_jump_as_a_hand_crosses_the_chin(enhancer):
    open_face, with_hand = (next(islice(frames("asl_bird.mkv"), at, None)) for at in (2, 20))
    outline = np.array(
        [(300, 100), (331, 98), (329, 116), (312, 126), (290, 150), (262, 150), (288, 115)]
    )
    hand = cv2.GaussianBlur(
        cv2.fillPoly(np.zeros((480, 640), np.float32), [outline], 1), (0, 0), 0.7
    )
    upper_face, changes, reasons = np.s_[60:95, 285:342], [], set()
    for step in range(20):
        alpha, colour = (
            np.roll(each, (20, 4 * step - 60), (0, 1)) for each in (hand[..., None], with_hand)
        )
        frame = (alpha * colour + (1 - alpha) * open_face).round().astype(np.uint8)
        (face,) = enhancer.plan(frame)
        changes.append(
            (enhancer.render(frame, [face], geometry=0).astype(float) - frame)[upper_face]
        )
        reasons.add(face.reduced)
    assert {None, Reason.COVERED} <= reasons
    assert abs(np.diff(changes, axis=0)).mean((1, 2, 3)).max() < 0.4 * np.abs(changes).mean()
