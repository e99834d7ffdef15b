"""What a JPEG keeps: its DCT coefficients, its segments and its extra images."""

import io
import struct

import imagecodecs
import jpeglib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from fagans_fast import ImageError, _core, enhance
from fagans_fast.image.photo import Photo
from fagans_fast.io.image_file import ImageFile
from tests.support.measures import difference
from tests.support.photos import DATA, needs_shared, portrait, resized
from tests.support.samples import (
    CAPTION,
    RETOUCHED,
    WALL,
    encoded,
    on_wall,
    opened,
    photoshop_segment,
    rewrite_file,
    segment,
    shown,
    small_portrait,
    tags,
    thumbnail,
    xmp,
)


def decode(jpeg, box=None):
    pixels = np.zeros(jpeg.shape, np.uint8)
    jpeg.decode(box or (0, 0, *jpeg.shape[1::-1]), pixels)
    return pixels


def coefficients(data, folder):
    (folder / "blocks.jpg").write_bytes(data)
    blocks = jpeglib.read_dct(str(folder / "blocks.jpg"))
    return [plane for plane in (blocks.Y, blocks.Cb, blocks.Cr, blocks.K) if plane is not None]


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"subsampling": 0}),
        ("RGB", {"subsampling": 1, "restart_marker_rows": 1}),
        ("RGB", {"subsampling": 2, "optimize": True}),
        ("RGB", {"progressive": True}),
        ("RGB", {"keep_rgb": True}),
        ("L", {}),
        ("CMYK", {}),
    ],
)
def test_blocks_outside_the_edit_keep_their_coefficients(mode, options, tmp_path):
    image = Image.fromarray(on_wall()[:-3, :-5]).convert(mode)
    data = encoded(image, "JPEG", quality=93, comment="hello", **options)
    before, out = opened(data), opened(result := enhance(data))
    assert (out.quantization, out.layer, out.mode) == (before.quantization, before.layer, mode)
    assert out.info == before.info | {"xmp": out.info["xmp"]}

    expected = np.atleast_3d(np.array(enhance(before)))
    changed = (expected != np.atleast_3d(np.array(before))).any(axis=2)
    for old, new in zip(coefficients(data, tmp_path), coefficients(result, tmp_path), strict=True):
        down, across = (8 * round(changed.shape[i] / 8 / old.shape[i]) for i in (0, 1))
        may_change = np.zeros(old.shape[:2], bool)
        may_change[np.nonzero(changed)[0] // down, np.nonzero(changed)[1] // across] = True
        assert 0.02 < may_change.mean() < 0.5
        assert np.array_equal(new[~may_change], old[~may_change])
    assert np.array_equal(np.array(out)[WALL], np.array(before)[WALL])
    error, edit = (difference(np.atleast_3d(np.array(x)), expected)[changed] for x in (out, before))
    assert (error**2.0).mean() < 0.2 * (edit**2.0).mean()


@given(
    st.integers(3, 70),
    st.integers(3, 70),
    st.sampled_from(["444", "422", "420", "411", "440"]),
    st.sampled_from([("RGB", "YCbCr"), ("CMYK", "YCCK"), ("CMYK", "CMYK")]),
    st.lists(st.integers(-30, 30), min_size=4, max_size=4),
)
def test_amending_adds_the_change_at_any_size_and_sampling(height, width, sampling, spaces, change):
    channels = len(spaces[0])
    ramp = 90 + np.indices((height, width, channels)).sum(axis=0) // 2
    data = imagecodecs.jpeg8_encode(
        ramp.astype(np.uint8),
        100,
        subsampling=sampling,
        colorspace=spaces[0],
        outcolorspace=spaces[1],
    )
    jpeg = _core.Jpeg(data)
    before = decode(jpeg)
    assert jpeg.end == len(data)
    assert np.array_equal(before, opened(data))
    after = (before + np.array(change[:channels])).astype(np.uint8)
    jpeg.amend(before, after, 0, 0)
    head = data[: data.index(b"\xff\xdb")]
    assert difference(np.array(opened(head + bytes(jpeg.encode())[2:])), after).max() <= 3


@given(
    st.sampled_from(["444", "422", "420", "411", "440"]),
    st.sampled_from([("RGB", "YCbCr"), ("RGB", "RGB"), ("CMYK", "YCCK"), ("CMYK", "CMYK")]),
    st.lists(st.integers(0, 91), min_size=2, max_size=2, unique=True).map(sorted),
    st.lists(st.integers(0, 75), min_size=2, max_size=2, unique=True).map(sorted),
)
def test_any_part_decodes_as_it_does_in_the_whole(sampling, spaces, columns, rows):
    noise = np.random.default_rng(0).integers(0, 256, (75, 91, len(spaces[0])), np.uint8)
    data = imagecodecs.jpeg8_encode(
        noise, 97, subsampling=sampling, colorspace=spaces[0], outcolorspace=spaces[1]
    )
    expected = np.zeros_like(noise)
    expected[slice(*rows), slice(*columns)] = np.array(opened(data))[slice(*rows), slice(*columns)]
    assert np.array_equal(
        decode(_core.Jpeg(data), (columns[0], rows[0], columns[1], rows[1])), expected
    )


@pytest.mark.parametrize(
    ("mode", "orientation"), [("L", 1), ("CMYK", 1), *(("RGB", n) for n in range(1, 9))]
)
def test_lazy_decoding_gives_the_same_crops(mode, orientation):
    image = Image.fromarray(resized(portrait(), 2)[:-7, :-7]).convert(mode)
    data = encoded(image, "JPEG", quality=95, subsampling=0, exif=tags(Orientation=orientation))
    lazy = ImageFile(data, 1).photo
    whole = Photo(np.atleast_3d(shown(data)), space=lazy.space)
    far, moved = (whole.crop(13, shift, 64, rough=True) for shift in (40 + 40j, 44 + 44j))
    assert abs(lazy.crop(13, 40 + 40j, 64, rough=True) - far).mean() < 0.7 * abs(moved - far).mean()
    assert not lazy.pixels.any()
    for placement in ((2 + 1j, 300 + 100j), (3, -90 - 50j), (1j, 2000 + 500j)):
        assert np.array_equal(lazy.crop(*placement, 64), whole.crop(*placement, 64))


def test_every_instruction_set_codes_the_largest_coefficients(instruction_set):
    noise = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), (40, 56, 1))
    jpeg = _core.Jpeg(data := encoded(noise[..., 0], "JPEG", quality=100))
    before = decode(jpeg)
    assert np.array_equal(opened(bytes(jpeg.encode())), opened(data))
    jpeg.amend(before, 255 - before, 0, 0)
    assert difference(np.array(opened(bytes(jpeg.encode()))), 255 - before[..., 0]).max() <= 3


