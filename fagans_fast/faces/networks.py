"""Runs the detection and landmark networks on the CPU."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fagans_fast.base.parallel import BackgroundTask, parallel_map
from fagans_fast.faces import landmarker
from fagans_fast.faces.detector import FAR, NEAR
from fagans_fast.faces.requests import DetectionRequest, Found, Request, Search
from fagans_fast.image.photo import Photo
from fagans_fast.models.bundle import FACE_MODELS, Bundle
from fagans_fast.models.network import Network


class FaceNetworks:
    """Thread-safe."""

    def __init__(self) -> None:
        bundle = Bundle.open(FACE_MODELS)
        # Their layers are too small to split: cores that share no cache run them slower than one
        # core does. Whole requests run side by side instead.
        names = (NEAR.network, FAR.network, landmarker.NETWORK)
        self.by_name = {name: Network(bundle, name, threads=1) for name in names}

    def run(self, photo: Photo, search: Search[Found]) -> Found:
        """Answers the search until it ends."""
        ahead: dict[Sequence[Request], BackgroundTask[list[Any]]] = {}
        answers: Any = None
        while True:
            try:
                now, later, _ = search.send(answers)
            except StopIteration as end:
                found: Found = end.value
                return found
            if later and photo.threads > 1:
                work = partial(self._answer_all, photo, later, photo.threads - 1)
                ahead[tuple(later)] = BackgroundTask(work)
            begun = ahead.pop(tuple(now), None) if ahead else None
            answers = begun.result() if begun else self._answer_all(photo, now, photo.threads)

    def _answer_all(self, photo: Photo, requests: Sequence[Request], threads: int) -> list[Any]:
        each = threads if len(requests) == 1 else 1
        photo = photo if each == photo.threads else replace(photo, threads=each)
        return parallel_map(partial(self._answer, photo), requests, threads)

    def _answer(self, photo: Photo, request: Request) -> Any:
        if isinstance(request, DetectionRequest):
            return request.detector(self.by_name[request.detector.network], photo, request.view)
        return landmarker.find_landmarks(self.by_name[landmarker.NETWORK], photo, request.face)
