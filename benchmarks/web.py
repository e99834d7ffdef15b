"""`fagans serve` as a process of its own, beside the library. Clients share its cores.

python -m benchmarks.web [sliders] [requests] [crowds] [minute]
"""

import http.client
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache
from itertools import count
from statistics import median
from urllib.parse import urlsplit

import numpy as np
import psutil

from benchmarks.inputs import SIZES, crowd
from benchmarks.report import print_table, verdict
from fagans_fast import Enhancer
from fagans_fast.base.parallel import usable_cores
from tests.support.photos import grid, resized
from tests.support.samples import encoded
from tests.support.serving import add_photos, chromium, command, page_at, settle

MAX_SLIDER_MILLISECONDS = 100
MIN_SHARE = 0.8
MAX_GROWTH = 1.1

CLIENTS, MINUTE, TURNS, TURN_SECONDS, MOVES = 16, 60, 3, 3, 40
EVERYDAY = ("224 px", "1080p", "12 MP")
PHOTOS = SIZES | {
    "100 MP": lambda: resized(SIZES["12 MP"](), 2.89),
    "12 MP, 50 faces": lambda: resized(grid([crowd(10)] * 5, 1), 0.91),
}
FULL_HD, RETINA = (1920, 1080, 1), (1440, 900, 2)
# From the slider's event until the frame with the new picture has been drawn.
MOVE_SLIDER = """value => new Promise(done => {
    const [slider, stage] = ["strength", "stage"].map(id => document.getElementById(id));
    const start = performance.now();
    new MutationObserver((_, observer) => {
        if (stage.ariaBusy === "true") return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    }).observe(stage, { attributeFilter: ["aria-busy"] });
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
})"""
Retouch = Callable[[bytes], bytes]


@cache
def jpeg(name: str) -> bytes:
    return encoded(PHOTOS[name](), "JPEG", quality=95)


@contextmanager
def over_http(link: str) -> Iterator[Retouch]:
    with closing(http.client.HTTPConnection(urlsplit(link).netloc)) as connection:

        def retouch(photo: bytes) -> bytes:
            connection.request("POST", "/api/enhance", photo)
            response = connection.getresponse()
            data = response.read()
            return data if response.status == 200 else b""

        yield retouch


def sliders(link: str, server: psutil.Process) -> bool:
    rows = []
    cases = [("12 MP", FULL_HD), ("12 MP", RETINA), ("12 MP, 50 faces", FULL_HD)]
    with chromium() as browser:
        for name, (width, height, ratio) in [*cases, ("100 MP", FULL_HD)]:
            with page_at(browser, link, width, height, device_scale_factor=ratio) as page:
                add_photos(page, [("photo.jpg", jpeg(name))])
                for zoom in ("Fit", "100%"):
                    page.get_by_role("button", name=zoom, exact=True).click()
                    settle(page)
                    times = [page.evaluate(MOVE_SLIDER, 51 + 2 * move) for move in range(MOVES)]
                    middle, slow = np.percentile(times, [50, 95])
                    row = [
                        name,
                        f"{width} x {height} at {ratio}x",
                        zoom,
                        f"{middle:.0f}",
                        f"{slow:.0f}",
                    ]
                    limit = MAX_SLIDER_MILLISECONDS
                    rows.append([*row, f"{limit} ms", verdict(slow <= limit)])
    print_table(["Slider", "Window", "Zoom", "Median, ms", "95%, ms", "Target", "Met"], rows)
    return all(row[-1] == verdict(True) for row in rows)


def requests(link: str, server: psutil.Process) -> bool:
    rows, enhancer = [], Enhancer()
    for name, turns in {"224 px": 200, "1080p": 100, "12 MP": 30, "100 MP": 7}.items():
        photo, times = jpeg(name), np.zeros((turns, 2))
        with over_http(link) as served:
            assert served(photo) == enhancer(photo)
            for turn, index in np.ndindex(times.shape):
                start = time.perf_counter()
                (enhancer, served)[index](photo)
                times[turn, index] = time.perf_counter() - start
        library, ours = 1e3 * np.median(times, axis=0)
        rows.append([name, f"{library:.1f}", f"{ours:.1f}", f"{ours / library:.2f}x"])
    print_table(["One JPEG file", "Library, ms", "HTTP, ms", "Cost"], rows)
    return True


