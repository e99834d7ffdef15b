"""Writes a video file with the input's tracks, chapters and metadata."""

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
from fagans_fast.video.packets import Packet
from fagans_fast.video.reading import TAG_OPTIONS, Source, ffmpeg_errors
from fagans_fast.video.tracks import TrackCopier, add_track

CANNOT_WRITE = "cannot write the video"
# These tags describe the input's encoding, so they would be wrong for the output.
OUTDATED = re.compile(
    r"encoder|major_brand|minor_version|compatible_brands|duration|bps|number_of_.*|_statistics_.*",
    re.IGNORECASE,
)
ESSENTIAL = ("language", "filename", "mimetype")
# MP4 has standard atoms for these. Any other key needs `use_metadata_tags`, which fewer players
# read.
MP4_KEYS = {
    *("title", "artist", "album_artist", "composer", "album", "date", "comment", "genre"),
    *("copyright", "grouping", "lyrics", "description", "synopsis", "show", "episode_id"),
    *("network", "keywords", "track", "disc", "creation_time", "location", "location-eng"),
}
# By default these muxers delay every timestamp by about a second.
MUXER_OPTIONS = {
    ".mpg": {"preload": "0"},
    ".ts": {"mpegts_copyts": "1"},
    ".mts": {"mpegts_copyts": "1", "mpegts_m2ts_mode": "1"},
}
SIDE_DATA = {"SPHERICAL": "a 360° video", "STEREO3D": "a 3-D video"}


def _without_pictures(metadata: Mapping[str, str], job: VideoJob) -> dict[str, str]:
    pictures = [key for key, value in metadata.items() if tag_holds_picture(value)]
    for key in pictures:
        job.note(f"the output lacks the tag {key!r}, an unretouched picture")
    return {key: value for key, value in metadata.items() if key not in pictures}


def _tags_to_keep(metadata: Mapping[str, str], job: VideoJob) -> dict[str, str]:
    if job.strip_metadata:
        return {key: metadata[key] for key in ESSENTIAL if key in metadata}
    current = {k: value for k, value in metadata.items() if not OUTDATED.fullmatch(k.split("-")[0])}
    return _without_pictures(current, job)


class Output:
    def __init__(
        self, container: OutputContainer, source: Source, job: VideoJob, size: tuple[int, int]
    ) -> None:
        self._container = container
        self._tracks: dict[int, TrackCopier] = {}
        for stream in source.container.streams:
            if stream.index == source.video.index:
                self._video = VideoTrack(container, source, job, size)
                added: Any = self._video.stream
            elif track := add_track(container, stream, job):
                self._tracks[stream.index], added = track, track.stream
            else:
                continue
            added.metadata.update(_tags_to_keep(stream.metadata, job))
            added.disposition = stream.disposition
        self._unmarked_codec: str | None = None
        if not job.strip_metadata:
            self._add_mark(job)
        container.metadata.update(_tags_to_keep(source.container.metadata, job))
        chapters = source.container.chapters()
        for chapter in chapters:
            chapter["metadata"] = _without_pictures(chapter["metadata"], job)
        container.set_chapters(chapters)
        if job.kind.demuxer == "mov" and {key.lower() for key in container.metadata} - MP4_KEYS:
            container.container_options["movflags"] = "+use_metadata_tags"
        container.container_options.update(MUXER_OPTIONS.get(job.kind.suffix, {}))
        for name, what in SIDE_DATA.items():
            if source.side_data(name) is not None:
                job.note(f"the output lacks the mark of {what}")
        with ffmpeg_errors(f"a {job.kind.suffix} file cannot hold this video"):
            container.start_encoding()

    def _add_mark(self, job: VideoJob) -> None:
        codec = self._video.stream.codec_context.codec.canonical_name
        if key := mark.KEYS.get(job.kind.demuxer or ""):
            mark.add_to_tags(self._video.stream.metadata, key)
        elif codec in mark.IN_FRAME:
            self._unmarked_codec = codec
        else:
            job.note(f"the output lacks our mark, which {codec} cannot hold in this container")

    def write_frame(self, frame: av.VideoFrame | None) -> None:
        """Pass None at the end to flush the encoder."""
        with ffmpeg_errors(CANNOT_WRITE):
            packets = self._video.encode(frame)
            if packets and self._unmarked_codec:
                packets[0] = mark.add_to_frame(packets[0], self._unmarked_codec)
                self._unmarked_codec = None
            self._mux(packets)

    def write_packet(self, index: int, packet: Packet) -> None:
        """Writes a packet of the input's track `index`."""
        if track := self._tracks.get(index):
            with ffmpeg_errors(f"cannot carry track {index + 1} over"):
                self._mux(track.convert(packet))

    def finish(self) -> None:
        self.write_frame(None)
        with ffmpeg_errors(CANNOT_WRITE):
            for track in self._tracks.values():
                self._mux(track.convert(None))
            self._container.close()

    def _mux(self, packets: Iterable[Packet]) -> None:
        for packet in packets:
            self._container.mux_one(packet)


@contextmanager
def create_output(
    file: IO[bytes], source: Source, job: VideoJob, size: tuple[int, int]
) -> Iterator[Output]:
    container = av.open(file, "w", format=job.kind.muxer, **TAG_OPTIONS)
    try:
        output = Output(container, source, job, size)
        yield output
        output.finish()
    finally:
        with suppress(av.FFmpegError, OSError):  # An error here would hide the original one.
            container.close()
