"""The GPU's targets, beside the same networks in eager PyTorch. It needs a GPU."""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from benchmarks.report import print_table, verdict
from fagans_fast import Enhancer, _core
from fagans_fast.backends.cuda.building import in_precision
from fagans_fast.backends.cuda.networks import network_specs
from fagans_fast.base.arrays import Pixels
from fagans_fast.image.batches import Item
from fagans_fast.io.sources import FileSettings
from fagans_fast.options import Sliders
from fagans_fast.render.layers import changed_boxes
from fagans_fast.render.renderer import RenderJob
from fagans_fast.render.settings import RenderSettings
from fagans_fast.retouch.policy import Selection
from tests.support import cuda
from tests.support.photos import portrait, resized
from tests.support.torch_networks import TorchNetwork

BATCH = 64
MAX_MS = {"224 px": 0.55, "4K": 1.0}
MIN_FACES_A_SECOND, MIN_OVER_EAGER, MIN_OVER_GRID_SAMPLE = 10_000, 5, 2


def frames() -> dict[str, Pixels]:
    large = resized(portrait(), 2160 / 512)
    left = (3840 - large.shape[1]) // 2
    sides = (left, 3840 - large.shape[1] - left)
    return {
        "224 px": resized(portrait()[:480], 224 / 480),
        "4K": np.pad(large, ((0, 0), sides, (0, 0)), "edge"),
    }


def milliseconds(work: Callable[[], object], rounds: int) -> float:
    """The median, each round ending when the GPU has finished."""
    times = []
    for _ in range(rounds + rounds // 5):
        started = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return 1e3 * median(times[-rounds:])


class Eager:
    """The networks, crops and rendering alone. It is spared decoding, the masks, the gain
    and the fit, so the ratio errs on its side."""

    def __init__(self, enhancer: Enhancer, image: torch.Tensor) -> None:
        wanted = network_specs(enhancer.model, enhancer.planner.appearance)
        near, _, mesh, appearance, *_ = wanted
        self.image, self.device = image, image.device
        self.steps = [
            (TorchNetwork(in_precision(network), self.device), network.inputs)
            for network in (near, mesh, appearance)
        ]
        self.regions = torch.ones(1, *appearance.inputs["regions"], device=self.device)
        self.identity = torch.eye(2, 3, device=self.device)[None]
        self.grid = self.grid_of(*image.shape[:2])
        self.gain = torch.ones(1, 3, *image.shape[:2], device=self.device)

    def grid_of(self, height: int, width: int) -> torch.Tensor:
        return functional.affine_grid(self.identity, [1, 3, height, width], align_corners=False)

    def planes(self) -> torch.Tensor:
        return self.image.permute(2, 0, 1)[None].float()

    def warp_and_multiply(self, planes: torch.Tensor) -> torch.Tensor:
        return functional.grid_sample(planes, self.grid, align_corners=False) * self.gain

    def __call__(self) -> torch.Tensor:
        planes = self.planes()
        for network, inputs in self.steps:
            name, (_, size, _) = next(iter(inputs.items()))
            crop = functional.grid_sample(planes, self.grid_of(size, size), align_corners=False)
            more = {"regions": self.regions} if "regions" in inputs else {}
            *_, smallest = network(**{name: crop / 255}, **more).values()
            smallest.cpu()  # What comes next depends on it.
        return self.warp_and_multiply(planes).byte()


def renderer(enhancer: Enhancer, image: Any, rounds: int) -> tuple[float, int]:
    """The time of the renderer alone, into another array, and the bytes that it must move."""
    with enhancer.backend.session(enhancer.threads) as gpu:
        (source,), _ = gpu.open([Item(image)], FileSettings(), writes=True)
        search = enhancer.finder.search(source.photo, best=False, min_face=None)
        found = gpu.run_searches([(source.photo, search)])
        (plans,) = enhancer.planner(gpu, [source.photo], found, Selection(best=False))
        layers = RenderSettings(source.photo.size, Sliders()).layers(plans)
        drawing = RenderJob(source.photo, source.canvas(), layers, None)
        ((left, top, right, bottom),) = changed_boxes(layers, *source.photo.size)
        moved = 2 * (image.numel() + 3 * (right - left) * (bottom - top))
        return milliseconds(lambda: gpu.render([drawing]), rounds), moved


def rows(kind: str, images: dict[str, Pixels], batch: int, rounds: int) -> list[list[str]]:
    enhancer, table = cuda.on_device(kind), []
    for name, pixels in images.items():
        image = cuda.to_device(kind, pixels)
        assert len(enhancer.plan(image)) == 1
        fast, best = (
            milliseconds(partial(enhancer, image, quality=quality), rounds)
            for quality in ("fast", "best")
        )
        eager = Eager(enhancer, image)
        ratio = milliseconds(eager, rounds) / fast
        table += [
            [
                f"{name}, fast",
                f"{fast:.2f} ms",
                f"{MAX_MS[name]} ms",
                verdict(fast <= MAX_MS[name]),
            ],
            [f"{name}, best", f"{best:.2f} ms", "", ""],
            [
                f"{name}, against eager",
                f"{ratio:.1f}x",
                f"{MIN_OVER_EAGER}x",
                verdict(ratio >= MIN_OVER_EAGER),
            ],
        ]

    ours, moved = renderer(enhancer, image, rounds)
    ratio = milliseconds(partial(eager.warp_and_multiply, eager.planes()), rounds) / ours
    block = image.new_empty(16 * image.numel())
    share = (moved / ours) / (2 * block.numel() / milliseconds(block.clone, rounds))
    portraits = cuda.to_device(kind, np.stack([images["224 px"]] * batch))
    rate = (
        1e3
        * batch
        / milliseconds(partial(enhancer.enhance_batch, portraits, quality="fast"), rounds)
    )
    return [
        *table,
        [
            "renderer, 4K, against grid_sample",
            f"{ratio:.1f}x",
            f"{MIN_OVER_GRID_SAMPLE}x",
            verdict(ratio >= MIN_OVER_GRID_SAMPLE),
        ],
        ["renderer, share of a copy's bandwidth", f"{share:.0%}", "", ""],
        [
            f"batches of {batch}",
            f"{rate:.0f} faces/s",
            f"{MIN_FACES_A_SECOND} faces/s",
            verdict(rate >= MIN_FACES_A_SECOND),
        ],
    ]


if __name__ == "__main__":
    print(f"{_core.query_cuda().device}, networks by {cuda.REAL}")
    measured = rows(cuda.REAL, frames(), BATCH, rounds=100)
    print_table(["Work", "Measured", "Target", "Met"], measured)
    sys.exit(any(row[-1] == verdict(False) for row in measured))
