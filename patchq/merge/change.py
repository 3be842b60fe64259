"""What a patch does, as the files before and after it."""

from collections import Counter
from typing import NamedTuple

from patchq.git.content import find_renames
from patchq.git.store import Store
from patchq.git.trees import changes
from patchq.merge.blobs import BlobCache
from patchq.model.objects import EMPTY_BLOB, Entry


class FileChange(NamedTuple):
    old_path: str  # equal to `path` unless the patch renames the file
    path: str
    old: Entry | None
    new: Entry | None
    former_paths: tuple[str, ...] = ()  # where the file was before upstream moved it
    renamed_twice: bool = False  # upstream moved it, and the patch moves it elsewhere or deletes it

    @property
    def old_blob(self) -> str:
        return self.old.id if self.old else EMPTY_BLOB

    @property
    def new_blob(self) -> str:
        return self.new.id if self.new else EMPTY_BLOB

    @property
    def names(self) -> tuple[str, ...]:
        """Lists every path under which upstream may have this file, the oldest first."""
        return tuple(dict.fromkeys((*self.former_paths, self.old_path, self.path)))


Change = tuple[FileChange, ...]


def change_between(store: Store, before: str, after: str) -> Change:
    changed = list(changes(store, before, after))
    removed = {path: old for path, old, new in changed if old and not new and old.is_blob}
    added = {path: new for path, old, new in changed if new and not old and new.is_blob}
    renamed = find_renames(store, removed, added)
    sources = {new_path: old_path for old_path, new_path in renamed.items()}
    return tuple(
        FileChange(sources[path], path, removed[sources[path]], new)
        if path in sources
        else FileChange(path, path, old, new)
        for path, old, new in changed
        if path not in renamed
    )


def effect(blobs: BlobCache, change: Change) -> dict[str, object]:
    """Sums a change up by file, in a way that depends on neither its context nor how a diff lines up."""
    summary: dict[str, object] = {}
    for file in change:
        if file.old and file.new and blobs.is_text(file.old) and blobs.is_text(file.new):
            removed, added = map(Counter, blobs.changed_lines(file.old.id, file.new.id))
            summary[file.path] = (
                file.old_path,
                file.old.mode != file.new.mode,
                removed - added,
                added - removed,
            )
        else:
            summary[file.path] = (file.old_path, bool(file.old), file.new)
    return summary


def paths_of(change: Change) -> set[str]:
    return {name for file in change for name in file.names}
