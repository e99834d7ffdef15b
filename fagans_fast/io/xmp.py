"""Edits XMP: adds the "retouched" mark, and removes previews and references to dropped parts."""

import hashlib
from typing import NamedTuple

from fagans_fast.io.embedded import MIN_IMAGE_BYTES, contains_image
from fagans_fast.io.rdf import Node, Packet

# Keyed by the conventional prefix, which also identifies a namespace that is not declared.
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
PREFIXES = {namespace.rstrip("/"): prefix for prefix, namespace in NAMESPACES.items()}
JPEG_PREFIX = NAMESPACES["xmp"].encode() + b"\0"
MARK, SOURCE_TYPE = "fagans:Retouched", "Iptc4xmpExt:DigitalSourceType"
EXTENDED = "xmpNote:HasExtendedXMP"
SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"
RETOUCHED = SOURCE_TYPES + "algorithmicallyEnhanced"
# Source types that ours replaces. Any other, such as one for generative AI, is kept.
REPLACEABLE_SOURCE_TYPES = {
    *("", "digitalCapture", "computationalCapture", "negativeFilm", "positiveFilm", "print"),
    *("minorHumanEdits", "humanEdits"),
}
PREVIEWS = ("xmp:Thumbnails", "xmp:PageInfo", "xmpGImg:", "GImage:")
MAPS_AND_SOUND = ("GDepth:", "DepthMap:", "GAudio:")
# These refer to a video, another image or Content Credentials elsewhere in the file.
DROPPED_PARTS = (
    *("GCamera:MotionPhoto", "GCamera:MicroVideo", "Item:Padding"),
    *("Device:Container", "Device:Cameras", "Device:Profiles"),
)
GAIN_MAP = ("hdrgm:", "HDRGainMap:")


def _canonical_name(node: Node) -> str:
    """The node's name with its namespace's conventional prefix, whichever the packet uses."""
    return f"{PREFIXES.get(node.namespace.rstrip('/'), node.namespace)}:{node.local_name}"


def _new_property(name: str, text: str) -> Node:
    return Node(name, NAMESPACES[name.partition(":")[0]], text, is_attribute=True)


def _value_node(node: Node) -> Node:
    """The node that holds a property's value, which may be a resource or have qualifiers."""
    return next(
        (child for child in node.walk() if child.is_rdf("resource") or child.is_rdf("value")), node
    )


def _values(properties: list[Node], name: str) -> list[str]:
    return [_value_node(prop).text.strip() for prop in properties if _canonical_name(prop) == name]


class Summary(NamedTuple):
    has_mark: bool
    losses: list[str]
    """What rewriting the packet loses, apart from previews."""


def summary(xmp: bytes | None) -> Summary:
    if not xmp:
        return Summary(False, [])
    packet = Packet(xmp)
    names = set(map(_canonical_name, packet.properties()))
    losses = ["damaged part of the XMP"] * packet.damaged
    return Summary(MARK in names, losses + ["second picture"] * ("GImage:Data" in names))


def has_mark(xmp: bytes | None) -> bool:
    """Whether the packet has our "retouched" mark."""
    return summary(xmp).has_mark


def _add_mark(packet: Packet) -> bytes:
    for value in (
        _value_node(prop) for prop in packet.properties() if _canonical_name(prop) == SOURCE_TYPE
    ):
        if value.text.strip().rpartition("/")[2] in REPLACEABLE_SOURCE_TYPES:
            value.text = RETOUCHED
    packet.add([_new_property(SOURCE_TYPE, RETOUCHED), _new_property(MARK, "True")])
    return packet.serialise()


def marked(xmp: bytes | None) -> bytes:
    """Adds the "retouched" mark: IPTC's source type for other programs, and our own property."""
    return _add_mark(Packet(xmp))


