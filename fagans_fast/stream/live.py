"""`Stream`, the public interface for live frames: checks the arguments and retouches each frame."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Annotated, Any, TypedDict, TypeVar, Unpack

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.base.checks import check_number
from fagans_fast.base.parallel import BackgroundTask
from fagans_fast.faces.anatomy import POINT_COUNT
from fagans_fast.image.memory import apart_from
from fagans_fast.image.validation import check_out
from fagans_fast.io.sources import FileSettings, open_source
from fagans_fast.options import (
    ChoiceOptions,
    MaskOptions,
    PerFace,
    SliderOptions,
    Sliders,
    choice,
    flag,
    resolve,
)
from fagans_fast.retouch.edit import Face
from fagans_fast.retouch.policy import Selection
from fagans_fast.stream.frames import MATRICES, Frame, YuvCoding, usual_matrix
from fagans_fast.stream.motion import roi_around
from fagans_fast.stream.retoucher import Engine, FrameRetoucher, GivenLandmarks

# For each format: the sample type, its significant bits, and the padding bits below them.
YUV_FORMATS = {"nv12": (np.uint8, 8, 0), "p010": (np.uint16, 10, 6)}
FORMATS = ("rgb", "bgr", *YUV_FORMATS)
MIN_BACKGROUND_COPY = 2**20
"""In bytes. Copying a smaller frame takes less time than waking a thread."""
POINT_COUNT_WITH_IRISES = 478
MIN_LANDMARK_SPAN = 4
"""In pixels. Landmarks that span less are probably normalised to the frame's size."""

Samples = TypeVar("Samples", Pixels, tuple[Pixels, Pixels])


class FrameOptions(TypedDict, total=False):
    format: Annotated[str, choice("how a frame holds its samples", FORMATS, "rgb")]
    matrix: Annotated[
        str | None, choice("of YUV frames; the default is the usual one for their size", MATRICES)
    ]
    full_range: Annotated[bool, flag("YUV samples span their whole range, not 16 to 235")]


class StreamOptions(FrameOptions, SliderOptions, ChoiceOptions, MaskOptions, total=False):
    pass


