import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fagans_fast import _core
from fagans_fast.image.roi import Roi, similarity
from tests.support.photos import portrait


def crop(image, roi, size=64, **options):
    planes = _core.crop(image, similarity(*roi.placement(size)), size, **options)
    return np.moveaxis(planes, 0, 2)


def test_at_the_photos_own_scale_it_copies_pixels(instruction_set):
    out = crop(portrait(), Roi(131.5 + 231.5j, 64))
    assert out == pytest.approx(portrait()[200:264, 100:164] / 255, abs=1e-5)


@pytest.mark.parametrize("side", [40, 130, 500, 1100])
@pytest.mark.parametrize("angle", [0, 0.7, np.pi / 2])
def test_it_samples_the_right_places(instruction_set, side, angle):
    """Each pixel of this photo holds its own position."""
    y, x = np.indices((1700, 1700), np.float32) / 1700
    roi = Roi(850 + 840j, side, angle)
    out = crop(np.dstack([x, y, x]), roi, threads=2) * 1700
    scale, shift = roi.placement(64)
    expected = scale * (np.arange(64) + 1j * np.arange(64)[:, None]) + shift
    # Tall blocks skip rows, which may shift their mean by half a row.
    assert abs(out[..., 0] + 1j * out[..., 1] - expected).max() < 0.51


@pytest.mark.parametrize("factor", [2, 3, 5, 8])
def test_it_averages_noise_away_like_an_area_filter(factor):
    noise = np.random.default_rng(0).random((64 * factor, 64 * factor, 1), np.float32)
    exact = cv2.resize(noise, (64, 64), interpolation=cv2.INTER_AREA)
    assert crop(noise, Roi((len(noise) - 1) * (0.5 + 0.5j), len(noise))).std() < 1.3 * exact.std()


def test_beyond_the_photo_its_edge_repeats_or_is_black():
    white, roi = np.full((20, 20, 3), 255, np.uint8), Roi(9.5 + 9.5j, 64)
    assert crop(white, roi) == pytest.approx(1)
    assert crop(white, roi, black_outside=True).sum() == pytest.approx(20 * 20 * 3)


def test_depth_channels_and_order_give_the_same_crop(instruction_set):
    image, roi = portrait(), Roi(200 + 250j, 300, 0.3)
    expected = crop(image, roi)
    assert crop(image * np.uint16(257), roi) == pytest.approx(expected, abs=1e-5)
    assert crop(image / np.float32(255), roi) == pytest.approx(expected, abs=1e-5)
    assert np.array_equal(crop(np.dstack([image, image[..., 0]]), roi), expected)
    assert np.array_equal(crop(image[..., ::-1], roi, bgr=True), expected)
    assert np.array_equal(crop(image[..., 1:2], roi), expected[..., [1, 1, 1]])


@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.complex_numbers(max_magnitude=1e7),
    st.floats(0.01, 1e6),
    st.floats(0, 7),
)
def test_any_square_of_a_flat_photo_is_flat(height, width, centre, side, angle):
    out = crop(np.full((height, width, 3), 51, np.uint8), Roi(centre, side, angle), 16)
    assert out == pytest.approx(0.2, abs=1e-5)
