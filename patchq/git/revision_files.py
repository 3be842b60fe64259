"""Reads the workspace's files from the user's own repository: from a commit, or from the index.

Git's commands do all the reading, so any object or ref format works. The user's work tree, index and refs
are never changed.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from patchq.git.folders import remove_folder
from patchq.git.index import Index
from patchq.git.process import failure, run_git, try_git, user_environment
from patchq.git.repository import Repository, refuse_foreign_owner
from patchq.model.commands import Command
from patchq.model.encoding import decode, encode
from patchq.model.errors import BadInput, ExternalFailure

_LINK = b"120000"


def folder_in_repository(folder: Path) -> str | None:
    """Returns a folder's path from the top of its work tree, which is empty for the top itself."""
    done = try_git(["rev-parse", "--show-prefix"], user_environment(), folder)
    refuse_foreign_owner(done.stderr)
    return None if done.returncode else decode(done.stdout).removesuffix("\n").rstrip("/")


def past_contents(root: Path, folder: str) -> list[bytes]:
    """Returns every content that a file under `folder` had in a commit. It is empty outside a repository."""
    command = ["log", "--format=", "--raw", "--no-abbrev", "--no-renames", "--root", "--", folder]
    listing = try_git(command, user_environment(), root).stdout
    blobs = {line.split()[3] for line in listing.splitlines() if line.startswith(b":")}
    if not blobs:
        return []
    answers = BytesIO(try_git(["cat-file", "--batch"], user_environment(), root, b"\n".join(blobs)).stdout)
    contents = []
    while head := answers.readline().split():
        if head[-1] != b"missing":
            contents.append(answers.read(int(head[-1]) + 1)[:-1])
    return contents


@dataclass(frozen=True)
class Revisions:
    """The commits of the repository that holds the workspace. `folder` is the workspace's path in it."""

    repository: Repository
    folder: str

    @classmethod
    def of(cls, folder: Path) -> "Revisions":
        inside = folder_in_repository(folder)
        if inside is None:
            raise BadInput(
                f"{folder} is in no git repository that git can read, so it has no revisions",
                "Commit the workspace to one, or compare versions: `$COMMAND`.",
                Command("diff", "PROJECT@V1", "PROJECT@V2"),
            )
        return cls(Repository.open(folder, search_upwards=True), inside)

    def commit(self, name: str) -> str:
        if found := self.repository.commit_of(name):
            return found
        raise BadInput(
            f"the workspace's repository has no revision '{name}'",
            "Check the name. A shallow clone needs more history: `git fetch --deepen 50`.",
        )

    def fork_point(self, one: str, other: str) -> str | None:
        return self.repository.output("merge-base", one, other) or None

    def files(self, commit: str | None, paths: Sequence[str]) -> "RevisionFiles":
        """Returns the files at or under `paths` in a commit.

        There are none if the commit or folder is missing.
        """
        tree = commit and self.repository.output("rev-parse", "-q", "--verify", f"{commit}:{self.folder}")
        is_folder = tree and self.repository.output("cat-file", "-t", tree) == "tree"
        return RevisionFiles(self.repository, tree if is_folder else None, paths)


