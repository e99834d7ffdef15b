"""Reads and writes prepared faces: tables in `.npz` shards, with compressed images."""

import io
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fagans_fast.io.atomic import write_atomically
from python_training.errors import TrainingError

FORMAT = 1
SHARD = 1000
Table = dict[str, NDArray[Any]]


def encode(image: NDArray[Any], suffix: str, *settings: int) -> bytes:
    """`image` is (channels, height, width), from 0 to 1."""
    samples = np.rint(image[::-1].transpose(1, 2, 0).clip(0, 1) * 255).astype(np.uint8)
    return cv2.imencode(suffix, samples, settings)[1].tobytes()


def _decode(data: NDArray[np.uint8]) -> NDArray[Any]:
    samples: Any = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    return np.atleast_3d(samples).transpose(2, 0, 1)[::-1]


def npz_bytes(arrays: Mapping[str, Any]) -> bytes:
    """The content of an `.npz` file."""
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def write_shard(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Values of type `bytes` are encoded images."""
    arrays: dict[str, Any] = {"format": FORMAT}
    for column, first in (rows[0] if rows else {}).items():
        values = [row[column] for row in rows]
        if isinstance(first, bytes):
            arrays[f"{column}.bytes"] = np.frombuffer(b"".join(values), np.uint8)
            arrays[f"{column}.ends"] = np.cumsum([len(value) for value in values])
        else:
            arrays[column] = np.array(values)
    write_atomically(path, npz_bytes(arrays))


def read_table(folder: Path, name: str) -> Table:
    """All shards of that name. Images come as (faces, channels, height, width) uint8."""
    parts: dict[str, list[NDArray[Any]]] = {}
    with ThreadPoolExecutor() as pool:
        for path in sorted(folder.glob(f"{name}-*.npz")):
            with np.load(path) as shard:
                if shard["format"] != FORMAT:
                    raise TrainingError(f"{path} comes from a later release: upgrade fagans_fast")
                for key in shard.keys() - {"format"}:
                    column, _, kind = key.partition(".")
                    if kind == "bytes":
                        images = np.split(shard[key], shard[f"{column}.ends"][:-1])
                        values = np.stack(list(pool.map(_decode, images)))
                        parts.setdefault(column, []).append(values)
                    elif not kind:
                        parts.setdefault(column, []).append(shard[key])
    return {column: np.concatenate(values) for column, values in parts.items()}
