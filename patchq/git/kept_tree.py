"""The work tree in which `patchq test` runs the user's commands. patchq owns it, and may reset it."""

from patchq.git.work_tree import WorkTree
from patchq.model.encoding import encode


class KeptTree(WorkTree):
    def edits_since(self, commit: str) -> bytes:
        """Returns a patch of all changes to tracked files since `commit`, whether committed or not."""
        options = ["--binary", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all"]
        return encode(self._git("diff", *options, commit, "--"))

    def restore(self, commit: str) -> None:
        """Resets the tracked files.

        Unchanged files keep their time stamps, so that a build doesn't redo them.
        """
        (self.git_dir / "index.lock").unlink(missing_ok=True)  # of a command that was killed
        self._git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        self._git("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
        self.put_branch_at(commit)
