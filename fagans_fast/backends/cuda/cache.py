"""Built engines on disk. An engine is valid only for the network, GPU and versions in its `Key`."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

from fagans_fast.io.atomic import write_atomically
from fagans_fast.io.user_cache import user_cache

Engine = TypeVar("Engine")
DIGEST_SIZE = hashlib.sha256().digest_size


@dataclass(frozen=True)
class Key:
    model_digest: str
    precision: str
    shapes: dict[str, list[tuple[int, ...]]]
    """Each input's minimum, optimum and maximum shape."""
    tensorrt: str
    """The package and its version."""
    cuda: str
    gpu: str
    capability: int
    fagans: str
    """Our own version, since the way of building may change."""

    def digest(self) -> bytes:
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).digest()


def cache_folder() -> Path:
    return user_cache() / "engines"


def cached(
    key: Key, build: Callable[[], bytes], load: Callable[[bytes], Engine | None]
) -> Engine | None:
    """`load` gives None for an engine that it cannot use. Processes may race: each writes a whole
    file, and the last one stays."""
    path = cache_folder() / f"{key.digest().hex()[:32]}.engine"

    def checksum(plan: bytes) -> bytes:
        # TensorRT trusts what it loads, and can crash on a damaged plan.
        return hashlib.sha256(key.digest() + plan).digest()

    with suppress(OSError):
        stored = path.read_bytes()
        plan = stored[DIGEST_SIZE:]
        if stored[:DIGEST_SIZE] == checksum(plan) and (engine := load(plan)) is not None:
            return engine
    plan = build()
    with suppress(OSError):  # A home folder that cannot be written costs only time.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, [checksum(plan), plan])
    return load(plan)
