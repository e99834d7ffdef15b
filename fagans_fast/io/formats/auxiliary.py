"""What a HEIC or an AVIF holds beside its main picture, and which of that outlasts retouching."""

from fagans_fast.io import embedded, exif, xmp
from fagans_fast.io.formats.isobmff import MADE_FROM, Item, Items

ALPHA_TYPES = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1\0")
PICTURES = b"hvc1 lhv1 av01 avc1 vvc1 jpeg j2k1 unci grid iden iovl tmap".split()
OTHER_PICTURES, SECOND_VIEW = "extra pictures", "second view"


def is_alpha(item: Item) -> bool:
    return (item.property(b"auxC") or b"")[4:].startswith(ALPHA_TYPES)


def is_xmp(item: Item) -> bool:
    return item.kind == b"mime" and b"rdf+xml" in item.label


def _is_picture(item: Item) -> bool:
    return item.kind in PICTURES or bool(item.property(b"ispe")) or b"\0image/" in item.label


def exif_of(data: bytes) -> bytes:
    return data[4 + int.from_bytes(data[:4]) :].removeprefix(exif.PREFIX)


def exif_item(tags: bytes) -> bytes:
    """Android finds EXIF only behind JPEG's prefix."""
    return len(exif.PREFIX).to_bytes(4) + exif.PREFIX + tags


def second_views(file: Items) -> set[int]:
    """A spatial photo's pair need not have the main picture in it."""
    pairs = (members for kind, _, members in file.groups() if kind == b"ster")
    return {n for members in pairs for n in members} - {file.primary}


def extras(file: Items) -> dict[int, str]:
    """The pictures that stay: maps, and photos in their own right. Not alpha, and not tiles."""
    own = file.parts(file.primary)
    # Other codings and views of the main picture, which would keep its old face.
    versions = {*own, file.primary, *second_views(file)}
    for kind, _, members in file.groups():
        versions.update(members if kind == b"altr" and file.primary in members else [])
    inputs = file.parts(*(n for n, item in file.items.items() if item.kind != b"tmap"))
    inputs.update(n for one in file.items.values() for n in one.links.get(MADE_FROM, [])[1:])
    found = {}
    for number, item in file.items.items():
        purpose = item.property(b"auxC")
        if number == file.primary or number in own or is_alpha(item) or b"thmb" in item.links:
            continue
        if purpose or b"auxl" in item.links:
            if name := embedded.map_name(purpose or b""):
                found[number] = name
        elif item.kind == b"mski":
            found[number] = embedded.DEPTH_MAP
        elif item.kind in PICTURES and item.kind != b"tmap" and not item.hidden:
            sources = {*item.links.get(MADE_FROM, []), *item.links.get(b"base", [])}
            if number not in versions and number not in inputs and not sources & versions:
                found[number] = OTHER_PICTURES
    for number, item in file.items.items():
        base = item.links.get(MADE_FROM, [0])[0]
        stays = base == file.primary or found.get(base) == OTHER_PICTURES
        if item.kind == b"tmap" and stays:
            found[number] = embedded.GAIN_MAP
    return found


def drop_pictures(file: Items, kept: set[int]) -> None:
    """All but the main one, those that are `kept`, and what these are made from."""
    kept = {*kept, file.primary}
    kept |= file.parts(*kept)
    kept |= {
        n
        for n, item in file.items.items()
        if is_alpha(item) and kept.intersection(item.links.get(b"auxl", []))
    }
    kept |= file.parts(*kept)
    file.remove(*(n for n, item in file.items.items() if n not in kept and _is_picture(item)))


def drop_previews(file: Items) -> None:
    """From the tags of every item, and from items and properties of unknown kinds."""
    unwanted = []
    harmless = {
        one: one.kind == b"colr" or not embedded.holds_picture(one.value)
        for one in {one for item in file.items.values() for one in item.properties}
    }
    for number, item in file.items.items():
        item.properties = [one for one in item.properties if harmless[one]]
        if item.kind == b"Exif":
            item.data = exif_item(exif.without_previews(exif_of(bytes(item.data))) or b"")
        elif is_xmp(item):
            item.data = xmp.without_previews(bytes(item.data))
        elif not _is_picture(item) and embedded.holds_picture(item.data):
            unwanted.append(number)
    file.remove(*unwanted)
