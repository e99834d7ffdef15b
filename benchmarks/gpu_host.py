"""The host's share of the GPU's path, which no GPU can make up for. It needs none: the stand-in's
answers are recorded once, and then given back at once."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from benchmarks.gpu import BATCH, frames, milliseconds
from benchmarks.report import print_table
from tests.support import cuda


class Recording:
    def __init__(self, runner: Any) -> None:
        self.runner, self.stream = runner, 0
        self.answers: list[Any] = []
        self.replay: Iterator[Any] | None = None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            if self.replay:
                return next(self.replay)
            self.answers.append(getattr(self.runner, name)(*arguments, **options))
            return self.answers[-1]

        return call


def instant(batch: int) -> Callable[[], Any]:
    enhancer = cuda.on_device()
    recording = enhancer.backend._idle[0] = Recording(enhancer.backend._idle[0])
    images = cuda.to_device("stand-in", np.stack([frames()["224 px"]] * batch))
    work = partial(enhancer.enhance_batch, images, quality="fast", out=images.clone())
    work()
    recording.replay = cycle(recording.answers)
    return work


if __name__ == "__main__":
    times = {batch: milliseconds(instant(batch), 50) for batch in (1, BATCH)}
    rows = [[str(n), f"{ms:.2f}", f"{1e3 * n / ms:.0f}"] for n, ms in times.items()]
    print_table(["Faces", "Host, ms", "At most, faces/s"], rows)
