"""Finds the upstream commits without which a pick doesn't merge.

The commits are merged in order. The first that conflicts gets, before it, the newest earlier commit that
changed its conflicting lines, until all merge. Then every one that the rest can do without is taken out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from patchq.commands.pick.origin import CommitPair
from patchq.git.commit_search import only_in
from patchq.git.history import Revision, start_walk
from patchq.git.line_diff import edits_touching
from patchq.git.trees import file_at
from patchq.job.incoming import tree_after
from patchq.merge.blobs import follow_span
from patchq.merge.change import Change, FileChange, change_between, paths_of
from patchq.merge.renames import Renames
from patchq.merge.trees import FileConflict, Merge, merge_change
from patchq.series.stack import Stack
from patchq.upstream.base_tree import Pin
from patchq.upstream.sources import blobs_of

# With more prerequisites than this, a rebase onto a newer base is less work than a backport.
MOST_PREREQUISITES = 30
# Commits that were tried and can't be made to merge, before the search gives up.
_MOST_DEAD_ENDS = 10


@dataclass(frozen=True)
class Chain:
    """Everything to pick, in order: the wanted commits, and the others before those that need them."""

    pairs: Sequence[CommitPair]
    is_complete: bool  # False: the search reached its bound


class PrerequisiteSearch:
    def __init__(self, stack: Stack, repository: str, top: str, source: Pin, exclude: Sequence[str]) -> None:
        """`top` is the tree that picks go onto, and `source` any commit of the repository that has them."""
        self._blobs, self._store, self._top = stack.blobs, stack.store, top
        self._base, self._source, self._exclude = stack.pins[repository], source, exclude
        # The search asks the same questions many times.
        self._change = cache(self._read)
        self._merge = cache(self._merged)
        self._order = cache(self._positions)

    def search(self, wanted: Sequence[CommitPair]) -> Chain | None:
        """Gives None if no earlier upstream commits make the conflict go away."""
        pairs, dead_ends = list(wanted), set[CommitPair]()
        while failure := self._first_failure(pairs):
            if len(pairs) - len(wanted) >= MOST_PREREQUISITES:
                return Chain(pairs, False)
            stuck, conflict = failure
            tried = {*pairs[: pairs.index(stuck)], *dead_ends}
            if found := next((one for one in self._suspects(stuck, conflict) if one not in tried), None):
                pairs = self._with(pairs, found, stuck)
            elif stuck in wanted or len(dead_ends) >= _MOST_DEAD_ENDS:
                return None
            else:
                dead_ends.add(stuck)
                pairs.remove(stuck)
        return Chain(self._fewest(pairs, wanted), True)

    def adding(self, pair: CommitPair, path: str) -> str | None:
        """Gives the commit that added a file after the base, by the time of `pair`."""
        for commit, (change, *_) in self._revisions(pair, path):
            if change.old is None and len(self._store.commit(commit).parents) == 1:
                return commit
        return None

    def left_out_of_archive(self, pairs: Sequence[CommitPair]) -> list[str]:
        """Lists the changed files that the release's tag has, and that its archive leaves out."""
        _, tagged = self._base.upstream.in_history(self._base.commit) or (None, self._base.commit)
        if tagged == self._base.commit:
            return []
        tag_tree = self._store.commit(tagged).tree
        paths = sorted({file.old_path for pair in pairs for file in self._change(pair) if file.old})
        return [
            path
            for path in paths
            if file_at(self._store, tag_tree, path)
            and not any(file_at(self._store, tree, path) for tree in (self._base.tree, self._top))
        ]

    def _with(self, pairs: list[CommitPair], new: CommitPair, stuck: CommitPair) -> list[CommitPair]:
        """Inserts the prerequisite `new` in upstream's order, but before `stuck`, the pick that needs it."""
        order = self._order(stuck.start)
        pairs = [pair for pair in pairs if pair != new]
        place = next(
            at for at, pair in enumerate(pairs) if pair == stuck or order.get(pair.end, -1) > order[new.end]
        )
        return [*pairs[:place], new, *pairs[place:]]

    def _fewest(self, pairs: list[CommitPair], wanted: Sequence[CommitPair]) -> list[CommitPair]:
        """Takes out every prerequisite that the others merge without."""
        while True:
            shorter = ([one for one in pairs if one != spare] for spare in pairs[::-1] if spare not in wanted)
            if (found := next((rest for rest in shorter if not self._first_failure(rest)), None)) is None:
                return pairs
            pairs = found

    def _first_failure(self, pairs: Sequence[CommitPair]) -> tuple[CommitPair, FileConflict] | None:
        tree = self._top
        for pair in pairs:
            merged = self._merge(pair, tree)
            if merged.conflicts:
                return pair, merged.conflicts[0]
            tree = merged.tree
        return None

    def _positions(self, tip: str) -> dict[str, int]:
        return {commit: at for at, commit in enumerate(only_in(self._store, tip, [self._base.commit]))}

    def _start(self, pair: CommitPair) -> Pin:
        return Pin.at(self._source.upstream, pair.start, self._source.subdir)

    def _read(self, pair: CommitPair) -> Change:
        start = self._start(pair)
        return change_between(self._store, start.tree, tree_after(start, pair.end, self._exclude))

    def _merged(self, pair: CommitPair, tree: str) -> Merge:
        change, start = self._change(pair), self._start(pair)
        is_elsewhere = any(file.old and not file_at(self._store, tree, file.old_path) for file in change)
        if is_elsewhere or start.subdir != self._base.subdir:
            change = Renames(start, start.tree, self._base, tree, paths_of(change)).relocate(change)
        self._base.upstream.need_files(tree, paths_of(change))
        return merge_change(self._blobs, change, tree)

    def _revisions(self, pair: CommitPair, path: str) -> list[Revision]:
        """Lists a file's history from the base to just before `pair`, newest first."""
        return start_walk(self._store, pair.start, [self._base.commit], [path]).result()[::-1]

    def _suspects(self, stuck: CommitPair, conflict: FileConflict) -> Iterator[CommitPair]:
        """Yields the commits that may have caused a conflict, newest first. A merge is the last resort."""
        merges = []
        for file in self._change(stuck):
            if file.path in conflict.file.names or (file.old, file.new) == (
                conflict.file.old,
                conflict.file.new,
            ):
                for commit in self._editors(stuck, file, conflict):
                    parents = self._store.commit(commit).parents
                    if len(parents) == 1:
                        yield CommitPair(parents[0], commit)
                    elif parents:
                        merges.append(CommitPair(parents[0], commit))
        yield from merges

    def _editors(self, stuck: CommitPair, file: FileChange, conflict: FileConflict) -> Iterator[str]:
        blobs, lines = self._blobs, self._conflicting_lines(conflict)
        for commit, old, new in self._history(stuck, file.old_path):
            if lines and old and new:
                spans = (follow_span(blobs.edits(file.old_blob, new), span) for span in lines)
                if not any(edits_touching(blobs.edits(new, old), span) for span in spans):
                    continue
            yield commit

    def _conflicting_lines(self, conflict: FileConflict) -> list[tuple[int, int]]:
        """Gives spans of the file as the commit found it, and none for a conflict over the whole file."""
        old, ours, new = map(self._blobs.text_of, (conflict.file.old, conflict.ours, conflict.file.new))
        if not (old and ours and new):
            return []
        differences = self._blobs.edits(old, ours)
        edited = [(edit.start, edit.end) for edit in self._blobs.edits(old, new)]
        return [span for span in edited if edits_touching(differences, span)] or edited

    def _history(self, pair: CommitPair, path: str) -> Iterator[tuple[str, str | None, str | None]]:
        """Yields each commit with the file's text before and after it, newest first and across renames."""
        revisions = self._revisions(pair, path)
        self._source.upstream.need_blobs(blobs_of(chain.from_iterable(one.changes for one in revisions)))
        for commit, ((_, old, new), *_) in revisions:
            parents, former = self._store.commit(commit).parents, None
            if old is None and len(parents) == 1:
                files = self._change(CommitPair(parents[0], commit))
                former = next((one for one in files if one.path == path != one.old_path), None)
            yield commit, self._blobs.text_of(former.old if former else old), self._blobs.text_of(new)
            if former:
                yield from self._history(CommitPair(parents[0], commit), former.old_path)
