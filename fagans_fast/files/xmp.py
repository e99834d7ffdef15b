"""XMP is edited as text, so that all else in it stays byte for byte."""

import re

SOURCE_TYPES = b"http://cv.iptc.org/newscodes/digitalsourcetype/"
RETOUCHED = SOURCE_TYPES + b"algorithmicallyEnhanced"
# These say less than ours does. Any other, such as a mark of generative AI, stays.
PLAIN_SOURCE = re.compile(
    rb"""(:DigitalSourceType\b[^<]{0,20}?)https?://cv\.iptc\.org/newscodes/digitalsourcetype/"""
    rb"""(digitalCapture|computationalCapture|\w+Film|print|(minorH|h)umanEdits)\b"""
)
MARK = (
    b'<%(rdf)s:Description %(rdf)s:about=%(about)s xmlns:Iptc4xmpExt="http://iptc.org/std/'
    b'Iptc4xmpExt/2008-02-29/" Iptc4xmpExt:DigitalSourceType="' + RETOUCHED + b'"/>'
)
EMPTY = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></rdf:RDF></x:xmpmeta>'
    '<?xpacket end="w"?>'
).encode()


def without(xmp: bytes, name: bytes) -> bytes:
    """Less the properties whose prefixed names match the pattern, as elements or attributes."""
    xmp = re.sub(rb"(?s)<(%s)(\s[^<>]*)?(/>|>.*?</\1>)" % name, b"", xmp)
    return re.sub(rb"""\s(?:%s)\s*=\s*("[^"]*"|'[^']*')""" % name, b"", xmp)


def without_previews(xmp: bytes) -> bytes:
    return without(xmp, rb"(?:xmp|xap):(?:Thumbnails|PageInfo)")


def without_listed_files(xmp: bytes, keep_gain_map: bool) -> bytes:
    """Less the entries for what a phone appends to a JPEG, such as a motion photo's video."""
    kept = re.compile(rb"""Semantic(=["']|>)(Primary%s)""" % (b"|GainMap" * keep_gain_map))
    xmp = re.sub(
        rb"(?s)<rdf:li\b[^<>]*>\s*<\w*Container:Item\b.*?</rdf:li>",
        lambda item: item[0] if kept.search(item[0]) else b"",
        xmp,
    )
    xmp = without(xmp, rb"G?Camera:(?:MotionPhoto|MicroVideo)\w*")
    return xmp if keep_gain_map else without(xmp, rb"hdrgm:Version")


def marked(xmp: bytes | None) -> bytes:
    """Says that the picture is retouched. What no reader would take for XMP is left as it is."""
    xmp = xmp or EMPTY
    xmp = re.sub(rb"""\s\w+:DigitalSourceType=(""|'')""", b"", xmp)
    if b":DigitalSourceType" in xmp:
        return PLAIN_SOURCE.sub(rb"\1" + RETOUCHED, xmp)
    xmp = re.sub(rb"<(\w+:RDF)\b([^<>]*)/>", rb"<\1\2></\1>", xmp)
    if not (end := re.search(rb"</(\w+):RDF>", xmp)):
        return xmp
    about = re.search(rb""":about=("[^"]*"|'[^']*')""", xmp)
    mark = MARK % {b"rdf": end[1], b"about": about[1] if about else b'""'}
    return xmp[: end.start()] + mark + xmp[end.start() :]


def without_padding(xmp: bytes) -> bytes:
    body, mark, end = xmp.rpartition(b"<?xpacket end")
    return body.rstrip() + mark + end


def orientation(xmp: bytes | None) -> int:
    found = re.search(rb"""tiff:Orientation(?:=["']|>)([1-8])""", xmp or b"")
    return int(found[1]) if found else 1
