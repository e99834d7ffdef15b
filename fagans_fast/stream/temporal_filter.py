"""One face's network outputs over time.

The network is asked now and then, and at once when the face looks different. What is shown eases
towards its latest answer, and is carried along as the landmarks move. The gain is not smoothed: an
average of gains would bring the spots back.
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
from fagans_fast.stream.motion import eased

REFRESH = 0.3
"""In seconds. The longest that one answer of the network serves."""
CHANGED = 0.022
"""The share of a thumbnail whose change calls for a new answer. A fingertip covers about this."""
CHANGED_UNDER_COVER = 0.004
"""A hand that is there already can move far over the skin, and change little."""
# In seconds. How long each part takes to go most of the way to a new answer.
EASING = {"amounts": 0.25, "strengths": 0.4, "masks": 0.12, "offsets": 0.12}
MASK_SLACK = 0.1
"""A mask falls at once to within this of a new answer, since a hand does not wait."""
INTRUDER_AREA = (0.008, 0.016)
"""As a share of the crop: the most skin that speech changes at once, and what a hand does."""
TURN = (5.0, 9.0)
"""In degrees. A head that has turned this far catches the light anew, which is no hand."""

Maps = dict[str, Floats]


@dataclass
class _Answer:
    """The maps lie as the face's landmarks did when it was given."""

    maps: Maps
    face: Alignment
    thumbnail: Floats
    time: float
    offsets: Callable[[], Floats] | None
    """The warp is left to the next frame, so that no one frame takes long."""


class TemporalFilter:
    def __init__(self) -> None:
        self._answer: _Answer | None = None
        self._shown: Maps = {}
        self._flow: _core.MeshFlow
        self._expected: Floats
        """The thumbnail of the last answer, carried to this frame."""
        self._before: Floats
        self._latest: Floats
        self._changed = False
        self.offsets = warp_maps.STILL
        """This frame's warp."""

    def is_stale(self, time: float) -> bool:
        return self._answer is None or time - self._answer.time >= REFRESH

    def recall(
        self,
        face: Alignment,
        thumbnail: Floats,
        time: float,
        seconds: float,
        *,
        busy: bool,
        covered: bool,
    ) -> NetworkOutput | None:
        """This frame's output, `seconds` after the last. None if the network has to be asked."""
        if (answer := self._answer) is None:
            self._latest = thumbnail
            return None
        self._before, self._latest = self._latest, thumbnail
        self._flow = _core.MeshFlow(answer.face.points[:, :2], face.points[:, :2])
        if answer.offsets:
            answer.maps["offsets"], answer.offsets = answer.offsets(), None
        self._expected = self._flow.carry(answer.thumbnail)
        tolerated = CHANGED_UNDER_COVER if covered else CHANGED
        self._changed = thumbnails.changed_share(self._expected, thumbnail) > tolerated
        if self._changed or self.is_stale(time - REFRESH * busy):
            return None
        self._ease(answer.maps, seconds)
        return self._output(self._carried())

    def learn(
        self,
        output: NetworkOutput,
        offsets: Callable[[], Floats],
        aligned: AlignedFace,
        thumbnail: Floats,
        time: float,
        seconds: float,
    ) -> NetworkOutput:
        """This frame's output, given the network's answer and the warp that goes with it."""
        given = {"amounts": output.amounts, "strengths": output.strengths, "masks": output.masks}
        maps = {name: part for name, part in given.items() if part is not None}
        self._shown = self._carried() if self._answer else maps | {"offsets": offsets()}
        # Until the new warp is there, the old one is still aimed at.
        last = self._answer
        maps["offsets"] = (
            self._flow.carry(last.maps["offsets"], warp_maps.MARGIN)
            if last
            else self._shown["offsets"]
        )
        self._ease(maps, seconds)
        if (masks := self._shown.get("masks")) is not None:
            self._shown["masks"] = np.minimum(masks, maps["masks"] + MASK_SLACK)
            if self._answer and self._changed:
                hands = self._intruders(self._answer, aligned, thumbnail, masks[0])
                self._shown["masks"] *= 1 - hands
        # New pixels are good for their own frame only.
        asked = time if output.patch is None else -np.inf
        self._answer = _Answer(
            maps, aligned.alignment, thumbnail, asked, offsets if self._answer else None
        )
        shown = self._output(self._shown)
        return shown if output.patch is None else output

    def _intruders(
        self, last: _Answer, aligned: AlignedFace, thumbnail: Floats, skin: Floats
    ) -> Floats:
        """The network takes a blurred hand for skin, but skin does not change all at once."""
        blobs = thumbnails.sudden_blobs(thumbnail - self._expected)
        if blobs.any():
            # Where the frame is as it was, it is the landmarks that have slipped.
            in_place = thumbnails.thumbnail(host_photo(aligned.photo), last.face) - last.thumbnail
            for change in (in_place, thumbnail - self._before):
                blobs = np.minimum(blobs, thumbnails.sudden_blobs(change))
        blobs = warp_maps.spread(blobs, len(skin))
        sure = np.interp(float((blobs * skin).mean()), INTRUDER_AREA, (0, 1))
        sure *= np.interp(math.dist(aligned.alignment.pose, last.face.pose), TURN, (1, 0))
        return np.minimum(2 * blobs, 1) * np.float32(sure)

    def _ease(self, towards: Maps, seconds: float) -> None:
        for name, shown in self._shown.items():
            share = eased(seconds, EASING[name])
            self._shown[name] = _core.ease_maps(shown, towards[name], share, warp_maps.NEGLIGIBLE)

    def _carried(self) -> Maps:
        return {
            name: self._flow.carry(part, warp_maps.MARGIN * (name == "offsets"))
            if part.ndim == 3
            else part
            for name, part in self._shown.items()
        }

    def _output(self, maps: Maps) -> NetworkOutput:
        masks = maps.get("masks")
        self.offsets = (
            maps["offsets"] if masks is None else warp_maps.pinned(maps["offsets"], masks[1])
        )
        return NetworkOutput(maps.get("amounts"), maps.get("strengths"), masks)
