"""IPTC's captions, which are a row of numbered data sets."""

from fagans_fast.io.embedded import holds_picture

START = 0x1C
# By record and number: a preview's format, its version and its data.
PREVIEW = (b"\2\xc8", b"\2\xc9", b"\2\xca")
LONG_SIZE = 0x8000
"""With this bit, a size says how many bytes the true size takes."""


def without_previews(iptc: bytes) -> bytes:
    kept, start = [], 0
    while start + 5 <= len(iptc) and iptc[start] == START:
        value, size = start + 5, int.from_bytes(iptc[start + 3 : start + 5])
        if size & LONG_SIZE:
            value += size - LONG_SIZE
            size = int.from_bytes(iptc[start + 5 : value])
        end = value + size
        if iptc[start + 1 : start + 3] not in PREVIEW and not holds_picture(iptc[value:end]):
            kept.append(iptc[start:end])
        start = end
    return b"".join(kept) + (b"" if holds_picture(iptc[start:]) else iptc[start:])
