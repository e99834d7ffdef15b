"""No image of the unretouched face survives retouching, wherever a file embeds it."""

import base64
import hashlib
import io
import struct
import zlib
from functools import cache

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, PngImagePlugin

from fagans_fast import enhance
from fagans_fast.io.embedded import contains_image
from fagans_fast.io.formats.isobmff import HeifFile, Item, Property
from tests.support.photos import portrait, resized
from tests.support.samples import (
    CAPTION,
    encoded,
    opened,
    png_chunk,
    resource_blocks,
    rewrite_file,
    segment,
    small_portrait,
    tags,
    thumbnail,
    with_riff_chunks,
    xmp,
)

HARMLESS = b"Mine" + np.random.default_rng(0).bytes(3000)
PREVIEW_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM"]


@cache
def preview_image(preview_format="JPEG"):
    return encoded(resized(portrait(), 0.0625), preview_format)


def b64(data):
    return base64.encodebytes(data).decode().replace("\n", "&#xA;")


def in_xmp(data):
    inner = f'<m:Old><rdf:Bag><rdf:li m:Uri="data:image/x;base64,{b64(data)}"/></rdf:Bag></m:Old>'
    return xmp(f'xmlns:m="urn:maker/" m:Mine="{b64(HARMLESS)}"', inner)


def in_exif(data, tag=0xC000):
    exif = tags(Make="Cam")
    exif[ExifTags.IFD.Exif] = {tag: b"Maker\0" + data, 0xC001: HARMLESS}
    return exif.tobytes()


def in_iptc(data):
    sets = {b"\2\xf0": data, b"\2\xf1": HARMLESS}
    return CAPTION + b"".join(b"\x1c" + n + len(v).to_bytes(2) + v for n, v in sets.items())


def raw_profile_text(data):
    return f"\nprofile\n{len(data):8}\n" + data.hex("\n", 36) + "\n"


def jpeg(*segments, **options):
    return encoded(small_portrait(), "JPEG", extra=b"".join(segments), **options)


def photoshop(values):
    return jpeg(segment(0xED, b"Photoshop 3.0\0" + resource_blocks({4000: HARMLESS} | values)))


def with_extended_xmp(packet):
    digest = hashlib.md5(packet).hexdigest().upper()
    head = b"http://ns.adobe.com/xmp/extension/\0" + digest.encode()
    pieces = (
        segment(0xE1, head + struct.pack(">II", len(packet), i) + packet[i : i + 999])
        for i in range(0, len(packet), 999)
    )
    names = f'xmlns:n="http://ns.adobe.com/xmp/note/" n:HasExtendedXMP="{digest}"'
    return jpeg(*pieces, xmp=xmp(names))


