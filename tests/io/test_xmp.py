"""Our mark, and XMP as real writers leave it."""

from xml.etree import ElementTree

import pytest

from fagans_fast import ImageError, enhance
from fagans_fast.io import format_detection
from fagans_fast.io import xmp as packets
from fagans_fast.io.image_file import ImageFile
from tests.support.photos import portrait
from tests.support.samples import (
    FORMATS,
    RETOUCHED,
    encoded,
    exiftool,
    needs_exiftool,
    opened,
    read_tags,
    rewritten,
    small_portrait,
    tagged,
    xmp,
)

DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
RIGHTS = '<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">NASA</rdf:li></rdf:Alt></dc:rights>'
SOUND = xmp(DC, RIGHTS)


def has_mark(data):
    return ImageFile(data, 1).has_mark


def texts(packet):
    return [text for text in ElementTree.fromstring(packet).itertext() if text.strip()]


@pytest.mark.parametrize("format", FORMATS)
def test_only_what_we_have_retouched_has_the_mark(format):
    data = tagged(small_portrait(), format)
    assert not has_mark(data)
    assert has_mark(out := rewritten(data))
    assert not has_mark(rewritten(data, strip=True))
    for name in dict.fromkeys(format_detection.SUFFIXES.values()):
        assert has_mark(rewritten(data, name))
        assert has_mark(rewritten(out, name, changed=False))
        assert not has_mark(rewritten(data, name, changed=False))


def test_a_pil_image_has_the_mark_and_another_editors_source_type_is_none():
    assert packets.has_mark(enhance(opened(encoded(portrait(), "PNG"))).info["xmp"])
    space = 'xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
    assert not packets.has_mark(xmp(f'{space} e:DigitalSourceType="{RETOUCHED.decode()}"'))
    assert not packets.has_mark(xmp('xmlns:fagans="urn:other/" fagans:Retouched="True"'))
    assert packets.has_mark(
        xmp('xmlns:n="urn:fagans-fast:xmp:1.0/"', "<n:Retouched>True</n:Retouched>")
    )
    assert packets.marked(packets.marked(SOUND)) == packets.marked(SOUND)


@needs_exiftool
@pytest.mark.parametrize("format", FORMATS)
def test_the_mark_outlasts_an_edit_of_the_tags(format):
    out = exiftool(rewritten(tagged(small_portrait(), format)), "-XMP:Title=Crew", "-o", "-")
    assert b"Crew<" in out
    assert has_mark(out)


@pytest.mark.parametrize(
    "packet",
    [
        SOUND + bytes(9),
        SOUND + b"<?xpacket end='w'?>\xff\xd8<<",
        b'\xef\xbb\xbf<?xml version="1.0"?>' + SOUND,
        SOUND.decode().encode("utf-16"),
        SOUND.decode().encode("utf-16-be"),
        SOUND[: SOUND.index(b"</rdf:Description>") + 5],
        SOUND[SOUND.index(b"<rdf:RDF") : SOUND.index(b"</x:")],
        SOUND.replace(b"rdf:", b"r:").replace(b"xmlns:rdf", b"xmlns:r"),
        xmp() + SOUND,
        xmp(f'{DC} xmp:Label="A & B\1&#0;"', RIGHTS).replace(b"A &", b"\xe9 &"),
        xmp(f'{DC} xmp:Rating="1" xmp:Rating="2"', RIGHTS),
        xmp(DC, f"<xmp:Label>a < b</xmp:Label>{RIGHTS}"),
        xmp(DC, f"<xmp:Label>open{RIGHTS}"),
        xmp(
            DC,
            f'<xmp:Thumbnails rdf:parseType="Resource"/>{RIGHTS}<xmp:Thumbnails></xmp:Thumbnails>',
        ),
        xmp(DC, f"<!-- <xmp:Thumbnails> -->{RIGHTS}<!-- </xmp:Thumbnails> -->"),
    ],
    ids=lambda packet: "",
)
def test_the_rights_survive_and_the_mark_is_added_however_it_is_written(packet):
    out = packets.marked(packets.without_previews(packet))
    assert texts(out) == ["NASA"]
    assert packets.has_mark(out)


@pytest.mark.parametrize("packet", [b"no XML", b"<html/>", b"\0", SOUND[:50], b"<rdf:RDF/>"])
def test_what_is_no_xmp_gives_way_to_the_mark(packet):
    assert packets.has_mark(packets.marked(packet))


def test_text_is_kept_to_the_letter():
    label = "<xmp:Label> a&#xD;\n<![CDATA[& <b>]]> &amp; 照片 </xmp:Label>"
    packet = xmp('xmp:Nickname="&quot;a&#xA;b&#x9;"', label)
    assert texts(packets.marked(packet)) == texts(packet)
    assert b'xmp:Nickname="&quot;a&#xA;b&#x9;"' in packets.marked(packet)


def test_no_entity_is_expanded():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]>'.encode()
    assert texts(packets.marked(doctype + xmp(children="<xmp:Label>&e9;</xmp:Label>"))) == ["&e9;"]


@pytest.mark.parametrize(
    ("children", "cause"),
    [
        ("<xmp:Thumbnails>" * 16000, "never closed"),
        ("<a>" * 999 + "</a>" * 999, "nested"),
        ("<a/>" * 300_000, "parts"),
        (f'<a xmlns="{"n" * 999}"/>', "namespace"),
    ],
    ids=["unclosed", "deep", "countless", "namespace"],
)
def test_xmp_that_asks_for_too_much_is_refused(children, cause):
    with pytest.raises(ImageError, match=f"its XMP .*{cause}"):
        ImageFile(encoded(small_portrait(), "WEBP", xmp=xmp(children=children)), 1)


@needs_exiftool
@pytest.mark.parametrize("count", [1, 3000])
def test_xmp_that_is_too_large_for_a_jpeg_segment_is_extended(count):
    notes = "".join(f"<xmp:N{n}>{'long ' * (20000 // count)}.</xmp:N{n}>" for n in range(count))
    data = tagged(small_portrait(), "WEBP", xmp=xmp(DC, notes + RIGHTS))
    out = rewritten(rewritten(data, "jpeg"))
    assert packets.has_mark(opened(out).info["xmp"])
    for result in (out, rewritten(out, "png")):
        before, after = (read_tags(file, "-XMP:all", "-EXIF:ModifyDate") for file in (data, result))
        assert before.items() <= after.items()
        assert not any("Extended" in name for name in after) or result is out
