"""Lists the files under folders, following symbolic links but not cycles."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fagans_fast.batch.storage import EntryType, Location


class Found(NamedTuple):
    location: Location
    root: int
    """The index of the input folder that it was found in."""
    path: tuple[str, ...] = ()
    """Its path within that folder."""
    entry: EntryType = EntryType.FOLDER
    error: OSError | None = None
    """Set for a folder that cannot be listed."""


def walk(folders: Sequence[Location], excluded: Location | None) -> list[Found]:
    """Lists the files in name order. `excluded` is a resolved folder that is not entered.

    Each folder is listed once, under its own name if it lies within `folders`. Each further link to
    it lists its files again, but does not follow its links, so the list cannot grow exponentially.
    """
    walker = _Walker(excluded)
    found = [
        file for root, folder in enumerate(folders) for file in walker.files(Found(folder, root))
    ]
    aliases = []
    while walker.links:
        link, parent, target = walker.links.popleft()
        if target in walker.leads_to:
            aliases.append((link, parent, target))
        elif target not in parent.ancestors():
            found += walker.files(link)
    for link, parent, target in aliases:
        if not walker.reaches(target, parent):
            found += walker.files(link)
    return sorted(found, key=lambda file: (file.root, file.path))


class _Walker:
    def __init__(self, excluded: Location | None) -> None:
        self._excluded = excluded
        self.leads_to: defaultdict[Location, set[Location]] = defaultdict(set)
        """For each listed folder, its subfolders and those that it links to. All are resolved."""
        self.links: deque[tuple[Found, Location, Location]] = deque()
        """Links to follow, each with the resolved folder that contains it and its target."""

    def files(self, folder: Found) -> Iterator[Found]:
        """Yields a folder's files recursively. Links to folders are only queued."""
        if (real := folder.location.resolved()) == self._excluded:
            return
        is_new, leads_to = real not in self.leads_to, self.leads_to[real]
        try:
            children = sorted(folder.location.children(), key=lambda child: child[0])
        except OSError as error:
            yield folder._replace(error=error)
            return
        for name, entry in children:
            if name.startswith("."):
                continue
            child = Found(folder.location / name, folder.root, (*folder.path, name), entry)
            if entry is EntryType.FOLDER:
                leads_to.add(real / name)
                yield from self.files(child)
            elif entry is not EntryType.LINK_TO_FOLDER:
                yield child
            elif is_new:
                leads_to.add(target := child.location.resolved())
                self.links.append((child, real, target))

    def reaches(self, start: Location, goal: Location) -> bool:
        seen, stack = {start}, [start]
        while stack and goal not in seen:
            further = self.leads_to.get(stack.pop(), set()) - seen
            seen |= further
            stack += further
        return goal in seen
