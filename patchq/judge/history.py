"""What upstream did to the patched files between two commits. Each file's is read once for all patches."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from itertools import count
from posixpath import splitext
from typing import NamedTuple

from patchq.code.languages import OTHER, language_of
from patchq.git.history import Walk, commit_times, start_walk
from patchq.git.trees import changes, file_at, folder_at
from patchq.judge.thresholds import MOST_FILES_SEARCHED
from patchq.merge.blobs import BlobCache
from patchq.merge.change import FileChange
from patchq.model.objects import Commit, CommitId, Entry, PathChange, TreeId
from patchq.upstream.base import Upstream
from patchq.upstream.base_tree import Pin
from patchq.upstream.sources import blobs_of

Version = tuple[str, Entry | None]  # a file's path, and what is there

_STEPS_FOR_A_WALK = 500  # starting git costs as much as looking at so many versions


class Step(NamedTuple):
    """What one commit did to one file, under whichever of the file's names."""

    order: int  # a later step has a higher one
    commit: CommitId
    old: Entry | None
    new: Entry | None
    old_path: str
    path: str

    @property
    def parent(self) -> Version:
        return self.old_path, self.old

    @property
    def version(self) -> Version:
        return self.path, self.new


class NeedsFetch(Exception):
    """A blob isn't at hand, and this process may not fetch it."""


