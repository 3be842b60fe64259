"""Real git repositories for tests."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pygit2
from pygit2.enums import ConfigLevel, RepositoryOpenFlag, RepositoryState

IDENTITY = {
    "GIT_AUTHOR_NAME": "Test Author",
    "GIT_AUTHOR_EMAIL": "author@example.org",
    "GIT_COMMITTER_NAME": "Test Committer",
    "GIT_COMMITTER_EMAIL": "committer@example.org",
    # Tests that give patchq a hostile user config must not be hit by it themselves.
    "GIT_CONFIG_GLOBAL": os.devnull,
}
# Git would start a second process after each commit or fetch, to see whether the repository needs tidying.
_OPTIONS = ["-c", "protocol.file.allow=always", "-c", "maintenance.auto=false"]

for level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL):
    pygit2.settings.search_path[level] = ""


def numbered(count=40, word="line", **changed):
    """Makes a file of distinct lines. `n5="x"` replaces line 5, and `n5=None` removes it."""
    lines = (changed.get(f"n{number}", f"{word} number {number}") for number in range(1, count + 1))
    return "".join(f"{line}\n" for line in lines if line is not None)


class Repo:
    """Runs the git program, as a user would. Only looking up a name is done in process."""

    def __init__(self, path):
        self.path = Path(path)
        self.clock = 1_700_000_000

    @staticmethod
    def create(path):
        Path(path).mkdir(parents=True)
        config = pygit2.init_repository(path, initial_head="main").config
        config["uploadpack.allowFilter"] = config["uploadpack.allowAnySHA1InWant"] = True
        return _FixtureRepo(path)

    @property
    def url(self):
        return self.path.as_uri()

    def open(self):
        return pygit2.Repository(self.path, RepositoryOpenFlag.NO_SEARCH)

    def raw(self, *args, stdin=None):
        self.clock += 60
        date = f"{self.clock} +0000"
        env = {**os.environ, **IDENTITY, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        command = ["git", *_OPTIONS, *map(str, args)]
        done = subprocess.run(command, cwd=self.path, env=env, input=stdin, capture_output=True)
        assert done.returncode == 0, (args, done.stdout, done.stderr)
        return done.stdout

    def git(self, *args, stdin=None):
        return self.raw(*args, stdin=stdin).decode("utf8", "surrogateescape").strip()

    def write(self, files):
        """Writes text or bytes to each path, and deletes those given None."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, message, files=None, tag=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "--cleanup=verbatim", "-m", message)
        if tag:
            self.git("tag", tag)
        return self.rev("HEAD")

    @contextmanager
    def detached(self, start):
        """Checks out `start`, and afterwards the present branch again."""
        branch = self.git("branch", "--show-current")
        self.git("checkout", "-q", "--detach", start)
        yield
        self.git("checkout", "-q", branch)

    def rev(self, name):
        with suppress(pygit2.GitError, KeyError, ValueError):  # as with SHA-256, or in a partial clone
            if len(found := str(self.open().revparse_single(name).id)) == 40:
                return found
        return self.git("rev-parse", name)

    def tree(self, name="HEAD"):
        return self.rev(f"{name}^{{tree}}")


class _FixtureRepo(Repo):
    """Builds its history in process, since starting git takes far longer than a small commit does."""

    def _open_if_plain(self):
        """Gives None where pygit2 might not do just what git does."""
        with suppress(pygit2.GitError):
            repository = self.open()
            is_special = "extensions.objectformat" in repository.config or any(
                (self.path / name).exists() for name in (".gitmodules", ".gitattributes", ".git/modules")
            )
            if not is_special and repository.state() == RepositoryState.NONE:
                return repository
        return None

    def commit(self, message, files=None, tag=None):
        self.write(files or {})
        if not (repository := self._open_if_plain()):
            return super().commit(message, tag=tag)
        self.clock += 60
        people = (
            pygit2.Signature(IDENTITY[f"GIT_{role}_NAME"], IDENTITY[f"GIT_{role}_EMAIL"], self.clock, 0)
            for role in ("AUTHOR", "COMMITTER")
        )
        repository.index.add_all()
        tree = repository.index.write_tree()
        repository.index.write()
        parents = [] if repository.head_is_unborn else [repository.head.target]
        commit = repository.create_commit("HEAD", *people, message.removesuffix("\n") + "\n", tree, parents)
        if tag:
            repository.references.create(f"refs/tags/{tag}", commit)
        return str(commit)

    @contextmanager
    def detached(self, start):
        if not (repository := self._open_if_plain()):
            with super().detached(start):
                yield
            return
        branch, commit = repository.head.name, repository.revparse_single(start).peel(pygit2.Commit)
        repository.checkout_tree(commit)
        repository.set_head(commit.id)
        yield
        self.open().checkout(branch)
