"""The whole content of some folders, as a value that can be put back."""

import os
import shutil
import stat
from pathlib import Path


def capture(folders):
    """Maps each path to its mode, its content, and its time if patchq has set that back."""
    state = {}
    for folder in map(Path, folders):
        for path in (folder, *folder.rglob("*")) if folder.exists() else ():
            status = path.lstat()
            data = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
            data = str(path.readlink()) if stat.S_ISLNK(status.st_mode) else data
            state[str(path)] = status.st_mode, data, status.st_mtime if status.st_mtime < 1e9 else None
    return state


def put_back(folders, state):
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    for name, (mode, data, time) in sorted(state.items()):
        if data is None:
            Path(name).mkdir()
            continue
        if stat.S_ISLNK(mode):
            Path(name).symlink_to(data)
            continue
        Path(name).write_bytes(data)
        Path(name).chmod(stat.S_IMODE(mode))
        if time:
            os.utime(name, (time, time))
