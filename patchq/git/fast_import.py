"""Creates repositories with `git fast-import`: one for a release archive, and small ones for the demo."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from patchq.git.folders import create_git_dir
from patchq.git.process import GitFailed, last_words, run_git, sealed_environment, spawn_git
from patchq.model.encoding import encode

_CONFIG = "[fastimport]\nunpackLimit = 0\n[pack]\ncompression = 1\n"
_CHUNK = 1 << 20


class Blob(NamedTuple):
    number: int  # from 1
    size: int
    content: IO[bytes]


def pack_snapshot(
    git_dir: Path, blobs: Iterable[Blob], files: Mapping[str, tuple[int, int]], message: str
) -> str:
    """Makes a repository with one pack. `files` gives each path's mode and blob.

    The commit's id depends on the files and the message alone, so it is the same on every machine.
    """
    create_git_dir(git_dir, _CONFIG)
    with spawn_git(
        ["fast-import", "--quiet", "--done", "--depth=0"], sealed_environment(GIT_DIR=str(git_dir))
    ) as git:
        assert git.stdin
        with contextlib.suppress(BrokenPipeError):  # git has failed, and says why below
            for blob in blobs:
                git.stdin.write(b"blob\nmark :%d\ndata %d\n" % (blob.number + 1, blob.size))
                while chunk := blob.content.read(_CHUNK):
                    git.stdin.write(chunk)
            text = encode(message)
            git.stdin.write(b"commit refs/heads/main\nmark :1\ncommitter patchq <patchq@localhost> 0 +0000\n")
            git.stdin.write(b"data %d\n%s\n" % (len(text), text))
            for path, (mode, number) in files.items():
                git.stdin.write(b'M %o :%d "%s"\n' % (mode, number + 1, _escaped(path)))
        output, errors = git.communicate(b"\nget-mark :1\ndone\n")
    if git.returncode:
        raise GitFailed(f"git fast-import failed: {last_words(errors)}", "Check that the disk has room.")
    return output.decode().strip()


def _escaped(path: str) -> bytes:
    return encode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")


class NewCommit(NamedTuple):
    message: str
    files: Mapping[str, str]  # those that it changes
    tag: str | None = None


def build_repository(path: Path, commits: Sequence[NewCommit]) -> None:
    """Makes a bare repository whose branch `main` has these commits, with the same ids every time."""

    def data(text: str) -> str:
        return f"data {len(encode(text))}\n{text}\n"

    script = []
    for day, commit in enumerate(commits):
        script.append(
            f"commit refs/heads/main\ncommitter Demo <demo@example.org> {1_750_000_000 + day * 86400} +0000\n"
        )
        script.append(data(commit.message + "\n"))
        script += [f"M 100644 inline {name}\n{data(text)}" for name, text in commit.files.items()]
        if commit.tag:
            script.append(f"reset refs/tags/{commit.tag}\nfrom refs/heads/main\n")
    create_git_dir(path)
    run_git(["fast-import", "--quiet"], sealed_environment(GIT_DIR=str(path)), stdin=encode("".join(script)))
