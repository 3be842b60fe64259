"""Makes and removes the folders that hold patchq's own repositories."""

import os
import shutil
import stat
from pathlib import Path

from patchq.git.file_systems import probed_config, unlimited


def create_git_dir(path: Path, config: str = "", *, bare: bool = True) -> None:
    """Does what `git init` does, but starts no process and ignores the formats that the user's config
    prefers.
    """
    for folder in ("objects/pack", "objects/info", "refs", "info"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    core = f"[core]\nrepositoryformatversion = 0\nbare = {str(bare).lower()}\nlongpaths = true\n"
    (path / "config").write_bytes((core + config).encode())
    # HEAD comes last, so that a folder that has it is whole.
    (path / "HEAD.part").write_bytes(b"ref: refs/heads/main\n")
    (path / "HEAD.part").replace(path / "HEAD")


def create_work_git_dir(path: Path, config: str = "") -> None:
    """Makes a repository in which each file has exactly its blob's bytes, whatever .gitattributes says."""
    (path / "info").mkdir(parents=True, exist_ok=True)
    (path / "info/attributes").write_bytes(b"* -text -ident -filter -working-tree-encoding\n")
    create_git_dir(path, probed_config(path) + config, bare=False)


def remove_folder(path: Path) -> None:
    """Removes a folder if it exists. Windows refuses git's read-only files until they are writable."""
    path = unlimited(path)
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    for folder, folders, files in os.walk(path):
        for name in (*folders, *files):
            if not (child := Path(folder, name)).is_symlink():
                child.chmod(stat.S_IRWXU)
    shutil.rmtree(path)
