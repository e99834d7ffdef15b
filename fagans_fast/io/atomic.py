"""Writing that never leaves half a file under its final name."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

PARTIAL = ".fagans-{}.partial"


def destination(path: Path) -> Path:
    """Where writing to `path` lands: through symbolic links, and folders that do not exist yet."""
    return Path(os.path.realpath(path))


def would_replace(path: Path, file: Path) -> bool:
    target = destination(path)
    return target.exists() and target.samefile(file)


def write_atomically(
    path: Path,
    data: bytes | Iterable[bytes | memoryview],
    mode: int = 0o666,
    *,
    durable: bool = True,
    exclusive: bool = False,
) -> None:
    """`mode` gives the permissions, less the umask. What is `durable` survives a power cut.

    An `exclusive` write raises `FileExistsError` if the name is taken, however late that was.
    """
    target = destination(path)
    if target.exists() and not target.is_file():  # Renaming would replace a pipe or a device.
        raise OSError(
            errno.EISDIR if target.is_dir() else errno.EINVAL, "Not a regular file", str(path)
        )
    partial = target.with_name(PARTIAL.format(os.urandom(8).hex()))
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        (_rename_exclusively if exclusive else Path.replace)(partial, target)
    except OSError as error:
        if str(error.filename) != str(partial):
            raise
        # The caller has never heard of the temporary name.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _rename_exclusively(partial: Path, target: Path) -> None:
    try:
        target.hardlink_to(partial)
    except OSError:  # The name is taken, or the disk has no hard links, like a memory card.
        target.touch(exist_ok=False)
        partial.replace(target)


def remove_partials(folder: Path, older_than: float) -> None:
    """What a killed run has left behind. Newer ones may belong to a run that is still going."""
    for partial in folder.glob(PARTIAL.format("*")):
        with suppress(OSError):
            if partial.stat().st_mtime < older_than:
                partial.unlink()