def test_an_optimised_file_stays_small():
    plain, optimised = (
        encoded(on_wall(), "JPEG", quality=97, optimize=flag) for flag in (False, True)
    )
    assert len(enhance(optimised)) < 1.02 * len(optimised) < 0.98 * len(plain)


def test_huffman_tables_optimised_for_a_flat_image_still_allow_any_edit():
    jpeg = _core.Jpeg(encoded(Image.new("L", (64, 64), 128), "JPEG", quality=100, optimize=True))
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 1), np.uint8)
    jpeg.amend(decode(jpeg), noise, 0, 0)
    assert difference(np.array(opened(bytes(jpeg.encode()))), noise[..., 0]).max() <= 2


def test_no_preview_shows_the_unretouched_face():
    old = thumbnail()
    notes = b"Maker\0" + old
    first = struct.pack(
        "<HHHI4sHHIII", 2, ExifTags.Base.Make, 2, 4, b"Cam\0", 0x927C, 7, len(notes), 68, 38
    )
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 68 + len(notes), 514, 4, 1, len(old), 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + first + second + notes + old
    extra = photoshop_segment({0x0404: CAPTION, 0x040C: old}) + segment(0xE0, b"JFXX\0\x10" + old)
    packet = xmp(children="<xmp:Thumbnails>old face</xmp:Thumbnails>")
    data = encoded(portrait(), "JPEG", exif=exif, xmp=packet, extra=extra + segment(0xE5, b"Mine"))
    out = enhance(data)
    assert data.count(old) == 4
    assert old[-200:-2] not in out
    assert b"old face" not in out
    assert all(kept in out for kept in (CAPTION, b"Maker\0", segment(0xE5, b"Mine")))
    assert opened(out).getexif()[ExifTags.Base.Make] == "Cam"
    assert not opened(out).getexif().get_ifd(ExifTags.IFD.IFD1)


def with_second_image(second, **options):
    return encoded(portrait(), "MPO", save_all=True, append_images=[second], **options)


