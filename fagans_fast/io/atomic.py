"""Atomic file writes: a file appears under its final name complete, or not at all."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

TEMP_NAME = ".fagans-{}.partial"


def real_path(path: Path) -> Path:
    """The real path that writing to `path` reaches. Its folders need not exist yet."""
    return Path(os.path.realpath(path))


def would_replace(path: Path, file: Path) -> bool:
    target = real_path(path)
    return target.exists() and target.samefile(file)


def write_atomically(
    path: Path,
    data: bytes | Iterable[bytes | memoryview],
    mode: int = 0o666,
    *,
    durable: bool = True,
    exclusive: bool = False,
) -> None:
    """Writes to a temporary file, then renames it to `path`.

    `mode` gives the permissions, before the umask. A `durable` write survives a power cut. An
    `exclusive` write raises `FileExistsError` if the name is taken, even at the last moment.
    """
    target = real_path(path)
    if target.exists() and not target.is_file():  # Renaming would replace a pipe or a device.
        raise OSError(
            errno.EISDIR if target.is_dir() else errno.EINVAL, "Not a regular file", str(path)
        )
    temporary = target.with_name(TEMP_NAME.format(os.urandom(8).hex()))
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        (_rename_exclusively if exclusive else Path.replace)(temporary, target)
    except OSError as error:
        if str(error.filename) != str(temporary):
            raise
        # Report the caller's path, not the temporary one.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _rename_exclusively(temporary: Path, target: Path) -> None:
    try:
        target.hardlink_to(temporary)
    except OSError:  # The name is taken, or the file system (FAT) has no hard links.
        target.touch(exist_ok=False)
        temporary.replace(target)


def remove_stale_temp_files(folder: Path, older_than: float) -> None:
    """Deletes the temporary files of killed runs. Newer ones may belong to a live run."""
    for temporary in folder.glob(TEMP_NAME.format("*")):
        with suppress(OSError):
            if temporary.stat().st_mtime < older_than:
                temporary.unlink()
