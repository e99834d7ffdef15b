"""No picture of the unretouched face outlasts retouching, wherever a file keeps it."""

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
from fagans_fast.io.embedded import holds_picture
from fagans_fast.io.formats.isobmff import HeifFile, Item, Property
from tests.support.photos import portrait, resized
from tests.support.samples import (
    CAPTION,
    encoded,
    opened,
    png_chunk,
    resource_blocks,
    rewritten,
    segment,
    small_portrait,
    tags,
    thumbnail,
    with_riff_chunks,
    xmp,
)

HARMLESS = b"Mine" + np.random.default_rng(0).bytes(3000)
KINDS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM"]


@cache
def picture(kind="JPEG"):
    return encoded(resized(portrait(), 0.0625), kind)


def text(data):
    return base64.encodebytes(data).decode().replace("\n", "&#xA;")


def in_xmp(data):
    inner = f'<m:Old><rdf:Bag><rdf:li m:Uri="data:image/x;base64,{text(data)}"/></rdf:Bag></m:Old>'
    return xmp(f'xmlns:m="urn:maker/" m:Mine="{text(HARMLESS)}"', inner)


def in_exif(data, tag=0xC000):
    exif = tags(Make="Cam")
    exif[ExifTags.IFD.Exif] = {tag: b"Maker\0" + data, 0xC001: HARMLESS}
    return exif.tobytes()


def in_captions(data):
    sets = {b"\2\xf0": data, b"\2\xf1": HARMLESS}
    return CAPTION + b"".join(b"\x1c" + n + len(v).to_bytes(2) + v for n, v in sets.items())


def hexadecimal(data):
    return f"\nprofile\n{len(data):8}\n" + data.hex("\n", 36) + "\n"


def jpeg(*segments, **options):
    return encoded(small_portrait(), "JPEG", extra=b"".join(segments), **options)


def photoshop(values):
    return jpeg(segment(0xED, b"Photoshop 3.0\0" + resource_blocks({4000: HARMLESS} | values)))


def extended(packet):
    digest = hashlib.md5(packet).hexdigest().upper()
    head = b"http://ns.adobe.com/xmp/extension/\0" + digest.encode()
    pieces = (
        segment(0xE1, head + struct.pack(">II", len(packet), i) + packet[i : i + 999])
        for i in range(0, len(packet), 999)
    )
    names = f'xmlns:n="http://ns.adobe.com/xmp/note/" n:HasExtendedXMP="{digest}"'
    return jpeg(*pieces, xmp=xmp(names))


