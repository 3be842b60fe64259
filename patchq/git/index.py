"""Reads and moves the submodule pointers in the index of the user's own repository."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from patchq.git.process import run_git, try_git, user_environment
from patchq.model.encoding import decode, encode


@dataclass(frozen=True)
class Index:
    top: Path  # of the work tree
    variables: Mapping[str, str] = field(default_factory=dict)  # for a work tree that has no `.git`

    @classmethod
    def around(cls, folder: Path) -> "Index | None":
        """Finds the index of the work tree that holds a folder, which need not exist yet."""
        existing = next(one for one in (folder, *folder.parents) if one.is_dir())
        done = try_git(["rev-parse", "--show-toplevel"], user_environment(), existing)
        return (
            None if done.returncode else cls(Path(os.path.realpath(decode(done.stdout).removesuffix("\n"))))
        )

    def gitlink(self, path: str) -> str | None:
        """Gives the commit of the submodule at `path`, or None if there is no submodule."""
        for record in self._git("ls-files", "--stage", "-z", "--", path).split(b"\0"):
            fields, _, name = record.partition(b"\t")
            if name == encode(path) and fields.startswith(b"160000 ") and fields.endswith(b" 0"):
                return fields.split()[1].decode()
        return None

    def set_gitlink(self, path: str, commit: str) -> None:
        self._git("update-index", "--cacheinfo", "160000", commit, path)

    def _git(self, *args: str) -> bytes:
        return run_git(args, user_environment(GIT_LITERAL_PATHSPECS="1", **self.variables), self.top)
