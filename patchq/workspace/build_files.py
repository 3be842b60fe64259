"""The files that a transaction may change: the workspace's own, and the rest of its repository.

Paths start at the workspace, so one may begin with `../`. `gitlink:PATH` stands for a submodule's pointer
in git's index, as if that were a file that holds the commit's id.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from patchq.git.index import Index
from patchq.model.errors import BadInput
from patchq.workspace.atomic import disk_errors, remove, replace
from patchq.workspace.contents import DiskFiles
from patchq.workspace.names import check_build_path

GITLINK = "gitlink:"


def check_path(path: str) -> str:
    kind = GITLINK if path.startswith(GITLINK) else ""
    return kind + check_build_path(path.removeprefix(kind))


class BuildFiles:
    def __init__(self, root: Path, index: Index | None = None) -> None:
        """`index` is for a temporary copy of the workspace, whose repository git can't find by itself."""
        self._root = Path(os.path.realpath(root))
        self._own = DiskFiles(root)
        self._given_index = index

    @cached_property
    def _index(self) -> Index | None:
        return self._given_index or Index.around(self._root)

    def read(self, path: str) -> bytes | None:
        if path.startswith(GITLINK):
            index, inside = self._in_repository(path.removeprefix(GITLINK))
            commit = index.gitlink(inside)
            return commit.encode() if commit else None
        files, inside = self._holder(path)
        return files.read(inside)

    def locate(self, path: str) -> Path:
        files, inside = self._holder(path)
        return files.locate(inside)

    def has_link(self, path: str) -> bool:
        place = self.locate(path)
        return Path(os.path.realpath(place)) != place

    def is_executable(self, path: str) -> bool:
        return os.access(self.locate(path), os.X_OK)

    def files_under(self, folder: str) -> Iterator[str]:
        """Lists a folder's regular files at any depth, relative to it. It follows no link."""
        place = self.locate(folder)
        with disk_errors(f"list {folder}"):
            for parent, _, names in os.walk(place):
                for file in (Path(parent, name) for name in names):
                    if file.is_file() and not file.is_symlink():
                        yield file.relative_to(place).as_posix()

    def links_under(self, folder: str) -> list[str]:
        """Lists the symbolic links that `files_under` passes over."""
        place = self.locate(folder)
        with disk_errors(f"list {folder}"):
            return sorted(one.relative_to(place).as_posix() for one in place.rglob("*") if one.is_symlink())

    def move_in(self, source: Path, path: str) -> None:
        """Gives `path` the content of the file `source`, which is then gone."""
        if path.startswith(GITLINK):
            index, inside = self._in_repository(path.removeprefix(GITLINK))
            index.set_gitlink(inside, source.read_bytes().decode())
            remove(source)
            return
        target = self.locate(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        replace(source, target)

    def _holder(self, path: str) -> tuple[DiskFiles, str]:
        if not path.startswith("../"):
            return self._own, path
        index, inside = self._in_repository(path)
        return DiskFiles(index.top), inside

    def _in_repository(self, path: str) -> tuple[Index, str]:
        """Gives the path from the top of the repository, unless it leaves that."""
        if self._index:
            top = os.path.realpath(self._index.top)
            folder = Path(os.path.relpath(self._root, top)).as_posix()
            inside = posixpath.normpath(f"{folder}/{path}")
            if not re.match(r"\.\.?(/|$)", inside):
                return self._index, inside
        raise BadInput(
            f"{path} isn't in the workspace's git repository",
            "Keep the workspace in the repository of the build that it patches.",
        )
