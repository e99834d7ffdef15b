"""Matches the names in a table to photo files."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from fagans_fast.analysis.data_set import RatingsError
from fagans_fast.io.format_detection import SUFFIXES

# Includes formats that cannot be read, so that they are reported as unreadable and not as missing.
PHOTO_SUFFIXES = (*SUFFIXES, ".jfif", ".bmp", ".gif", ".jp2", ".jxl")
# A spreadsheet turns 007 into 7 or 7.0.
WHOLE_NUMBER = re.compile(r"0*([0-9]+?)(?:[.,]0+)?")
# R puts an X before a heading that starts with a digit.
R_HEADING = re.compile(r"X[0-9].*")


def photos_in(folder: Path) -> Iterator[str]:
    """Relative paths of the photos. Follows links, but visits no folder twice."""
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
            if name[0] != "." and name.lower().endswith(PHOTO_SUFFIXES):
                yield prefix + name


def as_text(name: str) -> str:
    """Escapes the undecodable bytes in a file name, which a table cannot store."""
    return name.encode(errors="backslashreplace").decode()


def _parts(name: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    return [part for part in plain.split("/") if part not in ("", ".", "..")] or [""]


def _path_tails(folders: list[str], last: str) -> list[str]:
    return ["/".join([*folders[start:], last]) for start in range(len(folders) + 1)]


def _common_tail_length(one: list[str], other: list[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((i for i, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _as_number(text: str) -> str | None:
    return f"\0{number[1]}" if (number := WHOLE_NUMBER.fullmatch(text)) else None


class PhotoIndex:
    """An index of a folder's photos. A name may lack the suffix, or have more or fewer folders."""

    def __init__(self, folder: Path, paths: Iterable[str]) -> None:
        self._files = {as_text(path): path for path in paths}
        self.folder, self.paths = folder, list(self._files)
        self._root = f"{folder.absolute()}/"
        # Every spelling of a photo's whole path, and of its trailing parts. Two entries mean a
        # clash.
        self._whole: dict[str, tuple[str, ...]] = {}
        self._partial: dict[str, tuple[str, ...]] = {}
        for path in self.paths:
            *folders, file = _parts(path)
            stem = file.rpartition(".")[0]
            for last in filter(None, (file, stem, _as_number(stem))):
                for start, key in enumerate(_path_tails(folders, last)):
                    index = self._partial if start else self._whole
                    index[key] = (*index.get(key, ())[:1], path)

    @classmethod
    def within(cls, folder: Path) -> "PhotoIndex":
        if not (photos := cls(folder, photos_in(folder))).paths:
            raise RatingsError(f"there are no photos in {folder}")
        return photos

    def file(self, photo: str) -> str:
        return self._root + self._files[photo]

    def candidates(self, name: str) -> tuple[str, ...]:
        if name in self._files:
            return (name,)
        *folders, file = _parts(name)
        for last in filter(None, (file, _as_number(file))):
            for start, key in enumerate(_path_tails(folders, last)):
                if key in self._whole:
                    return self._whole[key]
                if not start and key in self._partial:
                    return self._partial[key]
        return self.candidates(name[1:]) if R_HEADING.fullmatch(name) else ()

    def match(self, names: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
        """The photo for each name that matches one, and the reason for each that does not."""
        matched, problems = {}, {}
        for name in names:
            if len(found := self.candidates(name)) == 1:
                matched[name] = found[0]
            elif found:
                problems[name] = f"fits several photos, such as {found[0]} and {found[1]}"
            else:
                problems[name] = "no such photo"
        claims, contested = Counter(matched.values()), defaultdict(list)
        for name, photo in matched.items():
            if claims[photo] > 1:
                contested[photo].append(name)
        for photo, claimants in contested.items():
            for name in set(claimants) - set(self._owners(photo, claimants)):
                del matched[name]
                problems[name] = "no such photo"
        return matched, problems

    def _owners(self, photo: str, names: list[str]) -> list[str]:
        """The names that keep a contested photo: `men/1.jpg` and `women/1.jpg` both fit `1.jpg`."""
        folders = {name: _parts(name)[:-1] for name in names}
        longest = max(folders.values(), key=len)
        if all(_common_tail_length(parts, longest) == len(parts) for parts in folders.values()):
            return names
        real = _parts(self.file(photo))[:-1]
        shared = {name: _common_tail_length(parts, real) for name, parts in folders.items()}
        best = max(shared.values())
        if best < len(_parts(photo)):
            return [name for name in names if shared[name] == len(folders[name])]
        return [name for name in names if shared[name] in (best, len(folders[name]))]
