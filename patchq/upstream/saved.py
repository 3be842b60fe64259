"""Saves results in the cache. In the workspace, a pull request could add a false one."""

import contextlib
from functools import cache
from pathlib import Path
from typing import TypeVar

from patchq.model.errors import ExternalFailure
from patchq.upstream.cache import digest
from patchq.workspace import codec
from patchq.workspace.atomic import write_atomically

Value = TypeVar("Value")


def _file(cache_dir: Path, inputs: object) -> Path:
    return cache_dir / "status" / f"{digest(inputs)[:32]}.json"


@cache
def _source_stamp() -> bytes:
    """Changes whenever patchq's code does, so that a result from older code is never used."""
    files = Path(__file__).parents[1].rglob("*.py")
    return digest(sorted((str(file), file.stat().st_mtime_ns) for file in files)).encode()


def load_saved(cache_dir: Path, kind: type[Value], inputs: object) -> Value | None:
    try:
        stamp, _, raw = _file(cache_dir, inputs).read_bytes().partition(b"\n")
    except OSError:
        return None
    return codec.load(kind, raw) if stamp == _source_stamp() else None


def save(cache_dir: Path, inputs: object, value: object) -> None:
    with contextlib.suppress(OSError, ExternalFailure):  # a full or read-only cache only makes patchq slower
        write_atomically(_file(cache_dir, inputs), _source_stamp() + b"\n" + codec.dump(value))