class RevisionFiles:
    def __init__(self, repository: Repository, tree: str | None, paths: Sequence[str]) -> None:
        self._repository = repository
        self._children: dict[str, set[str]] = defaultdict(set)
        self._requests: dict[str, dict[str, bytes]] = defaultdict(dict)  # by folder, then by path
        self._contents: dict[str, bytes | None] = {}
        listing = self._git("ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths) if tree else b""
        for record in listing.split(b"\0")[:-1]:
            fields, _, raw_path = record.partition(b"\t")
            mode, kind, blob = fields.split()
            path = decode(raw_path)
            if kind == b"blob" and "\n" not in path:
                request = encode(f"{tree}:{path}") if mode == _LINK else blob
                self._requests[path.rpartition("/")[0]][path] = request
            while path:
                path, _, name = path.rpartition("/")
                self._children[path].add(name)

    def names(self, folder: str) -> list[str]:
        return sorted(self._children.get(folder, ()))

    def read(self, path: str) -> bytes | None:
        folder = path.rpartition("/")[0]
        if folder in self._requests:
            self._read_folder(self._requests[folder])
            del self._requests[folder]
        return self._contents.get(path)

    def _read_folder(self, requests: dict[str, bytes]) -> None:
        """Reads all files of a folder with one git process."""
        asked = b"".join(request + b"\n" for request in requests.values())
        answers = BytesIO(self._git("cat-file", "--batch", "--follow-symlinks", stdin=asked))
        for path in requests:
            head = answers.readline().split()
            if head[-1] == b"missing":
                raise ExternalFailure(
                    f"the repository lacks the content of {path} at that revision",
                    "If it is a partial clone, run `git diff REV` once to fetch it.",
                )
            content = answers.read(int(head[-1]) + 1)[:-1]
            self._contents[path] = content if head[1] == b"blob" else None  # else a link that leads nowhere

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self._repository.try_git(*args, stdin=stdin)
        if done.returncode:
            raise failure(done)
        return done.stdout


def copy_from_index(folder: Path, paths: Sequence[str], into: Path) -> None:
    """Copies the staged files at or under `paths` into the folder `into`.

    `paths` are relative to `folder`. The copies keep their paths from the top of the repository.
    """
    env = user_environment(GIT_LITERAL_PATHSPECS="1", **_index_of_hook())
    listed = run_git(["ls-files", "-z", "--", *paths], env, folder)
    options = ["--force", "--ignore-skip-worktree-bits", f"--prefix={into.as_posix()}/"]
    run_git(["checkout-index", *options, "-z", "--stdin"], env, folder, listed)


def index_for_copy(repository: Repository, top: Path) -> Index:
    """Gives the index that `copy_from_index` read, with the copy as its work tree."""
    return Index(top, {"GIT_DIR": str(repository.git_dir), "GIT_WORK_TREE": str(top), **_index_of_hook()})


def _index_of_hook() -> dict[str, str]:
    """`git commit -a` and `git commit PATH` give their hooks an index of their own."""
    index = os.environ.get("GIT_INDEX_FILE")
    return {"GIT_INDEX_FILE": str(Path(index).absolute())} if index else {}


@dataclass(frozen=True)
class ScratchCopy:
    """A temporary copy of the user's last commit, which patchq may change freely."""

    repository: Repository
    home: Path

    @property
    def top(self) -> Path:
        return self.home / "tree"

    @property
    def index(self) -> Index:
        variables = {"GIT_DIR": str(self.repository.git_dir), "GIT_WORK_TREE": str(self.top)}
        return Index(self.top, {**variables, "GIT_INDEX_FILE": str(self.home / "index")})

    def create(self, commit: str) -> None:
        self.remove()
        self.top.mkdir(parents=True)
        self._git("read-tree", commit)
        self._git("checkout-index", "--all", "--index")

    def write_tree(self, wanted: Sequence[str]) -> str:
        """Returns the tree of the files as they are now. Of those that git ignores, it has only `wanted`."""
        self._git("add", "--all")
        if present := [path for path in wanted if (self.top / path).exists()]:
            self._git("--literal-pathspecs", "add", "--force", "--", *present)
        return self._git("write-tree").decode().strip()

    def leaves_out(self, folder: str) -> bool:
        """Says whether git ignores a whole folder, and tracks nothing in it."""
        if self._git("--literal-pathspecs", "ls-files", "--", folder):
            return False
        env = user_environment(**self.index.variables)
        return try_git(["check-ignore", "--quiet", "--no-index", "--", folder], env, self.top).returncode == 0

    def remove(self) -> None:
        remove_folder(self.home)

    def _git(self, *args: str) -> bytes:
        env = user_environment(**self.index.variables, GIT_LFS_SKIP_SMUDGE="1")
        off = (f"core.{key}=false" for key in ("sparseCheckout", "fsmonitor", "splitIndex"))
        return run_git([*(part for one in off for part in ("-c", one)), *args], env, self.top)


def has_uncommitted(folder: Path, paths: list[str]) -> bool:
    return bool(run_git(["status", "--porcelain", "-uall", "--", *paths], user_environment(), folder))


def merge_base_of(folder: Path, path: str) -> bytes | None:
    """Returns the file that both sides of a conflict started from, while git's merge is under way."""
    done = try_git(["cat-file", "blob", f":1:./{path}"], user_environment(), folder)
    return None if done.returncode else done.stdout
