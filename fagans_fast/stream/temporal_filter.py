"""Filters one face's network outputs and warp over time.

The appearance network runs at intervals, and at once when the face's thumbnail changes. Each frame
uses an exponential moving average of its outputs, warped to follow the landmarks. The gain itself
is not filtered: an average of gains would bring blemishes back.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.faces.alignment import Alignment
from fagans_fast.image.photo import host_photo
from fagans_fast.models.appearance import NetworkOutput
from fagans_fast.retouch.appearance import AlignedFace
from fagans_fast.stream import thumbnails, warp_maps
from fagans_fast.stream.motion import smoothing_weight

MAX_KEYFRAME_AGE = 0.3
"""In seconds: the longest time between network runs."""
MAX_CHANGE = 0.022
"""The network runs again if this share of the thumbnail changes. A fingertip covers about this."""
MAX_CHANGE_IF_COVERED = 0.004
"""For a covered face: a hand that is already there can move far while changing few pixels."""
# In seconds, for each part of the output.
TIME_CONSTANTS = {"amounts": 0.25, "strengths": 0.4, "masks": 0.12, "offsets": 0.12}
MAX_MASK_LAG = 0.1
"""A mask drops at once to within this of a new output, so that a hand is excluded without lag."""
OCCLUDER_AREA = (0.008, 0.016)
"""Shares of the crop: the most skin that speech changes at once, and what a hand changes."""
HEAD_TURN = (5.0, 9.0)
"""In degrees. A head turn in this range changes the lighting, which must not count as a hand."""

Maps = dict[str, Floats]


@dataclass
class _Keyframe:
    """The latest network output. Its maps are aligned to the landmarks of `face`."""

    maps: Maps
    face: Alignment
    thumbnail: Floats
    time: float
    offsets: Callable[[], Floats] | None
    """Computes the warp. It is called one frame later, to spread the work over two frames."""


class TemporalFilter:
    def __init__(self) -> None:
        self._keyframe: _Keyframe | None = None
        self._smoothed: Maps = {}
        self._flow: _core.MeshFlow
        self._expected_thumbnail: Floats
        """The keyframe's thumbnail, warped to this frame's landmarks."""
        self._previous_thumbnail: Floats
        self._latest_thumbnail: Floats
        self._changed = False
        self.offsets = warp_maps.NO_OFFSETS
        """This frame's warp."""

    def is_stale(self, time: float) -> bool:
        return self._keyframe is None or time - self._keyframe.time >= MAX_KEYFRAME_AGE

    def predict(
        self,
        face: Alignment,
        thumbnail: Floats,
        time: float,
        seconds: float,
        *,
        ran_detector: bool,
        covered: bool,
    ) -> NetworkOutput | None:
        """This frame's output, `seconds` after the last. None if the network must run."""
        if (keyframe := self._keyframe) is None:
            self._latest_thumbnail = thumbnail
            return None
        self._previous_thumbnail, self._latest_thumbnail = self._latest_thumbnail, thumbnail
        self._flow = _core.MeshFlow(keyframe.face.points[:, :2], face.points[:, :2])
        if keyframe.offsets:
            keyframe.maps["offsets"], keyframe.offsets = keyframe.offsets(), None
        self._expected_thumbnail = self._flow.warp(keyframe.thumbnail)
        limit = MAX_CHANGE_IF_COVERED if covered else MAX_CHANGE
        self._changed = thumbnails.changed_share(self._expected_thumbnail, thumbnail) > limit
        if self._changed or self.is_stale(time - MAX_KEYFRAME_AGE * ran_detector):
            return None
        self._blend(keyframe.maps, seconds)
        return self._make_output(self._warped_maps())

    def update(
        self,
        output: NetworkOutput,
        offsets: Callable[[], Floats],
        aligned: AlignedFace,
        thumbnail: Floats,
        time: float,
        seconds: float,
    ) -> NetworkOutput:
        """Starts a new keyframe from the network's output, and returns this frame's output."""
        parts = {"amounts": output.amounts, "strengths": output.strengths, "masks": output.masks}
        maps = {name: part for name, part in parts.items() if part is not None}
        self._smoothed = self._warped_maps() if self._keyframe else maps | {"offsets": offsets()}
        # Until the new warp is computed, the last one remains the target.
        last = self._keyframe
        maps["offsets"] = (
            self._flow.warp(last.maps["offsets"], warp_maps.MARGIN)
            if last
            else self._smoothed["offsets"]
        )
        self._blend(maps, seconds)
        if (masks := self._smoothed.get("masks")) is not None:
            self._smoothed["masks"] = np.minimum(masks, maps["masks"] + MAX_MASK_LAG)
            if self._keyframe and self._changed:
                occluded = self._occluder_mask(self._keyframe, aligned, thumbnail, masks[0])
                self._smoothed["masks"] *= 1 - occluded
        # An image-to-image model's patch fits only its own frame, so the keyframe is stale at once.
        keyframe_time = time if output.patch is None else -np.inf
        self._keyframe = _Keyframe(
            maps, aligned.alignment, thumbnail, keyframe_time, offsets if self._keyframe else None
        )
        smoothed = self._make_output(self._smoothed)
        return smoothed if output.patch is None else output

    def _occluder_mask(
        self, last: _Keyframe, aligned: AlignedFace, thumbnail: Floats, skin: Floats
    ) -> Floats:
        """Masks skin that changed suddenly: a blurred hand, which the network takes for skin."""
        blobs = thumbnails.sudden_blobs(thumbnail - self._expected_thumbnail)
        if blobs.any():
            # A change counts only if the pixels changed too. Otherwise the landmarks have slipped.
            in_place = thumbnails.thumbnail(host_photo(aligned.photo), last.face) - last.thumbnail
            for change in (in_place, thumbnail - self._previous_thumbnail):
                blobs = np.minimum(blobs, thumbnails.sudden_blobs(change))
        blobs = warp_maps.blur_and_resize(blobs, len(skin))
        confidence = np.interp(float((blobs * skin).mean()), OCCLUDER_AREA, (0, 1))
        confidence *= np.interp(
            math.dist(aligned.alignment.pose, last.face.pose), HEAD_TURN, (1, 0)
        )
        return np.minimum(2 * blobs, 1) * np.float32(confidence)

    def _blend(self, target: Maps, seconds: float) -> None:
        for name, smoothed in self._smoothed.items():
            share = smoothing_weight(seconds, TIME_CONSTANTS[name])
            self._smoothed[name] = _core.blend_maps(
                smoothed, target[name], share, warp_maps.NEGLIGIBLE
            )

    def _warped_maps(self) -> Maps:
        return {
            name: self._flow.warp(part, warp_maps.MARGIN * (name == "offsets"))
            if part.ndim == 3
            else part
            for name, part in self._smoothed.items()
        }

    def _make_output(self, maps: Maps) -> NetworkOutput:
        masks = maps.get("masks")
        self.offsets = (
            maps["offsets"]
            if masks is None
            else warp_maps.masked_by_occlusion(maps["offsets"], masks[1])
        )
        return NetworkOutput(maps.get("amounts"), maps.get("strengths"), masks)
