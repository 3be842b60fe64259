"""A work tree that patchq owns, and in which a user's commands run."""

from patchq.git.work_tree import WorkTree
from patchq.model.encoding import encode


class KeptTree(WorkTree):
    def edits_since(self, commit: str) -> bytes:
        """Gives a patch of what was done to tracked files, committed or not."""
        options = ["--binary", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all"]
        return encode(self._git("diff", *options, commit, "--"))

    def restore(self, commit: str) -> None:
        """Puts the tracked files back. Those that are right keep their time stamps, for the build."""
        (self.git_dir / "index.lock").unlink(missing_ok=True)  # of a command that was killed
        self._git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        self._git("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
        self.put_branch_at(commit)
