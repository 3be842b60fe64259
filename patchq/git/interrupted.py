"""Finishes a switch between two commits that was interrupted, and keeps whatever a person has edited."""

import os
from contextlib import suppress
from pathlib import Path

from patchq.git.folders import unlimited
from patchq.git.work_tree import WorkTree
from patchq.git.work_tree_files import blob_on_disk
from patchq.model.objects import EMPTY_TREE, GITLINK


class InterruptedTree(WorkTree):
    def remove_locks(self) -> None:
        """Removes the lock files that a killed git process left."""
        for lock in (*self.git_dir.glob("*.lock"), *self.git_dir.glob("refs/**/*.lock")):
            lock.unlink(missing_ok=True)

    def finish_move(self) -> None:
        if not self.move_marker.is_file():
            return
        self.remove_locks()
        commits = self.move_marker.read_bytes().decode("ascii", "replace").split()
        # An incomplete marker means that no file was touched. Another HEAD means that a person took over.
        if len(commits) == 2 and len(commits[1]) == len(EMPTY_TREE):
            other, wanted = commits
            if (self.commit_of("HEAD") or EMPTY_TREE) in commits:
                self.restore(other, wanted)
        self.move_marker.unlink(missing_ok=True)

    def restore(self, other: str, wanted: str) -> None:
        """Checks out `wanted`.

        Each file may now be missing, or be a whole or half-written file of either commit.
        """
        with self.moving(other, wanted):
            fields = self._git("diff-tree", "-r", "-z", "--no-renames", other, wanted).split("\0")[:-1]
            paths = []
            for line, path in zip(fields[::2], fields[1::2], strict=True):
                old_mode, new_mode, old, new, _ = line[1:].split()
                sides = ((int(old_mode, 8), old), (int(new_mode, 8), new))
                self._remove_if_among(path, [blob for mode, blob in sides if mode not in (0, GITLINK)])
                paths += [path] if int(new_mode, 8) else []
            self._git("read-tree", wanted)
            missing = (path for path in paths if not os.path.lexists(unlimited(self.path / path)))
            request = "".join(f"{path}\0" for path in missing)
            self._git("checkout-index", "-z", "--stdin", stdin=request, is_brief=False)
            self._query("update-index", "-q", "--refresh")
            self.put_branch_at(wanted)

    def _remove_if_among(self, path: str, blobs: list[str]) -> None:
        file = unlimited(self.path / path)
        found = blob_on_disk(file)
        if found and (found in blobs or self._is_half_written(file, blobs)):
            file.unlink()
        with suppress(OSError):  # stops at the first folder that holds something
            for parent in file.parents[: path.count("/")]:
                parent.rmdir()

    def _is_half_written(self, file: Path, blobs: list[str]) -> bool:
        return not file.is_symlink() and any(
            self.read_blob(one).startswith(file.read_bytes()) for one in blobs
        )
