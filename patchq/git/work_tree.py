"""A repository with files on disk, which a person edits with their own git."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from patchq.git.folders import unlimited
from patchq.git.process import config_values, run_git, sealed_environment, try_git
from patchq.git.repository import Repository
from patchq.git.store import Store
from patchq.model.encoding import decode, encode
from patchq.model.objects import EMPTY_TREE, EXECUTABLE, GITLINK, SYMLINK, Entry

BRANCH = "patchq"
BASE_BRANCH = "base"
NOTES = "refs/notes/patchq"

_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


class WorkTree:
    """Git runs here without the user's config, so no hook, filter or signing program takes part."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def exists(self) -> bool:
        return (self.path / ".git").exists()

    @property
    def is_whole(self) -> bool:
        """False if the repository is missing, or if creating it was interrupted."""
        return self.exists and (self.git_dir / "HEAD").is_file()

    @cached_property
    def git_dir(self) -> Path:
        plain = self.path / ".git"
        return plain if plain.is_dir() else Repository.open(self.path).git_dir

    def _environment(self) -> dict[str, str]:
        return sealed_environment(
            GIT_DIR=str(self.git_dir),
            GIT_WORK_TREE=str(self.path),
            GIT_ALLOW_PROTOCOL="",
            GIT_COMMITTER_NAME="patchq",
            GIT_COMMITTER_EMAIL="patchq@localhost",
        )

    def _git(self, *args: str, stdin: str = "", is_brief: bool = True) -> str:
        quiet = ["-c", f"core.hooksPath={self.git_dir / 'no-hooks'}"]
        return decode(
            run_git([*quiet, *args], self._environment(), self.path, encode(stdin), is_brief=is_brief)
        )

    def _query(self, *args: str) -> str:
        return decode(try_git(args, self._environment(), self.path).stdout).strip()

    def commit_of(self, name: str) -> str | None:
        return self._query("rev-parse", "-q", "--verify", f"{name}^{{commit}}") or None

    def read_blob(self, blob: str) -> bytes:
        return encode(self._git("cat-file", "blob", blob))

    def is_detached(self) -> bool:
        return not (self._is_plainly_on_branch() or self._query("symbolic-ref", "-q", "HEAD"))

    def _is_plainly_on_branch(self) -> bool:
        """Checks the usual case without starting git. If this is false, git must be asked."""
        return self.is_whole and (self.git_dir / "HEAD").read_bytes() == encode(f"ref: refs/heads/{BRANCH}\n")

    def refs_containing(self, commit: str, prefix: str) -> list[str]:
        return self._query("for-each-ref", "--format=%(refname)", f"--contains={commit}", prefix).split()

    def unfinished(self) -> str | None:
        """Names the git command that has stopped halfway, if one has."""
        return next((name for file, name in _UNFINISHED.items() if (self.git_dir / file).exists()), None)

    def status(self) -> tuple[list[str], list[str]]:
        """Lists the changed files and the untracked files. It doesn't look into submodules."""
        options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=normal"]
        lines = self._git("status", *options).split("\0")[:-1]
        return [one[3:] for one in lines if one[0] != "?"], [one[3:] for one in lines if one[0] == "?"]

    def pointers(self, commit: str) -> dict[str, str]:
        """Maps the paths of a commit's submodules to the commits that it pins."""
        listing = self._git("ls-tree", "-r", "-z", commit)
        return {path: pin for pin, path in re.findall(r"(?:^|\0)160000 commit (\w+)\t([^\0]+)", listing)}

    def missing_objects(self, commit: str) -> list[str]:
        listing = self._git(
            "rev-list", "--objects", "--missing=print", "--no-object-names", "--no-walk", commit
        )
        return [line[1:] for line in listing.split() if line.startswith("?")]

    def submodule_names(self) -> dict[str, str]:
        """Maps submodules' paths to their names in .gitmodules."""
        listing = self._query("config", "-z", "--no-includes", "--file", ".gitmodules", "--list")
        found = re.findall(r"(?:^|\0)submodule\.([^\0\n]+)\.path\n([^\0]+)", listing)
        return {path.strip("/"): name for name, path in found}

    def notes(self) -> dict[str, str]:
        """Maps commits to the blobs of their notes."""
        lines = self._query("notes", f"--ref={NOTES}", "list").splitlines()
        return {commit: blob for blob, commit in map(str.split, lines)}

    def configure(self, settings: Mapping[str, str]) -> None:
        listed = config_values(encode(self._git("config", "--local", "-z", "--list")))
        present = {key.lower(): value for key, value in listed.items()}
        for key, value in settings.items():
            if present.get(key.lower()) != value:
                self._git("config", "--local", "--replace-all", "--", key, value)

    def set_refs(self, refs: Mapping[str, str]) -> None:
        updates = "".join(f"update {ref} {commit}\n" for ref, commit in refs.items())
        self._git("update-ref", "-m", "patchq", "--stdin", stdin=updates)

    @property
    def move_marker(self) -> Path:
        return self.git_dir / "patchq-moving"

    @contextmanager
    def moving(self, other: str, wanted: str) -> Iterator[None]:
        """Marks the work tree while it has files of two commits.

        After a crash, the next run goes to `wanted`.
        """
        if not self.move_marker.exists():
            self.move_marker.write_bytes(f"{other} {wanted}\n".encode())
        yield
        self.move_marker.unlink()

    def switch(self, old: str | None, new: str) -> None:
        """Moves the files and the branch. Git refuses rather than overwrite an edited file."""
        with self.moving(old or EMPTY_TREE, new):
            self._move_files(*filter(None, [old]), new)
            self.put_branch_at(new)

    def _move_files(self, *commits: str) -> None:
        if (self.git_dir / "index").exists():
            self._query("update-index", "-q", "--refresh")  # or a file that was only touched counts as edited
        self._git("read-tree", "-m", "-u", "--no-recurse-submodules", *commits, is_brief=False)

    def put_branch_at(self, commit: str) -> None:
        self.set_refs({f"refs/heads/{BRANCH}": commit})
        if not self._is_plainly_on_branch():
            self._git("symbolic-ref", "HEAD", f"refs/heads/{BRANCH}")

    def keep_on_branch(self, commits: Iterable[str]) -> list[str]:
        """Creates a branch for each commit so that it isn't lost, and returns the branches' names."""
        branches = {f"unsaved-{commit[:8]}": commit for commit in commits}
        self.set_refs({f"refs/heads/{name}": commit for name, commit in branches.items()})
        return list(branches)


