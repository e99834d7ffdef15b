"""The photos that are open in the Studio: in memory only, and within a limit."""

import secrets
from collections import OrderedDict
from dataclasses import dataclass

from fastapi import HTTPException

from fagans_fast.retouch.edit import Face
from fagans_fast.web.preview import Screen

DECODED = 2
"""How many photos keep their pixels, beside their files."""


@dataclass(eq=False)
class Kept:
    data: bytes
    faces: list[Face]
    screen: Screen | None

    @property
    def size(self) -> int:
        edits = [face.edit for face in self.faces if face.edit]
        return len(self.data) + sum(edit.gain.nbytes + edit.mesh.nbytes for edit in edits)


class Shelf:
    """The photo that has waited longest makes room. The page still has its file, and resends it."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._size = capacity, 0
        self._photos: OrderedDict[str, Kept] = OrderedDict()
        self._decoded: list[Kept] = []

    def add(self, photo: Kept) -> str:
        """Returns its key, which nobody else can guess."""
        while self._photos and self._size + photo.size > self._capacity:
            self.remove(next(iter(self._photos)))
        key = secrets.token_urlsafe(16)
        self._photos[key] = photo
        self._size += photo.size
        # It takes the place of the last upload, and not of the photo that is being looked at.
        self._keep_decoded([*self._decoded[: DECODED - 1], photo])
        return key

    def get(self, key: str) -> Kept:
        if key not in self._photos:
            raise HTTPException(410, "the server no longer holds this photo")
        self._photos.move_to_end(key)
        return self._photos[key]

    def renew(self, keys: list[str]) -> list[str]:
        """Those of the keys that are held. Their photos will be the last to make room."""
        return [key for key in keys if key in self._photos and self.get(key)]

    def looked_at(self, photo: Kept) -> None:
        if photo in self._photos.values():
            others = [other for other in self._decoded if other is not photo]
            self._keep_decoded([photo, *others][:DECODED])

    def remove(self, key: str) -> None:
        if photo := self._photos.pop(key, None):
            self._size -= photo.size
            self._keep_decoded([other for other in self._decoded if other is not photo])

    def _keep_decoded(self, photos: list[Kept]) -> None:
        for photo in self._decoded:
            if photo not in photos:
                photo.screen = None
        self._decoded = photos
