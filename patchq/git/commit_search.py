"""Finds commits by their messages and by their place in history."""

from collections.abc import Iterable, Sequence

from patchq.git.history import is_ancestor
from patchq.git.store import Store
from patchq.model.objects import Commit, CommitId


def _list(store: Store, *args: str) -> list[str]:
    return store.git(["rev-list", *args]).decode().split()


def mentioning(store: Store, tip: str, pattern: str, since: str | None = None) -> list[str]:
    """Lists the commits with a line that fits an extended regular expression, newest first."""
    return _list(store, "--extended-regexp", f"--grep={pattern}", tip, *([f"^{since}"] if since else []))


def mainline(store: Store, tip: str, since: str) -> list[str]:
    """Lists a branch's own commits, without those that it merged in, oldest first."""
    return _list(store, "--first-parent", "--reverse", tip, f"^{since}")


def only_in(store: Store, tip: str, others: Iterable[str]) -> list[str]:
    """Lists the commits of `tip` that none of `others` has. Parents come before their children."""
    return _list(store, "--topo-order", "--reverse", tip, *(f"^{other}" for other in others))


def fork_points(store: Store, tip: str, others: Iterable[str]) -> list[str]:
    """Returns the merge bases of `tip` and the others. Usually there is one."""
    commits = [tip, *others]
    return (
        store.try_git(["merge-base", "--all", *commits], b"", store.scope_for(commits))
        .stdout.decode()
        .split()
    )


def first_parent_line(store: Store, tip: str, start: str, own: Sequence[str]) -> list[Commit]:
    """Returns a branch's first-parent commits. A merge of only its `own` commits becomes an ordinary
    commit.

    A merge that brings in other commits stays a merge, because not all of its change is the branch's.
    """
    line, known = [], set(own)
    for commit in map(store.commit, filter(known.__contains__, mainline(store, tip, start))):
        first, *others = commit.parents or (CommitId(""),)
        if others and known.issuperset(only_in(store, commit.id, [first])):
            commit = commit._replace(parents=(first,))
        elif others and is_ancestor(store, start, commit.id):
            commit = commit._replace(parents=(first, CommitId(start)))
        line.append(commit)
    return line
