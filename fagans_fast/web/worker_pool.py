"""The threads that do the heavy work, away from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fagans_fast.enhancer import Enhancer
from fagans_fast.io.image_file import ImageFile

Result = TypeVar("Result")


class Workshop:
    """A lone request gets every core, and in a crowd each gets one, which wastes the least."""

    def __init__(self, enhancer: Enhancer, max_megapixels: float) -> None:
        self.enhancer, self.max_megapixels = enhancer, max_megapixels
        self._single = enhancer
        if enhancer.device == "cpu" and enhancer.threads > 1:
            self._single = Enhancer(enhancer.method, enhancer.model.folder, 1, device="cpu")
        self._pool = ThreadPoolExecutor(enhancer.threads, "fagans-request")
        # A slider must not wait behind a queue of uploads.
        self._screen = ThreadPoolExecutor(1, "fagans-screen")
        self._pending = 0

    async def work_on(self, data: bytes, work: Callable[[Enhancer, ImageFile], Result]) -> Result:
        """A file is decoded only once a thread is free for it."""

        def job() -> Result:
            enhancer = self.enhancer if self._pending == 1 else self._single
            return work(enhancer, ImageFile(data, self.max_megapixels, enhancer.threads))

        self._pending += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(job))
        finally:
            self._pending -= 1

    async def for_screen(self, work: Callable[[], Result]) -> Result:
        """One at a time."""
        return await asyncio.wrap_future(self._screen.submit(work))
