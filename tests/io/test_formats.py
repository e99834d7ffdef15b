"""Behaviour specific to PNG, TIFF, HEIC and AVIF."""

import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from fagans_fast import enhance
from fagans_fast.io.formats.isobmff import HeifFile, Item, Property
from tests.support.measures import cheek, difference
from tests.support.photos import portrait, resized
from tests.support.samples import CAPTION, WALL, encoded, on_wall, opened, shown, tags, thumbnail

pytestmark = pytest.mark.lower_bounds


def image_16_bit(channels=3):
    image = np.dstack([on_wall(), np.full(on_wall().shape[:2], 250)]).astype(np.uint16) * 257
    image[-1] = np.arange(480)[:, None] + 1000
    return np.ascontiguousarray(image[..., {1: 1, 2: [1, 3]}.get(channels, slice(channels))])


def tiff(*pages, **file_options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **file_options) as writer:
        for pixels, options in pages:
            writer.write(pixels, metadata=None, **options)
    return file.getvalue()


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_16_bit_png_keeps_its_depth(face, channels):
    image = image_16_bit(channels)
    image = image if channels == 1 else image[..., [2, 1, 0, 3][:channels]]
    data = enhance(cv2.imencode(".png", image)[1].tobytes())
    out = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    assert difference(out, enhance(image, bgr=True)).max() <= 1
    assert np.array_equal(out[WALL], image[WALL])
    assert len(np.unique(out[cheek(face, 20)])) > 500


def test_16_bit_grey_with_alpha():
    out = imagecodecs.png_decode(enhance(imagecodecs.png_encode(image_16_bit(2))))
    assert np.array_equal(out[..., 1], image_16_bit(2)[..., 1])
    assert np.array_equal(out[WALL], image_16_bit(2)[WALL])
    assert (
        difference(out[..., 0], enhance(image_16_bit(1))).mean()
        < 0.2 * difference(out, image_16_bit(2)).mean()
    )


def test_a_palette_becomes_full_colour_with_a_warning():
    image = Image.fromarray(on_wall()).quantize()
    with pytest.warns(UserWarning, match="palette"):
        out = opened(enhance(encoded(image, "PNG", transparency=image.getpixel((0, 800)))))
    assert out.getpixel((0, 800))[3] == 0
    assert np.array_equal(np.array(out)[WALL, :, :3], np.array(image.convert("RGB"))[WALL])


def test_a_png_with_a_damaged_profile_is_still_retouched(retouched):
    chunk = b"iCCPname\0\0not deflated"
    data = encoded(portrait(), "PNG")
    data = (
        data[:33]
        + struct.pack(">I", len(chunk) - 4)
        + chunk
        + zlib.crc32(chunk).to_bytes(4)
        + data[33:]
    )
    assert np.array_equal(imagecodecs.png_decode(enhance(data)), retouched)


def test_a_png_with_its_tags_as_hexadecimal_text(retouched):
    text = PngImagePlugin.PngInfo()
    for name, value in {
        "exif": tags(Orientation=6).tobytes() + thumbnail(),
        "iptc": CAPTION,
    }.items():
        text.add_text(
            f"Raw profile type {name}",
            f"\n{name} profile\n{len(value):8}\n{value.hex()}\n",
            zip=True,
        )
    out = enhance(encoded(np.rot90(portrait()), "PNG", pnginfo=text))
    assert np.array_equal(shown(out), retouched)
    assert thumbnail()[-200:-2] not in out
    assert "Raw profile type exif" not in opened(out).info
    assert (b"\0" + bytes([len(CAPTION)]) + CAPTION).hex() in opened(out).info[
        "Raw profile type iptc"
    ]


