"""What is left of a patch once the part that landed is taken out, as a merge or as a conflict."""

from collections.abc import Collection, Sequence

from patchq.git.trees import file_at
from patchq.judge.hunks import Aspect, Hunk
from patchq.judge.places import locate_in_own_function
from patchq.judge.proof import HunkHistory
from patchq.merge.blobs import BlobCache, Span
from patchq.merge.change import Change, FileChange
from patchq.merge.lines import merge_superset, splice
from patchq.merge.markers import Marked, Region
from patchq.merge.trees import FileConflict, Merge, merge_change, path_in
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
    """Applies the landed hunks to the old side of the change, so that only the other hunks remain."""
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


def conflict_for_a_person(
    blobs: BlobCache, file: FileChange, hunks: Sequence[HunkHistory], unsure: Collection[Hunk], onto: TreeId
) -> FileConflict:
    """Makes a conflict of a file that git merges cleanly, with markers where the `unsure` hunks belong."""
    path = path_in(blobs.store, onto, file.old_path, file.path)
    ours = file_at(blobs.store, onto, path)
    marked: Marked = ()
    sides = ours, file.old, file.new
    if file.new and all(blobs.is_text(side) for side in sides if side):
        if ours:
            open_hunks = [one.hunk for one in hunks if one.hunk in unsure or not one.is_landed]
            marked = _marked(blobs, open_hunks, unsure, path, ours)
        marked = marked or (Region(*(blobs.data(side.id) if side else b"" for side in sides)),)
    kind = ConflictKind.CONTENT if ours else ConflictKind.DELETED_UPSTREAM
    return FileConflict(file._replace(new=file.new or file.old), kind, ours, path, marked)


def _marked(
    blobs: BlobCache, hunks: Sequence[Hunk], unsure: Collection[Hunk], path: str, ours: Entry
) -> Marked:
    """Gives nothing if two hunks' places overlap, since no markers can show that."""
    lines = blobs.lines(ours.id)
    line_end = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    parts: dict[Span, bytes | Region] = {}
    for hunk in hunks:
        place = locate_in_own_function(blobs, hunk, path, ours)
        if place.window is None:
            continue
        (start, end), was, wanted = place.span, list(place.window.was), list(place.window.wanted)
        # The line on each side is one that all three texts have. Two places may share it.
        if start < end and was[:1] == wanted[:1] == [lines[start]]:
            start, was, wanted = start + 1, was[1:], wanted[1:]
        if start < end and was[-1:] == wanted[-1:] == [lines[end - 1]]:
            end, was, wanted = end - 1, was[:-1], wanted[:-1]
        region = Region(b"".join(lines[start:end]), b"".join(was), b"".join(wanted), line_end)
        if hunk in unsure or region.ours != region.base:
            parts[start, end] = region
        else:
            parts.setdefault((start, end), region.theirs)
    marked: list[bytes | Region] = []
    position = 0
    for start, end in sorted(parts):
        if start < position:
            return ()
        marked += [b"".join(lines[position:start]), parts[start, end]]
        position = end
    return (*marked, b"".join(lines[position:])) if any(isinstance(part, Region) for part in marked) else ()
