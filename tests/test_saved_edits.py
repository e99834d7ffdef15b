"""Edits as files, and as layers for a photo editor."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from fagans_fast import (
    EditsError,
    Reason,
    enhance,
    load_edits,
    resize_edits,
    save_edits,
    saved_edits,
)
from tests.measures import difference
from tests.photos import portrait, resized
from tests.samples import WALL, encoded, fagans, on_wall, shoot, tree


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_saved_edits_render_as_planned_ones_do(enhancer, face):
    skipped = replace(face, index=1, edit=None, skipped=Reason.TOO_SMALL)
    save_edits([face, skipped], "edits.npz")
    first, second = loaded = load_edits("edits.npz")
    assert repr(loaded) == repr([replace(f, size=float(f.size)) for f in (face, skipped)])
    assert np.array_equal(first.landmarks, face.landmarks)
    assert second.edit is None
    assert np.array_equal(enhancer.render(portrait(), loaded, 0.6), enhance(portrait(), 0.6))


def test_any_number_of_planes_is_stored(face):
    gain = np.random.default_rng(0).random((14, 8, 9), np.float32)
    save_edits([replace(face, edit=replace(face.edit, gain=gain))], "edits.npz")
    assert np.array_equal(load_edits("edits.npz")[0].edit.gain, gain)


def test_edits_of_the_first_format_still_render(enhancer):
    """They hold a log gain of 0.1 on the eyes' plane and a move of one pixel, from 8 to 24."""
    ramp = np.tile(np.arange(60, 124, 2, dtype=np.uint8), (32, 1))
    (face,) = load_edits(Path(__file__).parent / "golden/edits_1.npz")
    assert (face.box, face.reduced) == ((8, 8, 24, 24), Reason.TURNED_AWAY)
    out = enhancer.render(ramp, [face])
    assert (out[16, 16], out[0, 0]) == (round(94 * np.exp(0.1)), 60)


@pytest.mark.parametrize("factor", [0.5, 3])
def test_edits_fit_another_size_of_the_photo(enhancer, face, retouched, factor):
    other = resized(portrait(), factor)
    (moved,) = resize_edits([face], other.shape[1::-1])
    assert np.allclose(moved.box, np.multiply(face.box, factor), atol=1)
    assert np.allclose(
        moved.landmarks[:, :2] + 0.5, (face.landmarks[:, :2] + 0.5) * factor, atol=0.01
    )
    changes = (
        enhancer.render(other, [moved]) - other.astype(np.float32),
        retouched - portrait().astype(np.float32),
    )
    small = [
        cv2.resize(change, (240, 256), interpolation=cv2.INTER_AREA).ravel() for change in changes
    ]
    assert np.corrcoef(*small)[0, 1] > 0.9


def test_a_rounded_size_fits_and_a_crop_does_not(face):
    assert resize_edits([face], (313, 333))[0].image_size == (313, 333)
    for size in ((480, 500), (512, 480)):
        with pytest.raises(EditsError, match="cropped or turned"):
            resize_edits([face], size)


def test_damaged_or_newer_edits_are_refused(face, monkeypatch):
    data = saved_edits.pack([face])
    for bad in (b"", b"words", data[:-99], data[:999] + bytes(99) + data[1098:]):
        Path("bad.npz").write_bytes(bad)
        with pytest.raises(EditsError, match=r"bad\.npz is damaged"):
            load_edits("bad.npz")
    with monkeypatch.context() as patch:
        patch.setattr(saved_edits, "FORMAT", saved_edits.FORMAT + 1)
        save_edits([face], "new.npz")
    with pytest.raises(EditsError, match="upgrade"):
        load_edits("new.npz")


def test_the_command_saves_edits_and_renders_them_later(enhancer, face):
    large = encoded(resized(portrait(), 2), "PNG")
    shoot(
        {
            "proofs/day/a.png": encoded(portrait(), "PNG"),
            "large/day/a.png": large,
            "large/a.txt": b"?",
        }
    )
    assert fagans("proofs -o first --save-edits") == 0
    assert fagans("large -o second --edits first --strength 0.5 --model classic") == 0
    expected = enhancer.render(large, resize_edits([face], (960, 1024)), 0.5)
    assert tree("second") == {"day/a.png": expected}
    assert (
        fagans("large/day/a.png -o one.png --edits first/day/a.png.edits.npz --strength 0.5") == 0
    )
    assert Path("one.png").read_bytes() == expected
    save_edits([], "first/day/a.png.edits.npz")
    assert fagans("large -o second --edits first --strength 0.5 --model classic") == 0
    assert tree("second") == {"day/a.png": large}


def test_the_layers_rebuild_the_result_in_an_editor():
    Image.fromarray(on_wall()).save("in.png")
    assert fagans("in.png -o out.png --layers --strength 1.2") == 0
    gain, moves = (tifffile.imread(f"out.png.{name}.tif") for name in ("gain", "displacement"))
    for layer in (gain, moves):
        assert (layer.dtype, layer.shape) == (np.uint16, on_wall().shape)
        assert (layer[WALL] == 32768).all()
    base, blend = on_wall() / 255, gain / 65536
    hard_light = 255 * np.where(blend < 0.5, 2 * base * blend, 1 - 2 * (1 - base) * (1 - blend))
    assert difference(hard_light, enhance(on_wall(), 1.2, geometry=0)).max() < 1
    y, x = np.indices(base.shape[:2], np.float32)
    right, down = np.moveaxis(moves[..., :2].astype(np.float32) / 256 - 128, 2, 0)
    displaced = cv2.remap(hard_light, x + right, y + down, cv2.INTER_LANCZOS4)
    out = np.array(Image.open("out.png"))
    assert (difference(displaced, out) ** 2).mean() < 0.1 * (
        difference(hard_light, out) ** 2
    ).mean()
