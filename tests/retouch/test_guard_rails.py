"""The guard rails, measured on finished pictures."""

import cv2
import numpy as np
import pytest

import fagans_fast
from fagans_fast.faces import anatomy
from tests.support.measures import (
    cheek,
    difference,
    fine_contrast,
    mean_lab,
    outline_mask,
    skin_mask,
)
from tests.support.photos import (
    london,
    london_people,
    needs_shared,
    photo,
    portrait,
    resized,
    with_grain,
)


def beyond_band(face, shape):
    outside = 1 - outline_mask(face, anatomy.OVAL, shape)
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return distance > 0.15 * (face.box[2] - face.box[0]) + 1


@pytest.mark.parametrize("background", ["grey", "grain", "grid", "skin"])
def test_the_background_is_bit_exact_beyond_a_narrow_band(enhancer, face, background):
    image = np.full_like(portrait(), (215, 170, 150) if background == "skin" else 128)
    if background == "grain":
        image = with_grain(image, 10)
    if background == "grid":
        image[::12], image[:, ::12] = 0, 0
    head = cv2.dilate(outline_mask(face, anatomy.OVAL, image.shape), np.ones((9, 9), np.uint8)) > 0
    image[head] = portrait()[head]
    (found,) = enhancer.plan(image)
    out = enhancer.render(image, [found], strength=3)
    assert difference(out, image)[head].mean() > 1
    change = difference(out, image)
    if background == "skin":
        # Straight above and below the face, this is just what a forehead and a neck look like.
        assert change[beyond_band(found, image.shape)].max() <= 1
        change[:, found.box[0] : found.box[2]] = 0
    assert not change[beyond_band(found, image.shape)].any()
    if background in ("grey", "skin"):
        # No step where the edit ends: flat stays flat.
        assert not change[cv2.dilate(np.uint8(head), np.ones((25, 25), np.uint8)) == 0].any()


@needs_shared
@pytest.mark.parametrize("model", ["natural", "starter", "classic"])
def test_skin_tone_holds_from_very_light_to_very_dark(model):
    enhancer = fagans_fast.Enhancer(model=model)
    lightness = []
    for person in london_people():
        image = resized(london(person), 0.5)
        (face,) = enhancer.plan(image)
        skin = skin_mask(face, image.shape)
        before, after = mean_lab(image, skin), mean_lab(enhancer.render(image, [face]), skin)
        assert np.linalg.norm(after - before) < 1, person
        lightness.append(before[0])
    assert np.ptp(lightness) > 30


@pytest.mark.parametrize("quality", ["best", "fast"])
@pytest.mark.parametrize(
    ("model", "blemish"),
    [("starter", "spot"), ("starter", "hair"), ("natural", "pimple"), ("natural", "hair")],
)
def test_no_halo_round_a_blemish_on_a_large_face(model, quality, blemish):
    enhancer = fagans_fast.Enhancer(model=model)
    clean = with_grain(resized(portrait(), 4.5), 2)
    (face,) = enhancer.plan(clean)
    patch = cheek(face, 50)
    y, x = np.mgrid[-50:50, -50:50]
    distance, darkness = {
        "spot": (np.hypot(x, y) - 8, 0.28),
        "hair": (abs(x - 0.3 * y) - 1.5, 0.55),
        "pimple": (np.hypot(x, y) - 8, (0.05, 0.22, 0.2)),
    }[blemish]
    kept = (model, blemish) == ("natural", "hair")  # It knows that hair is not skin.
    marked = clean.copy()
    marked[patch] = clean[patch] * (1 - (distance < 0)[..., None] * darkness)

    def rim(retouch):
        """How far a ring round the blemish passes both the photo and its retouch without one."""
        out, expected = (retouch(image)[patch].astype(float) for image in (marked, clean))
        assert (out - marked[patch])[distance < 0].mean() > 5 or kept
        rings = [abs(distance - d) < 1 for d in range(2, 30, 2)]
        out, *bounds = np.array(
            [[a[ring].mean() for ring in rings] for a in (out, expected, clean[patch])]
        )
        return abs(out - out.clip(*np.sort(bounds, axis=0))).max()

    def unguarded(image):
        (face,) = enhancer.plan(image, quality=quality)
        face.edit.lips[:] += face.edit.detail
        face.edit.detail[:] = 0
        return enhancer.render(image, [face], geometry=0)

    assert rim(lambda image: enhancer(image, geometry=0, quality=quality)) < 1.5
    assert rim(unguarded) > (5 if model == "starter" else 1.5) or kept


