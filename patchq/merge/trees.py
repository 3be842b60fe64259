"""Merges a change into a tree, file by file. A conflict is a value."""

from dataclasses import dataclass, replace

from patchq.git.content import merge_blobs
from patchq.git.trees import file_at, graft, obstacle
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change, FileChange
from patchq.merge.lines import merge_adjacent, merge_far_apart
from patchq.merge.markers import Marked, Region, parse_marked
from patchq.model.objects import Entry
from patchq.model.verdicts import ConflictKind


@dataclass(frozen=True)
class FileConflict:
    file: FileChange
    kind: ConflictKind
    ours: Entry | None  # what the tree has
    ours_path: str
    marked: Marked = ()  # empty when markers can't show the conflict

    @property
    def blob_ids(self) -> tuple[str, str, str]:
        assert self.ours
        return self.file.old_blob, self.ours.id, self.file.new_blob

    @property
    def mode(self) -> int:
        """Gives the mode that a resolution takes."""
        old, new = self.file.old, self.file.new
        if self.ours and (new is None or (old and old.mode == new.mode)):
            return self.ours.mode
        assert new
        return new.mode


@dataclass(frozen=True)
class Merge:
    tree: str  # with the files that merged cleanly
    conflicts: tuple[FileConflict, ...]


def merge_change(blobs: BlobCache, change: Change, tree: str, *, join_adjacent: bool = False) -> Merge:
    store = blobs.store
    conflicts = []
    removed: dict[str, Entry | None] = {}
    written: list[tuple[FileChange, Entry]] = []
    for file in change:
        ours_path = file.old_path if file_at(store, tree, file.old_path) else file.path
        ours = file_at(store, tree, ours_path)
        merged = _merge_file(blobs, file, ours, ours_path, join_adjacent)
        if file.new is None and file.renamed_twice and merged is None and ours:
            merged = FileConflict(
                file,
                ConflictKind.DELETED_BY_PATCH,
                ours,
                ours_path,
                _whole_file_region(blobs, file.old, ours, None),
            )
        elif (
            ours_path != file.path
            and isinstance(merged, Entry)
            and (file.renamed_twice or file_at(store, tree, file.path))
        ):
            # The content has merged, so only the name is left to decide.
            merged = FileConflict(replace(file, new=merged), ConflictKind.RENAMED_TWICE, ours, ours_path)
        if isinstance(merged, FileConflict):
            conflicts.append(merged)
            continue
        if ours and (merged is None or ours_path != file.path):
            removed[ours_path] = None
        if merged and (merged != ours or ours_path != file.path):
            written.append((file, merged))
    cleared = graft(store, tree, removed)
    updates: dict[str, Entry | None] = {}
    for file, entry in written:
        if file.path in updates or obstacle(store, cleared, file.path):
            conflicts.append(FileConflict(file, ConflictKind.PATH_CLASH, None, file.path))
        else:
            updates[file.path] = entry
    return Merge(graft(store, cleared, updates), tuple(conflicts))


def unpaired(blobs: BlobCache, file: FileChange, tree: str) -> Change:
    """Takes a rename onto a name that the tree has too for a deletion and an addition."""
    if file.old_path == file.path or not all(
        file_at(blobs.store, tree, path) for path in (file.old_path, file.path)
    ):
        return (file,)
    return FileChange(file.old_path, file.old_path, file.old, None), FileChange(
        file.path, file.path, None, file.new
    )


def _merge_file(
    blobs: BlobCache, file: FileChange, ours: Entry | None, ours_path: str, join_adjacent: bool
) -> Entry | FileConflict | None:
    base, theirs = file.old, file.new
    if ours in (base, theirs):
        return theirs
    if ours is None or theirs is None:
        kind = ConflictKind.DELETED_BY_PATCH if ours else ConflictKind.DELETED_UPSTREAM
        return FileConflict(file, kind, ours, ours_path, _whole_file_region(blobs, base, ours, theirs))
    mode = ours.mode if base and base.mode == theirs.mode else theirs.mode
    same_kind = ours.mode == theirs.mode or (ours.is_regular and theirs.is_regular)
    if same_kind and theirs.id in (ours.id, base and base.id):
        return Entry(mode, ours.id)
    if same_kind and base and ours.id == base.id:
        return Entry(mode, theirs.id)
    if not all(blobs.is_text(side) for side in (base, ours, theirs) if side):
        return FileConflict(file, ConflictKind.BINARY, ours, ours_path)
    blob_ids = (file.old_blob, ours.id, theirs.id)
    if (content := merge_far_apart(blobs, *blob_ids)) is not None:
        return Entry(mode, blobs.store.write("blob", content))
    merged, clean = merge_blobs(blobs.store, *blob_ids)
    if clean:
        return Entry(mode, merged)
    if join_adjacent and (woven := merge_adjacent(blobs, blob_ids, within_lines=False)):
        return Entry(mode, blobs.store.write("blob", woven[0]))
    kind = ConflictKind.CONTENT if base else ConflictKind.BOTH_ADDED
    return FileConflict(file, kind, ours, ours_path, parse_marked(blobs.store.read(merged)))


def _whole_file_region(
    blobs: BlobCache, base: Entry | None, ours: Entry | None, theirs: Entry | None
) -> Marked:
    """Shows a file that one side deleted as one region, so that it can't be passed over."""
    if not all(blobs.is_text(side) for side in (base, ours, theirs) if side):
        return ()
    mine, was, yours = (blobs.store.read(side.id) if side else b"" for side in (ours, base, theirs))
    return (Region(mine, was, yours),)
