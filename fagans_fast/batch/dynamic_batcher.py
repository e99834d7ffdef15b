"""Groups concurrent requests into GPU batches, without delaying any to fill a batch."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Request = TypeVar("Request")
Response = TypeVar("Response")


class DynamicBatcher(Generic[Request, Response]):
    """Requests queue up while a batch runs. The first thread to get the lock runs the next one."""

    def __init__(self, run_batch: Callable[[Sequence[Request]], Sequence[Response]]) -> None:
        self._run_batch = run_batch
        self._queue: list[tuple[Request, Future[Response]]] = []
        self._running = threading.Lock()

    def __call__(self, request: Request) -> Response:
        future: Future[Response] = Future()
        self._queue.append((request, future))
        with self._running:
            if not future.done():
                self._run([self._queue.pop(0) for _ in range(len(self._queue))])
        return future.result()

    def _run(self, batch: Sequence[tuple[Request, Future[Response]]]) -> None:
        try:
            responses = self._run_batch([request for request, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                return batch[0][1].set_exception(error)
            # Retry one by one, so that a bad file does not fail the others.
            for member in batch:
                self._run([member])
        else:
            for (_, future), response in zip(batch, responses, strict=True):
                future.set_result(response)
