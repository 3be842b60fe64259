"""What upstream's history says about a conflict: which commits caused it, and where the code may be now."""

from collections.abc import Iterator, Mapping
from functools import cache
from posixpath import basename, dirname, splitext

from patchq.code.languages import OTHER, language_of
from patchq.git.line_diff import edits_touching
from patchq.git.trees import changes, file_at, folder_at
from patchq.judge.comparison import Comparison
from patchq.judge.conflicts.blame import Blame, blame, collisions
from patchq.merge.alignment import squeeze
from patchq.merge.blobs import BlobCache
from patchq.merge.trees import FileConflict
from patchq.model.objects import EMPTY_BLOB, Entry, TreeId
from patchq.model.verdicts import CommitInfo, ConflictKind

_MOST_COMMITS = 6
_MOST_FILES = 60


class Origins:
    def __init__(self, blobs: BlobCache, comparison: Comparison, onto: TreeId) -> None:
        self._blobs, self._comparison, self._onto = blobs, comparison, onto
        self._blames: dict[str, Blame] = {}
        self._written: dict[str, dict[str, str]] = {}

    def commits(self, conflict: FileConflict) -> tuple[CommitInfo, ...]:
        return self.blame_of(conflict).commits

    def blame_of(self, conflict: FileConflict) -> Blame:
        path = conflict.file.path
        if path not in self._blames:
            self._blames[path] = blame(self._blobs, self._comparison.both_histories, conflict)
        return self._blames[path]

    def are_all_taken_away(self, conflict: FileConflict) -> bool:
        """Says whether a conflict comes only from commits that the new base lacks."""
        if self._meets_an_earlier_patch(conflict):
            return False
        commits = {commit.id for commit in self.commits(conflict)}
        gained = {step.commit for step in self._comparison.history.steps(conflict.file)}
        if commits.isdisjoint(gained):
            return bool(commits)
        # A release branch's merges show as its own commits, though they bring nothing of its own.
        store, trees = self._blobs.store, self._comparison.fork_trees
        return any(file_at(store, tree, conflict.ours_path) == conflict.ours for tree in trees)

    def _meets_an_earlier_patch(self, conflict: FileConflict) -> bool:
        """Says whether the series itself has changed the new base where the conflict is."""
        upstream = file_at(self._blobs.store, self._comparison.target.tree, conflict.ours_path)
        if upstream == conflict.ours:
            return False
        patched, plain = self._blobs.text_of(conflict.ours), self._blobs.text_of(upstream)
        if not (patched and plain):
            return True
        edits = self._blobs.edits(patched, plain)
        return any(edits_touching(edits, one.in_ours) for one in collisions(self._blobs, conflict))

    def written_with(self, conflict: FileConflict) -> Mapping[str, str]:
        """Fetches the files that the conflicting code may have moved to. Maps each to its earlier blob."""
        path = conflict.file.path
        if path not in self._written:
            self._written[path] = self._fetched(conflict)
        return self._written[path]

    def _candidates(self, conflict: FileConflict) -> Iterator[tuple[str, Entry | None]]:
        """Of two answers for one path, the later has the older blob."""
        store, commits = self._blobs.store, self.commits(conflict)
        steps = {step.commit for step in self._comparison.history.steps(conflict.file)}
        for info in commits[:_MOST_COMMITS]:
            commit = store.commit(info.id)
            trees = [store.commit(commit.parents[0]).tree if commit.parents else commit.tree, commit.tree]
            # A rebase to an older base takes the commit away, and so moves its code back.
            for path, old, new in changes(store, *(trees if info.id in steps else reversed(trees))):
                if new and _is_like(path, conflict.file.path) and file_at(store, self._onto, path):
                    yield path, old
        for path in self.blame_of(conflict).moved_to:
            yield path, file_at(store, self._comparison.origin.tree, path)
        if conflict.kind is ConflictKind.DELETED_UPSTREAM and (namesake := self.namesake(conflict)):
            yield namesake, None

    def namesake(self, conflict: FileConflict) -> str | None:
        return self._comparison.renames.namesake(conflict.file.path)

    def _added_files(self, conflict: FileConflict, folder: str) -> list[str]:
        store, pins = self._blobs.store, (self._comparison.origin, self._comparison.target)
        old, new = (folder_at(store, pin.tree, folder) for pin in pins)
        if not (old and new) or pins[0].subdir != pins[1].subdir:
            return []
        added = (
            one.path for one in changes(store, old, new, f"{folder}/".lstrip("/")) if one.new and not one.old
        )
        return [path for path in added if _is_like(path, conflict.file.path)]

    def _fetched(self, conflict: FileConflict) -> dict[str, str]:
        written = dict(self._candidates(conflict))
        # Code may also have been copied before it was removed, or have moved on since.
        nearby = self._added_files(conflict, dirname(dirname(conflict.file.path)))
        before = dict.fromkeys(nearby) | written

        def likeness(path: str) -> tuple[bool, bool, bool, int]:
            shared = {*path.split("/")} & {*conflict.file.path.split("/")}
            is_namesake = basename(path) == basename(conflict.file.path)
            return is_namesake, path in written, before[path] is None, len(shared)

        others = sorted(before.keys() - {conflict.ours_path, conflict.file.path})
        versions = {}
        for path in sorted(others, key=likeness, reverse=True)[:_MOST_FILES]:
            now, old = file_at(self._blobs.store, self._onto, path), before[path]
            if now and now.is_regular:
                versions[path] = now.id, old.id if old and old.is_regular else EMPTY_BLOB
        missing = self._comparison.target.upstream.want_blobs(b for pair in versions.values() for b in pair)
        return {path: pair[1] for path, pair in versions.items() if missing.isdisjoint(pair)}

    def commit_that_added(self, conflict: FileConflict, text: bytes) -> CommitInfo | None:
        """Finds the newest commit that brought `text` to the file, or else that caused the conflict."""
        history = self._comparison.history
        count = cache(lambda blob: squeeze(self._blobs.data(blob)).count(text))
        for step in reversed(history.steps(conflict.file)):
            if step.new and step.new.is_regular and history.is_readable(step.old, step.new):
                sides = (step.old.id if step.old and step.old.is_regular else EMPTY_BLOB, step.new.id)
                was, now = map(count, sides)
                commit = history.commit(step.commit)
                if now > was and len(commit.parents) < 2:
                    return CommitInfo(commit.id, commit.subject)
        steps = {step.commit for step in history.steps(conflict.file)}
        return next((commit for commit in self.commits(conflict) if commit.id in steps), None)


def _is_like(path: str, other: str) -> bool:
    """Code moves between files of one language."""
    language = language_of(path)
    return language is language_of(other) and (
        language is not OTHER or splitext(path)[1] == splitext(other)[1]
    )
