"""Puts commits on a branch of a user's repository, and touches no work tree or index."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from patchq.git.folders import create_git_dir
from patchq.git.process import run_git, sealed_environment
from patchq.git.repository import Repository
from patchq.git.store import Store, alternates_variable
from patchq.model.encoding import decode, encode

_UNFINISHED = "patchq-unfinished"  # marks a repository whose creation was interrupted
_RECORDS = "refs/patchq/exported"  # below it, `BRANCH/COMMIT` says that an export put the branch there
_NO_COMMIT = "0" * 40


@dataclass(frozen=True)
class Parcel:
    """A list of objects to copy from the store into the user's repository."""

    objects: tuple[str, ...] = ()  # each an id, and perhaps a path that helps git to compress it
    missing: tuple[str, ...] = ()  # more of them, which have to be fetched first
    shallow: tuple[str, ...] = ()  # the commits whose parents don't come along
    joins: bool = False  # whether it builds on commits that the repository has

    def __add__(self, other: "Parcel") -> "Parcel":
        return Parcel(
            self.objects + other.objects, self.missing + other.missing, self.shallow + other.shallow
        )


def _lines(items: Iterable[str]) -> bytes:
    return encode("".join(f"{item}\n" for item in items))


def list_objects(store: Store, include: Iterable[str], exclude: Iterable[str]) -> Parcel:
    request = _lines([*include, *(f"^{commit}" for commit in exclude)])
    found = decode(store.git(["rev-list", "--objects", "--missing=print", "--stdin"], request)).split("\n")[
        :-1
    ]
    return Parcel(
        tuple(line for line in found if line[0] != "?"), tuple(line[1:] for line in found if line[0] == "?")
    )


class ExportRepository:
    """The repository at `path`. Where there is nothing yet, publishing creates a bare one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_new = not path.exists() or not any(path.iterdir()) or (path / _UNFINISHED).exists()
        self._repository = Repository(path, path) if self._is_new else Repository.open(path)

    def _git(self, *args: str, stdin: bytes = b"", **extra: str) -> str:
        env = sealed_environment(
            GIT_DIR=str(self._repository.git_dir),
            GIT_ALLOW_PROTOCOL="",  # a partial clone must not fetch what it is asked about
            GIT_NO_REPLACE_OBJECTS="1",
            GIT_COMMITTER_NAME="patchq",  # for the reflog
            GIT_COMMITTER_EMAIL="patchq@patchq.invalid",
            **extra,
        )
        return decode(run_git(["-c", f"core.hooksPath={os.devnull}", *args], env, self.path, stdin))

    def _refs(self, prefix: str) -> dict[str, str]:
        listing = (
            "" if self._is_new else self._git("for-each-ref", "--format=%(objectname)%(refname)", prefix)
        )
        return {line[40:]: line[:40] for line in listing.split("\n") if line}

    @property
    def is_shallow(self) -> bool:
        return (self._repository.common_dir / "shallow").is_file()

    def tip(self, branch: str) -> str | None:
        return self._refs(f"refs/heads/{branch}").get(f"refs/heads/{branch}")

    def was_published(self, branch: str, commit: str) -> bool:
        return bool(self._refs(f"{_RECORDS}/{branch}/{commit}"))

    def checked_out_at(self, branch: str) -> str | None:
        listing = "" if self._is_new else self._git("worktree", "list", "--porcelain", "-z")
        for record in listing.split("\0\0"):
            fields = record.split("\0")
            if f"branch refs/heads/{branch}" in fields:
                return fields[0].removeprefix("worktree ")
        return None

    def clashing_branch(self, branch: str) -> str | None:
        """Finds a branch such as `a`, which git can't keep beside `a/b`."""
        names = (ref.removeprefix("refs/heads/") for ref in self._refs("refs/heads"))
        return next((n for n in names if n.startswith(f"{branch}/") or branch.startswith(f"{n}/")), None)

    def commits_among(self, commits: Collection[str]) -> set[str]:
        """Names those of the commits that the repository has."""
        if self._is_new:
            return set()
        # Unlike `cat-file`, this never tries a partial clone's remote for what is absent.
        options = ("--no-walk=unsorted", "--ignore-missing", "--missing=allow-any", "--stdin")
        return set(self._git("rev-list", *options, stdin=_lines(commits)).split())

    def history_lacking(self, store: Store, commit: str) -> Parcel:
        """Returns the part of a commit's history that this repository doesn't have."""
        ancestors = set(decode(store.git(["rev-list", commit])).split())
        shared = self.commits_among(ancestors)
        shallow = tuple(sorted((ancestors - shared) & store.shallow))
        return replace(list_objects(store, [commit], shared), shallow=shallow, joins=bool(shared))

    def publish(self, store: Store, parcel: Parcel, branch: str, tip: str, previous: str | None) -> None:
        """Moves the branch to `tip`. If this is interrupted at any step, the next export can finish it."""
        if self._is_new and (not (self.path / "HEAD").exists() or (self.path / _UNFINISHED).exists()):
            self._create(branch)
        self._is_new = False
        self.receive(store, parcel)
        record = f"{_RECORDS}/{branch}/{tip}"
        self._remove_own_locks(branch, record, tip)
        self._git("update-ref", record, tip)
        options = ("--no-deref", "--create-reflog", "-m", "patchq export")
        self._git("update-ref", *options, f"refs/heads/{branch}", tip, previous or _NO_COMMIT)
        for outdated in self._refs(f"{_RECORDS}/{branch}").keys() - {record}:
            self._git("update-ref", "-d", outdated)

    def _remove_own_locks(self, branch: str, record: str, tip: str) -> None:
        """Removes the locks that a killed export left. A branch lock of another process is left alone."""
        common = self._repository.common_dir
        (common / f"{record}.lock").unlink(missing_ok=True)
        lock = common / f"refs/heads/{branch}.lock"
        if lock.is_file() and self.was_published(branch, tip) and lock.read_text().strip() in ("", tip):
            lock.unlink()
            (self._repository.git_dir / "HEAD.lock").unlink(missing_ok=True)

    def keep(self, commit: str) -> str:
        """Creates a ref for a commit, because the reflog would keep it only for a while. Returns the ref."""
        ref = f"refs/patchq/replaced/{commit[:12]}"
        self._git("update-ref", ref, commit)
        return ref

    def _create(self, branch: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / _UNFINISHED).touch()
        create_git_dir(self.path)
        (self.path / "HEAD").write_bytes(encode(f"ref: refs/heads/{branch}\n"))  # what a clone checks out
        (self.path / _UNFINISHED).unlink()

    def receive(self, store: Store, parcel: Parcel) -> None:
        common = self._repository.common_dir
        if parcel.shallow:
            shallow, unfinished = common / "shallow", common / "shallow.patchq"
            known = shallow.read_text().split() if self.is_shallow else []
            unfinished.write_bytes(_lines(sorted({*known, *parcel.shallow})))
            unfinished.replace(shallow)
        if objects := (*parcel.objects, *parcel.missing):
            pack = str(common / "objects/pack/pack")
            alternates = alternates_variable(store.object_folders())
            self._git(
                "pack-objects", "-q", pack, stdin=_lines(objects), GIT_ALTERNATE_OBJECT_DIRECTORIES=alternates
            )
