"""Thread pools that keep decoding and retouching off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fagans_fast.enhancer import Enhancer
from fagans_fast.io.image_file import ImageFile

Result = TypeVar("Result")


class WorkerPool:
    """A single request uses every core. Concurrent requests use one each, for throughput."""

    def __init__(self, enhancer: Enhancer, max_megapixels: float) -> None:
        self.enhancer, self.max_megapixels = enhancer, max_megapixels
        self._single_threaded = enhancer
        if enhancer.device == "cpu" and enhancer.threads > 1:
            self._single_threaded = Enhancer(
                enhancer.method, enhancer.model.folder, 1, device="cpu"
            )
        self._pool = ThreadPoolExecutor(enhancer.threads, "fagans-request")
        # Previews have their own thread, so that they do not wait behind uploads.
        self._preview_pool = ThreadPoolExecutor(1, "fagans-preview")
        self._pending = 0

    async def process(self, data: bytes, work: Callable[[Enhancer, ImageFile], Result]) -> Result:
        """Runs `work` on the file, which is decoded only once a thread is free."""

        def job() -> Result:
            enhancer = self.enhancer if self._pending == 1 else self._single_threaded
            return work(enhancer, ImageFile(data, self.max_megapixels, enhancer.threads))

        self._pending += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(job))
        finally:
            self._pending -= 1

    async def run_preview(self, work: Callable[[], Result]) -> Result:
        """Previews run one at a time."""
        return await asyncio.wrap_future(self._preview_pool.submit(work))
