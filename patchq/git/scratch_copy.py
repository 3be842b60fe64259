"""A temporary copy of the user's last commit. Changing it doesn't touch their work tree, index or refs."""

from dataclasses import dataclass
from pathlib import Path

from patchq.git.folders import remove_folder
from patchq.git.process import run_git, user_environment
from patchq.git.repository import Repository


@dataclass(frozen=True)
class ScratchCopy:
    repository: Repository
    home: Path

    @property
    def top(self) -> Path:
        return self.home / "tree"

    def create(self, commit: str) -> None:
        self.remove()
        self.top.mkdir(parents=True)
        self._git("read-tree", commit)
        self._git("checkout-index", "--all", "--index")

    def write_tree(self) -> str:
        """Returns the tree of the files as they are now, without those that the user's git ignores."""
        self._git("add", "--all")
        return self._git("write-tree").decode().strip()

    def remove(self) -> None:
        remove_folder(self.home)

    def _git(self, *args: str) -> bytes:
        env = user_environment(
            GIT_DIR=str(self.repository.git_dir),
            GIT_WORK_TREE=str(self.top),
            GIT_INDEX_FILE=str(self.home / "index"),
            GIT_LFS_SKIP_SMUDGE="1",
        )
        off = (f"core.{key}=false" for key in ("sparseCheckout", "fsmonitor", "splitIndex"))
        return run_git([*(part for one in off for part in ("-c", one)), *args], env, self.top)


def has_uncommitted(folder: Path, paths: list[str]) -> bool:
    return bool(run_git(["status", "--porcelain", "-uall", "--", *paths], user_environment(), folder))
