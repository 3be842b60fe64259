"""Follows a patch's files to where upstream moved them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from posixpath import basename, dirname

from patchq.git.content import find_renames
from patchq.git.trees import changes, file_at, folder_at, nest
from patchq.merge.change import Change, FileChange
from patchq.model.objects import EMPTY_BLOB, EMPTY_TREE, Entry
from patchq.upstream.base import Upstream
from patchq.upstream.base_tree import Pin


def _folders_above(path: str) -> Iterator[str]:
    while path := dirname(path):
        yield path


class Renames:
    """Maps paths from one tree of a project to another, which may be in a monorepo's subfolder."""

    def __init__(self, old: Pin, old_tree: str, new: Pin, new_tree: str, paths: Collection[str]) -> None:
        self._store = store = old.upstream.store
        self._old_subdir, self._new_subdir = old.subdir, new.subdir
        # Comparing the project's folders alone keeps the rest of a monorepo out of the search.
        self._old, self._new = (
            nest(store, folder_at(store, tree, pin.subdir) or EMPTY_TREE, new.subdir)
            for pin, tree in ((old, old_tree), (new, new_tree))
        )
        self._files: dict[str, str] = {}
        self._added: set[str] = set()
        self._folders: dict[str, str] = {}
        wanted = [self.rehome(path) for path in paths]
        known = {path for path in wanted if file_at(store, self._old, path)}
        lost_files = {path for path in known if not file_at(store, self._new, path)}
        lost_folders = {found for path in wanted if path not in known and (found := self._lost_folder(path))}
        if lost_files or lost_folders:
            self._detect(old.upstream, new.upstream, lost_files, lost_folders)

    def rehome(self, path: str) -> str:
        """Moves a path into, or out of, the monorepo's subfolder."""
        if self._old_subdir == self._new_subdir:
            return path
        inner = path.removeprefix(f"{self._old_subdir}/")
        return f"{self._new_subdir}/{inner}".lstrip("/")

    def _lost_folder(self, path: str) -> str | None:
        """Finds the nearest folder of the old tree above a new file, if the new tree lacks it."""
        folder = next((one for one in _folders_above(path) if folder_at(self._store, self._old, one)), None)
        return folder if folder and not folder_at(self._store, self._new, folder) else None

    def _detect(self, old: Upstream, new: Upstream, files: set[str], folders: set[str]) -> None:
        changed = list(changes(self._store, self._old, self._new))
        removed = {path: was for path, was, now in changed if was and not now and was.is_blob}
        added = {path: now for path, was, now in changed if now and not was and now.is_blob}
        self._added = set(added)
        self._files = _exact_renames(removed, added)
        wanted = {path for path in removed if path in files or not folders.isdisjoint(_folders_above(path))}
        wanted -= self._files.keys()
        if wanted:
            # Files of the same name compete for a match, so that one isn't given another's successor.
            names = {basename(path) for path in wanted}
            sources = {p: e for p, e in removed.items() if p not in self._files and basename(p) in names}
            taken = set(self._files.values())
            targets = {path: entry for path, entry in added.items() if path not in taken}
            self._files |= find_renames(self._store, _at_hand(old, sources), _at_hand(new, targets))
        for folder in folders:
            if (target := self._majority(folder)) is not None:
                self._folders[folder] = target

    def _majority(self, folder: str) -> str | None:
        """Gives the one folder that most of a folder's files went to, if there is one."""
        votes: Counter[str] = Counter()
        for old_path, new_path in self._files.items():
            if old_path.startswith(folder + "/"):
                inner = dirname(old_path)[len(folder) :]
                if ("/" + dirname(new_path)).endswith(inner):
                    votes[("/" + dirname(new_path)).removesuffix(inner).lstrip("/")] += 1
        ranked = votes.most_common(2)
        return ranked[0][0] if ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1]) else None

    def follow(self, path: str) -> str:
        path = self.rehome(path)
        if path in self._files:
            return self._files[path]
        if self._folders and not file_at(self._store, self._old, path):
            folder = self._lost_folder(path)
            if folder in self._folders:
                return (self._folders[folder] + path[len(folder) :]).lstrip("/")
        return path

    def namesake(self, path: str) -> str | None:
        """Finds the one new file with a deleted file's name, which may be a rewrite of it."""
        found = [other for other in self._added if basename(other) == basename(path)]
        return found[0] if len(found) == 1 else None

    def relocate(self, change: Change) -> Change:
        moved = []
        for file in change:
            old_path, path = self.follow(file.old_path), self.follow(file.path)
            was_from, was_to = self.rehome(file.old_path), self.rehome(file.path)
            former = tuple(sorted({was_from, was_to} - {old_path, path}))
            # A rename inside a folder that moved as a whole just goes along with it.
            along = path != was_to and basename(old_path) == basename(was_from)
            twice = old_path != was_from and (file.new is None or (old_path != path and not along))
            moved.append(FileChange(old_path, path, file.old, file.new, former, twice))
        return tuple(moved)


def _exact_renames(removed: Mapping[str, Entry], added: Mapping[str, Entry]) -> dict[str, str]:
    by_blob: dict[str, list[str]] = defaultdict(list)
    for path, entry in added.items():
        if entry.id != EMPTY_BLOB:  # empty files are all alike, so git's merge pairs none of them
            by_blob[entry.id].append(path)
    found: dict[str, str] = {}
    for same_name_only in (True, False):
        for path, entry in removed.items():
            twins = [
                t for t in by_blob.get(entry.id, ()) if not same_name_only or basename(t) == basename(path)
            ]
            if twins and path not in found:
                found[path] = max(twins, key=lambda twin: len({*twin.split("/")} & {*path.split("/")}))
                by_blob[entry.id].remove(found[path])
    return found


def _at_hand(upstream: Upstream, files: Mapping[str, Entry]) -> dict[str, Entry]:
    missing = upstream.want_blobs(entry.id for entry in files.values())
    return {path: entry for path, entry in files.items() if entry.id not in missing}
