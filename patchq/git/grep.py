"""Lists and searches the files of a tree, with no checkout."""

from collections.abc import Sequence
from typing import NamedTuple

from patchq.git.process import failure
from patchq.git.store import Store
from patchq.model.encoding import decode
from patchq.model.objects import Entry


class Matches(NamedTuple):
    paths: list[str]
    is_complete: bool  # False: git couldn't read some blobs


def list_files(store: Store, tree: str) -> dict[str, Entry]:
    """Returns every file, link and submodule of a tree. For a whole tree, git is quicker than `files_in`."""
    files = {}
    for line in decode(store.git(["ls-tree", "-r", "-z", tree])).split("\0")[:-1]:
        fields, _, path = line.partition("\t")
        mode, _, object_id = fields.split()
        files[path] = Entry(int(mode, 8), object_id)
    return files


def grep_files(store: Store, tree: str, patterns: Sequence[str]) -> Matches:
    """Finds the text files that match, in any case. Each pattern must be a Perl and an extended one."""
    arguments = ["-I", "-i", "-l", "-z", *(f"-e{pattern}" for pattern in patterns), tree]
    done = store.try_git(["grep", "--perl-regexp", *arguments])  # several times quicker
    if done.returncode > 1:  # git may have been built without it
        done = store.try_git(["grep", "--extended-regexp", *arguments])
    if done.returncode > 1:
        raise failure(done)
    paths = [name.removeprefix(f"{tree}:") for name in decode(done.stdout).split("\0")[:-1]]
    return Matches(paths, is_complete=b"unable to read" not in done.stderr)
