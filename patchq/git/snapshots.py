"""Stores the files of a release archive as a commit without parents."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from patchq.git.folders import create_git_dir
from patchq.git.process import GitFailed, last_words, sealed_environment, spawn_git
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
