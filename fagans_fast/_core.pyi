from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from fagans_fast.arrays import Box, Floats, Pixels

__version__: str
CERES_VERSION: str
HIGHWAY_VERSION: str
LIBJPEG_TURBO_VERSION: str
AMOUNT_COUNT: int
AMOUNT_SIZE: int
CROP_SIZE: int
DIAL_COUNT: int
REGION_SIZE: int
MAX_LANES: int
MAX_SIDE: int

class CudaStatus:
    @property
    def version(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def problem(self) -> str: ...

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
    def decode(self, box: Box, pixels: Pixels) -> None: ...
    def preview(self) -> Pixels: ...
    def amend(self, before: Pixels, after: Pixels, left: int, top: int) -> None: ...
    def encode(self) -> Pixels: ...

def region_masks(
    *, oval: Floats, lips: Floats, mouth: Floats, eyes: Sequence[Floats], brows: Sequence[Floats]
) -> Floats: ...
def normal_exposure(crop: Floats, regions: Floats) -> float: ...
def planner_input(crop: Floats, exposure: float) -> Floats: ...
def compute_gain(
    crop: Floats,
    exposure: float,
    regions: Floats,
    amounts: Floats,
    dials: Sequence[float],
    *,
    masks: Floats | None = None,
    healing: Floats | None = None,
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
        most_slope: float,
        smoothing: float,
    ) -> None: ...

def dense_mesh(
    rules: MeshRules, landmarks: Floats, moves: Floats, frame: Floats
) -> tuple[Floats, float, float]: ...
def render(
    source: Pixels,
    target: Pixels,
    edits: Sequence[tuple[Floats, Floats, Floats, Floats, Sequence[float]]],
    *,
    keep: Pixels | None = None,
    bgr: bool = False,
    backend: str = "cpu",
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
        edits: Sequence[tuple[Floats, Floats, Floats, Floats, Sequence[float]]],
        *,
        keep: Pixels | None = None,
        threads: int = 1,
    ) -> None: ...

def follow_landmarks(
    points: Floats, measured: Floats, *, head_jitter: float, point_jitter: float, least: float
) -> Floats: ...
def ease_maps(maps: Floats, towards: Floats, share: float, negligible: float) -> Floats: ...

class MeshFlow:
    def __init__(self, before: Floats, after: Floats) -> None: ...
    def carry(self, maps: Floats, margin: float = 0) -> Floats: ...

class StillEdit:
    def watch(self, plane: Pixels, boxes: Sequence[Box], *, threads: int = 1) -> None: ...
    def settle(self, plane: Pixels, *, step: float, largest: float, threads: int = 1) -> None: ...
