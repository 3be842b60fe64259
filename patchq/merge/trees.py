"""Merges a change into a tree, file by file. A conflict is a value."""

from dataclasses import dataclass
from typing import NamedTuple

from patchq.git.store import Store
from patchq.git.trees import file_at, graft, obstacle
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change, FileChange
from patchq.merge.lines import merge_adjacent
from patchq.merge.markers import Marked, Region, parse_marked
from patchq.merge.texts import Versions, merge_texts
from patchq.model.objects import Entry, TreeId
from patchq.model.verdicts import ConflictKind


class FileConflict(NamedTuple):
    file: FileChange
    kind: ConflictKind
    ours: Entry | None  # what the tree has
    ours_path: str
    marked: Marked = ()  # empty when markers can't show the conflict
    is_duplicate: bool = False  # git merges it cleanly, but the result defines something twice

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
    tree: TreeId  # with the files that merged cleanly
    conflicts: tuple[FileConflict, ...]


def merge_change(
    blobs: BlobCache,
    change: Change,
    tree: str,
    *,
    join_adjacent: bool = False,
) -> Merge:
    store = blobs.store
    places = [(file, path_in(store, tree, file.old_path, file.path)) for file in change]
    found = [(file, path, file_at(store, tree, path)) for file, path in places]
    versions = (_text_versions(blobs, file, ours) for file, _, ours in found)
    merge_texts(blobs, filter(None, versions))
    conflicts = []
    removed: dict[str, Entry | None] = {}
    written: list[tuple[FileChange, Entry]] = []
    for file, ours_path, ours in found:
        merged = _merge_file(blobs, file, ours, ours_path, join_adjacent)
        if isinstance(merged, Entry) and ours_path != file.path:
            # The content has merged, so only the name may be left to decide.
            is_contested = file.renamed_twice or file_at(store, tree, file.path)
            contest = FileConflict(file._replace(new=merged), ConflictKind.RENAMED_TWICE, ours, ours_path)
            merged = contest if is_contested else merged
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


def path_in(store: Store, tree: str, old_path: str, path: str) -> str:
    """Gives the name under which a tree has a file that a change may rename."""
    return old_path if file_at(store, tree, old_path) else path


def unpaired(blobs: BlobCache, file: FileChange, tree: str) -> Change:
    """Takes a rename onto a name that the tree has too for a deletion and an addition."""
    if file.old_path == file.path or not all(
        file_at(blobs.store, tree, path) for path in (file.old_path, file.path)
    ):
        return (file,)
    return FileChange(file.old_path, file.old_path, file.old, None), FileChange(
        file.path, file.path, None, file.new
    )


def _text_versions(blobs: BlobCache, file: FileChange, ours: Entry | None) -> Versions | None:
    """Gives a file's three blobs, if they are texts that both sides changed in their own ways."""
    if not (ours and file.new) or len({file.old and file.old.id, ours.id, file.new.id}) < 3:
        return None
    is_text = all(blobs.is_text(side) for side in (file.old, ours, file.new) if side)
    return (file.old_blob, ours.id, file.new.id) if is_text else None


def _merge_file(
    blobs: BlobCache, file: FileChange, ours: Entry | None, ours_path: str, join_adjacent: bool
) -> Entry | FileConflict | None:
    base, theirs = file.old, file.new
    deletes_moved_file = ours and theirs is None and file.renamed_twice
    if ours in (base, theirs) and not deletes_moved_file:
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
    if not (versions := _text_versions(blobs, file, ours)):
        return FileConflict(file, ConflictKind.BINARY, ours, ours_path)
    merged, clean = blobs.merges[versions]
    if clean:
        return Entry(mode, merged)
    if join_adjacent and (joined := merge_adjacent(blobs, versions)) is not None:
        return Entry(mode, blobs.store.write("blob", joined))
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
