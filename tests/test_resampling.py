"""The masks' distance transform and resampling, against SciPy's."""

import numpy as np
import pytest
from scipy import ndimage

from fagans_fast.render.keep import distance_to
from fagans_fast.stream.frames import Display


@pytest.mark.parametrize("share", [0.003, 0.05, 0.9])
def test_the_distance_to_a_mask_is_exact(share):
    marked = np.random.default_rng(0).random((61, 47)) < share
    truth = ndimage.distance_transform_edt(~marked).clip(max=6).astype(np.float32)
    assert np.array_equal(distance_to(marked, 6), truth)


@pytest.mark.parametrize(
    "to_stored",
    [
        [[1, 0, 0], [0, 0.5, -0.5]],  # A field.
        [[0, -1, 39], [1, 0, 0]],  # A quarter turn.
        [[0.75, 0, -0.125], [0, -1, 29]],  # Wide pixels, mirrored.
        [[0, 1.125, 0.0625], [-1, 0, 29]],
    ],
)
def test_a_mask_is_resampled_bilinearly(to_stored):
    shown = np.random.default_rng(0).integers(0, 256, (37, 52), np.uint8)
    matrix = np.vstack([to_stored, [0, 0, 1]])
    y, x = np.indices((30, 40))
    places = np.tensordot(np.linalg.inv(matrix), [x, y, np.ones_like(x)], 1)[1::-1]
    truth = ndimage.map_coordinates(shown, places, float, order=1, mode="nearest")
    assert abs(Display(52, 37, matrix).resample(shown, 40, 30) - truth).max() < 0.501
