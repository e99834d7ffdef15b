"""The networks see sRGB, and the edit lands in the file's own colour space."""

import io
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from fagans_fast import enhance
from fagans_fast.image.colour import colour_space
from fagans_fast.io import profiles
from tests.support.measures import cheek, difference
from tests.support.photos import portrait
from tests.support.samples import (
    PROFILE,
    WALL,
    converted,
    encoded,
    on_wall,
    opened,
    rgb_profile,
    shown,
    tags,
)

SPACES = {
    "Adobe RGB": rgb_profile((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256),
    "ProPhoto": rgb_profile(
        (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), 1.8, (0.3457, 0.3585)
    ),
    "linear Rec. 2020": rgb_profile((0.708, 0.292, 0.17, 0.797, 0.131, 0.046), 1.0),
}


def missed(before, after, expected):
    """How far a change in sRGB is from the expected one, as a share of that."""
    wanted = expected - portrait().astype(float)
    return np.linalg.norm(after.astype(float) - before - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("name", SPACES)
def test_a_wide_gamut_file_gets_the_look_of_an_srgb_one(name):
    pixels = converted(on_wall(), PROFILE, SPACES[name])
    pixels[WALL, :100] = (0, 65535, 0)  # Far beyond sRGB.
    tifffile.imwrite(file := io.BytesIO(), pixels, iccprofile=SPACES[name])
    out = tifffile.imread(io.BytesIO(enhance(file.getvalue())))
    assert np.array_equal(out[WALL], pixels[WALL])

    def error(result):
        before, after = (
            converted(x[:512].copy(), SPACES[name], PROFILE, np.float32) * 255
            for x in (pixels, result)
        )
        return missed(before, after, enhance(on_wall() / np.float32(255))[:512] * 255)

    assert error(out) < 0.15
    assert error(out) < 0.7 * error(enhance(pixels))


@pytest.mark.parametrize("patched", [False, True])
def test_8_bit_display_p3_is_right_to_its_rounding(enhancer, face, patched):
    profile = profiles.from_codes(12, 13)
    assert colour_space(profile, 3).is_near_srgb
    assert not any(colour_space(other, 3).is_near_srgb for other in SPACES.values())
    if patched:
        patch = np.ones_like(face.edit.gain[:4]) * np.float32([0.8, 0.5, 0.4, 0.9])[:, None, None]
        face = replace(
            face, edit=replace(face.edit, gain=np.concatenate([face.edit.gain[:10], patch]))
        )
    pixels = converted(portrait(), PROFILE, profile, np.uint8)
    out = shown(enhancer.render(encoded(pixels, "PNG", icc_profile=profile), [face]))
    before, after = (converted(x, profile, PROFILE, np.float32).clip(0, 1) for x in (pixels, out))
    assert abs(after - enhancer.render(before, [face]))[cheek(face, 20)].mean() < 0.5 / 255


@pytest.mark.parametrize("black", [0, 0.5, 1])
def test_cmyk_gets_the_same_look_with_any_share_of_black(retouched, black):
    rgb = portrait() / 255
    k = black * (1 - rgb.max(axis=2, keepdims=True))
    inks = np.rint(255 * np.dstack([1 - rgb / np.maximum(1 - k, 1e-6), k])).astype(np.uint8)
    image = Image.frombytes("CMYK", (480, 512), inks.tobytes())
    out = opened(enhance(encoded(image, "TIFF")))
    assert out.mode == "CMYK"
    assert missed(np.array(image.convert("RGB")), np.array(out.convert("RGB")), retouched) < 0.25


def test_a_cameras_adobe_rgb_is_known_without_a_profile(enhancer):
    exif = tags(Artist="NASA")
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    pixels = converted(portrait(), PROFILE, SPACES["Adobe RGB"], np.uint8)
    named, embedded, neither = (
        encoded(pixels, "PNG", **options)
        for options in ({"exif": exif}, {"icc_profile": SPACES["Adobe RGB"]}, {})
    )
    ours, right, wrong = (shown(enhancer(data)) for data in (named, embedded, neither))
    assert difference(ours, right).mean() < 0.2 * difference(wrong, right).mean()
    assert np.array_equal(shown(enhancer(enhancer(named, 0, strip_metadata=True))), ours)


def test_srgb_and_unusable_profiles_take_the_direct_way():
    for profile in (
        None,
        PROFILE,
        b"nonsense",
        PROFILE[:200],
        imagecodecs.cms_profile("gray", gamma=1.0),
    ):
        assert colour_space(profile, 3) is None


@pytest.mark.parametrize(("transfer", "signal"), [(8, 0.214), (16, 0.4263), (18, 0.4125)])
def test_curves_that_are_named_by_code_show_mid_grey(transfer, signal):
    space = colour_space(profiles.from_codes(9, transfer), 3)
    assert np.allclose(space.to_srgb(np.full((1, 1, 3), signal, np.float32)), 0.5, atol=0.01)


@pytest.mark.parametrize("name", SPACES)
def test_the_table_agrees_with_little_cms(name, instruction_set):
    srgb = np.random.default_rng(0).integers(40, 256, (9, 77, 3), np.uint8)
    seen = colour_space(SPACES[name], 3).to_srgb(converted(srgb, PROFILE, SPACES[name]))
    assert abs(seen * 255 - srgb).mean() < 0.5


@given(st.sampled_from(list(SPACES)), st.integers(1, 40), st.floats(0.85, 1.15), st.integers(0, 99))
def test_matching_reaches_the_colour_and_leaves_the_rest_exact(name, width, gain, seed):
    space = colour_space(SPACES[name], 3)
    srgb = np.random.default_rng(seed).integers(50, 200, (2, width, 3), np.uint8)
    pixels = converted(srgb, PROFILE, SPACES[name]).reshape(srgb.shape)
    before, wanted = pixels.copy(), space.to_srgb(pixels)
    wanted[0, :, 0] *= gain
    space.match(pixels, wanted)
    assert abs(space.to_srgb(pixels) - wanted).max() < 1 / 255
    assert np.array_equal(pixels[1], before[1])