def rate(
    connect: Callable[[], AbstractContextManager[Retouch]],
    threads: int,
    photos: Sequence[bytes],
    seconds: float,
) -> tuple[float, int]:
    """Photos a second, and how many did not come back as the library gives them."""
    truths, numbers = [*map(expected, photos)], count()

    def client(_: int) -> list[bool]:
        results = []
        with connect() as retouch:
            while time.perf_counter() < start + seconds:
                turn = next(numbers) % len(photos)
                results.append(retouch(photos[turn]) == truths[turn])
        return results

    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        results = [result for some in pool.map(client, range(threads)) for result in some]
    return sum(results) / (time.perf_counter() - start), results.count(False)


@cache
def one_core() -> Enhancer:
    return Enhancer(threads=1)


@cache
def expected(photo: bytes) -> bytes:
    return one_core()(photo)


def library_rate(photos: Sequence[bytes], seconds: float = TURN_SECONDS) -> float:
    """At its fastest: a thread for each core."""
    return rate(lambda: nullcontext(one_core()), usable_cores(), photos, seconds)[0]


def print_shares(results: dict[str, tuple[float, float, int]]) -> bool:
    rows = [
        [
            *(name, f"{library:.1f}", f"{ours:.1f}", f"{ours / library:.0%}", str(errors)),
            *(
                f"{MIN_SHARE:.0%}, no error",
                verdict(ours >= MIN_SHARE * library and not errors),
            ),
        ]
        for name, (library, ours, errors) in results.items()
    ]
    header = [f"{CLIENTS} clients", "Library, a second", "HTTP, a second", "Share", "Errors"]
    print_table([*header, "Target", "Met"], rows)
    return all(row[-1] == verdict(True) for row in rows)


def crowds(link: str, server: psutil.Process) -> bool:
    results = {}
    for name in EVERYDAY:
        photos = [jpeg(name)]
        turns = [
            (library_rate(photos), *rate(lambda: over_http(link), CLIENTS, photos, TURN_SECONDS))
            for _ in range(TURNS)
        ]
        library, ours, errors = zip(*turns, strict=True)
        results[name] = median(library), median(ours), sum(errors)
    return print_shares(results)


def minute(link: str, server: psutil.Process) -> bool:
    photos, megabytes = [*map(jpeg, EVERYDAY)], []

    def watch() -> None:
        for _ in range(5 * MINUTE):
            megabytes.append(server.memory_info().rss / 1e6)
            time.sleep(0.2)

    before = library_rate(photos, 5)
    (watcher := threading.Thread(target=watch)).start()
    ours, errors = rate(lambda: over_http(link), CLIENTS, photos, MINUTE)
    watcher.join()
    library = (before + library_rate(photos, 5)) / 2
    fast = print_shares({"all three sizes, for a minute": (library, ours, errors)})
    _, early, *_, late = np.median(np.reshape(megabytes, (6, -1)), axis=1)
    flat = late / early <= MAX_GROWTH
    row = [f"{size:.0f} MB" for size in (early, late, max(megabytes))]
    header = ["Server's memory, 10 to 20 s", "50 to 60 s", "Peak", "Growth", "Limit", "Met"]
    print_table(header, [[*row, f"{late / early:.2f}x", f"{MAX_GROWTH}x", verdict(flat)]])
    return fast and flat


PARTS = {part.__name__: part for part in (sliders, requests, crowds, minute)}


def print_targets(parts: Sequence[str] = tuple(PARTS)) -> bool:
    """Returns whether all are met."""
    met = []
    for name in parts:
        with command("serve", FAGANS_TOKEN="") as (process, link):
            met.append(PARTS[name](link, psutil.Process(process.pid)))
    return all(met)


if __name__ == "__main__":
    sys.exit(not print_targets(sys.argv[1:] or tuple(PARTS)))