class Stream:
    """Retouches one source's frames in order, with no frame of delay. For one thread at a time.

    `format` is "rgb", "bgr", "nv12" or "p010". For the last two, `matrix` is "bt601", "bt709" or
    "bt2020", by default the usual one for the frame's size. The other options are those of
    `fagans_fast.enhance`, with track numbers for face numbers, and `quality="fast"` by default.
    """

    def __init__(self, enhancer: Engine, **options: Unpack[StreamOptions]) -> None:
        values = resolve({"quality": "fast", **options}, StreamOptions)
        self._format, self._matrix = values["format"], values["matrix"]
        self._full_range, self._threads = values["full_range"], enhancer.threads
        self._retoucher = FrameRetoucher(
            enhancer,
            Selection.of(values),
            Sliders.among(values),
            per_face=values["per_face"],
            keep=values["keep"],
            live=True,
        )
        self.faces: list[Face] = []
        """The faces of the last frame. Each `index` is a track number."""

    def __call__(
        self,
        frame: Samples,
        time: float,
        *,
        landmarks: GivenLandmarks | None = None,
        out: Samples | None = None,
    ) -> Samples:
        """Returns the retouched frame: a new array, or `out`, which may be the frame itself.

        `time` is in seconds. `landmarks` replace the search for faces: for each face MediaPipe's
        468 points, as x, y and depth in pixels, in a list or by track number.
        """
        if isinstance(time, bool) or not isinstance(time, Real):
            raise TypeError(f"time must be a number of seconds, not {time!r}")
        if not math.isfinite(time):
            raise ValueError(f"time must be finite, not {time}")
        given = None if landmarks is None else _checked_landmarks(landmarks)
        sources = [
            open_source(array, self._threads, FileSettings(), target)
            for array, target in self._input_output_pairs(frame, out)
        ]
        original = self._make_frame([source.photo.pixels for source in sources])
        # The landmark network uses one core, so another can copy the frame meanwhile. A caller's
        # `out` is written only after planning.
        in_background = (
            out is None and self._threads > 1 and original.planes[0].nbytes >= MIN_BACKGROUND_COPY
        )
        canvas = BackgroundTask(
            lambda: [source.canvas() for source in sources], submit=in_background
        )
        self.faces = self._retoucher.plan(original, float(time), given)
        self._retoucher.draw(self._make_frame(canvas.result()), self.faces, original)
        results: Any = tuple(source.result() for source in sources)
        result: Samples = results if len(results) == 2 else results[0]
        return result

    def adjust(self, *, per_face: PerFace = None, **sliders: float) -> None:
        """Changes sliders, or replaces `per_face`, from the next frame on."""
        self._retoucher.adjust(per_face, sliders)

    def reset(self) -> None:
        """Forgets all frames so far, as after a seek. Tracks are numbered from 0 again.

        With `faces` or `per_face`, it remembers the people, so that the choice holds.
        """
        self._retoucher.reset()
        self.faces = []

    def _input_output_pairs(self, frame: Any, out: Any) -> Iterable[tuple[Pixels, Pixels | None]]:
        pair = self._format in YUV_FORMATS and isinstance(frame, tuple) and len(frame) == 2
        if pair and not (out is None or (isinstance(out, tuple) and len(out) == 2)):
            raise TypeError("out must be a pair of planes, as the frame is")
        arrays = frame if pair else (frame,)
        if not all(isinstance(array, np.ndarray) for array in arrays):
            raise TypeError(f"frame must be a NumPy array, not {type(frame).__name__}")
        if not pair or out is None:
            return [(array, out) for array in arrays]
        for plane, target in zip(arrays, out, strict=True):
            check_out(target, plane)
        return zip(apart_from(out, arrays), out, strict=True)

    def _make_frame(self, arrays: Sequence[Pixels]) -> Frame:
        if self._format not in YUV_FORMATS:
            return Frame(arrays, self._threads, bgr=self._format == "bgr")
        dtype, bits, unused_bits = YUV_FORMATS[self._format]
        rows = len(arrays[0]) * 2 // 3
        luma, chroma = arrays if len(arrays) == 2 else (arrays[0][:rows], arrays[0][rows:])
        height, width, _ = luma.shape
        if luma.dtype != dtype or chroma.dtype != dtype:
            raise TypeError(f"a frame in {self._format} must be {np.dtype(dtype)}")
        if height % 2 or width % 2 or luma.shape[2] > 1 or chroma.shape != (height // 2, width, 1):
            raise ValueError(
                f"a frame in {self._format} must be (height * 3 / 2, width), or a pair of "
                "(height, width) and (height / 2, width), with an even height and width"
            )
        matrix = self._matrix or usual_matrix(width, height)
        coding = YuvCoding(matrix, bool(self._full_range), bits, unused_bits)
        return Frame([luma, chroma[:, 0::2], chroma[:, 1::2]], self._threads, coding)


def _checked_landmarks(landmarks: GivenLandmarks) -> GivenLandmarks:
    if not isinstance(landmarks, Mapping):
        return [_checked_points(points) for points in landmarks]
    for number in landmarks:
        check_number("a track number in landmarks", number, 0, whole=True)
    return {number: _checked_points(points) for number, points in landmarks.items()}


def _checked_points(given: object) -> Floats:
    points = np.array(given, float)
    if points.shape not in ((POINT_COUNT, 3), (POINT_COUNT_WITH_IRISES, 3)):
        raise ValueError(
            f"landmarks must hold a ({POINT_COUNT}, 3) array for each face, not {points.shape}"
        )
    if not (np.abs(points) < _core.MAX_SIDE).all() or roi_around(points).side < MIN_LANDMARK_SPAN:
        raise ValueError("landmarks must be finite and in pixels, not shares of the frame")
    return points[:POINT_COUNT]
