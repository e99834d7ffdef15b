"""Saving, loading and resizing edits, and exporting them as layers for a photo editor."""

import io
import json
import random
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image

from fagans_fast import EditsError, Reason, enhance, load_edits, resize_edits, save_edits
from fagans_fast.io import saved_edits
from fagans_fast.retouch.edit import NO_NEIGHBOURS
from tests.support.measures import difference
from tests.support.mutations import mutated
from tests.support.photos import london, london_people, needs_shared, portrait, resized
from tests.support.samples import WALL, encoded, fagans, on_wall, read_files, write_files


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


def test_format_1_edits_still_render(enhancer):
    """The file has a log gain of 0.1 on the eyes' plane and a one-pixel offset, from 8 to 24."""
    ramp = np.tile(np.arange(60, 124, 2, dtype=np.uint8), (32, 1))
    (face,) = load_edits(Path(__file__).parents[1] / "golden/edits_1.npz")
    assert (face.box, face.reduced) == ((8, 8, 24, 24), Reason.TURNED_AWAY)
    out = enhancer.render(ramp, [face])
    assert (out[16, 16], out[0, 0]) == (round(94 * np.exp(0.1)), 60)


def test_format_2_edits_still_render_and_reject_another_photo(enhancer):
    """The file has a log gain of 0.1 on the eyes' plane, for `portrait()`."""
    faces = load_edits(Path(__file__).parents[1] / "golden/edits_2.npz")
    out = enhancer.render(portrait(), faces)
    assert np.allclose(out[215, 205], portrait()[215, 205] * np.exp(0.1), atol=1)
    with pytest.raises(EditsError, match="another photo"):
        enhancer.render(portrait()[::-1], faces)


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


@pytest.mark.parametrize(
    "other",
    [
        portrait()[:, ::-1],
        np.roll(portrait(), 25, 1),
        resized(skimage.data.astronaut()[:, :480], 2),
    ],
    ids=["mirrored", "moved", "another"],
)
def test_another_photos_edits_are_refused(enhancer, face, other, capsys):
    write_files({"a.png": encoded(portrait(), "PNG"), "b.png": encoded(other.copy(), "PNG")})
    assert fagans("a.png -o out.png --save-edits") == 0
    assert fagans("b.png -o wrong.png --edits out.png.edits.npz --layers") == 1
    assert "out.png.edits.npz holds the edits of another photo" in capsys.readouterr().err
    assert not list(Path().glob("wrong*"))
    for saved in (face, replace(face, thumbnail=None)):  # Format 1 has none.
        save_edits([saved], "edits.npz")
        enhancer.render(portrait(), loaded := load_edits("edits.npz"))
        with pytest.raises(EditsError, match="another photo"):
            enhancer.render(other, resize_edits(loaded, other.shape[1::-1]))


@needs_shared
def test_edits_are_refused_for_another_person_in_the_same_studio(enhancer):
    photos = [resized(london(person), 0.3) for person in london_people()[:10]]
    for own, other in pairwise(photos):
        save_edits(enhancer.plan(own), "edits.npz")
        graded = np.rint((own / 255) ** 1.5 * (255, 230, 200)).astype(np.uint8)
        assert not np.array_equal(enhancer.render(graded, load_edits("edits.npz")), graded)
        with pytest.raises(EditsError, match="another photo"):
            enhancer.render(other, load_edits("edits.npz"))


def test_the_edits_of_a_photo_without_faces_fit_only_that_photo():
    scene = skimage.data.coffee()
    photos = {"a": scene, "large": resized(scene, 2), "b": portrait()}
    write_files({f"{name}.jpg": encoded(pixels, "JPEG") for name, pixels in photos.items()})
    assert fagans("a.jpg -o out/ --save-edits") == 0
    assert fagans("large.jpg -o out/ --edits out/a.jpg.edits.npz") == 0
    assert fagans("b.jpg -o out/ --edits out/a.jpg.edits.npz") == 1


@pytest.mark.parametrize("format", [1, 2])
def test_loaded_edits_spare_a_neighbour_as_planned_ones_do(enhancer, format, monkeypatch):
    pair = np.hstack([portrait()[:, :335], portrait()[:, 145:]])
    _, second = faces = enhancer.plan(pair)
    assert len(second.edit.neighbours) == 1
    if format == 1:
        monkeypatch.setattr(saved_edits, "FORMAT", 1)
        bare = [replace(f, edit=replace(f.edit, neighbours=NO_NEIGHBOURS)) for f in faces]
    save_edits(bare if format == 1 else [second], "edits.npz")
    loaded = load_edits("edits.npz")[-1:]
    assert np.array_equal(enhancer.render(pair, loaded), enhancer.render(pair, [second]))


