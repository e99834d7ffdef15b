"""Decides which items of a HEIC or AVIF file, besides the primary image, survive retouching."""

from fagans_fast.io import embedded, exif, xmp
from fagans_fast.io.formats.isobmff import DERIVED_FROM, HeifFile, Item

ALPHA_TYPES = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1\0")
IMAGE_TYPES = b"hvc1 lhv1 av01 avc1 vvc1 jpeg j2k1 unci grid iden iovl tmap".split()
OTHER_IMAGES, SECOND_VIEW = "extra pictures", "second view"


def is_alpha(item: Item) -> bool:
    return (item.property(b"auxC") or b"")[4:].startswith(ALPHA_TYPES)


def is_xmp(item: Item) -> bool:
    return item.type == b"mime" and b"rdf+xml" in item.label


def _is_image(item: Item) -> bool:
    return item.type in IMAGE_TYPES or bool(item.property(b"ispe")) or b"\0image/" in item.label


def parse_exif_item(data: bytes) -> bytes:
    return data[4 + int.from_bytes(data[:4]) :].removeprefix(exif.PREFIX)


def build_exif_item(tags: bytes) -> bytes:
    """An EXIF item's payload. Android finds EXIF only after JPEG's prefix."""
    return len(exif.PREFIX).to_bytes(4) + exif.PREFIX + tags


def second_views(file: HeifFile) -> set[int]:
    """The other images of stereo pairs. A spatial photo's pair may exclude the primary image."""
    pairs = (members for group_type, _, members in file.groups() if group_type == b"ster")
    return {n for members in pairs for n in members} - {file.primary_id}


def extra_images(file: HeifFile) -> dict[int, str]:
    """The images to keep, with their descriptions: maps and separate photos, not alpha or tiles."""
    tiles = file.source_items(file.primary_id)
    # Alternative encodings and views of the primary image would keep the unretouched face.
    versions = {*tiles, file.primary_id, *second_views(file)}
    for group_type, _, members in file.groups():
        versions.update(members if group_type == b"altr" and file.primary_id in members else [])
    inputs = file.source_items(*(n for n, item in file.items.items() if item.type != b"tmap"))
    inputs.update(
        n for derived in file.items.values() for n in derived.references.get(DERIVED_FROM, [])[1:]
    )
    found = {}
    for item_id, item in file.items.items():
        purpose = item.property(b"auxC")
        if (
            item_id == file.primary_id
            or item_id in tiles
            or is_alpha(item)
            or b"thmb" in item.references
        ):
            continue
        if purpose or b"auxl" in item.references:
            if name := embedded.map_name(purpose or b""):
                found[item_id] = name
        elif item.type == b"mski":
            found[item_id] = embedded.DEPTH_MAP
        elif item.type in IMAGE_TYPES and item.type != b"tmap" and not item.hidden:
            sources = {*item.references.get(DERIVED_FROM, []), *item.references.get(b"base", [])}
            if item_id not in versions and item_id not in inputs and not sources & versions:
                found[item_id] = OTHER_IMAGES
    for item_id, item in file.items.items():
        base = item.references.get(DERIVED_FROM, [0])[0]
        is_kept = base == file.primary_id or found.get(base) == OTHER_IMAGES
        if item.type == b"tmap" and is_kept:
            found[item_id] = embedded.GAIN_MAP
    return found


def drop_images(file: HeifFile, kept: set[int]) -> None:
    """Removes all images but the primary one, those in `kept`, and their tiles and alpha planes."""
    kept = {*kept, file.primary_id}
    kept |= file.source_items(*kept)
    kept |= {
        n
        for n, item in file.items.items()
        if is_alpha(item) and kept.intersection(item.references.get(b"auxl", []))
    }
    kept |= file.source_items(*kept)
    file.remove(*(n for n, item in file.items.items() if n not in kept and _is_image(item)))


def drop_previews(file: HeifFile) -> None:
    """Removes embedded images from EXIF and XMP items, and from unknown items and properties."""
    unwanted = []
    harmless = {
        prop: prop.type == b"colr" or not embedded.contains_image(prop.value)
        for prop in {prop for item in file.items.values() for prop in item.properties}
    }
    for item_id, item in file.items.items():
        item.properties = [prop for prop in item.properties if harmless[prop]]
        if item.type == b"Exif":
            item.data = build_exif_item(
                exif.without_previews(parse_exif_item(bytes(item.data))) or b""
            )
        elif is_xmp(item):
            item.data = xmp.without_previews(bytes(item.data))
        elif not _is_image(item) and embedded.contains_image(item.data):
            unwanted.append(item_id)
    file.remove(*unwanted)
