"""A new user's common mistakes: each gets a message that names the cause, and harms no file."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fagans_fast import EditsError, load_edits, resize_edits, save_edits
from fagans_fast.cli.enhance import SETTINGS
from fagans_fast.cli.preset import read_preset
from fagans_fast.errors import FagansError
from fagans_fast.io import saved_edits
from tests.support.photos import portrait
from tests.support.samples import encoded

BLACK = np.zeros((512, 480), np.uint8)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "mask.png"}, "keep must be a mask as an array, not str"),
        ({"keep": True}, "keep must be a mask as an array, not bool"),
        ({"keep": Image.fromarray(BLACK).convert("P")}, "palette"),
        ({"keep": np.dstack([BLACK] * 3)}, "with one channel"),
        ({"keep": BLACK.astype(int) - 1}, "spans -1 to -1"),
        ({"out": "out.jpg"}, "save what is returned"),
        ({"faces": np.array(0)}, "faces must list face numbers"),
        ({"faces": [1]}, "the only face is number 0"),
        ({"bgr": np.array([1, 0])}, "bgr must be True or False"),
    ],
)
def test_a_wrong_option(enhancer, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        enhancer(portrait(), **options)


def test_passing_faces_as_indices_or_a_batch_as_an_image(enhancer, face):
    with pytest.raises(TypeError, match=r"give each face\.index"):
        enhancer(portrait(), faces=[face])
    with pytest.raises(ValueError, match=r"for a batch, use Enhancer\.enhance_batch"):
        enhancer(portrait()[None])


def test_a_huge_megapixel_limit_is_accepted(enhancer):
    assert enhancer.plan(encoded(portrait(), "JPEG"), max_megapixels=10**400)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda face: save_edits(face, "a.npz"), "edits must be a list"),
        (lambda face: save_edits("a.npz", [face]), "edits must be a list"),
        (lambda face: save_edits([face], None), "path must be a str or a Path"),
        (lambda face: load_edits(b"PK"), "path must be a str or a Path"),
        (lambda face: resize_edits([face.edit], (480, 512)), "edits must be a list"),
        (lambda face: resize_edits([face], 2), r"size must be \(width, height\)"),
        (lambda face: resize_edits([face], (512, 480, 3)), r"size must be \(width, height\)"),
        (lambda face: resize_edits([face], (1024, 960)), "its height first"),
        (lambda face: resize_edits([face], (10**400, 10**400)), "no side of size may pass"),
    ],
)
def test_a_wrong_argument_for_saved_edits(face, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(face)
    assert not any(Path().iterdir())


def test_edits_resized_by_an_array_can_be_saved(face):
    save_edits(resize_edits([face], np.array([960, 1024])), "a.npz")
    assert load_edits("a.npz")[0].image_size == (960, 1024)


def test_saving_edits_replaces_neither_a_photo_nor_a_pipe(face):
    Path("a.JPG").write_bytes(b"photo")
    with pytest.raises(ValueError, match="is a photo"):
        save_edits([face], "a.JPG")
    os.mkfifo("pipe")
    with pytest.raises(OSError, match="Not a regular file: 'pipe'"):
        save_edits([face], "pipe")
    assert Path("a.JPG").read_bytes() == b"photo"
    assert Path("pipe").is_fifo()


def test_a_failed_write_names_the_users_path(face):
    with pytest.raises(FileNotFoundError, match=r"'absent/a\.npz'"):
        save_edits([face], "absent/a.npz")


def test_a_flipped_bit_in_saved_edits_is_refused_or_harmless(face):
    data = saved_edits.pack([replace(face, edit=None)])
    for offset in [*range(80), *range(len(data) - 160, len(data))]:
        for bit in (0, 6):
            flipped = bytearray(data)
            flipped[offset] ^= 1 << bit
            with suppress(EditsError):
                (loaded,) = saved_edits.unpack(bytes(flipped), "a.npz")
                assert np.array_equal(loaded.landmarks, face.landmarks)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("strength = 0,7", "decimal point"),
        (r'keep = "C:\Users\mask.png"', "single quotes"),
        ("report = True", "lower case"),
        ("model = classic", "straight quotes"),
        ("model = \u201cclassic\u201d", "straight quotes"),
        ("strength: 0.7", "name = value"),
        ('keep = ""', "keep is empty"),
    ],
)
def test_a_syntax_error_in_a_preset_gets_a_hint(line, message):
    Path("soft.toml").write_text(f"lips = 0\n{line}\neyes = 1\n", "utf-8")
    with pytest.raises(FagansError, match=message):
        read_preset(Path("soft.toml"), SETTINGS)


def test_a_preset_may_name_a_file_that_starts_with_a_tilde():
    Path("soft.toml").write_text('keep = "~draft mask.png"')
    assert read_preset(Path("soft.toml"), SETTINGS) == {"keep": "~draft mask.png"}
