"""`patchq cache`: shows and prunes the cache. Nothing in it is needed to keep a patch."""

import contextlib
import re
import time
from collections.abc import Sequence
from pathlib import Path

from patchq.git.folders import remove_folder
from patchq.model.events import Events
from patchq.model.listing import CacheItem, CacheReport
from patchq.upstream.cache import URL_FILE, USED_FILE, exclusive

# PATCHQ_CACHE_DIR may be a folder that holds other things too.
_OWN_REPOSITORY = re.compile(r"[a-z0-9-]*-[0-9a-f]{12}")
_OWN_RESULT = re.compile(r"[0-9a-f]{32,64}\.(json|zip|part)")
_RESULTS = {"stages": "generator output", "status": "saved verdicts", "forge": "forge replies"}


def show_or_prune(root: Path, events: Events, idle_days: int | None) -> CacheReport:
    """Removes what has gone unused for `idle_days`, if that is given."""
    kept: list[CacheItem] = []
    removed: list[CacheItem] = []

    def is_stale(file: Path) -> bool:
        return idle_days is not None and _idle_days(file) >= idle_days

    for folder in sorted(
        path
        for kind in ("repos", "tests")
        for path in root.glob(f"{kind}/*/")
        if _OWN_REPOSITORY.fullmatch(path.name)
    ):
        label = folder / URL_FILE
        name = (
            label.read_text("utf8", "replace") if label.is_file() else f"{folder.parent.name}/{folder.name}"
        )
        item = CacheItem(name, _size(_files_in(folder)), _idle_days(folder / USED_FILE))
        if is_stale(folder / USED_FILE):
            with exclusive(folder, events):
                for sign in ("HEAD", "state.json"):  # so that a half-removed folder doesn't look complete
                    (folder / sign).unlink(missing_ok=True)
                remove_folder(folder)
        (kept if folder.exists() else removed).append(item)
    for folder_name, name in _RESULTS.items():
        files = [file for file in _files_in(root / folder_name) if _OWN_RESULT.fullmatch(file.name)]
        stale = set(filter(is_stale, files))
        for items, chosen in ((kept, [file for file in files if file not in stale]), (removed, list(stale))):
            if chosen:
                items.append(CacheItem(name, _size(chosen), min(map(_idle_days, chosen))))
        for file in stale:
            file.unlink(missing_ok=True)
    return CacheReport(str(root), tuple(kept), tuple(removed))


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _size(files: Sequence[Path]) -> int:
    total = 0
    for file in files:
        with contextlib.suppress(FileNotFoundError):  # another run may be fetching
            total += file.stat().st_size
    return total


def _idle_days(file: Path) -> int:
    try:
        return max(int((time.time() - file.stat().st_mtime) // 86400), 0)
    except FileNotFoundError:
        return 0
