"""Walks commit history."""

import hashlib
import re
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from patchq.git.store import ObjectScope, Store
from patchq.model.encoding import decode, encode
from patchq.model.objects import CommitId, Entry, PathChange


class Revision(NamedTuple):
    """A commit, and what it did to the asked paths as seen from its first parent."""

    commit: CommitId
    changes: list[PathChange]


Walk = Future[list[Revision]]

_RECORD = re.compile(rb":(\d{6}) (\d{6}) (\w{40}) (\w{40}) \w\0([^\0]*)\0|(\w{40})\0")


def start_walk(store: Store, include: str, exclude: Sequence[str], paths: Collection[str]) -> Walk:
    """Walks beside the caller's work. Asking again gives the walk that is already under way."""
    key = (include, *exclude, frozenset(paths))
    if key not in store.walks:
        pool = ThreadPoolExecutor(1)
        store.walks[key] = pool.submit(_revisions, store, include, exclude, paths)
        pool.shutdown(wait=False)
    return store.walks[key]


def _revisions(store: Store, include: str, exclude: Sequence[str], paths: Collection[str]) -> list[Revision]:
    """Lists the commits that changed the paths, parents before children."""
    # Paths go through stdin one to a line, so one with a line break is asked for by its folder.
    asked = sorted(
        {path.partition("\n")[0].rpartition("/")[0] or "." if "\n" in path else path for path in paths}
    )
    if not asked:
        return []
    request = "\n".join([include, *(f"^{commit}" for commit in exclude), "--", *asked, ""])
    options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--root", "--diff-merges=first-parent"]
    key = hashlib.sha256(encode(" ".join([request, *sorted(store.shallow)]))).hexdigest()
    output = store.earlier_logs.get(key)
    if output is None:
        command = ["log", "--format=%H", "--topo-order", "--reverse", *options, "--stdin"]
        output = store.git(command, encode(request), ObjectScope.BORROWED)
    store.logs[key] = output
    found: list[Revision] = []
    for old_mode, new_mode, old, new, path, commit in _RECORD.findall(output):
        if commit:
            found.append(Revision(CommitId(commit.decode()), []))
        else:
            found[-1].changes.append(PathChange(decode(path), _entry(old_mode, old), _entry(new_mode, new)))
    return found


def _entry(mode: bytes, object_id: bytes) -> Entry | None:
    return Entry(int(mode, 8), object_id.decode()) if int(mode, 8) else None


def have_common_ancestor(store: Store, one: str, other: str) -> bool:
    return store.try_git(["merge-base", one, other], b"", store.scope_for([one, other])).returncode == 0


def is_ancestor(store: Store, ancestor: str, commit: str) -> bool:
    scope = store.scope_for([ancestor, commit])
    return store.try_git(["merge-base", "--is-ancestor", ancestor, commit], b"", scope).returncode == 0


def ancestors(store: Store, commit: str) -> list[str]:
    """Lists a commit and its ancestors, newest first, and no parent before its children."""
    return store.git(["rev-list", "--date-order", commit], b"", store.scope_for([commit])).decode().split()


def commit_times(store: Store, commits: Collection[str]) -> dict[str, int]:
    """Gives the committer's time of each commit. An id that is no commit is left out."""
    if not commits:
        return {}
    asked = ["rev-list", "--no-walk", "--timestamp", "--ignore-missing", "--stdin"]
    listing = store.git(asked, "".join(f"{commit}\n" for commit in commits).encode()).decode()
    return {commit: int(time) for time, commit in map(str.split, listing.splitlines())}
