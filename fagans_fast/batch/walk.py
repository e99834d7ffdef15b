"""Lists the files below folders, through symbolic links but never in a circle."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fagans_fast.batch.storage import Entry, Location


class Found(NamedTuple):
    place: Location
    root: int
    """Which of the walked folders it was found in."""
    path: tuple[str, ...] = ()
    """Its names within that one."""
    entry: Entry = Entry.FOLDER
    error: OSError | None = None
    """Of a folder that cannot be listed."""


def walk(folders: Sequence[Location], barred: Location | None) -> list[Found]:
    """In the order of their names. `barred` is a resolved folder that is not entered.

    Each folder is listed once, under its own name if it lies within `folders`. Any further link to
    it shows its files once more, but not what its own links lead to: so links cannot multiply.
    """
    walker = _Walker(barred)
    found = [
        file for root, folder in enumerate(folders) for file in walker.files(Found(folder, root))
    ]
    aliases = []
    while walker.links:
        link, holder, target = walker.links.popleft()
        if target in walker.leads_to:
            aliases.append((link, holder, target))
        elif target not in holder.ancestors():
            found += walker.files(link)
    for link, holder, target in aliases:
        if not walker.reaches(target, holder):
            found += walker.files(link)
    return sorted(found, key=lambda file: (file.root, file.path))


class _Walker:
    def __init__(self, barred: Location | None) -> None:
        self._barred = barred
        self.leads_to: defaultdict[Location, set[Location]] = defaultdict(set)
        """For each listed folder, its subfolders and those that it links to. All are resolved."""
        self.links: deque[tuple[Found, Location, Location]] = deque()
        """Each with the folder that holds it, and the one that it leads to."""

    def files(self, folder: Found) -> Iterator[Found]:
        """Those of its subfolders too. Links to folders are only noted."""
        if (real := folder.place.resolved()) == self._barred:
            return
        is_new, leads_to = real not in self.leads_to, self.leads_to[real]
        try:
            children = sorted(folder.place.children(), key=lambda child: child[0])
        except OSError as error:
            yield folder._replace(error=error)
            return
        for name, entry in children:
            if name.startswith("."):
                continue
            child = Found(folder.place / name, folder.root, (*folder.path, name), entry)
            if entry is Entry.FOLDER:
                leads_to.add(real / name)
                yield from self.files(child)
            elif entry is not Entry.LINK_TO_FOLDER:
                yield child
            elif is_new:
                leads_to.add(target := child.place.resolved())
                self.links.append((child, real, target))

    def reaches(self, start: Location, goal: Location) -> bool:
        seen, ahead = {start}, [start]
        while ahead and goal not in seen:
            further = self.leads_to.get(ahead.pop(), set()) - seen
            seen |= further
            ahead += further
        return goal in seen
