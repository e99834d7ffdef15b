"""Streams and video files against their targets. The exit status is 1 if one is missed."""

import importlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.files import Row, seconds
from benchmarks.inputs import SIZES
from benchmarks.report import print_table, verdict
from fagans_fast import Enhancer
from fagans_fast.base.arrays import Pixels
from fagans_fast.stream import Stream
from tests.support.footage import (
    RATE,
    flicker,
    nv12,
    read_clip,
    run_stream,
    shifted,
    swaying,
    write_video,
)
from tests.support.photos import SHARED, resized, with_grain
from tests.support.samples import FAGANS, run_with_peak_memory

# How many times the rate of each of these a stream must have.
BASELINES = {"reference.py": 5, "enhance": 2, "enhance, fast": 2}
MIN_RATE = 150
MAX_TAIL = 2
MAX_COST_OF_A_FILE = 1.3
MIN_FLICKER_REDUCTION = 4
MAX_LAG = 0.01
MAX_GROWTH = 1.1

TURNS, FRAMES_A_TURN, WARM_UP = 5, 60, 5
SETTLE = 0.25
"""In seconds. The last contender's idle threads spin on for a while."""
NOISE = 2


def grainy(frames: Sequence[Pixels]) -> list[Pixels]:
    return [with_grain(frame, NOISE, seed) for seed, frame in enumerate(frames)]