@pytest.mark.parametrize(
    ("options", "file_options"),
    [
        ({}, {}),
        ({"compression": "lzw", "predictor": True}, {"byteorder": ">"}),
        ({"compression": "zlib", "tile": (64, 64)}, {"bigtiff": True}),
        ({"compression": "packbits"}, {}),
        ({"compression": "zstd", "planarconfig": "separate"}, {}),
    ],
)
def test_a_16_bit_tiff_keeps_its_depth_and_compression(options, file_options):
    pixels = np.moveaxis(image_16_bit(), 2, 0) if "planarconfig" in options else image_16_bit()
    data = tiff((pixels, options | {"photometric": "rgb"}), **file_options)
    out = enhance(data)
    assert out[:4] == data[:4]
    (old,), (new,) = (tifffile.TiffFile(io.BytesIO(file)).pages for file in (data, out))
    assert new.compression == old.compression
    assert np.array_equal(imagecodecs.tiff_decode(out), enhance(image_16_bit()))


def test_jpeg_compressed_and_white_is_zero_tiffs_display_correctly():
    lossy = tiff((portrait(), {"compression": "jpeg"}))
    assert np.array_equal(shown(enhance(lossy)), enhance(tifffile.imread(io.BytesIO(lossy))))
    grey = portrait()[..., 1]
    assert np.array_equal(
        shown(enhance(tiff((255 - grey, {"photometric": "miniswhite"})))), enhance(grey)
    )


def test_a_tiff_keeps_its_other_pages_and_channels_and_drops_its_previews(retouched):
    selection = np.random.default_rng(0).integers(0, 256, (512, 480, 1), np.uint8)
    layers = [(37724, 7, 10, b"old layers", False)]
    data = tiff(
        (resized(portrait(), 0.1), {"subfiletype": 1}),
        (
            np.dstack([portrait(), selection]),
            {"photometric": "rgb", "extrasamples": [0], "extratags": layers},
        ),
        (image_16_bit(1), {"compression": "zlib", "tile": (32, 32)}),
    )
    with pytest.warns(UserWarning, match="Photoshop layers|only the first page") as notes:
        out = enhance(data)
    assert len(notes) == 2
    assert b"old layers" not in out
    first, second = (page.asarray() for page in tifffile.TiffFile(io.BytesIO(out)).pages)
    assert np.array_equal(first, np.dstack([retouched, selection]))
    assert np.array_equal(second, image_16_bit(1))


def heic(pixels, mode, **options):
    file = io.BytesIO()
    options |= {"quality": 80, "enc_params": {"preset": "ultrafast"}}
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), file, **options)
    return file.getvalue()


def heic_pixels(data):
    return np.array(pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False))


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("format", ["HEIC", "AVIF"])
def test_heic_and_avif_keep_their_depth(format, bits):
    white = 2**bits - 1
    pixels = np.rint(portrait() * (white / 255)).astype(np.uint16)
    if format == "HEIC":
        data, decode = heic(pixels, f"RGB;{bits}", chroma=444), heic_pixels
    else:
        data = imagecodecs.avif_encode(pixels, 95, speed=10, bitspersample=bits)
        decode = imagecodecs.avif_decode
    out = decode(enhance(data))
    assert len(np.unique(out)) > 900
    assert abs(out / white - enhance(decode(data) / np.float32(white))).mean() < 1 / 255


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_tiled_heic_of_odd_size_loses_its_thumbnail(orientation):
    pixels = portrait()[:-1, :-3]
    stored = np.rot90(pixels) if orientation == 6 else pixels
    exif = tags(Orientation=orientation).tobytes()
    data = heic(stored, "RGB", tile_size=128, thumbnails=[64], exif=exif)
    out = enhance(data)
    assert [pillow_heif.open_heif(file).info["thumbnails"] for file in (data, out)] == [[64], []]
    assert difference(heic_pixels(out), enhance(pixels)).mean() < 1.5
    old_tiles = [item.data for item in HeifFile(data).items.values() if item.type == b"hvc1"]
    assert not any(tile in out for tile in old_tiles)


