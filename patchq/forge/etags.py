"""Replies kept on disk, so that asking again costs no rate limit."""

import hashlib
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple


class SavedReply(NamedTuple):
    etag: str
    data: Any
    next_page: str | None


class EtagCache:
    """An entry that can't be read or written counts as missing, so the cache never causes a failure."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, url: str) -> SavedReply | None:
        try:
            saved = SavedReply(**json.loads(self._path(url).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return saved if isinstance(saved.etag, str) else None

    def save(self, url: str, saved: SavedReply) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            # A temporary file is its owner's alone, as replies about private repositories should be.
            with tempfile.NamedTemporaryFile("w", encoding="ascii", dir=self._folder, delete=False) as file:
                json.dump(saved._asdict(), file)
            Path(file.name).replace(self._path(url))

    def _path(self, url: str) -> Path:
        return self._folder / f"{hashlib.sha256(url.encode()).hexdigest()}.json"