def test_grain_stays_even_across_the_warp(enhancer):
    (face,) = enhancer.plan(resized(portrait(), 3))
    grain = with_grain(np.full((1536, 1440, 3), 128, np.uint8), 12)
    out = enhancer.render(grain, [face], appearance=0)
    before, after = (
        cv2.blur((image[..., 0] - 128.0) ** 2, (24, 24)) ** 0.5 for image in (grain, out)
    )
    moved = cv2.blur(difference(out, grain)[..., 0], (24, 24)) > 2
    assert moved.mean() > 0.1
    assert np.quantile((after / before)[moved], [0.01, 0.99]) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("size", [512, 4096])
def test_pores_survive_at_full_size(enhancer, face, size):
    left, top, right, bottom = face.box
    image = with_grain(resized(portrait()[top:bottom, left:right], size / (bottom - top)), 4)
    (large,) = enhancer.plan(image)
    patch = cheek(large, size // 16)
    out = enhancer.render(image, [large])
    assert difference(out, image)[patch].mean() > 1
    assert fine_contrast(out[patch]).std() > 0.85 * fine_contrast(image[patch]).std()


@needs_shared
def test_real_pores_survive(enhancer):
    image = photo("portraits/large_kathryn_hire.jpg")
    (face,) = enhancer.plan(image)
    patch = cheek(face, 60)
    assert (
        fine_contrast(enhancer.render(image, [face])[patch]).std()
        > 0.85 * fine_contrast(image[patch]).std()
    )


def test_strength_grows_then_saturates(enhancer, face):
    image = portrait() / np.float32(255)
    change = [
        difference(enhancer.render(image, [face], s), image).mean()
        for s in (0, 0.5, 1, 2, 10, 1e300)
    ]
    assert (
        0
        == change[0]
        < change[1]
        < change[2]
        < change[3]
        <= change[4]
        == change[5]
        < 1.6 * change[2]
    )


def test_high_strength_does_not_turn_a_blotch_inside_out(enhancer, face):
    y, x = np.mgrid[-20:20, -20:20]
    patch, blotch = cheek(face, 20), np.exp(-(x**2 + y**2) / 18)
    marked = portrait().copy()
    marked[patch] = marked[patch] * (1 - 0.12 * blotch[..., None])
    left = [
        (enhancer(portrait(), s, geometry=0).astype(float) - enhancer(marked, s, geometry=0))[
            patch
        ][blotch > 0.5].mean()
        for s in (0, 1, 100)
    ]
    assert left[0] > left[1] > left[2] > 0


def test_blown_highlights_stay_white(enhancer, face):
    image = cv2.convertScaleAbs(portrait(), alpha=1.3)
    blown = (image.max(2) == 255) & skin_mask(face, image.shape)
    out = enhancer(image, 3, geometry=0)
    assert blown.sum() > 1000
    assert np.array_equal(out[blown], image[blown])
    assert not np.array_equal(out, image)


def test_a_dark_exposure_gets_the_same_skin_work(enhancer, face):
    skin = skin_mask(face, portrait().shape) & (portrait().min(2) > 0)

    def log_change(exposure):
        image = portrait() * np.float32(exposure / 255)
        return np.log(enhancer(image, geometry=0)[skin] / image[skin]).ravel()

    normal, dark = log_change(0.9), log_change(0.06)
    assert np.corrcoef(normal, dark)[0, 1] > 0.9
    assert dark.std() / normal.std() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("part", ["skin", "eyes", "lips"])
def test_each_control_reaches_its_own_region_only(enhancer, face, part):
    image = portrait()
    sliders = {"geometry": 0, "skin": 0, "eyes": 0, "lips": 0, part: 1}
    change = difference(enhancer.render(image, [face], **sliders), image).max(2)
    regions = {
        "skin": change[cheek(face, 10)],
        "eyes": change[outline_mask(face, anatomy.EYES[0], image.shape) > 0],
        "lips": change[outline_mask(face, anatomy.LIPS, image.shape) > 0],
    }
    assert {name for name, region in regions.items() if region.mean() > 0.3} == {part}
