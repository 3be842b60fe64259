"""Turns a branch that has merges into a straight line of commits that gives exactly the same changes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from patchq.git.commit_search import first_parent_line, fork_points, only_in
from patchq.git.trees import changes, file_at, graft
from patchq.merge.blobs import BlobCache
from patchq.merge.change import change_between
from patchq.merge.trees import Merge, merge_change
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.objects import Commit, Entry, TreeId
from patchq.upstream.base import Upstream
from patchq.upstream.sources import blobs_of, parent_tree


@dataclass(frozen=True)
class Link:
    commit: Commit
    before: TreeId
    after: TreeId


@dataclass
class BranchLine:
    start: str  # the commit that the links stand on
    links: list[Link] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def describe(commit: Commit) -> str:
    return f'{commit.id[:12]} "{commit.subject}"'


def single_fork_point(fork: Upstream, tip: str, others: Sequence[str]) -> str:
    points = fork_points(fork.store, tip, others)
    if len(points) != 1:
        fault = (
            "merges several upstream lines that don't contain each other" if points else "shares no history"
        )
        raise BadInput(
            f"{tip[:12]} {fault} with the range's start and the base",
            "Check the range and --base. In a shallow clone, fetch more history.",
        )
    return points[0]


class Straightener:
    def __init__(
        self, fork: Upstream, tip: str, start: str, later_upstream: str | None, *, first_parent: bool
    ) -> None:
        """`later_upstream` is the newest upstream commit that the branch merged and the base doesn't have."""
        self._fork, self._store, self._texts = fork, fork.store, BlobCache(fork.store)
        self._tip, self._later = tip, later_upstream
        upstream = [start, *filter(None, [later_upstream])]
        own = only_in(self._store, tip, upstream)
        self._commits = [self._store.commit(one) for one in own]
        self._line = BranchLine(start)
        if first_parent:
            self._commits = first_parent_line(self._store, tip, start, own)
        self._tree = self._store.commit(start).tree
        self._leave_out_discarded(set(own), upstream)

    def _leave_out_discarded(self, own: Collection[str], upstream: Sequence[str]) -> None:
        """Some forks rebase by a merge that takes upstream's very tree, and then pick their commits again.

        Nothing from before that merge is left in the branch.
        """
        for merge in reversed(self._commits):
            upstream_parents = (self._store.commit(one) for one in merge.parents if one not in own)
            if len(merge.parents) > 1 and any(parent.tree == merge.tree for parent in upstream_parents):
                earlier = set(only_in(self._store, merge.id, upstream)) - {merge.id}
                self._line.notes += [
                    f"left out {describe(commit)}: {describe(merge)} goes back to upstream's tree"
                    for commit in self._commits
                    if commit.id in earlier and len(commit.parents) == 1
                ]
                self._commits = [commit for commit in self._commits if commit.id not in earlier]
                return

    def straighten(self) -> BranchLine:
        if self._later:
            self._without_upstream(self._later)
        else:
            for stretch in self._stretches():
                self._follow(stretch)
        return self._line

    def _stretches(self) -> list[list[Commit]]:
        """Splits the commits into runs. A run ends at a commit that descends from all earlier ones.

        At such a commit, the straight line must have exactly that commit's tree.
        """
        # Bit N of a commit's `reach` is set if commit N is among its ancestors. Bit 0 is the start.
        reach, stretches = {self._line.start: 1}, [list[Commit]()]
        for index, commit in enumerate(self._commits, 1):
            reach[commit.id] = 1 << index
            for parent in commit.parents:
                reach[commit.id] |= reach.get(parent, 0)
            stretches[-1].append(commit)
            if reach[commit.id] == (2 << index) - 1:
                stretches.append([])
        return [stretch for stretch in stretches if stretch]

    def _follow(self, stretch: list[Commit]) -> None:
        """Adds a run's commits to the line.

        A file that conflicts gets its content from the run's last commit.
        """
        last = stretch[-1]
        resolved: set[str] = set()
        for commit in stretch[:-1]:
            if len(commit.parents) > 1:
                continue
            before = parent_tree(self._fork, commit)
            own = graft(self._store, commit.tree, self._entries(before, resolved))
            merged = self._merge(before, own)
            troubled = {name for conflict in merged.conflicts for name in conflict.file.names}
            resolved |= troubled
            if self._add(commit, graft(self._store, merged.tree, self._entries(last.tree, troubled))):
                if troubled:
                    self._line.notes.append(f"{describe(commit)} takes its resolution from {describe(last)}")
            elif before == commit.tree:
                self._line.notes.append(f"left out {describe(commit)}: it is empty")
            elif troubled or own != commit.tree:
                self._line.notes.append(f"left out {describe(commit)}: {describe(last)} resolved its files")
            else:
                self._line.notes.append(f"left out {describe(commit)}: upstream or an earlier commit has it")
        if not self._add(last, last.tree) and len(last.parents) == 1:
            self._line.notes.append(f"left out {describe(last)}: it is empty")

    def _without_upstream(self, later: str) -> None:
        """Adds the branch's own commits, and checks that they give the branch when merged with upstream's."""
        floor, tip = self._tree, self._store.commit(self._tip)
        for commit in self._commits:
            if len(commit.parents) == 1:
                merged = self._merge(parent_tree(self._fork, commit), commit.tree)
                if not self._add(commit, self._clean(merged, later)):
                    self._line.notes.append(f"left out {describe(commit)}: it changes nothing there")
        together = self._clean(self._merge(floor, self._tree, self._store.commit(later).tree), later)
        last_merge = next(commit for commit in reversed(self._commits) if len(commit.parents) > 1)
        self._add(last_merge, self._clean(self._merge(together, tip.tree), later))
        self._line.notes.append(
            f"left out upstream's own commits up to {later[:12]}, which the branch merged and the base "
            f"lacks; --base {later[:12]} gives the branch's very tree"
        )

    def _clean(self, merged: Merge, later: str) -> str:
        if merged.conflicts:
            raise ActionNeeded(
                f"the branch merged upstream at {later[:12]}, which the base lacks, and its changes to "
                f"{merged.conflicts[0].file.path} can't be told from upstream's",
                f"Nothing was imported. Pass --base {later[:12]}, and go back with `$COMMAND`.",
                Command("rebase"),
            )
        return merged.tree

    def _entries(self, tree: str, paths: set[str]) -> dict[str, Entry | None]:
        return {path: file_at(self._store, tree, path) for path in sorted(paths)}

    def _merge(self, before: str, after: str, onto: str | None = None) -> Merge:
        onto = onto or self._tree
        changed = list(changes(self._store, before, after))
        ours = self._entries(onto, {change.path for change in changed}).values()
        self._fork.need_blobs([*blobs_of(changed), *(one.id for one in ours if one and one.is_blob)])
        return merge_change(self._texts, change_between(self._store, before, after), onto, join_adjacent=True)

    def _add(self, commit: Commit, after: str) -> bool:
        if after == self._tree:
            return False
        if len(commit.parents) > 1:
            self._line.notes.append(f"{describe(commit)} makes changes of its own, so it is a patch")
        self._line.links.append(Link(commit, self._tree, TreeId(after)))
        self._tree = TreeId(after)
        return True
