"""Wraps the planes of a PyAV frame, without a copy, as the `Frame` that a stream takes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import av
import numpy as np
from av.codec.codec import find_best_pix_fmt_of_list

from fagans_fast.base.arrays import Pixels
from fagans_fast.stream.frames import Display, Frame, YuvCoding, usual_matrix
from fagans_fast.video.containers import VideoError
from fagans_fast.video.reading import Source

PACKED = {"gray": 1, "gray16le": 1, "rgb24": 3, "rgba": 4, "rgb48le": 3, "rgba64le": 4}
"""The non-YUV formats that can be rendered onto, with their channel counts."""
PLANAR = [
    name
    for name in sorted(av.video.format.names)
    if name.startswith("yuv") and "msb" not in name and not name.endswith("be")
]
# By the codes of ITU-T H.273. The first two are untagged, or tagged as RGB by mistake.
MATRICES = {
    0: None,
    2: None,
    1: "bt709",
    7: "bt709",
    4: "bt601",
    5: "bt601",
    6: "bt601",
    9: "bt2020",
}
BT709, LIMITED, FULL = 1, 1, 2
BOTTOM_FIELD_FIRST = (3, 5)


def nearest_format(name: str, choices: Sequence[str]) -> str:
    for same in (name, name.replace("yuvj", "yuv")):
        if same in choices:
            return same
    alpha = any(part.is_alpha for part in av.VideoFormat(name).components)
    best, _ = find_best_pix_fmt_of_list([c for c in choices if "yuvj" not in c], name, alpha)
    assert best is not None
    return best.name


@cache
def working_format(name: str) -> str:
    """The format to render in: usually `name`, or else the same samples in another layout."""
    return nearest_format(name, [*PLANAR, *PACKED])


def convert_frame(frame: av.VideoFrame, name: str, width: int, height: int) -> av.VideoFrame:
    """Converts format and size. From YUV to YUV, the range and the matrix are kept."""
    if (frame.format.name, frame.width, frame.height) == (name, width, height):
        return frame
    if frame.format.is_rgb or frame.format.has_palette:
        if av.VideoFormat(name).is_rgb:
            return frame.reformat(width, height, name)
        return frame.reformat(width, height, name, dst_colorspace=BT709, dst_color_range=LIMITED)
    colour_range = frame.color_range
    return frame.reformat(
        width, height, name, src_color_range=colour_range, dst_color_range=colour_range
    )


def plane_views(frame: av.VideoFrame) -> list[Pixels]:
    """A (height, width, channels) view of each plane."""
    dtype = np.dtype(np.uint8 if frame.format.components[0].bits <= 8 else np.uint16)
    channels, size = PACKED.get(frame.format.name, 1), dtype.itemsize
    return [
        np.ndarray(
            (plane.height, plane.width, channels),
            dtype,
            memoryview(plane),
            strides=(plane.line_size, channels * size, size),
        )
        for plane in frame.planes
    ]


def display_rotation(source: Source) -> Pixels:
    """The display rotation, as a 2 x 2 matrix of 0, 1 and -1 from stored to displayed axes."""
    a, b, _, c, d, *_ = source.display_matrix or (1, 0, 0, 0, 1)
    rotation = np.array([[a, 0], [0, d]] if abs(a) >= abs(b) else [[0, c], [b, 0]])
    return np.sign(rotation) if np.count_nonzero(rotation) == 2 else np.eye(2, dtype=int)


class FrameAdapter:
    """Wraps frames that have the working format and the size of the first frame."""

    def __init__(self, source: Source, threads: int) -> None:
        first, self._threads = source.first, threads
        self.format = working_format(first.format.name)
        self._bottom_first = source.video.codec_context.field_order in BOTTOM_FIELD_FIRST

        stored = np.array([first.width, first.height])
        rotation = display_rotation(source)
        stretched_width = max(round(first.width * (source.video.sample_aspect_ratio or 1)), 1)
        displayed = abs(rotation) @ (stretched_width, first.height)
        to_stored = np.eye(3)
        to_stored[:2, :2] = np.diag([first.width / stretched_width, 1]) @ rotation.T
        to_stored[:2, 2] = (stored - 1) / 2 - to_stored[:2, :2] @ (displayed - 1) / 2
        self._display = Display(int(displayed[0]), int(displayed[1]), to_stored)
        self._is_identity = bool((to_stored == np.eye(3)).all())
        self._coding = None if self.format in PACKED else self._yuv_coding(first)

    def _yuv_coding(self, first: av.VideoFrame) -> YuvCoding:
        if first.colorspace not in MATRICES:
            raise VideoError(
                f"the video's colour matrix (code {first.colorspace}) is not supported"
            )
        layout = av.VideoFormat(self.format)
        return YuvCoding(
            MATRICES[first.colorspace] or usual_matrix(first.width, first.height),
            first.color_range == FULL or "yuvj" in self.format,
            layout.components[0].bits,
            subsampling=(4 // layout.chroma_width(4), 4 // layout.chroma_height(4)),
        )

    def wrap(self, frame: av.VideoFrame) -> list[Frame]:
        """One `Frame`, or for interlaced video one for each field, since their times differ."""
        planes = plane_views(frame)
        if not frame.interlaced_frame or any(len(plane) % 2 for plane in planes):
            return [
                Frame(
                    planes,
                    self._threads,
                    self._coding,
                    None if self._is_identity else self._display,
                )
            ]
        fields = []
        for row in (1, 0) if self._bottom_first else (0, 1):
            to_field = np.array([[1, 0, 0], [0, 0.5, -row / 2], [0, 0, 1]])
            display = replace(self._display, to_stored=to_field @ self._display.to_stored)
            fields.append(Frame([p[row::2] for p in planes], self._threads, self._coding, display))
        return fields
