"""Keeps a copy of what a command is about to delete or overwrite. Nothing in patchq removes one."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from patchq.workspace.atomic import disk_errors, write_atomically
from patchq.workspace.layout import STATE_FOLDER
from patchq.workspace.workspace import Workspace

SET_ASIDE = "set-aside"


def set_aside(workspace: Workspace, files: Mapping[str, bytes]) -> Path:
    """Copies the files, and returns their folder. It is named by their content, so a rerun reuses it."""
    digests = [(path, hashlib.sha256(data).hexdigest()) for path, data in sorted(files.items())]
    folder = workspace.state_dir() / SET_ASIDE / hashlib.sha256(ascii(digests).encode()).hexdigest()[:8]
    for path, data in files.items():
        write_atomically(folder / path, data)
    return folder


def set_aside_contents(workspace: Workspace, folder: str) -> list[bytes]:
    """Returns every copy that was made of a file under the workspace's `folder`."""
    with disk_errors("read the copies that were set aside"):
        copies = (workspace.root / STATE_FOLDER / SET_ASIDE).glob("*")
        return [file.read_bytes() for copy in copies for file in (copy / folder).rglob("*") if file.is_file()]