def mutate_structure(arrays, rng):
    """Saved edits in which one field or array is missing, or has another type, shape or value."""
    arrays, description = dict(arrays), json.loads(arrays["edits"].tobytes())
    container = rng.choice([arrays, arrays, description, *[description["faces"][0]] * 3])
    key = rng.choice(sorted(container.keys() - {"edits"}))
    if container is arrays:
        old = arrays[key]
        new = [old[:1], old[:0], old[..., :1], old.T, old.ravel(), old[None], old.astype(str)]
        new += [old * np.float32(by) for by in (0, np.nan, 1e-20, 1e30, -1, 50)] + [old + 1j]
    else:
        new = [None, -1, 0, 0.5, 1e308, 10**30, "0", "", [], {}, [0], [0, 0], [[1, 2]], True]
        new += [[0, 0, 0, 0], [1, 2**40], [float("nan")] * 3]
    container[key] = rng.choice(new)
    if rng.random() < 0.1:
        del container[key]
    arrays["edits"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_mutated_edits_render_or_raise_an_edits_error(enhancer):
    small = resized(portrait(), 0.25)
    (face,) = enhancer.plan(small)
    face = replace(face, edit=replace(face.edit, gain=face.edit.gain[:, :40, :40]))
    arrays, rng = dict(np.load(io.BytesIO(saved_edits.pack([face])))), random.Random(0)
    rendered = 0
    for iteration in range(ROUNDS := 600):
        data = mutate_structure(arrays, rng)
        with suppress(EditsError):
            faces = saved_edits.unpack(data if iteration % 3 else mutated(data, rng), "edits.npz")
            result = enhancer.render(
                small, resize_edits(faces, (120, 128)), keep=small[..., 0] > 99
            )
            rendered += result.shape == small.shape
    assert 0.03 * ROUNDS < rendered < 0.5 * ROUNDS


def test_edits_that_unpack_to_far_more_than_their_size_are_refused(face):
    with np.load(io.BytesIO(saved_edits.pack([face]))) as arrays:
        np.savez_compressed("big.npz", **{**arrays, "0/gain": np.zeros((10, 2200, 2200), "f")})
    with pytest.raises(EditsError, match="too large"):
        load_edits("big.npz")


def test_the_command_saves_edits_and_renders_them_later(enhancer, face):
    large = encoded(resized(portrait(), 2), "PNG")
    write_files(
        {
            "proofs/day/a.png": encoded(portrait(), "PNG"),
            "large/day/a.png": large,
            "large/a.txt": b"?",
        }
    )
    assert fagans("proofs -o first --save-edits") == 0
    assert fagans("large -o second --edits first --strength 0.5 --model classic") == 0
    expected = enhancer.render(large, resize_edits([face], (960, 1024)), 0.5)
    assert read_files("second") == {"day/a.png": expected}
    assert (
        fagans("large/day/a.png -o one.png --edits first/day/a.png.edits.npz --strength 0.5") == 0
    )
    assert Path("one.png").read_bytes() == expected
    save_edits([], "first/day/a.png.edits.npz")
    assert fagans("large -o second --edits first --strength 0.5 --model classic") == 0
    assert read_files("second") == {"day/a.png": large}


def test_the_layers_rebuild_the_result_in_an_editor():
    Image.fromarray(on_wall()).save("in.png")
    assert fagans("in.png -o out.png --layers --strength 1.2") == 0
    gain, displacement = (
        tifffile.imread(f"out.png.{name}.tif") for name in ("gain", "displacement")
    )
    for layer in (gain, displacement):
        assert (layer.dtype, layer.shape) == (np.uint16, on_wall().shape)
        assert (layer[WALL] == 32768).all()
    base, blend = on_wall() / 255, gain / 65536
    hard_light = 255 * np.where(blend < 0.5, 2 * base * blend, 1 - 2 * (1 - base) * (1 - blend))
    assert difference(hard_light, enhance(on_wall(), 1.2, geometry=0)).max() < 1
    y, x = np.indices(base.shape[:2], np.float32)
    right, down = np.moveaxis(displacement[..., :2].astype(np.float32) / 256 - 128, 2, 0)
    displaced = cv2.remap(hard_light, x + right, y + down, cv2.INTER_LANCZOS4)
    out = np.array(Image.open("out.png"))
    assert (difference(displaced, out) ** 2).mean() < 0.1 * (
        difference(hard_light, out) ** 2
    ).mean()
