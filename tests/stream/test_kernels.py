"""The C++ kernels for streams: YUV planes, map warping, the landmark filter, static averaging."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fagans_fast import _core
from fagans_fast.image.roi import similarity
from fagans_fast.stream.frames import MATRICES, YuvCoding
from tests.oracles import yuv as oracle
from tests.render.test_renderer import random_edit, uniform_edit
from tests.support.footage import small

CODINGS = [
    YuvCoding("bt709"),
    YuvCoding("bt601", True, subsampling=(4, 1)),
    YuvCoding("bt2020", False, 10, 6),
    YuvCoding("bt709", True, 12, subsampling=(1, 1)),
    YuvCoding("bt709", False, 10, subsampling=(2, 1)),
]


def reference(coding):
    return oracle.to_yuv(*MATRICES[coding.matrix], coding.bits, coding.full_range)


def stored(planes, coding):
    """With the chroma interleaved, as NV12 has it."""
    dtype = np.uint8 if coding.bits == 8 else np.uint16
    luma, chroma = (
        np.dstack(p).astype(dtype) << coding.unused_bits for p in (planes[:1], planes[1:])
    )
    return [luma, chroma[..., :1], chroma[..., 1:]]


def from_rgb(rgb, coding):
    matrix, black = reference(coding)
    (across, down), samples = coding.subsampling, np.rint(rgb @ matrix.T + black)
    return [samples[..., 0], samples[::down, ::across, 1], samples[::down, ::across, 2]]


@pytest.mark.parametrize("coding", CODINGS)
def test_rendering_matches_the_oracle(instruction_set, coding):
    rng = np.random.default_rng(CODINGS.index(coding))
    height, width, largest = 45, 301, 2**coding.bits - 1
    planes = from_rgb(rng.random((height, width, 3)), coding)
    edits = [random_edit(rng, height, width) for _ in range(4)]
    edits = [(*edit[:3], edit[3][:10], edit[4]) for edit in edits]
    keep = rng.choice([0, 0, 100, 255], (height, width, 1)).astype(np.uint8)
    ours = stored(planes, coding)
    coding.frame(ours).render(edits, keep=keep, threads=2)
    expected = oracle.render(planes, edits, keep, *reference(coding), coding.subsampling, largest)
    for before, after, (exact, unsure) in zip(planes, ours, expected, strict=True):
        after = after[..., 0] / 2**coding.unused_bits
        assert (after != before).mean() > 0.05
        assert unsure.mean() < 0.1
        # Rounding, and single precision on the steep slopes of noise.
        assert abs(after - exact.clip(0, largest))[~unsure].max() < 0.5 + 1e-3 * largest
        assert np.array_equal(after[exact == before], before[exact == before])


def test_a_gain_on_grey_scales_the_luma_above_black_and_leaves_the_chroma():
    coding = YuvCoding("bt709")
    planes = stored([np.full((8, 8), 116), *np.full((2, 4, 4), 128)], coding)
    coding.frame(planes).render([uniform_edit(shading=np.log(1.1))])
    assert [np.unique(plane).tolist() for plane in planes] == [[126], [128], [128]]


@pytest.mark.parametrize("coding", CODINGS)
def test_a_crop_shows_the_colours_that_were_coded(instruction_set, coding):
    frame = coding.frame(stored(from_rgb(small() / 255, coding), coding))
    transform = similarity(3 + 1j, 90 - 20j)
    ours, expected = (
        crop(transform, 64, black_outside=True)
        for crop in (frame.crop, lambda *place, **how: _core.crop(small(), *place, **how))
    )
    assert abs(ours - expected).mean() < 0.006
    assert not ours[:, 0, 0].any()


def test_planes_that_do_not_fit_are_refused():
    planes = [np.zeros((8, 8, 1), np.uint8), *np.zeros((2, 3, 4, 1), np.uint8)]
    with pytest.raises(ValueError, match="do not fit"):
        YuvCoding("bt709").frame(planes)


@pytest.mark.parametrize(("size", "margin"), [(56, 0), (112, 0), (72, 32)])
def test_maps_follow_the_landmarks(instruction_set, aligned, size, margin):
    before = aligned.points[:, :2]
    after = before + np.where(before[:, 1:] > before[13, 1], (0, 8), (0, 0))  # The jaw drops.
    centres = (np.arange(size) + 0.5) * (224 + 2 * margin) / size - 0.5 - margin
    positions = np.stack(np.meshgrid(centres, centres))
    warped = _core.MeshFlow(before, after).warp(positions, margin)
    for point, drop in ((10, 0), (1, 0), (175, 8), (152, 8)):
        column, row = (abs(centres - at).argmin() for at in after[point])
        assert positions[:, row, column] - warped[:, row, column] == pytest.approx(
            (0, drop), abs=0.3
        )
    assert np.allclose(_core.MeshFlow(before, before).warp(positions, margin), positions, atol=1e-4)


@given(st.floats(-300, 300), st.floats(-0.5, 0.5), st.floats(0, 30))
def test_the_filter_never_lags_by_more_than_half_its_jitters(aligned, shift, turn, jaw):
    before = aligned.points
    moved = (before[:, 0] + 1j * before[:, 1]) * np.exp(1j * turn) + shift
    measured = np.c_[moved.real, moved.imag + jaw * (before[:, 1] > before[13, 1]), before[:, 2]]
    after = _core.follow_landmarks(before, measured, head_jitter=1, point_jitter=2, min_fraction=0)
    assert np.sqrt(np.square(after - measured).sum(1).mean()) <= (1 + 2) / 2


def test_static_averaging_skips_where_the_picture_moves(instruction_set):
    rng, averager = np.random.default_rng(0), _core.StaticAverager()
    for number in range(30):
        frame = rng.normal(100, 3, (61, 150, 3)).round().astype(np.uint8)
        frame[:8, :16] += 50 * (number % 2)
        own = rng.integers(0, 21, frame.shape, np.uint8)
        out = frame.copy()
        averager.record(out, [(0, 0, 150, 40)], threads=2)
        out += own
        averager.average(out, step=1, max_value=255, threads=2)
    change = out - frame
    assert change[8:40].mean() == pytest.approx(10, abs=0.2)
    assert change[8:40].std() < own.std() / 3
    assert np.array_equal(change[:8, :16], own[:8, :16])
    assert np.array_equal(change[40:], own[40:])