def split_over_segments(data):
    pieces = (segment(0xE3 + i // 300, data[i : i + 300]) for i in range(0, len(data), 300))
    return jpeg(segment(0xE3, HARMLESS), *pieces)


def png(*chunks, **texts):
    info = PngImagePlugin.PngInfo()
    for key, value in texts.items():
        info.add_text(key, value, zip=True)
    data = encoded(small_portrait(), "PNG", pnginfo=info)
    return (
        data[:33]
        + b"".join(png_chunk(*chunk) for chunk in [(b"miNe", HARMLESS), *chunks])
        + data[33:]
    )


def webp(fourcc, value):
    return with_riff_chunks(
        encoded(small_portrait(), "WEBP", xmp=xmp()), {b"MINE": HARMLESS, fourcc: value}
    )


def tiff(tag, value, page=0):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for number in range(2):
            extra = [(tag, 7, len(value), value, False)] * (number == page)
            writer.write(
                small_portrait(), extratags=[*extra, (65001, 7, len(HARMLESS), HARMLESS, False)]
            )
    return file.getvalue()


def heif(item=None, *properties, format="AVIF"):
    file = HeifFile(encoded(small_portrait(), format))
    file.primary_item.properties += properties
    file.items[20] = Item(b"uri ", b"\0urn:mine\0", HARMLESS, True, references={b"cdsc": [1]})
    file.items |= {21: item} if item else {}
    return b"".join(file.write())


LOCATIONS = {
    **{
        f"{format} {name}": lambda data, format=format, name=name, make=make: encoded(
            small_portrait(), format, **{name: make(data)}
        )
        for format in ("JPEG", "WEBP", "HEIF", "AVIF")
        for name, make in {"xmp": in_xmp, "exif": in_exif}.items()
    },
    "maker note": lambda data: jpeg(exif=in_exif(data, 0x927C)),
    "after EXIF": lambda data: jpeg(exif=in_exif(b"") + data),
    "extended XMP": lambda data: with_extended_xmp(in_xmp(data)),
    "XMP comment": lambda data: jpeg(
        xmp=in_xmp(b"").replace(b"<m:Old>", f"<!--{b64(data)}--><m:Old>".encode())
    ),
    "segment": lambda data: jpeg(segment(0xE7, b"Maker\0" + data), segment(0xE7, HARMLESS)),
    "comment": lambda data: jpeg(segment(0xE7, HARMLESS), comment=base64.b64encode(data)),
    "resource": lambda data: photoshop({4001: data}),
    "Photoshop's EXIF": lambda data: photoshop({0x422: in_exif(data)[6:]}),
    "Photoshop's XMP": lambda data: photoshop({0x424: in_xmp(data)}),
    "captions": lambda data: photoshop({0x404: in_iptc(data)}),
    "PNG chunk": lambda data: png((b"prVw", data)),
    "deflated PNG chunk": lambda data: png((b"prVw", b"head" + zlib.compress(data))),
    "PNG text": lambda data: png(Preview=base64.b64encode(data).decode()),
    "PNG EXIF": lambda data: png((b"eXIf", in_exif(data)[6:])),
    **{
        f"raw {name}": lambda data, name=name, make=make: png(
            **{f"Raw profile type {name}": raw_profile_text(make(data))}
        )
        for name, make in {
            "exif": in_exif,
            "APP1": in_exif,
            "xmp": in_xmp,
            "iptc": in_iptc,
            "8bim": lambda data: resource_blocks({0x40C: data}),
            "app7": bytes,
        }.items()
    },
    "WebP chunk": lambda data: webp(b"PRVW", data),
    "PSAI": lambda data: webp(b"PSAI", resource_blocks({0x40C: data, 0x422: in_exif(data)[6:]})),
    "TIFF tag": lambda data: tiff(65000, data),
    "TIFF's second page": lambda data: tiff(700, in_xmp(data), page=1),
    "TIFF captions": lambda data: tiff(33723, in_iptc(data)),
    "TIFF resource": lambda data: tiff(34377, resource_blocks({0x422: in_exif(data)[6:]})),
    "item": lambda data: heif(Item(b"mime", b"\0application/octet-stream\0", data, True)),
    "EXIF item": lambda data: heif(Item(b"Exif", data=b"\0\0\0\6" + in_exif(data), hidden=True)),
    "property": lambda data: heif(None, Property(b"prvw", data)),
}


def searchable_bytes(data):
    """The file plus its inflated PNG chunks, with and without the line breaks in text."""
    parts, at = [data], -1
    while data.startswith(b"\x89PNG") and (at := data.find(b"\x78\x9c", at + 1)) >= 0:
        try:
            parts.append(zlib.decompressobj().decompress(data[at:]))
        except zlib.error:
            continue
    whole = b"".join(parts)
    if b"/xmp/extension/" in whole:
        whole += b"".join(piece[41:-33] for piece in whole.split(b"/xmp/extension/"))
    return whole + whole.replace(b"&#xA;", b"").replace(b"\n", b"")


def contains(data, secret):
    """Whether the file contains the distinctive end of `secret`: raw, hex, base64, or both."""
    end, whole = secret[-130:-10], searchable_bytes(data)
    forms = [end, end.hex().encode(), *(base64.b64encode(end[n : n + 60]) for n in range(3))]
    forms.append(b64(secret)[-200:-40].encode().hex().encode())
    return any(form in whole for form in forms)


@pytest.mark.parametrize("location", LOCATIONS)
@pytest.mark.parametrize("preview_format", ["JPEG", "PNG"])
def test_an_embedded_image_is_dropped_and_harmless_data_is_kept(location, preview_format):
    data = LOCATIONS[location](preview_image(preview_format))
    assert contains(data, preview_image(preview_format))
    out = rewrite_file(data)
    assert not contains(out, preview_image(preview_format))
    assert contains(out, HARMLESS)
    assert opened(out).size == opened(data).size
    for name in ("jpeg", "png", "tiff"):
        assert not contains(rewrite_file(data, name), preview_image(preview_format))
    assert not contains(
        rewrite_file(data, strip=True, changed=False), preview_image(preview_format)
    )


@pytest.mark.parametrize(
    "location",
    [p for p in LOCATIONS if p.startswith(("raw", "Photo", "PNG t", "JPEG", "comment", "res"))],
)
def test_a_pil_result_has_no_embedded_image(enhancer, face, location):
    image = Image.fromarray(portrait())
    image.info = opened(LOCATIONS[location](preview_image())).info

    def content(info):
        values = [*info.values(), *info.get("photoshop", {}).values()]
        return b"".join(v if isinstance(v, bytes) else str(v).encode() for v in values)

    assert contains(content(image.info), preview_image())
    out = enhancer.render(image, [face])
    assert not contains(content(out.info), preview_image())
    assert out.getexif().get(ExifTags.Base.Make) == (
        "Cam" if location.endswith(("exif", "APP1")) else None
    )


@pytest.mark.parametrize("preview_format", PREVIEW_FORMATS)
def test_images_are_detected_in_every_format_and_encoding(preview_format):
    for encode in (
        bytes,
        base64.encodebytes,
        base64.urlsafe_b64encode,
        base64.b16encode,
        zlib.compress,
    ):
        for before in (b"", b"a", b"ab", b"abc", b"Preview: "):
            assert contains_image(before + encode(preview_image(preview_format)))


def test_noise_tables_and_text_are_not_detected_as_images():
    random = np.random.default_rng(0)
    noise, table = random.bytes(2**20), random.integers(-50, 20, 2**19).astype(">i2").tobytes()
    for data in (noise, base64.b64encode(noise), table, b"Crew of 93 " * 999, in_exif(b"")):
        assert not contains_image(data)


def test_an_image_split_over_segments_of_several_markers_is_dropped():
    out = rewrite_file(split_over_segments(preview_image()))
    assert not any(
        preview_image()[i : i + 40] in out for i in range(640, len(preview_image()) - 40, 40)
    )
    assert HARMLESS in out


def test_a_preview_with_its_own_thumbnail_is_dropped_entirely():
    preview = encoded(resized(portrait(), 0.2), "JPEG", exif=b"Exif\0\0" + thumbnail())
    assert not contains(rewrite_file(jpeg(exif=in_exif(preview, 0x927C))), preview)


def test_googles_depth_map_is_kept_and_its_unblurred_image_is_dropped():
    spaces = {"i": "image", "d": "depthmap"}
    declared = " ".join(
        f'xmlns:{p}="http://ns.google.com/photos/1.0/{n}/"' for p, n in spaces.items()
    )
    unblurred, depth = b64(preview_image()), b64(preview_image("PNG"))
    values = f'i:Mime="image/jpeg" i:Data="{unblurred}" d:Data="{depth}"'
    out = rewrite_file(with_extended_xmp(xmp(f"{declared} {values}")), notes=(notes := []))
    assert (contains(out, preview_image()), contains(out, preview_image("PNG"))) == (False, True)
    assert b"image/jpeg" not in out
    assert notes == ["the output lacks the second picture"]


@pytest.mark.parametrize(
    ("purpose", "kept"),
    [
        (b"tag:apple.com,2023:photo:aux:linearthumbnail", False),
        (b"urn:maker:aux:something", False),
        (None, False),
        (b"urn:com:apple:photo:2019:aux:semanticskinmatte", True),
        (b"urn:com:apple:photo:2020:aux:hdrgainmap", True),
    ],
)
@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
def test_an_auxiliary_image_is_kept_only_if_it_is_a_map_or_a_matte(format, purpose, kept):
    item = HeifFile(encoded(resized(portrait(), 0.25), format)).primary_item
    item.hidden = True
    if purpose:
        item.references[b"auxl"] = [1]
        item.properties.append(Property(b"auxC", bytes(4) + purpose + b"\0", True))
    out = rewrite_file(heif(item, format=format))
    assert (item.data in out) == kept
    assert HARMLESS in out


@pytest.mark.parametrize(("group", "kept"), [(b"altr", False), (b"ster", False), (b"brst", True)])
def test_an_alternative_of_the_primary_image_is_dropped_and_another_photo_is_kept(group, kept):
    file = HeifFile(heif(item := HeifFile(encoded(resized(portrait(), 0.25), "AVIF")).primary_item))
    file._groups.append((group, struct.pack(">5I", 0, 99, 2, 1, 21)))
    assert (item.data in rewrite_file(b"".join(file.write()))) == kept


@pytest.mark.parametrize("progressive", [False, True])
def test_tags_after_the_first_scan_are_kept_or_stripped_like_any_other(progressive):
    plain = encoded(small_portrait(), "JPEG", progressive=progressive)
    late = segment(0xFE, b"Houston") + segment(0xE7, b"Maker\0" + preview_image())
    offsets = {plain.rindex(b"\xff\xda") if progressive else len(plain) - 2, len(plain) - 2}
    for data in (plain[:at] + late + plain[at:] for at in offsets):
        assert enhance(data, 0, strip_metadata=True) == enhance(plain, 0, strip_metadata=True)
        out = rewrite_file(data)
        assert (b"Houston" in out, contains(out, preview_image())) == (True, False)
