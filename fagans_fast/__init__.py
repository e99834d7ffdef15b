"""Automatic portrait retouching that leaves people looking like themselves."""

from fagans_fast._core import __version__
from fagans_fast.enhance import enhance
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import DeviceError, EditsError, FagansError, ImageError, ModelError
from fagans_fast.faces.alignment import Pose
from fagans_fast.io.saved_edits import load_edits, resize_edits, save_edits
from fagans_fast.retouch.edit import Edit, Face, Reason

__all__ = [
    "DeviceError",
    "Edit",
    "EditsError",
    "Enhancer",
    "Face",
    "FagansError",
    "ImageError",
    "ModelError",
    "Pose",
    "Reason",
    "__version__",
    "enhance",
    "load_edits",
    "resize_edits",
    "save_edits",
]
