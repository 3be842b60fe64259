"""File writes that a crash can't leave half done."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from patchq.model.errors import ExternalFailure

_RETRY_DELAYS = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


@contextmanager
def disk_errors(doing: str) -> Iterator[None]:
    """Reports a failure of the disk as "can't `doing`"."""
    try:
        yield
    except OSError as error:
        hint = "Check the free space and the permissions, close programs that hold the file, and try again."
        raise ExternalFailure(f"can't {doing}: {error.strerror or error}", hint) from error


def _patiently(action: Callable[[], object]) -> None:
    """Retries, since Windows refuses to touch a file while an editor or a virus scanner has it open."""
    for delay in _RETRY_DELAYS:
        with suppress(PermissionError):
            action()
            return
        time.sleep(delay)
    action()


def replace(source: Path, target: Path) -> None:
    _patiently(partial(source.replace, target))


def remove(path: Path) -> None:
    _patiently(partial(path.unlink, missing_ok=True))


def write_durably(path: Path, data: bytes, mode_of: Path | None = None) -> None:
    """Writes a new file through to the disk, with the permissions of `mode_of` if that exists."""
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if mode_of:
        with suppress(OSError):  # it is absent, or this file system has no modes
            # Windows couldn't delete a read-only copy later.
            path.chmod(stat.S_IMODE(mode_of.stat().st_mode) | stat.S_IWUSR)


def sync_folder(folder: Path) -> None:
    """Makes renames in `folder` outlast a power cut, on systems that can open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_atomically(path: Path, data: bytes) -> None:
    """Gives `path` all of `data` or leaves it as it was. Creates missing folders."""
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp")
    with disk_errors(f"write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_durably(temporary, data, mode_of=path)
            replace(temporary, path)
        except BaseException:
            with suppress(OSError):
                temporary.unlink()
            raise