def _is_preview(node: Node) -> bool:
    name = _canonical_name(node)
    if name.startswith(PREVIEWS):
        return True
    is_long = len(node.text) >= MIN_IMAGE_BYTES and node.namespace != "xmlns"
    return is_long and not name.startswith(MAPS_AND_SOUND) and contains_image(node.text.encode())


def without_previews(xmp: bytes) -> bytes:
    """Always re-serialises, so that no image survives in a comment or an unparsed part."""
    packet = Packet(xmp)
    packet.root.prune(_is_preview)
    return packet.serialise()


def auxiliary_type(xmp: bytes) -> str:
    """An auxiliary image's purpose, from Apple's property."""
    return "".join(_values(Packet(xmp).properties(), "apdi:AuxiliaryImageType"))


def _drop_part_references(packet: Packet, keep_gain_map: bool) -> bool:
    """Removes references to parts that are not written, such as a motion photo's video."""
    kept = {"Primary", *["GainMap"] * keep_gain_map}

    def is_dropped(node: Node) -> bool:
        name = _canonical_name(node)
        if name == "Container:Directory":
            items = [item for inner in node.children for item in inner.children]
            listed = {item: _values([*item.walk()], "Item:Semantic") for item in items}
            dropped.update(
                item for item, purposes in listed.items() if not kept.issuperset(purposes)
            )
            return not (keep_gain_map and ["GainMap"] in listed.values())
        if name == "dcterms:provenance":
            return _value_node(node).text.startswith("self#jumbf")
        return node in dropped or name.startswith(DROPPED_PARTS + GAIN_MAP * (not keep_gain_map))

    dropped: set[Node] = set()
    return bool(packet.root.prune(is_dropped))


def without_part_references(xmp: bytes) -> bytes:
    """For a file that holds only the main image."""
    packet = Packet(xmp)
    return packet.serialise() if _drop_part_references(packet, keep_gain_map=False) else xmp


def retouched(xmp: bytes | None, keep_gain_map: bool) -> bytes:
    """Adds the mark, and removes previews and references to dropped parts."""
    packet = Packet(xmp)
    packet.root.prune(_is_preview)
    _drop_part_references(packet, keep_gain_map)
    return _add_mark(packet)


def merge(packets: list[bytes]) -> bytes | None:
    """Merges a file's packets, such as a JPEG's standard and extended ones."""
    if len(packets) < 2:
        return next(iter(packets), None)
    whole = Packet(packets[0])
    whole.add(Packet(b"".join(packets[1:])).properties())
    whole.root.prune(lambda node: _canonical_name(node) == EXTENDED)
    return whole.serialise()


def split(xmp: bytes, max_size: int) -> tuple[bytes, bytes, bytes]:
    """For JPEG: a packet that fits, an extended one with the largest properties, and its digest."""
    if len(xmp) <= max_size:
        return xmp, b"", b""
    first, rest = Packet(xmp), Packet(None)
    if len(whole := first.serialise()) <= max_size:  # Only its padding was too large.
        return whole, b"", b""
    properties = [prop for prop in first.properties() if _canonical_name(prop) != EXTENDED]
    # Keep the mark in the standard packet, for readers without extended XMP.
    properties.sort(
        key=lambda prop: (
            0 if _canonical_name(prop) in (MARK, SOURCE_TYPE) else len(prop.serialise())
        )
    )
    link, count = _new_property(EXTENDED, "0" * 32), len(properties)
    while True:
        first = Packet(None)
        first.add([link, *properties[:count]])
        if len(first.serialise()) <= max_size:
            break
        count = count - 1 if count > len(properties) - 4 else count * 3 // 4
    rest.add(properties[count:])
    extended = rest.serialise(wrapped=False)
    link.text = hashlib.md5(extended, usedforsecurity=False).hexdigest().upper()
    return first.serialise(), extended, link.text.encode()


def orientation(xmp: bytes | None) -> int:
    values = _values(Packet(xmp).properties(), "tiff:Orientation") if xmp else []
    return next((int(value) for value in values if value in [*"12345678"]), 1)
