"""An output file, with the input's tracks, chapters and metadata."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any

import av
from av.container import OutputContainer

from fagans_fast.video import mark
from fagans_fast.video.attachments import tag_holds_picture
from fagans_fast.video.encoding import VideoTrack
from fagans_fast.video.job import VideoJob
from fagans_fast.video.reading import Packet, Source, failing
from fagans_fast.video.tracks import Copy, carry_over

CANNOT_WRITE = "cannot write the video"
# These tell of the input's coding, not of what it shows.
OUTDATED = re.compile(
    r"encoder|major_brand|minor_version|compatible_brands|duration|bps|number_of_.*|_statistics_.*",
    re.IGNORECASE,
)
ESSENTIAL = ("language", "filename", "mimetype")
# MP4 has places of their own for these. Any other key needs the table that fewer players read.
MP4_KEYS = {
    *("title", "artist", "album_artist", "composer", "album", "date", "comment", "genre"),
    *("copyright", "grouping", "lyrics", "description", "synopsis", "show", "episode_id"),
    *("network", "keywords", "track", "disc", "creation_time", "location", "location-eng"),
}
# Left to themselves, these muxers put every timestamp off by a second or so.
MUXING = {
    ".mpg": {"preload": "0"},
    ".ts": {"mpegts_copyts": "1"},
    ".mts": {"mpegts_copyts": "1", "mpegts_m2ts_mode": "1"},
}
SIDE_DATA = {"SPHERICAL": "a 360° video", "STEREO3D": "a 3-D video"}


def _without_pictures(metadata: Mapping[str, str], order: VideoJob) -> dict[str, str]:
    pictures = [key for key, value in metadata.items() if tag_holds_picture(value)]
    for key in pictures:
        order.note(f"the output lacks the tag {key!r}, an unretouched picture")
    return {key: value for key, value in metadata.items() if key not in pictures}


def _kept(metadata: Mapping[str, str], order: VideoJob) -> dict[str, str]:
    if order.strip_metadata:
        return {key: metadata[key] for key in ESSENTIAL if key in metadata}
    current = {k: value for k, value in metadata.items() if not OUTDATED.fullmatch(k.split("-")[0])}
    return _without_pictures(current, order)


class Output:
    def __init__(
        self, container: OutputContainer, source: Source, order: VideoJob, size: tuple[int, int]
    ) -> None:
        self._container = container
        self._tracks: dict[int, Copy] = {}
        for stream in source.container.streams:
            if stream.index == source.video.index:
                self._video = VideoTrack(container, source, order, size)
                made: Any = self._video.stream
            elif track := carry_over(container, stream, order):
                self._tracks[stream.index], made = track, track.stream
            else:
                continue
            made.metadata.update(_kept(stream.metadata, order))
            made.disposition = stream.disposition
        self._unmarked_codec: str | None = None
        if not order.strip_metadata:
            self._mark(order)
        container.metadata.update(_kept(source.container.metadata, order))
        chapters = source.container.chapters()
        for chapter in chapters:
            chapter["metadata"] = _without_pictures(chapter["metadata"], order)
        container.set_chapters(chapters)
        if order.kind.demuxer == "mov" and {key.lower() for key in container.metadata} - MP4_KEYS:
            container.container_options["movflags"] = "+use_metadata_tags"
        container.container_options.update(MUXING.get(order.kind.suffix, {}))
        for name, what in SIDE_DATA.items():
            if source.side_data(name) is not None:
                order.note(f"the output lacks the mark of {what}")
        with failing(f"a {order.kind.suffix} file cannot hold this video"):
            container.start_encoding()

    def _mark(self, order: VideoJob) -> None:
        codec = self._video.stream.codec_context.codec.canonical_name
        if key := mark.KEYS.get(order.kind.demuxer or ""):
            mark.add_to_tags(self._video.stream.metadata, key)
        elif codec in mark.IN_FRAME:
            self._unmarked_codec = codec
        else:
            order.note(f"the output lacks our mark, which {codec} cannot hold in this container")

    def show(self, frame: av.VideoFrame | None) -> None:
        """Takes None at the end."""
        with failing(CANNOT_WRITE):
            packets = self._video.encode(frame)
            if packets and self._unmarked_codec:
                packets[0] = mark.add_to_frame(packets[0], self._unmarked_codec)
                self._unmarked_codec = None
            self._write(packets)

    def carry(self, index: int, packet: Packet) -> None:
        """A packet of the input's track `index`."""
        if track := self._tracks.get(index):
            with failing(f"cannot carry track {index + 1} over"):
                self._write(track.convert(packet))

    def finish(self) -> None:
        self.show(None)
        with failing(CANNOT_WRITE):
            for track in self._tracks.values():
                self._write(track.convert(None))
            self._container.close()

    def _write(self, packets: Iterable[Packet]) -> None:
        for packet in packets:
            self._container.mux_one(packet)


@contextmanager
def created(
    file: IO[bytes], source: Source, order: VideoJob, size: tuple[int, int]
) -> Iterator[Output]:
    container = av.open(file, "w", format=order.kind.muxer, metadata_errors="surrogateescape")
    try:
        output = Output(container, source, order, size)
        yield output
        output.finish()
    finally:
        with suppress(av.FFmpegError, OSError):  # It would hide why the work has stopped.
            container.close()
