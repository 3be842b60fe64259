"""Names the folders of the cache, and locks them so that several runs can share it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from patchq.model.errors import ExternalFailure
from patchq.model.events import Events

URL_FILE = "patchq-url"
USED_FILE = "patchq-used"
_LONGEST_WAIT = 1800


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def repository_dir(cache: Path, url: str) -> Path:
    name = re.sub(r"[^a-z0-9]+", "-", url.lower().rstrip("/").removesuffix(".git").rpartition("/")[2])
    return cache / "repos" / f"{name[:24]}-{digest(url)[:12]}"


@contextmanager
def exclusive(item: Path, events: Events) -> Iterator[None]:
    """Locks `item`. The system releases the lock even if the process is killed."""
    from filelock import FileLock, Timeout

    try:
        item.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"can't write to the cache at {item.parent.parent}: {error.strerror}"
        raise ExternalFailure(message, "Set PATCHQ_CACHE_DIR to a folder that you can write to.") from error
    lock = FileLock(f"{item}.lock")
    try:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            with events.task(f"Waiting for another patchq to finish with {item.name}"):
                lock.acquire(timeout=_LONGEST_WAIT)
    except Timeout:
        raise ExternalFailure(
            f"another patchq keeps {item} busy", "Try again when it has finished."
        ) from None
    try:
        yield
    finally:
        lock.release()


def folder_lock(cache: Path, folder: Path, events: Events) -> AbstractContextManager[None]:
    """Locks one of the user's folders. The lock file is in the cache, to keep that folder clean."""
    return exclusive(cache / "locks" / digest(str(folder))[:32], events)