def test_an_hdr_gain_map_is_kept():
    gain_map = Image.fromarray(resized(portrait(), 0.25)).convert("L")
    gain_map.encoderinfo = {"xmp": xmp('hdrgm:GainMapMax="2"')}
    data = with_second_image(gain_map)
    before, out = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(result := enhance(data)))
    first, second = out.mpinfo[0xB002]
    assert result[first["Size"] :] == data[-second["Size"] :]
    assert difference(np.array(out), np.array(before)).max() > 10
    out.seek(1)
    assert (out.size, b"GainMapMax" in out.info["xmp"]) == (gain_map.size, True)
    with pytest.warns(UserWarning, match="lacks the HDR gain map"):
        assert b"hdrgm" not in enhance(data, strip_metadata=True)


def test_an_ultra_hdr_photo_stays_hdr():
    light = np.dstack([4 * (portrait() / 255) ** 2.2, np.ones((512, 480))]).astype(np.float16)
    data = imagecodecs.ultrahdr_encode(light)
    before, after = (imagecodecs.ultrahdr_decode(file) for file in (data, enhance(data)))
    assert after.max() > 2
    assert 0 < abs(after.astype(float) - before).mean() < 0.05


def test_a_large_preview_is_dropped_without_a_warning(recwarn):
    data = bytearray(with_second_image(Image.fromarray(resized(portrait(), 0.5))))
    size = Image.open(io.BytesIO(data)).mpinfo[0xB002][1]["Size"]
    struct.pack_into("<I", data, data.index(struct.pack("<II", 0, size)), 0x010001)
    assert enhance(data).count(b"\xff\xd8\xff") == 1
    assert not recwarn


MOTION = xmp(
    'GCamera:MotionPhoto="1"',
    '<rdf:li><Container:Item Item:Semantic="Primary"/></rdf:li>'
    '<rdf:li><Container:Item Item:Semantic="MotionPhoto"/></rdf:li>',
)


@pytest.mark.parametrize(
    ("data", "note", "trace"),
    [
        (with_second_image(Image.fromarray(portrait())), "extra pictures", b"MPF\0"),
        (encoded(portrait(), "JPEG", xmp=MOTION) + b"\0\0\0\x18ftypmp42", "video", b"MotionPhoto"),
        (
            encoded(portrait(), "JPEG", extra=segment(0xEB, b"JP\0\1jumbc2pa")),
            "Credentials",
            b"c2pa",
        ),
    ],
    ids=["pictures", "motion", "credentials"],
)
def test_dropping_images_video_or_credentials_gives_a_warning(data, note, trace):
    with pytest.warns(UserWarning, match=note):
        out = enhance(data)
    assert trace in data
    assert trace not in out


def test_a_full_xmp_segment_loses_its_padding_to_fit_the_mark():
    packet = xmp().ljust(65400) + b'<?xpacket end="w"?>'
    assert RETOUCHED in opened(enhance(encoded(portrait(), "JPEG", xmp=packet))).info["xmp"]


def test_harmless_faults_are_tolerated_and_missing_pixels_are_refused():
    data = encoded(portrait(), "JPEG")
    stray = data.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb", 1)
    for harmless in (data[:-2], stray, data + bytes(100)):
        assert np.array_equal(shown(enhance(harmless)), shown(enhance(data)))
    progressive = encoded(portrait(), "JPEG", progressive=True)
    zero_filled = [data[:size].ljust(10**6, b"\0") for size in (20, 9000)]
    for damaged in (
        *zero_filled,
        data[:9000] + b"\xff\xd9",
        progressive[: progressive.rindex(b"\xff\xc4")],
    ):
        with pytest.raises(ImageError, match="damaged"):
            enhance(damaged)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize(
    "rest",
    [
        b"",
        bytes(999),
        b"\0\0\1\nImage_UTC_Data SEFH SEFT",
        b"maker's own \xff\xc0\xff\2",
        thumbnail(),
    ],
    ids=["nothing", "zeros", "Samsung", "markers", "picture"],
)
def test_a_complete_image_needs_no_end_marker(options, rest):
    whole = encoded(small_portrait(), "JPEG", **options)
    assert rewrite_file(whole[:-2] + rest) == rewrite_file(whole)
    stripped = rewrite_file(whole[:-2] + rest, strip=True, changed=False)
    assert stripped.endswith(b"\xff\xd9")
    assert np.array_equal(shown(stripped), shown(whole))
    for cut in (whole[:-99], whole[:-99] + bytes(9999)):
        with pytest.raises(ImageError, match="damaged"):
            rewrite_file(cut)


@needs_shared
def test_a_samsung_panorama_is_retouched():
    data = (DATA / "cases/no_end_marker.jpg").read_bytes()
    with pytest.warns(UserWarning, match="maker's data after the picture"):
        out = enhance(data)
    assert difference(shown(out), shown(data + b"\xff\xd9")).max() > 10
