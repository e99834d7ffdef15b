"""Removes timestamp jumps from an MPEG stream, such as those in files joined with `cat`.

The video track's jumps divide the file into parts. All tracks of a part are shifted equally, to
stay in sync, by the smallest amount at which none overlaps the previous part.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fagans_fast.video.packets import Packet, track_index

TICKS = 90_000
"""Ticks a second, in every track of an MPEG stream."""
MAX_VIDEO_GAP = 10 * TICKS
"""A longer gap in the video is a jump, as it is for the `ffmpeg` command."""
MAX_AUDIO_GAP = TICKS // 2
MAX_BACKWARD_STEP = TICKS
"""Small frames share a timestamp, so video times can step back this far without a real jump."""
JUMP_MARGIN = 3
"""Packets on each side of a jump. The demuxer flags them as corrupt when the counter restarts."""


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


def _decoding_time(packet: Packet) -> int | None:
    """None if the demuxer has guessed it from the frame before a jump."""
    if packet.pts is None or packet.dts is None or 0 <= packet.pts - packet.dts <= MAX_VIDEO_GAP:
        return packet.dts
    return None


def _split_into_runs(packets: Iterable[Packet], video: int, step: int) -> dict[int, list[_Run]]:
    tracks: dict[int, list[_Run]] = defaultdict(list)
    counts, latest = Counter[int](), dict[int, int]()
    for packet in packets:
        track = track_index(packet)
        runs, number = tracks[track], counts[track]
        counts[track] += 1
        length = packet.duration or (step if track == video else 1)
        pts, time = packet.dts if packet.pts is None else packet.pts, _decoding_time(packet)
        if pts is None:
            if runs and packet.size:
                runs[-1].end += length
            continue
        time = pts if time is None else time
        position = packet.pos or (runs[-1].last_byte if runs else 0)
        run = _Run(number, position, position, pts, pts + length)
        gap = MAX_VIDEO_GAP if track == video else MAX_AUDIO_GAP
        if runs and latest[track] <= time <= runs[-1].end + gap:
            runs[-1].extend(run)
        else:
            runs.append(run)
        latest[track] = time
    return tracks


def _merge_runs(video: list[_Run], audio_tracks: list[_Run]) -> list[_Run]:
    """Merges the video's runs wherever the audio shows that the clock did not jump."""
    parts = video[:1]
    for run in video[1:]:
        last = parts[-1]
        step = run.start - last.end
        if step > -MAX_BACKWARD_STEP and any(
            sound.first_byte <= last.last_byte
            and run.first_byte <= sound.last_byte
            and step < sound.end - sound.start
            for sound in audio_tracks
        ):
            last.extend(run)
        else:
            parts.append(run)
    return parts


class Timeline:
    """Built in one pass over the packets, and applied with `shift_packet` in a second."""

    def __init__(
        self, packets: Iterable[Packet], video: int, audio_tracks: set[int], step: int
    ) -> None:
        self._tracks = tracks = _split_into_runs(packets, video, step)
        parts = tracks[video] = _merge_runs(
            tracks[video], [run for i in audio_tracks for run in tracks[i]]
        )
        starts = [part.first_byte for part in parts]
        members: dict[int, list[tuple[int, _Run]]] = defaultdict(list)
        for track, runs in tracks.items():
            for run in runs:
                middle = (run.first_byte + run.last_byte) // 2
                members[max(bisect_right(starts, middle) - 1, 0)].append((track, run))

        ends: dict[int, int] = {}
        for number in sorted(members):
            firsts = {
                i: run for i, run in reversed(members[number]) if i == video or i in audio_tracks
            }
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

    def shift_packet(self, packet: Packet) -> bool:
        """Call for each packet in order. Returns whether the packet is at a jump."""
        track = track_index(packet)
        number, runs = self._counts[track], self._tracks[track]
        self._counts[track] += 1

        def run_at(number: int) -> int:
            return max(bisect_right(runs, number, key=lambda run: run.number) - 1, 0)

        if runs and (shift := runs[run_at(number)].shift):
            times = packet.pts, _decoding_time(packet)
            packet.pts, packet.dts = (None if time is None else time + shift for time in times)
        return run_at(number - JUMP_MARGIN) != run_at(number + JUMP_MARGIN)
