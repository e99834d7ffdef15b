"""What XMP says of retouching, of previews, and of the other parts of its file."""

import hashlib
from typing import NamedTuple

from fagans_fast.io.embedded import SHORTEST, holds_picture
from fagans_fast.io.rdf import Node, Packet

# By their usual prefixes, which also stand for them in a packet that does not declare them.
NAMESPACES = {
    "fagans": "urn:fagans-fast:xmp:1.0/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpGImg": "http://ns.adobe.com/xap/1.0/g/img/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "dcterms": "http://purl.org/dc/terms/",
    "hdrgm": "http://ns.adobe.com/hdr-gain-map/1.0/",
    "HDRGainMap": "http://ns.apple.com/HDRGainMap/1.0/",
    "apdi": "http://ns.apple.com/pixeldatainfo/1.0/",
    "GAudio": "http://ns.google.com/photos/1.0/audio/",
    "GCamera": "http://ns.google.com/photos/1.0/camera/",
    "GDepth": "http://ns.google.com/photos/1.0/depthmap/",
    "GImage": "http://ns.google.com/photos/1.0/image/",
    "Container": "http://ns.google.com/photos/1.0/container/",
    "Item": "http://ns.google.com/photos/1.0/container/item/",
    "Device": "http://ns.google.com/photos/dd/1.0/device/",
    "DepthMap": "http://ns.xdm.org/photos/1.0/depthmap/",
}
PREFIXES = {space.rstrip("/"): prefix for prefix, space in NAMESPACES.items()}
IN_JPEG = NAMESPACES["xmp"].encode() + b"\0"
MARK, SOURCE_TYPE = "fagans:Retouched", "Iptc4xmpExt:DigitalSourceType"
EXTENDED = "xmpNote:HasExtendedXMP"
SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"
RETOUCHED = SOURCE_TYPES + "algorithmicallyEnhanced"
# These say less than ours does. Any other, such as a mark of generative AI, stays.
PLAIN_SOURCES = {
    *("", "digitalCapture", "computationalCapture", "negativeFilm", "positiveFilm", "print"),
    *("minorHumanEdits", "humanEdits"),
}
PREVIEWS = ("xmp:Thumbnails", "xmp:PageInfo", "xmpGImg:", "GImage:")
MAPS_AND_SOUND = ("GDepth:", "DepthMap:", "GAudio:")
# These announce a video, a further picture or Content Credentials elsewhere in the file.
DROPPED_PARTS = (
    *("GCamera:MotionPhoto", "GCamera:MicroVideo", "Item:Padding"),
    *("Device:Container", "Device:Cameras", "Device:Profiles"),
)
GAIN_MAP = ("hdrgm:", "HDRGainMap:")


def _name(node: Node) -> str:
    """With the usual prefix of its namespace, whichever the packet uses."""
    return f"{PREFIXES.get(node.space.rstrip('/'), node.space)}:{node.local}"


def _property(name: str, text: str) -> Node:
    return Node(name, NAMESPACES[name.partition(":")[0]], text, is_attribute=True)


def _holder(node: Node) -> Node:
    """Of a property's value, which may be a link, or have qualifiers."""
    return next((one for one in node.walk() if one.is_rdf("resource") or one.is_rdf("value")), node)


def _values(properties: list[Node], name: str) -> list[str]:
    return [_holder(one).text.strip() for one in properties if _name(one) == name]


class Summary(NamedTuple):
    has_mark: bool
    losses: list[str]
    """What retouching costs, other than previews."""


def summary(xmp: bytes | None) -> Summary:
    if not xmp:
        return Summary(False, [])
    packet = Packet(xmp)
    names = set(map(_name, packet.properties()))
    losses = ["damaged part of the XMP"] * packet.damaged
    return Summary(MARK in names, losses + ["second picture"] * ("GImage:Data" in names))


def has_mark(xmp: bytes | None) -> bool:
    """Whether we have retouched the picture."""
    return summary(xmp).has_mark


def _mark(packet: Packet) -> bytes:
    for value in (_holder(one) for one in packet.properties() if _name(one) == SOURCE_TYPE):
        if value.text.strip().rpartition("/")[2] in PLAIN_SOURCES:
            value.text = RETOUCHED
    packet.add([_property(SOURCE_TYPE, RETOUCHED), _property(MARK, "True")])
    return packet.written()


