"""Which photo a name in a table stands for."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from fagans_fast.analysis.data_set import RatingsError
from fagans_fast.files.kinds import SUFFIXES

# With some that cannot be read, so that they are reported as that and not as missing.
ENDINGS = (*SUFFIXES, ".jfif", ".bmp", ".gif", ".jp2", ".jxl")
# A spreadsheet makes 7 or 7.0 of 007.
WHOLE_NUMBER = re.compile(r"0*([0-9]+?)(?:[.,]0+)?")


def photos_in(folder: Path) -> Iterator[str]:
    """Their paths within it. Links are followed, but into no folder twice."""
    if not folder.is_dir():
        raise RatingsError(f"{folder} is not a folder: give the folder that holds the rated photos")

    def fail(error: OSError) -> None:
        raise RatingsError(f"cannot list {error.filename}: {error.strerror}")

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for name in sorted(files):
            if name[0] != "." and name.lower().endswith(ENDINGS):
                yield prefix + name


def as_text(name: str) -> str:
    """A file's name can hold bytes that are not text, which no table can store."""
    return name.encode(errors="backslashreplace").decode()


def _parts(name: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    return [part for part in plain.split("/") if part not in ("", ".", "..")] or [""]


def _shared_ending(one: list[str], other: list[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((i for i, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _as_number(text: str) -> str | None:
    return f"/{number[1]}" if (number := WHOLE_NUMBER.fullmatch(text)) else None


class Photos:
    """A name may lack the ending, and may have fewer folders than the photo's path, or more."""

    def __init__(self, folder: Path, paths: Iterable[str]) -> None:
        self._files = {as_text(path): path for path in paths}
        self.folder, self.paths = folder, list(self._files)
        # By file name, and then by each run of folders that leads to it.
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._partial: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path in self.paths:
            *folders, file = _parts(path)
            stem = file.rpartition(".")[0]
            for key in filter(None, (file, stem, _as_number(stem))):
                self._whole[*folders, key].append(path)
                for start in range(1, len(folders) + 1):
                    self._partial[*folders[start:], key].append(path)

    def file(self, photo: str) -> Path:
        return self.folder / self._files[photo]

    def candidates(self, name: str) -> list[str]:
        if name in self._files:
            return [name]
        *folders, file = _parts(name)
        for key in filter(None, (file, _as_number(file))):
            if found := self._whole.get((*folders, key)) or self._partial.get((*folders, key)):
                return found
            for start in range(1, len(folders) + 1):
                if found := self._whole.get((*folders[start:], key)):
                    return found
        return []

    def match(self, names: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
        """Each name's photo, and for the other names why they have none."""
        claims, problems = defaultdict(list), {}
        for name in names:
            if len(found := self.candidates(name)) == 1:
                claims[found[0]].append(name)
            elif found:
                problems[name] = f"fits several photos, such as {found[0]} and {found[1]}"
            else:
                problems[name] = "no such photo"
        matched = {}
        for photo, rivals in claims.items():
            owners = rivals if len(rivals) == 1 else self._owners(photo, rivals)
            matched |= dict.fromkeys(owners, photo)
            problems |= {name: "no such photo" for name in rivals if name not in owners}
        return matched, problems

    def _owners(self, photo: str, names: list[str]) -> list[str]:
        """`men/1.jpg` and `women/1.jpg` both end like `1.jpg`, but only one can be it."""
        folders = {name: _parts(name)[:-1] for name in names}
        longest = max(folders.values(), key=len)
        if all(_shared_ending(parts, longest) == len(parts) for parts in folders.values()):
            return names
        real = _parts(str(self.folder.absolute() / photo))[:-1]
        shared = {name: _shared_ending(parts, real) for name, parts in folders.items()}
        best = max(shared.values())
        if best < len(_parts(photo)):
            return [name for name in names if shared[name] == len(folders[name])]
        return [name for name in names if shared[name] in (best, len(folders[name]))]
