"""Real git repositories for tests."""

import os
import subprocess
from pathlib import Path

IDENTITY = {
    "GIT_AUTHOR_NAME": "Test Author",
    "GIT_AUTHOR_EMAIL": "author@example.org",
    "GIT_COMMITTER_NAME": "Test Committer",
    "GIT_COMMITTER_EMAIL": "committer@example.org",
    # Tests that give patchq a hostile user config must not be hit by it themselves.
    "GIT_CONFIG_GLOBAL": os.devnull,
}


def numbered(count=40, word="line", **changed):
    """Makes a file of distinct lines. `n5="x"` replaces line 5, and `n5=None` removes it."""
    lines = (changed.get(f"n{number}", f"{word} number {number}") for number in range(1, count + 1))
    return "".join(f"{line}\n" for line in lines if line is not None)


class Repo:
    def __init__(self, path):
        self.path = Path(path)
        self.clock = 1_700_000_000

    @classmethod
    def create(cls, path):
        repo = cls(path)
        repo.path.mkdir(parents=True)
        repo.git("init", "-q", "-b", "main")
        repo.git("config", "uploadpack.allowFilter", "true")
        repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
        return repo

    @property
    def url(self):
        return self.path.as_uri()

    def raw(self, *args, stdin=None):
        self.clock += 60
        date = f"{self.clock} +0000"
        env = {**os.environ, **IDENTITY, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        command = ["git", "-c", "protocol.file.allow=always", *map(str, args)]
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

    def rev(self, name):
        return self.git("rev-parse", name)

    def tree(self, name="HEAD"):
        return self.rev(f"{name}^{{tree}}")