def talking(scale: float = 3.75) -> list[Pixels]:
    """A real speaker, enlarged, and set in a frame of 16 by 9."""
    frames = [resized(frame, scale) for frame in read_clip("grid_swiz3n.mpg")[15:55]]
    height, width, _ = frames[0].shape
    side = (height * 16 // 9 - width) // 2
    return grainy([np.pad(frame, ((0, 0), (side, side), (0, 0)), "edge") for frame in frames])


def ping_pong(frames: Sequence[Pixels]) -> Iterator[Pixels]:
    return cycle([*frames, *frames[-2:0:-1]])


def latencies(contenders: dict[str, tuple[Callable, Sequence[Pixels]]]) -> dict[str, Pixels]:
    """In milliseconds. The contenders take turns, and each goes on where it stopped."""
    feeds = {name: ping_pong(frames) for name, (_, frames) in contenders.items()}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(TURNS):
        for name, (work, _) in contenders.items():
            time.sleep(SETTLE)
            frames = FRAMES_A_TURN // (3 if name in BASELINES else 1)
            for number, frame in enumerate(islice(feeds[name], WARM_UP + frames)):
                start = time.perf_counter()
                work(frame)
                if number >= WARM_UP:
                    times[name].append(1e3 * (time.perf_counter() - start))
    return {name: np.array(values) for name, values in times.items()}


def streams(enhancer: Enhancer, scene: str, frames: Sequence[Pixels]) -> list[Row]:
    def streaming(format: str) -> Callable:
        stream, clock = Stream(enhancer, format=format), count()
        return lambda frame: stream(frame, next(clock) / RATE)

    sys.path.append(str(SHARED / "starter"))
    times = latencies(
        {
            "reference.py": (importlib.import_module("reference").Reference(), frames),
            "enhance": (enhancer, frames),
            "enhance, fast": (lambda frame: enhancer(frame, quality="fast"), frames),
            "RGB": (streaming("rgb"), frames),
            "NV12": (streaming("nv12"), [nv12(frame, "ITU709") for frame in frames]),
        }
    )
    rows = []
    for format in ("RGB", "NV12"):
        name, mean = f"{scene}, {format}", times[format].mean()
        rate = f"{1e3 / mean:.0f} a second ({mean:.2f} ms)"
        rows.append([name, rate, str(MIN_RATE), verdict(1e3 / mean >= MIN_RATE)])
        for baseline, target in BASELINES.items():
            ratio = times[baseline].mean() / mean
            measure = f"{ratio:.1f}x ({times[baseline].mean():.2f} ms)"
            rows.append([f"  against {baseline}", measure, f"{target}x", verdict(ratio >= target)])
        middle, tail = np.percentile(times[format], [50, 99])
        measure, met = f"{tail / middle:.2f}x ({tail:.2f} ms)", tail <= MAX_TAIL * middle
        rows.append(["  99th percentile against median", measure, f"{MAX_TAIL}x", verdict(met)])
    return rows


def flicker_and_lag(enhancer: Enhancer, still: Pixels) -> list[Row]:
    (face,) = enhancer.plan(still, quality="fast")
    left, top, right, bottom = face.box
    frames, inside = grainy([still] * RATE), np.s_[top:bottom, left:right]
    stream = Stream(enhancer)
    ours = [run_stream(stream, [frame], i)[0][0][inside].copy() for i, frame in enumerate(frames)]
    alone = [
        enhancer(frame, quality="fast")[inside].astype("f") - frame[inside] for frame in frames
    ]
    ratio = flicker(alone) / flicker(ours)
    measure = f"{ratio:.1f}x ({flicker(ours):.2f} levels, {flicker(alone):.2f})"
    rows = [
        [
            "less flicker",
            measure,
            f"{MIN_FLICKER_REDUCTION}x",
            verdict(ratio >= MIN_FLICKER_REDUCTION),
        ]
    ]

    # Back and forth across the frame, at up to three and a half widths of the face a second.
    positions = 500 * np.sin(np.arange(2 * RATE) * np.pi / RATE * 0.85)
    stream, centres = Stream(enhancer), []
    for number, x in enumerate(positions):
        stream(shifted(frames[number % RATE], x), number / RATE)
        (seen,) = stream.faces
        centres.append(complex(*seen.landmarks.mean(0)[:2]) - x)
    lag = np.abs(np.array(centres) - centres[0]).max() / (right - left)
    return [
        *rows,
        ["greatest lag on a pan", f"{lag:.2%}", f"{MAX_LAG:.0%}", verdict(lag <= MAX_LAG)],
    ]


def files(scratch: Path) -> list[Row]:
    source, output, rows = scratch / "a.mp4", scratch / "out", []
    baseline = Path(__file__).with_name("transcode.py")
    for name, scale, length in (("1080p", 3.75, 300), ("360p", 1.25, 900)):
        frames = islice(ping_pong(talking(scale)), length)
        write_video(source, frames, options={"crf": "18", "preset": "veryfast"})
        commands = [
            [sys.executable, baseline, source, scratch / "plain.mp4"],
            [FAGANS, "enhance", source, "-o", output / "b.mp4"],
        ]
        plain, ours = seconds(commands, output)
        measure, met = f"{ours / plain:.2f}x ({ours:.1f} s)", ours <= MAX_COST_OF_A_FILE * plain
        rows.append([f"file to file, {name}", measure, f"{MAX_COST_OF_A_FILE}x", verdict(met)])
    return rows


def memory(scratch: Path) -> list[Row]:
    source, frames, peaks = scratch / "a.mp4", talking(1.25), []
    for length in (300, 3000):
        write_video(source, islice(ping_pong(frames), length), sounds=["aac"])
        peak, errors = run_with_peak_memory(source, "-o", scratch / f"{length}.mp4")
        assert not errors
        peaks.append(peak)
    short, long = peaks
    measure, met = f"{long / short:.2f}x ({long:.0f} MB)", long <= MAX_GROWTH * short
    return [["memory, 3,000 frames against 300", measure, f"{MAX_GROWTH}x", verdict(met)]]


def print_targets(parts: Sequence[str] = ()) -> bool:
    """Returns whether all are met. `parts` may name some of those below."""
    enhancer, still = Enhancer(), SIZES["1080p"]()
    with tempfile.TemporaryDirectory() as scratch:
        works = {
            "swaying": lambda: streams(enhancer, "swaying", grainy(swaying(40, still))),
            "talking": lambda: streams(enhancer, "talking", talking()),
            "flicker": lambda: flicker_and_lag(enhancer, still),
            "files": lambda: files(Path(scratch)),
            "memory": lambda: memory(Path(scratch)),
        }
        rows = [row for part in parts or works for row in works[part]()]
    print_table(["Video", "Measured", "Target", "Met"], rows)
    return all(row[-1] == verdict(True) for row in rows)


if __name__ == "__main__":
    sys.exit(not print_targets(sys.argv[1:]))
