"""The whole content of some folders, as a value that can be put back."""

# ruff: noqa: PTH101, PTH102, PTH110, PTH115, PTH123, PTH208, PTH211 (pathlib is too slow here)
import os
import shutil
import stat


def capture(folders):
    """Maps each path to its mode, its content, and its time if patchq has set that back."""
    state, paths = {}, [str(folder) for folder in folders if os.path.exists(folder)]
    while paths:
        status, data = os.lstat(path := paths.pop()), None
        if stat.S_ISDIR(status.st_mode):
            paths += (f"{path}{os.sep}{name}" for name in os.listdir(path))
        elif stat.S_ISLNK(status.st_mode):
            data = os.readlink(path)
        elif stat.S_ISREG(status.st_mode):
            with open(path, "rb", buffering=0) as file:
                data = file.read()
        state[path] = status.st_mode, data, status.st_mtime if status.st_mtime < 1e9 else None
    return state


def put_back(folders, state):
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    change({}, state)


def change(old, new):
    """Takes folders from one state to another, and leaves alone what is the same in both."""
    for path, (mode, _, _) in sorted(old.items() - new.items(), reverse=True):
        (os.rmdir if stat.S_ISDIR(mode) else os.unlink)(path)
    for path, (mode, data, time) in sorted(new.items() - old.items()):
        if data is None:
            os.mkdir(path)
        elif stat.S_ISLNK(mode):
            os.symlink(data, path)
        else:
            with open(path, "wb") as file:
                file.write(data)
            os.chmod(path, stat.S_IMODE(mode))
            if time:
                os.utime(path, (time, time))