@pytest.mark.parametrize(("format", "module"), [("HEIF", "heic"), ("AVIF", "avif")])
def test_a_large_image_is_written_in_tiles(format, module, monkeypatch):
    monkeypatch.setattr(f"fagans_fast.io.formats.{module}.MAX_UNTILED_PIXELS", 1000)
    monkeypatch.setattr(f"fagans_fast.io.formats.{module}.TILE", 192)
    data = encoded(np.rot90(portrait()), format, exif=tags(Orientation=6).tobytes(), quality=90)
    out = enhance(data)
    assert len(HeifFile(out).primary_item.references[b"dimg"]) == 9
    assert difference(shown(out), enhance(shown(data))).mean() < 1.5


def test_a_heic_keeps_its_depth_and_gain_maps():
    file = pillow_heif.from_pillow(Image.fromarray(portrait()))
    for factor in (0.5, 0.25):
        file.add_from_pillow(Image.fromarray(resized(portrait(), factor)).convert("L"))
    file.save(buffer := io.BytesIO(), enc_params={"preset": "ultrafast"})
    items = HeifFile(buffer.getvalue())
    purposes = [b"urn:mpeg:hevc:2015:auxid:2", b"urn:com:apple:photo:2020:aux:hdrgainmap"]
    for item, purpose in zip(list(items.items.values())[1:], purposes, strict=True):
        item.references[b"auxl"] = [items.primary_id]
        item.properties.append(Property(b"auxC", bytes(4) + purpose + b"\0", essential=True))
    data = b"".join(items.write())

    def maps(data):
        image = pillow_heif.open_heif(data)
        ((gain_map,),) = image.info["aux"].values()
        return [
            bytes(one.data) for one in (*image.info["depth_images"], image.get_aux_image(gain_map))
        ]

    assert maps(enhance(data)) == maps(data)
    assert len(maps(data)) == 2
    with pytest.warns(UserWarning, match="depth map|HDR gain map") as notes:
        stripped = pillow_heif.open_heif(enhance(data, strip_metadata=True)).info
    assert (len(notes), stripped["aux"], stripped["depth_images"]) == (2, {}, [])


@pytest.mark.parametrize("format", ["HEIC", "AVIF", "TIFF"])
def test_premultiplied_alpha_displays_correctly(format):
    straight = Image.fromarray(np.dstack([portrait(), np.full((512, 480), 160, np.uint8)]))
    pixels = np.frombuffer(straight.convert("RGBa").tobytes(), np.uint8).reshape(512, 480, 4)
    data = {
        "HEIC": lambda: heic(pixels, "RGBa"),
        "AVIF": lambda: encoded(straight, "AVIF", quality=95, alpha_premultiplied=True),
        "TIFF": lambda: tiff((pixels, {"photometric": "rgb", "extrasamples": [1]})),
    }[format]()
    before, after = (np.array(opened(file).convert("RGBA")) for file in (data, enhance(data)))
    assert difference(before, np.array(straight)).mean() < 2
    assert 0.2 < difference(after, before).mean() < 2.5


def test_the_tmap_brand_is_removed_with_the_gain_map():
    items = HeifFile(encoded(portrait(), "AVIF"))
    items.brands += b"tmap"
    items.items[9] = Item(b"tmap", references={b"dimg": [items.primary_id]})
    assert b"".join(items.write()).count(b"tmap") == 2
    items.remove(9)
    assert np.array_equal(shown(b"".join(items.write())), shown(encoded(portrait(), "AVIF")))


@pytest.mark.parametrize("format", ["HEIC", "AVIF"])
def test_colour_codes_are_kept(format):
    data = heic(portrait(), "RGB") if format == "HEIC" else encoded(portrait(), "AVIF")
    at = data.index(b"colrnclx") + 8
    display_p3 = struct.pack(">HH", 12, 13)
    assert b"colrnclx" + display_p3 in enhance(data[:at] + display_p3 + data[at + 4 :])
