"""Reads the refs of a repository on disk, and never writes to it."""

import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from patchq.git.process import decode, last_words, try_git, user_environment
from patchq.model.errors import BadInput


class NoRepository(BadInput):
    """A path that should be a clone isn't one."""


def refuse_foreign_owner(stderr: bytes) -> None:
    if found := re.search(rb"dubious ownership in repository at '(.+)'", stderr):
        path = decode(found[1])
        command = shlex.join(["git", "config", "--global", "--add", "safe.directory", path])
        raise NoRepository(
            f"git won't read {path}, as another user owns it", f"If you trust it, run `{command}`."
        )


def not_sha1(place: str) -> BadInput:
    return BadInput(
        f"{place} uses SHA-256 object ids, and patchq reads SHA-1 upstreams only",
        "Use a SHA-1 mirror of it, or its release archives.",
    )


@dataclass(frozen=True)
class Repository:
    git_dir: Path
    common_dir: Path  # where the objects are, which differs from `git_dir` in a linked work tree

    @classmethod
    def open(cls, path: Path, *, search_upwards: bool = False) -> "Repository":
        if not path.is_dir():
            raise NoRepository(
                f"{path} doesn't exist", "Give the URL of a git repository, or the path of a clone."
            )
        ceiling = {} if search_upwards else {"GIT_CEILING_DIRECTORIES": str(path.resolve().parent)}
        asked = ["--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format"]
        # `safe.bareRepository` guards against finding a bare repository by chance, not one given by its path.
        named = [] if search_upwards else ["-c", "safe.bareRepository=all"]
        done = try_git([*named, "rev-parse", *asked], user_environment(**ceiling), path)
        if done.returncode:
            refuse_foreign_owner(done.stderr)
            raise NoRepository(
                f"{path} is no usable git repository: {last_words(done.stderr)}",
                "Give the top folder of a clone, bare or not.",
            )
        git_dir, common_dir, object_format = decode(done.stdout).splitlines()[-3:]
        if object_format != "sha1" and not search_upwards:
            raise not_sha1(str(path))
        return cls(Path(git_dir), Path(common_dir))

    def try_git(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        # A partial clone would otherwise fetch what it lacks, and so write to itself.
        env = user_environment(GIT_DIR=str(self.git_dir), GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="")
        return try_git(["--no-replace-objects", *args], env, self.common_dir, stdin)

    def output(self, *args: str) -> str:
        """Gives what a query prints, which is nothing when it finds nothing."""
        done = self.try_git(*args)
        return "" if done.returncode else decode(done.stdout).strip()

    def commit_of(self, *names: str) -> str | None:
        """Resolves the first of the names that leads to a commit."""
        for name in names:
            if found := self.output("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}"):
                return found
        return None

    def tags(self, *, containing: str | None = None) -> dict[str, str]:
        """Maps tag names to their commits, oldest first."""
        options = [f"--contains={containing}"] if containing else []
        fields = "%(refname:strip=2) %(objectname) %(*objectname)"
        listing = self.output(
            "for-each-ref", "--sort=creatordate", f"--format={fields}", *options, "refs/tags"
        )
        return {line.split()[0]: line.split()[-1] for line in listing.splitlines()}

    def config(self, key: str) -> str:
        return self.output("config", "--get", key)

    def is_treeless(self) -> bool:
        """Says whether this is a partial clone that leaves out trees, and not just blobs."""
        config = self.common_dir / "config"
        return config.is_file() and bool(
            re.search(rb"(?i)partialclonefilter\s*=.*\btree\b", config.read_bytes())
        )

    def promisor_url(self) -> str | None:
        """Names the remote that a partial clone gets its missing blobs from."""
        marked = self.output("config", "--get-regexp", r"^remote\..*\.promisor$").split()
        remote = (
            marked[0][len("remote.") : -len(".promisor")]
            if marked
            else self.config("extensions.partialClone")
        )
        return self.config(f"remote.{remote}.url") or None if remote else None
