"""Writing that never leaves half a file under its final name."""

import os
import secrets
from pathlib import Path


def destination(path: Path) -> Path:
    """Where writing to `path` lands: through symbolic links, and folders that do not exist yet."""
    return Path(os.path.realpath(path))


def would_replace(path: Path, file: Path) -> bool:
    target = destination(path)
    return target.exists() and target.samefile(file)


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """`mode` gives the permissions, less the umask."""
    path = destination(path)
    partial = path.with_name(f".fagans-{secrets.token_hex(8)}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
