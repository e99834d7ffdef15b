"""An in-memory LRU cache of the photos that are open in the Studio."""

import secrets
from collections import OrderedDict
from dataclasses import dataclass

from fastapi import HTTPException

from fagans_fast.retouch.edit import Face
from fagans_fast.web.preview import Preview

MAX_DECODED = 2
"""How many photos keep their decoded pixels as well as their file."""


@dataclass(eq=False)
class CachedPhoto:
    data: bytes
    faces: list[Face]
    preview: Preview | None

    @property
    def size(self) -> int:
        edits = [face.edit for face in self.faces if face.edit]
        return len(self.data) + sum(edit.gain.nbytes + edit.mesh.nbytes for edit in edits)


class PhotoCache:
    """Holds `capacity` bytes. The page uploads an evicted photo again when it needs it."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._size = capacity, 0
        self._photos: OrderedDict[str, CachedPhoto] = OrderedDict()
        self._decoded: list[CachedPhoto] = []

    def add(self, photo: CachedPhoto) -> str:
        """Returns its key, which is unguessable."""
        while self._photos and self._size + photo.size > self._capacity:
            self.remove(next(iter(self._photos)))
        key = secrets.token_urlsafe(16)
        self._photos[key] = photo
        self._size += photo.size
        # Drops the pixels of the previous upload, not those of the photo being viewed.
        self._keep_decoded([*self._decoded[: MAX_DECODED - 1], photo])
        return key

    def get(self, key: str) -> CachedPhoto:
        if key not in self._photos:
            raise HTTPException(410, "the server no longer holds this photo")
        self._photos.move_to_end(key)
        return self._photos[key]

    def touch(self, keys: list[str]) -> list[str]:
        """Returns the keys that are cached, and marks them as most recently used."""
        return [key for key in keys if key in self._photos and self.get(key)]

    def mark_viewed(self, photo: CachedPhoto) -> None:
        if photo in self._photos.values():
            others = [other for other in self._decoded if other is not photo]
            self._keep_decoded([photo, *others][:MAX_DECODED])

    def remove(self, key: str) -> None:
        if photo := self._photos.pop(key, None):
            self._size -= photo.size
            self._keep_decoded([other for other in self._decoded if other is not photo])

    def _keep_decoded(self, photos: list[CachedPhoto]) -> None:
        for photo in self._decoded:
            if photo not in photos:
                photo.preview = None
        self._decoded = photos
