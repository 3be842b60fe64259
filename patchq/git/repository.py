"""Reads the refs of a repository on disk, and never writes to it."""

import re
import shlex
import subprocess
from functools import cached_property
from pathlib import Path

from patchq.git.process import Batches, GitFailed, config_values, last_words, try_git, user_environment
from patchq.model.encoding import decode, encode
from patchq.model.errors import BadInput
from patchq.model.objects import EMPTY_TREE

# A partial clone would otherwise fetch what it lacks, and so write to itself.
_READ_ONLY = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_NO_REPLACE_OBJECTS": "1"}
# This setting guards against finding a bare repository by chance, not one given by its path.
_NAMED = ("-c", "safe.bareRepository=all")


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


def _ceiling(path: Path) -> dict[str, str]:
    return {"GIT_CEILING_DIRECTORIES": str(path.parent)}


class Repository:
    """A repository on disk. It reads its config only once, so use it for one session only.

    With `batches`, one git process resolves all names.
    """

    def __init__(self, git_dir: Path, common_dir: Path, batches: Batches | None = None) -> None:
        self.git_dir = git_dir
        self.common_dir = common_dir  # where the objects are, which differs in a linked work tree
        self._batches = batches
        self._found_from: Path | None = None

    @classmethod
    def open(
        cls, path: Path, batches: Batches | None = None, *, search_upwards: bool = False
    ) -> "Repository":
        if not path.is_dir():
            raise NoRepository(
                f"{path} doesn't exist", "Give the URL of a git repository, or the path of a clone."
            )
        if batches and (usual := cls._open_usual(path.resolve(), batches)):
            return usual
        asked = [
            "rev-parse",
            "--path-format=absolute",
            "--git-dir",
            "--git-common-dir",
            "--show-object-format",
        ]
        if search_upwards:
            done = try_git(asked, user_environment(), path)
        else:
            done = try_git([*_NAMED, *asked], user_environment(**_ceiling(path.resolve())), path)
        if done.returncode:
            refuse_foreign_owner(done.stderr)
            raise NoRepository(
                f"{path} is no usable git repository: {last_words(done.stderr)}",
                "Give the top folder of a clone, bare or not.",
            )
        git_dir, common_dir, object_format = decode(done.stdout).splitlines()[-3:]
        if object_format != "sha1" and not search_upwards:
            raise not_sha1(str(path))
        return cls(Path(git_dir), Path(common_dir), batches)

    @classmethod
    def _open_usual(cls, path: Path, batches: Batches) -> "Repository | None":
        """Opens a clone that has the usual layout without an extra process. Returns None for any other."""
        git_dir = (path / ".git").resolve() if (path / ".git").exists() else path
        if not (git_dir / "objects").is_dir() or (git_dir / "commondir").exists():
            return None
        repository = cls(git_dir, git_dir, batches)
        repository._found_from = path  # git checks the owner only of a repository that it finds by itself
        return repository if repository._object_id(EMPTY_TREE) == EMPTY_TREE else None  # or it isn't SHA-1

    def try_git(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = user_environment(GIT_DIR=str(self.git_dir), **_READ_ONLY)
        return try_git(args, env, self.common_dir, stdin)

    def output(self, *args: str) -> str:
        """Returns what a git query prints, or an empty string if it fails."""
        done = self.try_git(*args)
        return "" if done.returncode else decode(done.stdout).strip()

    def commit_of(self, *names: str) -> str | None:
        """Resolves the first of the names that leads to a commit."""
        return next(filter(None, (self._object_id(f"{name}^{{commit}}") for name in names)), None)

    def _object_id(self, name: str) -> str | None:
        if not self._batches or "\n" in name:
            return self.output("rev-parse", "-q", "--verify", "--end-of-options", name) or None
        place = _ceiling(self._found_from) if self._found_from else {"GIT_DIR": str(self.git_dir)}
        try:
            answer = self._batches.ask(
                [*_NAMED, "cat-file", "--batch-check=%(objectname)"],
                user_environment(**place, **_READ_ONLY),
                self._found_from or self.common_dir,
                encode(f"{name}\n"),
            )
        except GitFailed:  # git gives up at some names, such as that of a commit that a partial clone lacks
            return None
        return None if b" " in answer else answer.decode().strip()  # "NAME missing", or "NAME ambiguous"

    def tags(self, *, containing: str | None = None) -> dict[str, str]:
        """Maps tag names to their commits, oldest first."""
        options = [f"--contains={containing}"] if containing else []
        fields = "%(refname:strip=2) %(objectname) %(*objectname)"
        listing = self.output(
            "for-each-ref", "--sort=creatordate", f"--format={fields}", *options, "refs/tags"
        )
        return {line.split()[0]: line.split()[-1] for line in listing.splitlines()}

    @cached_property
    def _config(self) -> dict[str, str]:
        return config_values(self.try_git("config", "-z", "--list").stdout)

    def config(self, key: str) -> str:
        """Returns a config value. Write `key` as git lists it: in lower case, except for a subsection."""
        return self._config.get(key, "")

    def is_treeless(self) -> bool:
        """Says whether this is a partial clone that leaves out trees, and not just blobs."""
        config = self.common_dir / "config"
        return config.is_file() and bool(
            re.search(rb"(?i)partialclonefilter\s*=.*\btree\b", config.read_bytes())
        )

    def promisor_url(self) -> str | None:
        """Names the remote that a partial clone gets its missing blobs from."""
        marked = (re.fullmatch(r"remote\.(.*)\.promisor", key) for key in self._config)
        remote = next((found[1] for found in marked if found), self.config("extensions.partialclone"))
        return self.config(f"remote.{remote}.url") or None if remote else None