def marked(xmp: bytes | None) -> bytes:
    """Says that the picture is retouched: in IPTC's terms for others, and in our own for us."""
    return _mark(Packet(xmp))


def _is_preview(node: Node) -> bool:
    name = _name(node)
    if name.startswith(PREVIEWS):
        return True
    is_long = len(node.text) >= SHORTEST and node.space != "xmlns"
    return is_long and not name.startswith(MAPS_AND_SOUND) and holds_picture(node.text.encode())


def without_previews(xmp: bytes) -> bytes:
    """Written anew in any case, so that nothing stays in comments or in what was not read."""
    packet = Packet(xmp)
    packet.root.prune(_is_preview)
    return packet.written()


def auxiliary_type(xmp: bytes) -> str:
    """What a picture that goes with another is for, in Apple's terms."""
    return "".join(_values(Packet(xmp).properties(), "apdi:AuxiliaryImageType"))


def _drop_listed_files(packet: Packet, keep_gain_map: bool) -> bool:
    """Takes out what announces the parts that are not written, such as a motion photo's video."""
    kept = {"Primary", *["GainMap"] * keep_gain_map}

    def is_gone(node: Node) -> bool:
        name = _name(node)
        if name == "Container:Directory":
            items = [item for inner in node.children for item in inner.children]
            listed = {item: _values([*item.walk()], "Item:Semantic") for item in items}
            gone.update(item for item, purposes in listed.items() if not kept.issuperset(purposes))
            return not (keep_gain_map and ["GainMap"] in listed.values())
        if name == "dcterms:provenance":
            return _holder(node).text.startswith("self#jumbf")
        return node in gone or name.startswith(DROPPED_PARTS + GAIN_MAP * (not keep_gain_map))

    gone: set[Node] = set()
    return bool(packet.root.prune(is_gone))


def without_listed_files(xmp: bytes) -> bytes:
    """For a file that holds nothing but the picture."""
    packet = Packet(xmp)
    return packet.written() if _drop_listed_files(packet, keep_gain_map=False) else xmp


def retouched(xmp: bytes | None, keep_gain_map: bool) -> bytes:
    """Marked, without previews, and without a word of the parts that are dropped."""
    packet = Packet(xmp)
    packet.root.prune(_is_preview)
    _drop_listed_files(packet, keep_gain_map)
    return _mark(packet)


def joined(packets: list[bytes]) -> bytes | None:
    """A file's packets, such as a JPEG's standard and extended ones, as one."""
    if len(packets) < 2:
        return next(iter(packets), None)
    whole = Packet(packets[0])
    whole.add(Packet(b"".join(packets[1:])).properties())
    whole.root.prune(lambda node: _name(node) == EXTENDED)
    return whole.written()


def split(xmp: bytes, room: int) -> tuple[bytes, bytes, bytes]:
    """For JPEG: a packet that fits, an extended one with the largest properties, and its digest."""
    if len(xmp) <= room:
        return xmp, b"", b""
    first, rest = Packet(xmp), Packet(None)
    if len(whole := first.written()) <= room:  # It was padding.
        return whole, b"", b""
    properties = [one for one in first.properties() if _name(one) != EXTENDED]
    # Readers that know no extended XMP must still find these.
    properties.sort(key=lambda one: 0 if _name(one) in (MARK, SOURCE_TYPE) else len(one.written()))
    link, count = _property(EXTENDED, "0" * 32), len(properties)
    while True:
        first = Packet(None)
        first.add([link, *properties[:count]])
        if len(first.written()) <= room:
            break
        count = count - 1 if count > len(properties) - 4 else count * 3 // 4
    rest.add(properties[count:])
    extended = rest.written(wrapped=False)
    link.text = hashlib.md5(extended, usedforsecurity=False).hexdigest().upper()
    return first.written(), extended, link.text.encode()


def orientation(xmp: bytes | None) -> int:
    values = _values(Packet(xmp).properties(), "tiff:Orientation") if xmp else []
    return next((int(value) for value in values if value in [*"12345678"]), 1)
