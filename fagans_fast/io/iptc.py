"""Removes previews from IPTC (IIM) metadata, which is a sequence of numbered datasets."""

from fagans_fast.io.embedded import contains_image

TAG_MARKER = 0x1C
# Record and dataset numbers of a preview's format, version and data.
PREVIEW = (b"\2\xc8", b"\2\xc9", b"\2\xca")
EXTENDED_LENGTH = 0x8000
"""If this bit is set, the rest of the length field is the byte count of the real length."""


def without_previews(iptc: bytes) -> bytes:
    kept, start = [], 0
    while start + 5 <= len(iptc) and iptc[start] == TAG_MARKER:
        value, size = start + 5, int.from_bytes(iptc[start + 3 : start + 5])
        if size & EXTENDED_LENGTH:
            value += size - EXTENDED_LENGTH
            size = int.from_bytes(iptc[start + 5 : value])
        end = value + size
        if iptc[start + 1 : start + 3] not in PREVIEW and not contains_image(iptc[value:end]):
            kept.append(iptc[start:end])
        start = end
    return b"".join(kept) + (b"" if contains_image(iptc[start:]) else iptc[start:])