def spread(data):
    pieces = (segment(0xE3 + i // 300, data[i : i + 300]) for i in range(0, len(data), 300))
    return jpeg(segment(0xE3, HARMLESS), *pieces)


def png(*chunks, **texts):
    info = PngImagePlugin.PngInfo()
    for key, value in texts.items():
        info.add_text(key, value, zip=True)
    data = encoded(small_portrait(), "PNG", pnginfo=info)
    return (
        data[:33] + b"".join(png_chunk(*one) for one in [(b"miNe", HARMLESS), *chunks]) + data[33:]
    )


def webp(kind, value):
    return with_riff_chunks(
        encoded(small_portrait(), "WEBP", xmp=xmp()), {b"MINE": HARMLESS, kind: value}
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


PLACES = {
    **{
        f"{format} {name}": lambda data, format=format, name=name, make=make: encoded(
            small_portrait(), format, **{name: make(data)}
        )
        for format in ("JPEG", "WEBP", "HEIF", "AVIF")
        for name, make in {"xmp": in_xmp, "exif": in_exif}.items()
    },
    "maker note": lambda data: jpeg(exif=in_exif(data, 0x927C)),
    "after EXIF": lambda data: jpeg(exif=in_exif(b"") + data),
    "extended XMP": lambda data: extended(in_xmp(data)),
    "XMP comment": lambda data: jpeg(
        xmp=in_xmp(b"").replace(b"<m:Old>", f"<!--{text(data)}--><m:Old>".encode())
    ),
    "segment": lambda data: jpeg(segment(0xE7, b"Maker\0" + data), segment(0xE7, HARMLESS)),
    "comment": lambda data: jpeg(segment(0xE7, HARMLESS), comment=base64.b64encode(data)),
    "resource": lambda data: photoshop({4001: data}),
    "Photoshop's EXIF": lambda data: photoshop({0x422: in_exif(data)[6:]}),
    "Photoshop's XMP": lambda data: photoshop({0x424: in_xmp(data)}),
    "captions": lambda data: photoshop({0x404: in_captions(data)}),
    "PNG chunk": lambda data: png((b"prVw", data)),
    "deflated PNG chunk": lambda data: png((b"prVw", b"head" + zlib.compress(data))),
    "PNG text": lambda data: png(Preview=base64.b64encode(data).decode()),
    "PNG EXIF": lambda data: png((b"eXIf", in_exif(data)[6:])),
    **{
        f"raw {name}": lambda data, name=name, make=make: png(
            **{f"Raw profile type {name}": hexadecimal(make(data))}
        )
        for name, make in {
            "exif": in_exif,
            "APP1": in_exif,
            "xmp": in_xmp,
            "iptc": in_captions,
            "8bim": lambda data: resource_blocks({0x40C: data}),
            "app7": bytes,
        }.items()
    },
    "WebP chunk": lambda data: webp(b"PRVW", data),
    "PSAI": lambda data: webp(b"PSAI", resource_blocks({0x40C: data, 0x422: in_exif(data)[6:]})),
    "TIFF tag": lambda data: tiff(65000, data),
    "TIFF's second page": lambda data: tiff(700, in_xmp(data), page=1),
    "TIFF captions": lambda data: tiff(33723, in_captions(data)),
    "TIFF resource": lambda data: tiff(34377, resource_blocks({0x422: in_exif(data)[6:]})),
    "item": lambda data: heif(Item(b"mime", b"\0application/octet-stream\0", data, True)),
    "EXIF item": lambda data: heif(Item(b"Exif", data=b"\0\0\0\6" + in_exif(data), hidden=True)),
    "property": lambda data: heif(None, Property(b"prvw", data)),
}


def searched(data):
    """The file, and what its deflated PNG chunks hold, without line breaks in text."""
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


def shows(data, secret):
    """As it is, in hexadecimal, in base64 at any shift, or both. Its end is like no other's."""
    end, whole = secret[-130:-10], searched(data)
    forms = [end, end.hex().encode(), *(base64.b64encode(end[n : n + 60]) for n in range(3))]
    forms.append(text(secret)[-200:-40].encode().hex().encode())
    return any(form in whole for form in forms)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_picture_goes_and_what_is_harmless_stays(place, kind):
    data = PLACES[place](picture(kind))
    assert shows(data, picture(kind))
    out = rewritten(data)
    assert not shows(out, picture(kind))
    assert shows(out, HARMLESS)
    assert opened(out).size == opened(data).size
    for name in ("jpeg", "png", "tiff"):
        assert not shows(rewritten(data, name), picture(kind))
    assert not shows(rewritten(data, strip=True, changed=False), picture(kind))


@pytest.mark.parametrize(
    "place",
    [p for p in PLACES if p.startswith(("raw", "Photo", "PNG t", "JPEG", "comment", "res"))],
)
def test_a_pil_result_holds_no_picture(enhancer, face, place):
    image = Image.fromarray(portrait())
    image.info = opened(PLACES[place](picture())).info

    def content(info):
        values = [*info.values(), *info.get("photoshop", {}).values()]
        return b"".join(v if isinstance(v, bytes) else str(v).encode() for v in values)

    assert shows(content(image.info), picture())
    out = enhancer.render(image, [face])
    assert not shows(content(out.info), picture())
    assert out.getexif().get(ExifTags.Base.Make) == (
        "Cam" if place.endswith(("exif", "APP1")) else None
    )


@pytest.mark.parametrize("kind", KINDS)
def test_pictures_are_found_in_every_format_and_coding(kind):
    for coding in (
        bytes,
        base64.encodebytes,
        base64.urlsafe_b64encode,
        base64.b16encode,
        zlib.compress,
    ):
        for before in (b"", b"a", b"ab", b"abc", b"Preview: "):
            assert holds_picture(before + coding(picture(kind)))


def test_noise_tables_and_words_are_no_pictures():
    random = np.random.default_rng(0)
    noise, table = random.bytes(2**20), random.integers(-50, 20, 2**19).astype(">i2").tobytes()
    for data in (noise, base64.b64encode(noise), table, b"Crew of 93 " * 999, in_exif(b"")):
        assert not holds_picture(data)


def test_a_picture_across_segments_of_several_markers():
    out = rewritten(spread(picture()))
    assert not any(picture()[i : i + 40] in out for i in range(640, len(picture()) - 40, 40))
    assert HARMLESS in out


def test_a_preview_with_a_thumbnail_of_its_own_goes_whole():
    preview = encoded(resized(portrait(), 0.2), "JPEG", exif=b"Exif\0\0" + thumbnail())
    assert not shows(rewritten(jpeg(exif=in_exif(preview, 0x927C))), preview)


def test_googles_depth_map_stays_and_its_unblurred_picture_goes():
    spaces = {"i": "image", "d": "depthmap"}
    declared = " ".join(
        f'xmlns:{p}="http://ns.google.com/photos/1.0/{n}/"' for p, n in spaces.items()
    )
    values = f'i:Mime="image/jpeg" i:Data="{text(picture())}" d:Data="{text(picture("PNG"))}"'
    out = rewritten(extended(xmp(f"{declared} {values}")), notes=(notes := []))
    assert (shows(out, picture()), shows(out, picture("PNG"))) == (False, True)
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
def test_an_auxiliary_picture_stays_only_as_a_map_or_a_matte(format, purpose, kept):
    item = HeifFile(encoded(resized(portrait(), 0.25), format)).primary_item
    item.hidden = True
    if purpose:
        item.references[b"auxl"] = [1]
        item.properties.append(Property(b"auxC", bytes(4) + purpose + b"\0", True))
    out = rewritten(heif(item, format=format))
    assert (item.data in out) == kept
    assert HARMLESS in out


@pytest.mark.parametrize(("group", "kept"), [(b"altr", False), (b"ster", False), (b"brst", True)])
def test_another_version_of_the_main_picture_goes_and_another_photo_stays(group, kept):
    file = HeifFile(heif(item := HeifFile(encoded(resized(portrait(), 0.25), "AVIF")).primary_item))
    file._groups.append((group, struct.pack(">5I", 0, 99, 2, 1, 21)))
    assert (item.data in rewritten(b"".join(file.write()))) == kept


@pytest.mark.parametrize("progressive", [False, True])
def test_tags_after_the_first_scan_are_kept_or_stripped_like_any_other(progressive):
    plain = encoded(small_portrait(), "JPEG", progressive=progressive)
    late = segment(0xFE, b"Houston") + segment(0xE7, b"Maker\0" + picture())
    places = {plain.rindex(b"\xff\xda") if progressive else len(plain) - 2, len(plain) - 2}
    for data in (plain[:at] + late + plain[at:] for at in places):
        assert enhance(data, 0, strip_metadata=True) == enhance(plain, 0, strip_metadata=True)
        out = rewritten(data)
        assert (b"Houston" in out, shows(out, picture())) == (True, False)
