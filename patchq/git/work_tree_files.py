"""Files in a work tree that git doesn't track."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from patchq.git.folders import unlimited
from patchq.git.store import Store
from patchq.model.encoding import decode
from patchq.model.objects import EXECUTABLE, SYMLINK, Entry


def blob_on_disk(file: Path) -> str | None:
    """Returns the id that a file's content would have, or None if there is no file."""
    file = unlimited(file)
    if file.is_symlink():
        data = os.fsencode(os.readlink(file))  # noqa: PTH115 (keeps `./`)
    elif file.is_file():
        data = file.read_bytes()
    else:
        return None
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def write_entry(store: Store, file: Path, entry: Entry, git_dir: Path) -> None:
    """Writes a file in `git_dir` and then moves it, because half a file would look like a person's edit."""
    file, unfinished = unlimited(file), git_dir / "patchq-file.part"
    file.parent.mkdir(parents=True, exist_ok=True)
    if entry.mode == SYMLINK and sys.platform != "win32":
        file.symlink_to(decode(store.read(entry.id)))
        return
    unfinished.unlink(missing_ok=True)
    unfinished.write_bytes(store.read(entry.id))
    if entry.mode == EXECUTABLE:
        unfinished.chmod(unfinished.stat().st_mode | 0o111)
    shutil.move(unfinished, file)
