"""What is left of a patch once the part that landed is taken out."""

from collections.abc import Sequence

from patchq.judge.hunks import Aspect, Hunk
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change, FileChange
from patchq.merge.lines import merge_superset, splice
from patchq.merge.trees import Merge, merge_change
from patchq.model.objects import Entry, TreeId
from patchq.model.verdicts import ConflictKind


def without_landed(
    blobs: BlobCache, change: Change, failed: Merge, landed: Sequence[Hunk], onto: TreeId
) -> Merge | None:
    """Merges without the hunks that landed and then came to conflict, if that leaves no conflict."""
    if not failed.conflicts or not any(hunk.weight for hunk in landed):
        return None
    troubled = {conflict.file for conflict in failed.conflicts}
    rest = tuple(_starting_with(blobs, file, landed) if file in troubled else file for file in change)
    return _if_clean(merge_change(blobs, rest, onto), onto)


def _starting_with(blobs: BlobCache, file: FileChange, landed: Sequence[Hunk]) -> FileChange:
    """Moves the landed hunks into the file's starting point."""
    hunks = [hunk for hunk in landed if hunk.file == file]
    edits = [hunk.edit for hunk in hunks if hunk.aspect is Aspect.LINES]
    if file.new is None:
        return file
    mode = (file.old or file.new).mode
    if any(hunk.aspect is Aspect.CONTENT for hunk in hunks):
        return file._replace(old=Entry(mode, file.new.id))
    if not edits:
        return file
    before, after = blobs.lines(file.old_blob), blobs.lines(file.new_blob)
    start = b"".join(splice(before, 0, len(before), [(edit, after) for edit in edits]))
    return file._replace(old=Entry(mode, blobs.store.write("blob", start)))


def local_additions(blobs: BlobCache, change: Change, failed: Merge, onto: TreeId) -> Merge | None:
    """Merges a backport whose hunks hold upstream's own lines and some more."""
    absorbed = {}
    for conflict in failed.conflicts:
        is_text = conflict.kind in (ConflictKind.CONTENT, ConflictKind.BOTH_ADDED)
        content = merge_superset(blobs, conflict.blob_ids) if is_text else None
        if content is None:
            return None
        merged = Entry(conflict.mode, blobs.store.write("blob", content))
        absorbed[conflict.file] = conflict.file._replace(old=conflict.ours, new=merged)
    return _if_clean(merge_change(blobs, tuple(absorbed.get(file, file) for file in change), onto), onto)


def _if_clean(merge: Merge, onto: TreeId) -> Merge | None:
    return None if merge.conflicts or merge.tree == onto else merge