def blob_on_disk(file: Path) -> str | None:
    """Returns the id that a file's content would have, or None if there is no file."""
    file = unlimited(file)
    if file.is_symlink():
        data = os.fsencode(os.readlink(file))  # noqa: PTH115 (keeps `./`)
    elif file.is_file():
        data = file.read_bytes()
    else:
        return None
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def write_entry(store: Store, file: Path, entry: Entry, git_dir: Path) -> None:
    """Writes a file in `git_dir` and then moves it, because half a file would look like a person's edit."""
    file, unfinished = unlimited(file), git_dir / "patchq-file.part"
    file.parent.mkdir(parents=True, exist_ok=True)
    if entry.mode == SYMLINK and sys.platform != "win32":
        file.symlink_to(decode(store.read(entry.id)))
        return
    unfinished.unlink(missing_ok=True)
    unfinished.write_bytes(store.read(entry.id))
    if entry.mode == EXECUTABLE:
        unfinished.chmod(unfinished.stat().st_mode | 0o111)
    shutil.move(unfinished, file)


class InterruptedTree(WorkTree):
    """Finishes a switch between two commits that was interrupted, and keeps whatever a person has edited."""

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


class KeptTree(WorkTree):
    """The work tree in which `patchq test` runs the user's commands. patchq owns it, and may reset it."""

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
