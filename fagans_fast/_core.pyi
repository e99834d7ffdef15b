from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fagans_fast.base.arrays import Box, Floats, Pixels

__version__: str
CERES_VERSION: str
HIGHWAY_VERSION: str
LIBJPEG_TURBO_VERSION: str
AMOUNT_COUNT: int
AMOUNT_SIZE: int
CROP_SIZE: int
STRENGTH_COUNT: int
REGION_SIZE: int
MAX_LANES: int
MAX_SIDE: int
MESH_INPUT_SIZE: int
MAX_BATCH: int
MAX_FINE_BATCH: int

# The centre, the side and the angle.
_Roi = tuple[complex, float, float]
# The ROI, the score, and whether the face is in profile.
_Detection = tuple[_Roi, float, bool]
# The points, the presence score, and the ROI around them.
_Landmarks = tuple[Floats, float, _Roi]

# `Layer` of render/layers.py. Only `Runner.render` takes a gain that is on the GPU.
_Layer = tuple[Floats, Floats, Floats, Floats | DeviceGain, Sequence[float]]

class CudaStatus:
    @property
    def version(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def problem(self) -> str: ...
    @property
    def index(self) -> int: ...
    @property
    def capability(self) -> int: ...

def query_cuda() -> CudaStatus: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...
def copy(source: Pixels, target: Pixels, *, threads: int = 1) -> None: ...
def crop(
    photo: Pixels,
    to_photo: NDArray[Any],
    size: int,
    *,
    bgr: bool = False,
    black_outside: bool = False,
    rough: bool = False,
    threads: int = 1,
) -> Floats: ...
def to_srgb(table: Floats, pixels: Pixels, srgb: Floats) -> None: ...
def match_srgb(table: Floats, pixels: Pixels, srgb: Floats) -> None: ...

class Jpeg:
    def __init__(self, data: bytes) -> None: ...
    @property
    def shape(self) -> tuple[int, int, int]: ...
    @property
    def end(self) -> int: ...
    @property
    def scans(self) -> int: ...
    def decode(self, box: Box, pixels: Pixels) -> None: ...
    def preview(self) -> Pixels: ...
    def amend(self, before: Pixels, after: Pixels, left: int, top: int) -> None: ...
    def encode(self) -> Pixels: ...

class FaceLayout:
    def __init__(
        self,
        *,
        oval: Sequence[int],
        outer_eye_corners: Sequence[int],
        lips: Sequence[int],
        mouth: Sequence[int],
        eyes: Sequence[Sequence[int]],
        brows: Sequence[Sequence[int]],
    ) -> None: ...

def placement(roi: _Roi, size: int) -> tuple[complex, complex]: ...
def mesh_view(face: _Roi) -> _Roi: ...
def light(crop: Floats, for_detector: bool) -> None: ...
def decode_detections(
    boxes: Floats, logits: Floats, anchors: Floats, size: int, min_score: float, view: _Roi
) -> list[_Detection]: ...
def place_landmarks(
    layout: FaceLayout, raw: Floats, presence_logit: float, face: _Roi
) -> _Landmarks: ...
def region_masks(layout: FaceLayout, points: Floats) -> Floats: ...
def covered(
    layout: FaceLayout, points: Floats, regions: Floats, masks: Floats, band: float
) -> float: ...
def healer_window(size: int) -> Box: ...
def healer_input(crop: Floats, exposure: float) -> Floats: ...
def normal_exposure(crop: Floats, regions: Floats) -> float: ...
def appearance_input(crop: Floats, exposure: float) -> Floats: ...
def compute_gain(
    crop: Floats,
    exposure: float,
    regions: Floats,
    amounts: Floats,
    strengths: Sequence[float],
    *,
    masks: Floats | None = None,
    healing: Floats | None = None,
    blemish_share: float = 1,
    share: float = 1,
    threads: int = 1,
) -> tuple[Floats, int, int]: ...
def fit_landmarks(
    points: Floats,
    edges: NDArray[Any],
    lengths: Floats,
    weights: Floats,
    *,
    anchor_weight: float,
    max_iterations: int,
    threads: int = 1,
) -> Floats: ...

class MeshRules:
    def __init__(
        self,
        *,
        moving: Sequence[int],
        fixed: Sequence[int],
        oval: Sequence[int],
        band: float,
        lips: Sequence[int],
        spans: Sequence[tuple[int, int, float]],
        max_slope: float,
        smoothing: float,
    ) -> None: ...

def dense_meshes(
    rules: MeshRules, faces: Sequence[tuple[Floats, Floats, Floats]], *, threads: int = 1
) -> list[tuple[Floats, float, float]]: ...

class Template:
    def __init__(self, crop: Floats, head: Floats) -> None: ...
    def align(
        self, landmarks: Floats
    ) -> tuple[complex, complex, Floats, Floats, tuple[float, float, float]]: ...

def render(
    source: Pixels,
    target: Pixels,
    layers: Sequence[_Layer],
    *,
    keep: Pixels | None = None,
    bgr: bool = False,
    threads: int = 1,
) -> None: ...

class YuvFrame:
    def __init__(
        self,
        planes: Sequence[Pixels],
        *,
        subsampling: tuple[int, int],
        red_share: float,
        blue_share: float,
        black: float,
        luma_range: float,
        chroma_range: float,
        neutral: float,
        step: float,
    ) -> None: ...
    def crop(
        self,
        to_frame: NDArray[Any],
        size: int,
        *,
        black_outside: bool = False,
        rough: bool = False,
        threads: int = 1,
    ) -> Floats: ...
    def render(
        self,
        layers: Sequence[_Layer],
        *,
        keep: Pixels | None = None,
        threads: int = 1,
    ) -> None: ...

def follow_landmarks(
    points: Floats,
    measured: Floats,
    *,
    head_jitter: float,
    point_jitter: float,
    min_fraction: float,
) -> Floats: ...
def blend_maps(maps: Floats, towards: Floats, share: float, negligible: float) -> Floats: ...

class MeshFlow:
    def __init__(self, before: Floats, after: Floats) -> None: ...
    def warp(self, maps: Floats, margin: float = 0) -> Floats: ...

class StaticAverager:
    def record(self, plane: Pixels, boxes: Sequence[Box], *, threads: int = 1) -> None: ...
    def average(
        self, plane: Pixels, *, step: float, max_value: float, threads: int = 1
    ) -> None: ...

class GpuError(RuntimeError): ...

class HostDevice:
    capacity: int
    @property
    def used(self) -> int: ...
    @property
    def replays(self) -> int: ...

class Tensor:
    @property
    def name(self) -> str: ...
    @property
    def address(self) -> int: ...
    @property
    def shape(self) -> list[int]: ...

class DeviceImage:
    def __init__(
        self, address: int, dtype: np.dtype[Any], shape: Sequence[int], strides: Sequence[int]
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, int, int]: ...

class DeviceGain:
    @property
    def shape(self) -> tuple[int, int, int]: ...

def read_dlpack(capsule: object) -> tuple[int, list[int], list[int], str]: ...

class RunnerSpec:
    def __init__(
        self,
        *,
        detectors: Sequence[tuple[str, int, Floats, float]],
        mesh: str,
        layout: FaceLayout,
        appearance: str,
        region_count: int,
        outputs: Mapping[str, tuple[int, int]],
        healer: str,
        band: float,
        threads: int,
    ) -> None: ...

# backends/cuda/requests.py names the fields of these.
_CropSource = tuple[DeviceImage, bool, bool]
_SearchRequest = tuple[_CropSource, _Roi, int, bool]
_Operations = tuple[Floats, Floats, Floats | None]
_AppearanceRequest = tuple[_CropSource, complex, complex, Floats, float, float, _Operations | None]
_FaceSummary = tuple[float, float, Floats | None]
_RenderRequest = tuple[DeviceImage, DeviceImage | Pixels, Sequence[_Layer], Pixels | None, bool]

class Runner:
    def __init__(
        self,
        spec: RunnerSpec,
        bind: Callable[[str, Sequence[Tensor], Callable[[int], int]], Callable[[int], None]],
        device: int | HostDevice,
    ) -> None: ...
    @property
    def stream(self) -> int: ...
    def upload(self, pixels: Pixels, /) -> DeviceImage: ...
    def range(self, floats: DeviceImage, /) -> tuple[float, float]: ...
    def search(
        self, requests: Sequence[_SearchRequest], /
    ) -> list[tuple[list[_Detection], _Landmarks | None]]: ...
    def start_appearance(
        self,
        layout: FaceLayout,
        requests: Sequence[_AppearanceRequest],
        *,
        fine: bool,
        heal: bool,
    ) -> list[DeviceGain]: ...
    def summaries(self, count: int, /) -> list[_FaceSummary]: ...
    def fetch_maps(self, member: int, /) -> dict[str, Floats]: ...
    def fetch_gain(self, gain: DeviceGain, /) -> tuple[Floats, int, int]: ...
    def render(self, requests: Sequence[_RenderRequest], /) -> None: ...
    def finish(self, *, failed: bool) -> None: ...
