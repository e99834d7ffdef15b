"""A face that is switched off stays bit-exact beside one that is retouched."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from fagans_fast import Reason, load_edits, resize_edits, save_edits
from fagans_fast.faces import anatomy
from fagans_fast.image.photo import Photo
from fagans_fast.options import CEILINGS
from fagans_fast.render.neighbours import spared
from fagans_fast.retouch.edit import FacePlan
from fagans_fast.stream import Stream
from fagans_fast.web.preview import Preview
from fagans_fast.web.schemas import RetouchOptions
from tests.support import cuda
from tests.support.footage import nv12
from tests.support.measures import difference, outline_mask
from tests.support.photos import frozen, portrait, with_grain
from tests.support.samples import encoded, fagans, opened, rgb_profile

OFF = {0: {"strength": 0}}
P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)


@cache
def pair():
    """Cheek to cheek."""
    return frozen(with_grain(np.hstack([portrait()[:, :326], portrait()[:, 150:]]), 2))


@pytest.fixture(scope="module")
def faces(enhancer):
    return enhancer.plan(pair())


@pytest.fixture(scope="module")
def first(faces):
    return outline_mask(faces[0], anatomy.OVAL, pair().shape) > 0


def assert_only_the_second_changes(after, before, first):
    assert np.array_equal(after[first], before[first])
    assert not np.array_equal(after[:, 400:], before[:, 400:])


def test_every_way_to_switch_a_face_off_gives_one_result(enhancer, faces, first):
    out = enhancer(pair(), faces=[1])
    assert_only_the_second_changes(out, pair(), first)
    skipped = replace(faces[0], edit=None, skipped=Reason.TOO_SMALL)
    for other in (
        enhancer(pair(), per_face=OFF),
        enhancer.render(pair(), faces[1:]),
        enhancer.render(pair(), [faces[1], skipped]),
    ):
        assert np.array_equal(other, out)
    assert np.array_equal(out[:, 390:], enhancer(pair())[:, 390:])


@pytest.mark.parametrize("kind", cuda.KINDS)
def test_it_holds_on_the_gpu(enhancer, kind, first):
    gpu, expected = cuda.shared(kind), enhancer(pair(), faces=[1])
    on_device = cuda.to_host(gpu(cuda.to_device(kind, pair()), per_face=OFF))
    for out in (gpu(pair(), faces=[1]), on_device):
        assert_only_the_second_changes(out, pair(), first)
        assert np.quantile(difference(out, expected), 0.999) <= 2


@pytest.mark.parametrize("part", ["geometry", "appearance"])
def test_a_part_that_is_at_zero_does_not_come_from_next_door(enhancer, faces, first, part):
    other = "appearance" if part == "geometry" else "geometry"
    # The first face keeps too little of its other part to show.
    own = {0: {part: 0, other: 1e-9}, 1: {other: 0}}
    assert_only_the_second_changes(enhancer.render(pair(), faces, per_face=own), pair(), first)


def test_the_edit_fades_out_without_a_fold_or_a_step(faces):
    whole = faces[1].edit
    _, edit = spared([*map(FacePlan.of, faces)], [[0] * 4, [1] * 4])
    (y_down, y_across), (x_down, x_across) = (
        np.gradient(CEILINGS["shape"] * m) for m in edit.mesh[::-1]
    )
    assert ((1 + x_across) * (1 + y_down) - x_down * y_across).min() > 0.5
    assert not np.array_equal(edit.mesh, whole.mesh)
    felt = abs(whole.shading) > 1e-4
    share = np.where(felt, edit.shading / np.where(felt, whole.shading, 1), np.nan)
    assert (np.nanmin(share), np.nanmax(share)) == (0, 1)
    assert np.nanmax(abs(np.diff(share))) < 0.15


def test_a_face_from_two_plans_is_not_its_own_neighbour(enhancer):
    both = enhancer.plan(pair(), faces=[0]) + enhancer.plan(pair(), faces=[1])
    assert np.array_equal(enhancer.render(pair(), both), enhancer(pair()))


def test_it_holds_in_saved_and_resized_edits_and_in_the_studio(enhancer, faces, first, tmp_path):
    save_edits(enhancer.plan(pair(), faces=[1]), tmp_path / "a.npz")
    large, mask = (each.repeat(2, 0).repeat(2, 1) for each in (pair(), first))
    for edits in (load_edits(tmp_path / "a.npz"), faces[1:]):
        out = enhancer.render(large, resize_edits(edits, large.shape[1::-1]))
        assert_only_the_second_changes(out, large, mask)
    preview, options = Preview(enhancer, Photo(pair()), faces), RetouchOptions(faces="1")
    assert_only_the_second_changes(preview.whole(2000, options), pair(), first)
    part = np.s_[100:400, 100:600]
    assert_only_the_second_changes(
        preview.part((100, 100, 600, 400), options), pair()[part], first[part]
    )


def test_it_holds_in_layers(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(pair()).save("in.png")
    assert fagans("in.png -o out.png --layers --faces 1") == 0
    for name in ("gain", "displacement"):
        layer = tifffile.imread(f"out.png.{name}.tif")
        assert_only_the_second_changes(layer, np.full_like(layer, 2**15), first)


@pytest.mark.parametrize(
    ("format", "options", "block"),
    [("PNG", {"icc_profile": rgb_profile(P3, 1.8)}, 1), ("JPEG", {"quality": 95}, 16)],
)
def test_it_holds_in_files(enhancer, first, format, options, block):
    data = encoded(pair(), format, **options)
    before, after = (np.asarray(opened(each)) for each in (data, enhancer(data, faces=[1])))
    inner = cv2.erode(first.astype(np.uint8), np.ones((2 * block - 1,) * 2)) > 0
    assert_only_the_second_changes(after, before, inner)


@pytest.mark.parametrize("format", ["rgb", "nv12"])
def test_it_holds_in_a_stream_from_the_frame_on_which_a_face_opts_out(enhancer, first, format):
    stream = Stream(enhancer, format=format)
    mask = first if format == "rgb" else np.vstack([first, first[::2]])
    for number in range(9):
        frame = with_grain(pair(), 2, number)
        frame = frame if format == "rgb" else nv12(frame)
        if number == 3:
            stream.adjust(per_face=OFF)
        out = stream(frame, number / 30)
        if number >= 3:
            assert_only_the_second_changes(out, frame, mask)
