"""Finds and starts the user's own programs, which are generators and tests."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from patchq.git.process import Child, spawn

_FORGE_TOKEN = re.compile(r"(GH|GITHUB|GITEA|FORGEJO|ACTIONS)_(\w+_)?TOKEN")


def find_program(name: str, folder: Path) -> str | None:
    """Looks for a bare name on PATH. Any other path is relative to `folder`."""
    if Path(name).name == name:
        return shutil.which(name)
    return str(folder / name) if sys.platform == "win32" else name


@contextmanager
def start_program(command: Sequence[str], env: Mapping[str, str], folder: Path) -> Iterator[Child]:
    """Starts a program with no input and no forge token. Its errors go to `stdout` too."""
    kept = {name: value for name, value in env.items() if not _FORGE_TOKEN.fullmatch(name)}
    # Python would take a file's cached form if it changes within a second and keeps its size.
    kept["PYTHONDONTWRITEBYTECODE"] = "1"
    argv = [find_program(command[0], folder) or command[0], *command[1:]]
    with spawn(argv, kept, folder, stderr=subprocess.STDOUT) as child:
        assert child.stdin
        child.stdin.close()
        yield child