class History:
    """The commits that `tips` have and `since` lacks. The walk starts at once, beside the caller's work.

    Paths are the monorepo's when the last tip is in one. Commits from before the move have them without
    its folder.
    """

    def __init__(
        self, blobs: BlobCache, tips: Sequence[Pin], since: Sequence[CommitId], paths: Collection[str]
    ) -> None:
        self.blobs, self.store = blobs, blobs.store
        self.missing: set[str] = set()  # blobs that can't be had
        self.work = 0  # the steps that the tracker has taken, for callers that set it a bound
        self.may_fetch = True
        self._since = since
        self._tips = [tip for tip in tips if tip.commit not in since]
        self._upstream = tips[-1].upstream
        self._prefix = f"{tips[-1].subdir}/" if tips[-1].subdir else ""
        self._commits: dict[str, Commit] = {}
        self._written: dict[tuple[str, str], list[PathChange]] = {}
        self._later: dict[tuple[int, str, str], list[Step]] = {}
        self._alike: dict[tuple[CommitId | None, str], list[PathChange]] = {}
        self._by_names: dict[tuple[str, ...], list[Step]] = {}
        self._fetched: set[Entry | None] = set()
        self._paths, self._walks = paths, self._start_walks(paths)

    @property
    def extent(self) -> tuple[object, ...]:
        """Is equal for two histories of the same commits."""
        return [tip.commit for tip in self._tips], self._since, sorted(self.store.shallow)

    def commit(self, commit_id: CommitId) -> Commit:
        if commit_id not in self._commits:
            self._commits[commit_id] = self.store.commit(commit_id)
        return self._commits[commit_id]

    def _start_walks(self, paths: Collection[str], since: Sequence[CommitId] = ()) -> list[Walk]:
        asked = {*paths, *(path.removeprefix(self._prefix) for path in paths)}
        excluded = [*self._since, *since]
        return [
            start_walk(self.store, tip.commit, [*excluded, *(one.commit for one in self._tips[:at])], asked)
            for at, tip in enumerate(self._tips)
        ]

    def _prefix_for(self, commit_id: CommitId) -> str:
        """Gives the folder that a commit's paths lack, which is none once the project has moved."""
        if not self._prefix or folder_at(self.store, self.commit(commit_id).tree, self._prefix[:-1]):
            return ""
        return self._prefix

    def _read(self, paths: Collection[str], walks: Sequence[Walk], first_order: int) -> dict[str, list[Step]]:
        found: dict[str, list[Step]] = {path: [] for path in paths}
        orders = count(first_order)
        for tip, walk in zip(self._tips, walks, strict=True):
            earlier = {path: steps[-1].new for path, steps in found.items() if steps}
            wanted = []
            for commit, changed in walk.result():
                prefix, order = self._prefix_for(commit), next(orders)
                for change in changed:
                    if (path := prefix + change.path) in found:
                        # The monorepo's first version of a file continues the old repository's last.
                        old = change.old or earlier.pop(path, None)
                        found[path].append(Step(order, commit, old, change.new, path, path))
                        wanted.append(change)
            self._fetch(wanted, tip.upstream)
        return found

    @cached_property
    def _by_path(self) -> dict[str, list[Step]]:
        return self._read(self._paths, self._walks, 1)

    @cached_property
    def _orders(self) -> dict[CommitId, int]:
        return {step.commit: step.order for steps in self._by_path.values() for step in steps}

    def oldest_first(self, commits: Sequence[CommitId]) -> Sequence[CommitId]:
        """The `order` of steps holds within one walk. Commits from several are sorted by their time."""
        if len(commits) < 2 or all(commit in self._orders for commit in commits):
            return sorted(commits, key=lambda commit: self._orders.get(commit, 0))
        return sorted(commits, key=commit_times(self.store, commits).__getitem__)

    def steps(self, file: FileChange) -> list[Step]:
        """Lists a patched file's changes, oldest first.

        A moved file goes by its former name for as long as that exists, since a copy may come long before.
        """
        if len(names := file.names) == 1:
            return self._by_path.get(file.path, [])
        if names not in self._by_names:
            self._by_names[names] = self._steps_across(names)
        return self._by_names[names]

    def steps_after(self, step: Step, path: str) -> list[Step]:
        """Lists the later changes to any file, which for one that isn't patched takes another walk."""
        known = self._by_path.get(path, [])
        if (own := next((one for one in known if one.commit == step.commit), None)) is not None:
            return known[known.index(own) + 1 :]
        self.work += _STEPS_FOR_A_WALK
        if (key := (step.order, step.commit, path)) not in self._later:
            last = max(step.order, *self._orders.values(), 0)
            self._later[key] = self._read([path], self._start_walks([path], [step.commit]), last + 1)[path]
        return self._later[key]

    def _steps_across(self, names: Sequence[str]) -> list[Step]:
        steps = []
        for order, commit in sorted({step[:2] for name in names for step in self._by_path.get(name, ())}):
            parents = self.commit(commit).parents
            old_path, old = self.lookup(parents[0], names) if parents else (names[-1], None)
            path, new = self.lookup(commit, names)
            if (old_path, old) != (path, new):
                steps.append(Step(order, commit, old, new, old_path, path))
        self._fetch(PathChange(step.path, step.old, step.new) for step in steps)
        return steps

    def _fetch(self, changed: Iterable[PathChange], upstream: Upstream | None = None) -> None:
        wanted = set(blobs_of(changed)) - self.missing
        if self.may_fetch:
            self.missing |= (upstream or self._upstream).want_blobs(wanted)
        elif not all(map(self.store.has, wanted)):
            raise NeedsFetch

    def change_of(self, commit_id: CommitId) -> list[PathChange]:
        """Lists all that a commit changed, reading no blob."""
        parents = self.commit(commit_id).parents
        return self._changes(parents[0], commit_id) if parents else []

    def written_by(self, commit_id: CommitId) -> list[PathChange]:
        return [change for change in self.change_of(commit_id) if change.new]

    def written_in_all(self) -> list[PathChange]:
        """Lists the files that the last tip has in another form than the old base."""
        if not (self._since and self._tips):
            return []
        return [change for change in self._changes(self._since[0], self._tips[-1].commit) if change.new]

    def files_like(self, path: str, commit_id: CommitId | None = None) -> list[PathChange]:
        """Lists the text files of the same language that a commit wrote, or else that all of history did."""
        if (commit_id, path) not in self._alike:
            written, kind = self.written_by(commit_id) if commit_id else self.written_in_all(), _kind_of(path)
            readable = self.readable([one for one in written if _kind_of(one.path) == kind], near=path)
            self._alike[commit_id, path] = [one for one in readable if self.blobs.text_of(one.new)]
        self.work += len(self._alike[commit_id, path])
        return self._alike[commit_id, path]

    def last_version(self, names: Sequence[str]) -> Version:
        """Finds a file in the last tip, under the newest of its names."""
        path, entry = self.lookup(self._tips[-1].commit, names[::-1])
        self._fetch([PathChange(path, None, entry)])
        return (path if entry else names[-1]), entry

    def _changes(self, old: CommitId, new: CommitId) -> list[PathChange]:
        if (old, new) not in self._written:
            trees = (self.commit(commit).tree for commit in (old, new))
            self._written[old, new] = list(
                changes(self.store, next(trees), next(trees), self._prefix_for(new))
            )
        return self._written[old, new]

    def readable(self, changed: Sequence[PathChange], near: str) -> list[PathChange]:
        """Fetches changed files. Of too many, it takes those most like the path `near`."""
        if len(changed) > MOST_FILES_SEARCHED:
            suffix, folders = splitext(near)[1], set(near.split("/"))
            alike = (one for one in changed if splitext(one.path)[1] == suffix)
            changed = sorted(alike, key=lambda one: -len(folders.intersection(one.path.split("/"))))[
                :MOST_FILES_SEARCHED
            ]
        self._fetch(changed)
        return [one for one in changed if self.is_readable(one.old, one.new)]

    def is_readable(self, *entries: Entry | None) -> bool:
        return not self.missing or not any(entry and entry.id in self.missing for entry in entries)

    def version_in(self, tree: TreeId, file: FileChange) -> Version:
        """Finds a file in a tree that has upstream's last names."""
        path, entry = self._first_in(tree, (file.old_path, file.path), "")
        if entry not in self._fetched:
            self._fetch([PathChange(path, None, entry)])
            self._fetched.add(entry)
        return path, entry if self.is_readable(entry) else None

    def lookup(self, commit_id: CommitId, names: Sequence[str]) -> Version:
        """Finds a file in a commit, under the first of its names that exists there."""
        return self._first_in(self.commit(commit_id).tree, names, self._prefix_for(commit_id))

    def _first_in(self, tree: TreeId, names: Sequence[str], prefix: str) -> Version:
        found = ((name, file_at(self.store, tree, name.removeprefix(prefix))) for name in names)
        return next((version for version in found if version[1]), (names[-1], None))


@cache
def _kind_of(path: str) -> str:
    language = language_of(path)
    return splitext(path)[1] if language is OTHER else language.name
