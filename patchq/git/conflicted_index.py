"""Puts a conflict into a work tree's index as git itself would, and reads back how a person resolved it."""

import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from patchq.git.process import own_environment, try_git, user_environment
from patchq.git.work_tree import WorkTree
from patchq.model.encoding import decode
from patchq.model.errors import BadInput
from patchq.model.objects import Entry

Stages = tuple[Entry | None, Entry | None, Entry | None]  # the base, upstream's side and the patch's
_NOTHING = "0" * 40


class ConflictedIndex(WorkTree):
    def show(self, commit: str, stages: Mapping[str, Stages]) -> None:
        """Puts a commit's files in the work tree and the index, and leaves some paths unmerged."""
        self._move_files("HEAD", commit)
        self.set_unmerged(stages)

    def set_unmerged(self, stages: Mapping[str, Stages]) -> None:
        lines = [f"0 {_NOTHING}\t{path}\0" for path in stages]
        for path, sides in stages.items():
            lines += [f"{one.mode:o} {one.id} {n}\t{path}\0" for n, one in enumerate(sides, 1) if one]
        self._git("update-index", "-z", "--index-info", stdin="".join(lines))

    def entries(self) -> tuple[dict[str, Entry], set[str]]:
        """Returns the merged entries, and the unmerged paths."""
        merged, unmerged = {}, set()
        for line in self._git("ls-files", "-sz").split("\0")[:-1]:
            fields, _, path = line.partition("\t")
            mode, blob, stage = fields.split()
            if stage == "0":
                merged[path] = Entry(int(mode, 8), blob)
            else:
                unmerged.add(path)
        return merged, unmerged

    def staged_since(self, commit: str) -> dict[str, Entry | None]:
        """Maps the paths that differ in the index to what the commit has there."""
        fields = self._git("diff-index", "--cached", "-z", "--no-renames", commit).split("\0")[:-1]
        found = {}
        for line, path in zip(fields[::2], fields[1::2], strict=True):
            mode, _, blob, *_ = line[1:].split()
            found[path] = Entry(int(mode, 8), blob) if blob != _NOTHING else None
        return found

    def unstaged(self) -> list[str]:
        listing = self._git("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=all")
        return list(dict.fromkeys(listing.split("\0")[:-1]))

    def write_blob(self, data: bytes) -> str:
        return self._git("hash-object", "-w", "--stdin", stdin=decode(data)).strip()

    def commit_everything(self, message: str) -> str:
        """Commits the tracked files as they are on disk, markers and all. Untracked files stay out."""
        paths = {*self.unstaged(), *self.entries()[1]}
        files = {path for path in paths if (self.path / path).is_file() or (self.path / path).is_symlink()}
        for option, chosen in (("--force-remove", paths - files), ("--add", files)):
            self._git("update-index", option, "-z", "--stdin", stdin="".join(f"{path}\0" for path in chosen))
        author = ["-c", "user.name=patchq", "-c", "user.email=patchq@localhost"]
        tree = self._git("write-tree").strip()
        commit = self._git(*author, "commit-tree", "-p", "HEAD", "-m", message, tree).strip()
        self.put_branch_at(commit)
        return commit

    def delete_refs(self, refs: Iterable[str]) -> None:
        self._git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))

    def run_mergetool(self, settings: Iterable[str]) -> None:
        """Runs `git mergetool` on the user's terminal. The files that it resolves are staged afterwards."""
        options = [part for setting in settings for part in ("-c", setting)]
        subprocess.run(
            ["git", *options, "mergetool", "--no-prompt"],
            cwd=self.path,
            env=own_environment(),
            stdin=None if _has_terminal() else subprocess.DEVNULL,
            stdout=2,  # stdout is for results
            check=False,
        )


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def mergetool_settings(folder: Path) -> Sequence[str]:
    """Returns the user's merge tool settings as git sees them in `folder`, each as KEY=VALUE."""
    # A pull request could add files that look like a bare repository, config included.
    query = [
        "-c",
        "safe.bareRepository=explicit",
        "config",
        "-z",
        "--get-regexp",
        r"^merge(tool\.|\.(gui)?tool$)",
    ]
    listing = decode(try_git(query, user_environment(), folder).stdout).split("\0")[:-1]
    settings = [setting.replace("\n", "=", 1) for setting in listing]
    if not _has_terminal() and not any(setting.startswith("merge.tool=") for setting in settings):
        raise BadInput("git has no merge tool set", "Choose one with `git config --global merge.tool NAME`.")
    return settings
