"""Lets the threads of a folder share the GPU's batches, without any waiting for company."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Request = TypeVar("Request")
Answer = TypeVar("Answer")


class DynamicBatcher(Generic[Request, Answer]):
    """While one batch runs, the next gathers. Whichever of its threads is first then runs it."""

    def __init__(self, answer_all: Callable[[Sequence[Request]], Sequence[Answer]]) -> None:
        self._answer_all = answer_all
        self._waiting: list[tuple[Request, Future[Answer]]] = []
        self._running = threading.Lock()

    def __call__(self, request: Request) -> Answer:
        future: Future[Answer] = Future()
        self._waiting.append((request, future))
        with self._running:
            if not future.done():
                self._run([self._waiting.pop(0) for _ in range(len(self._waiting))])
        return future.result()

    def _run(self, batch: Sequence[tuple[Request, Future[Answer]]]) -> None:
        try:
            answers = self._answer_all([request for request, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                return batch[0][1].set_exception(error)
            # One file's fault must not become the others'.
            for member in batch:
                self._run([member])
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.set_result(answer)
