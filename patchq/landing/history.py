"""What upstream did to the patched files between two commits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from patchq.git.history import start_walk
from patchq.git.trees import changes, file_at, folder_at
from patchq.merge.change import FileChange
from patchq.model.objects import Commit, Entry, PathChange
from patchq.upstream.base_tree import Pin
from patchq.upstream.sources import blobs_of

_MOST_OTHER_FILES = 300


@dataclass(frozen=True)
class Step:
    """What one commit did to one file, under whichever of the file's names."""

    order: int  # a later commit has a higher one
    commit: str
    old: Entry | None
    new: Entry | None
    old_path: str
    path: str


class History:
    """The commits that `tip` has and `since` lacks. The walk starts at once, beside the caller's work.

    Paths are the monorepo's when `subdir` is given. Commits from before the move have them without it.
    """

    def __init__(
        self, tips: Sequence[Pin], since: Sequence[str], paths: Collection[str], subdir: str = ""
    ) -> None:
        self.store = tips[0].upstream.store
        self.paths = set(paths)
        self.missing: set[str] = set()  # blobs that can't be had
        self._tips = tips
        self._prefix = f"{subdir}/" if subdir else ""
        self._commits: dict[str, Commit] = {}
        self._other_files: dict[str, list[PathChange]] = {}
        self._moved_steps: dict[tuple[str, ...], list[Step]] = {}
        asked = self.paths | {path.removeprefix(self._prefix) for path in self.paths}
        self._walks = [
            start_walk(self.store, tip.commit, [*since, *(earlier.commit for earlier in tips[:index])], asked)
            for index, tip in enumerate(tips)
        ]

    def commit(self, commit_id: str) -> Commit:
        if commit_id not in self._commits:
            self._commits[commit_id] = self.store.commit(commit_id)
        return self._commits[commit_id]

    def _predates_move(self, commit_id: str) -> bool:
        return bool(self._prefix) and not folder_at(
            self.store, self.commit(commit_id).tree, self._prefix[:-1]
        )

    @cached_property
    def _by_path(self) -> dict[str, list[tuple[int, str, PathChange]]]:
        found = defaultdict(list)
        order = 0
        for tip, walk in zip(self._tips, self._walks, strict=True):
            relevant = []
            for commit, changed in walk.result():
                order += 1
                prefix = self._prefix if self._predates_move(commit) else ""
                for change in changed:
                    if (path := prefix + change.path) in self.paths:
                        relevant.append(change)
                        found[path].append((order, commit, change))
            self.missing |= tip.upstream.want_blobs(blobs_of(relevant))
        return found

    def steps(self, file: FileChange) -> list[Step]:
        """Lists a file's changes, oldest first.

        A moved file goes by its former name for as long as that exists, since a copy may come long before.
        """
        if len(file.names) == 1:
            changed = self._by_path.get(file.path, ())
            return [
                Step(order, commit, one.old, one.new, file.path, file.path) for order, commit, one in changed
            ]
        if file.names not in self._moved_steps:
            self._moved_steps[file.names] = self._steps_across(file.names)
        return self._moved_steps[file.names]

    def _steps_across(self, names: Sequence[str]) -> list[Step]:
        commits = sorted(
            {(order, commit) for name in names for order, commit, _ in self._by_path.get(name, ())}
        )
        steps = []
        for order, commit in commits:
            parents = self.commit(commit).parents
            old_path, old = self.lookup(parents[0], names) if parents else ("", None)
            path, new = self.lookup(commit, names)
            if (old_path, old) != (path, new):
                steps.append(Step(order, commit, old, new, old_path or path, path or old_path))
        unlisted = (side.id for step in steps for side in (step.old, step.new) if side and side.is_blob)
        self.missing |= self._tips[-1].upstream.want_blobs(
            blob for blob in unlisted if blob not in self.missing
        )
        return steps

    def other_files(self, step: Step) -> list[PathChange]:
        """Lists what else a step's commit wrote, unless that is too much to fetch."""
        if step.commit not in self._other_files:
            commit = self.commit(step.commit)
            old = self.commit(commit.parents[0]).tree if commit.parents else commit.tree
            written = [change for change in changes(self.store, old, commit.tree) if change.new]
            written = written if len(written) <= _MOST_OTHER_FILES else []
            self.missing |= self._tips[-1].upstream.want_blobs(blobs_of(written))
            self._other_files[step.commit] = [one for one in written if self.is_readable(one.old, one.new)]
        return [change for change in self._other_files[step.commit] if change.path != step.path]

    def text_in(self, tree: str, path: str) -> Entry | None:
        """Finds a file outside the patched ones, and fetches it."""
        found = file_at(self.store, tree, path)
        usable = found and found.is_regular and not self._tips[-1].upstream.want_blobs([found.id])
        return found if usable else None

    def is_readable(self, *entries: Entry | None) -> bool:
        return not any(entry and entry.id in self.missing for entry in entries)

    def lookup(self, commit_id: str, names: Iterable[str]) -> tuple[str, Entry | None]:
        """Finds a file in a commit, under the first of its names that exists there."""
        prefix = self._prefix if self._predates_move(commit_id) else ""
        for name in names:
            if found := file_at(self.store, self.commit(commit_id).tree, name.removeprefix(prefix)):
                return name, found
        return "", None
