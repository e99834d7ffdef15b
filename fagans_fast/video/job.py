"""The settings and the state for retouching one video or animation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

from fagans_fast.retouch.edit import Face
from fagans_fast.stream.frames import Frame
from fagans_fast.stream.retoucher import FrameRetoucher
from fagans_fast.video.containers import ContainerFormat


@dataclass
class VideoJob:
    retoucher: FrameRetoucher
    kind: ContainerFormat
    """The output's format."""
    output: IO[bytes]
    comparison: IO[bytes] | None
    on_frame: Callable[[list[Face], float, float | None], None]
    """Called with each frame's faces, its time in seconds, and the duration if that is known."""
    max_megapixels: float
    threads: int = 1
    """For retouching."""
    codec_threads: int = 1
    codec: str | None = None
    crf: float | None = None
    strip_metadata: bool = False

    changed: bool = False
    """Whether any frame has been drawn on."""
    notes: list[str] = field(default_factory=list)

    def retouch(self, frame: Frame, seconds: float, length: float | None) -> None:
        """Retouches the frame in place."""
        faces = self.retoucher.plan(frame, seconds)
        self.changed |= self.retoucher.draw(frame, faces)
        self.on_frame(faces, seconds, length)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
