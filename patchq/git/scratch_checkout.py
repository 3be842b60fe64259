"""Puts a tree on disk for a generator, and reads back what it changed."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from patchq.git.folders import case_twins, create_work_git_dir, folds_case, unlimited
from patchq.git.process import run_git, sealed_environment
from patchq.git.store import Store
from patchq.git.trees import file_at, files_in
from patchq.model.encoding import decode, encode
from patchq.model.objects import EXECUTABLE, FILE, GITLINK, SYMLINK, Entry


def check_out(store: Store, tree: str, folder: Path) -> None:
    """Makes a real repository, since generators often ask git about their files."""
    git_dir = folder / ".git"
    create_work_git_dir(git_dir)
    head = store.write_commit(tree)
    borrowed = store.object_folders()
    (git_dir / "objects/info/alternates").write_bytes(
        b"".join(encode(p.as_posix()) + b"\n" for p in borrowed)
    )
    (git_dir / "HEAD").write_bytes(head.encode() + b"\n")
    run_git(["read-tree", "--reset", "-u", tree], sealed_environment(), folder)


def changed_files(store: Store, tree: str, folder: Path) -> Iterator[tuple[str, Entry | None, bool]]:
    """Returns each changed path, what it holds now, and whether git ignores it."""

    def listed(*options: str) -> list[str]:
        command = ["ls-files", "-z", "--exclude-standard", *options]
        return decode(run_git(command, sealed_environment(), folder)).split("\0")[:-1]

    # A generator may stage or commit its work, so the index is put back first.
    run_git(["read-tree", "--reset", tree], sealed_environment(), folder)
    files = dict(files_in(store, tree)) if folds_case(folder / ".git") else {}
    # Paths that differ only in case share one file, which holds the content of any one of them.
    twins = {path: {files[other].id for other in group} for group in case_twins(files) for path in group}
    for ignored, paths in (
        (False, listed("--modified", "--others")),
        (True, listed("--others", "--ignored")),
    ):
        for path in paths:
            old = file_at(store, tree, path)
            if not path.endswith("/") and not (old and old.mode == GITLINK):
                new = _read_entry(store, unlimited(folder / path), old)
                if new != old and not (new and new.id in twins.get(path, ())):
                    yield path, new, ignored


def _read_entry(store: Store, file: Path, old: Entry | None) -> Entry | None:
    if file.is_symlink():
        return Entry(SYMLINK, store.write("blob", os.fsencode(os.readlink(file))))  # noqa: PTH115 (keeps `./`)
    if not file.is_file():
        return None
    if sys.platform == "win32":
        mode = old.mode if old else FILE
    else:
        mode = EXECUTABLE if file.stat().st_mode & stat.S_IXUSR else FILE
    return Entry(mode, store.write("blob", file.read_bytes()))
