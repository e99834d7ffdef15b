"""The "retouched" mark, and parsing the malformed XMP that real programs write."""

from xml.etree import ElementTree

import pytest

from fagans_fast import ImageError, enhance
from fagans_fast.io import format_detection
from fagans_fast.io import xmp as xmp_module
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
    rewrite_file,
    small_portrait,
    tagged,
    xmp,
)

DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
RIGHTS = '<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">NASA</rdf:li></rdf:Alt></dc:rights>'
WELL_FORMED = xmp(DC, RIGHTS)


def has_mark(data):
    return ImageFile(data, 1).has_mark


def texts(packet):
    return [text for text in ElementTree.fromstring(packet).itertext() if text.strip()]


@pytest.mark.parametrize("format", FORMATS)
def test_only_retouched_files_have_the_mark(format):
    data = tagged(small_portrait(), format)
    assert not has_mark(data)
    assert has_mark(out := rewrite_file(data))
    assert not has_mark(rewrite_file(data, strip=True))
    for name in dict.fromkeys(format_detection.SUFFIXES.values()):
        assert has_mark(rewrite_file(data, name))
        assert has_mark(rewrite_file(out, name, changed=False))
        assert not has_mark(rewrite_file(data, name, changed=False))


def test_a_pil_result_has_the_mark_and_another_editors_source_type_does_not_count():
    assert xmp_module.has_mark(enhance(opened(encoded(portrait(), "PNG"))).info["xmp"])
    space = 'xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
    assert not xmp_module.has_mark(xmp(f'{space} e:DigitalSourceType="{RETOUCHED.decode()}"'))
    assert not xmp_module.has_mark(xmp('xmlns:fagans="urn:other/" fagans:Retouched="True"'))
    assert xmp_module.has_mark(
        xmp('xmlns:n="urn:fagans-fast:xmp:1.0/"', "<n:Retouched>True</n:Retouched>")
    )
    assert xmp_module.marked(xmp_module.marked(WELL_FORMED)) == xmp_module.marked(WELL_FORMED)


@needs_exiftool
@pytest.mark.parametrize("format", FORMATS)
def test_the_mark_survives_a_metadata_edit(format):
    out = exiftool(rewrite_file(tagged(small_portrait(), format)), "-XMP:Title=Crew", "-o", "-")
    assert b"Crew<" in out
    assert has_mark(out)


@pytest.mark.parametrize(
    "packet",
    [
        WELL_FORMED + bytes(9),
        WELL_FORMED + b"<?xpacket end='w'?>\xff\xd8<<",
        b'\xef\xbb\xbf<?xml version="1.0"?>' + WELL_FORMED,
        WELL_FORMED.decode().encode("utf-16"),
        WELL_FORMED.decode().encode("utf-16-be"),
        WELL_FORMED[: WELL_FORMED.index(b"</rdf:Description>") + 5],
        WELL_FORMED[WELL_FORMED.index(b"<rdf:RDF") : WELL_FORMED.index(b"</x:")],
        WELL_FORMED.replace(b"rdf:", b"r:").replace(b"xmlns:rdf", b"xmlns:r"),
        xmp() + WELL_FORMED,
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
def test_malformed_xmp_keeps_its_rights_and_gets_the_mark(packet):
    out = xmp_module.marked(xmp_module.without_previews(packet))
    assert texts(out) == ["NASA"]
    assert xmp_module.has_mark(out)


@pytest.mark.parametrize("packet", [b"no XML", b"<html/>", b"\0", WELL_FORMED[:50], b"<rdf:RDF/>"])
def test_data_that_is_not_xmp_is_replaced_by_the_mark(packet):
    assert xmp_module.has_mark(xmp_module.marked(packet))


def test_text_is_kept_exactly():
    label = "<xmp:Label> a&#xD;\n<![CDATA[& <b>]]> &amp; 照片 </xmp:Label>"
    packet = xmp('xmp:Nickname="&quot;a&#xA;b&#x9;"', label)
    assert texts(xmp_module.marked(packet)) == texts(packet)
    assert b'xmp:Nickname="&quot;a&#xA;b&#x9;"' in xmp_module.marked(packet)


def test_no_entity_is_expanded():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]>'.encode()
    assert texts(xmp_module.marked(doctype + xmp(children="<xmp:Label>&e9;</xmp:Label>"))) == [
        "&e9;"
    ]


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
def test_xmp_beyond_the_limits_is_refused(children, cause):
    with pytest.raises(ImageError, match=f"its XMP .*{cause}"):
        ImageFile(encoded(small_portrait(), "WEBP", xmp=xmp(children=children)), 1)


@needs_exiftool
@pytest.mark.parametrize("count", [1, 3000])
def test_xmp_that_is_too_large_for_a_jpeg_segment_is_extended(count):
    notes = "".join(f"<xmp:N{n}>{'long ' * (20000 // count)}.</xmp:N{n}>" for n in range(count))
    data = tagged(small_portrait(), "WEBP", xmp=xmp(DC, notes + RIGHTS))
    out = rewrite_file(rewrite_file(data, "jpeg"))
    assert xmp_module.has_mark(opened(out).info["xmp"])
    for result in (out, rewrite_file(out, "png")):
        before, after = (read_tags(file, "-XMP:all", "-EXIF:ModifyDate") for file in (data, result))
        assert before.items() <= after.items()
        assert not any("Extended" in name for name in after) or result is out
