"""Joins the parts of an MPEG stream whose clock jumps, as it does in files joined with `cat`.

The video's jumps divide the file into parts. All tracks of a part move by one amount, so that they
stay in step: the least at which none overlaps what came before.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import av

TICKS = 90_000
"""A second, in every track of an MPEG stream."""
LONGEST_PAUSE = 10 * TICKS
"""In the video. As for FFmpeg's own command, a longer one is a jump."""
SOUND_GAP = TICKS // 2
LONGEST_SLIP = TICKS
"""Small frames share one timestamp, so their times can slip back while the sound runs on."""
SEAM = 3
"""Packets. The demuxer calls those incomplete that it holds when another file's counter begins."""


@dataclass
class _Run:
    """A track's packets between two jumps."""

    number: int
    """Of the first packet, within its track."""
    first_byte: int
    last_byte: int
    start: int
    end: int
    shift: int = 0

    def extend(self, later: "_Run") -> None:
        self.last_byte = later.last_byte
        self.start, self.end = min(self.start, later.start), max(self.end, later.end)


def _decoding_time(packet: "av.Packet[Any]") -> int | None:
    """None if the demuxer has guessed it from the frame before a jump."""
    if packet.pts is None or packet.dts is None or 0 <= packet.pts - packet.dts <= LONGEST_PAUSE:
        return packet.dts
    return None


def _runs(packets: Iterable["av.Packet[Any]"], video: int, step: int) -> dict[int, list[_Run]]:
    tracks: dict[int, list[_Run]] = defaultdict(list)
    counts, latest = Counter[int](), dict[int, int]()
    for packet in packets:
        track = packet.stream.index
        runs, number = tracks[track], counts[track]
        counts[track] += 1
        length = packet.duration or (step if track == video else 1)
        shown, time = packet.dts if packet.pts is None else packet.pts, _decoding_time(packet)
        if shown is None:
            if runs and packet.size:
                runs[-1].end += length
            continue
        time = shown if time is None else time
        place = packet.pos or (runs[-1].last_byte if runs else 0)
        run = _Run(number, place, place, shown, shown + length)
        gap = LONGEST_PAUSE if track == video else SOUND_GAP
        if runs and latest[track] <= time <= runs[-1].end + gap:
            runs[-1].extend(run)
        else:
            runs.append(run)
        latest[track] = time
    return tracks


def _parts(video: list[_Run], sounds: list[_Run]) -> list[_Run]:
    """The video's runs, joined wherever the sound shows that the clock ran on."""
    parts = video[:1]
    for run in video[1:]:
        last = parts[-1]
        step = run.start - last.end
        if step > -LONGEST_SLIP and any(
            sound.first_byte <= last.last_byte
            and run.first_byte <= sound.last_byte
            and step < sound.end - sound.start
            for sound in sounds
        ):
            last.extend(run)
        else:
            parts.append(run)
    return parts


class Timeline:
    """Made from one pass over the packets, and then applied in another."""

    def __init__(
        self, packets: Iterable["av.Packet[Any]"], video: int, sounds: set[int], step: int
    ) -> None:
        self._tracks = tracks = _runs(packets, video, step)
        parts = tracks[video] = _parts(tracks[video], [run for i in sounds for run in tracks[i]])
        starts = [part.first_byte for part in parts]
        members: dict[int, list[tuple[int, _Run]]] = defaultdict(list)
        for track, runs in tracks.items():
            for run in runs:
                middle = (run.first_byte + run.last_byte) // 2
                members[max(bisect_right(starts, middle) - 1, 0)].append((track, run))

        ends: dict[int, int] = {}
        for number in sorted(members):
            firsts = {i: run for i, run in reversed(members[number]) if i == video or i in sounds}
            # Before a wrap the demuxer counts from below 0, where an MP4 would hide the frames.
            above_zero = max([0, *(-run.start for run in firsts.values())])
            shift = max(
                (ends[i] - firsts[i].start for i in firsts & ends.keys()), default=above_zero
            )
            for track, run in members[number]:
                run.shift = max(shift, ends[track] - run.start) if track in ends else shift
                ends[track] = run.end + run.shift
        self.length = (ends[video] - parts[0].start - parts[0].shift) / TICKS if parts else None
        """In seconds."""
        self._counts = Counter[int]()

    def move(self, packet: "av.Packet[Any]") -> bool:
        """Takes each packet in turn. Returns whether it lies at a jump."""
        track = packet.stream.index
        number, runs = self._counts[track], self._tracks[track]
        self._counts[track] += 1

        def run_at(number: int) -> int:
            return max(bisect_right(runs, number, key=lambda run: run.number) - 1, 0)

        if runs and (shift := runs[run_at(number)].shift):
            times = packet.pts, _decoding_time(packet)
            packet.pts, packet.dts = (None if time is None else time + shift for time in times)
        return run_at(number - SEAM) != run_at(number + SEAM)
