"""What a patch does, as the files before and after it."""

from dataclasses import dataclass

from patchq.git.content import find_renames
from patchq.git.store import Store
from patchq.git.trees import changes
from patchq.model.objects import EMPTY_BLOB, Entry


@dataclass(frozen=True)
class FileChange:
    old_path: str  # equal to `path` unless the patch renames the file
    path: str
    old: Entry | None
    new: Entry | None
    former_paths: tuple[str, ...] = ()  # where the file was before upstream moved it
    renamed_twice: bool = False  # the patch and upstream each gave it another place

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


def paths_of(change: Change) -> set[str]:
    return {name for file in change for name in file.names}
