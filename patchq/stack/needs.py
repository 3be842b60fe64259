"""Which earlier patches a patch builds on."""

from collections.abc import Iterable, Sequence

from patchq.merge.blobs import BlobCache, Span, follow_span, overlaps, touches
from patchq.merge.change import FileChange
from patchq.merge.trees import Merge
from patchq.stack.stack import AppliedPatch


def footprint(blobs: BlobCache, earlier: AppliedPatch, file: FileChange) -> list[Span] | None:
    """Finds an earlier patch's lines in the text that `file` starts from. None stands for the whole file."""
    for written in earlier.change:
        if file.old_path in (written.path, written.old_path):
            sides = (written.old, written.new, file.old)
            if written.path != written.old_path or not all(side and blobs.is_text(side) for side in sides):
                return None
            since = blobs.edits(written.new_blob, file.old_blob)
            return [follow_span(since, edit[2:]) for edit in blobs.edits(written.old_blob, written.new_blob)]
    return []


def spans_of(blobs: BlobCache, file: FileChange) -> list[Span] | None:
    if not all(side and blobs.is_text(side) for side in (file.old, file.new)):
        return None
    return [edit[:2] for edit in blobs.edits(file.old_blob, file.new_blob)]


def meet(first: Sequence[Span] | None, second: Sequence[Span] | None, *, strictly: bool = False) -> bool:
    if first == [] or second == []:
        return False
    if first is None or second is None:
        return True
    return any((overlaps if strictly else touches)(one, other) for one in first for other in second)


def builds_on(
    blobs: BlobCache, applied: AppliedPatch, earlier: AppliedPatch, *, strictly: bool = False
) -> bool:
    """Says whether a patch changes an earlier one's lines or, unless `strictly`, lines next to them."""
    if applied.entry.submodule != earlier.entry.submodule:
        return False
    for file in applied.change:
        written = footprint(blobs, earlier, file)
        if written != [] and meet(written, spans_of(blobs, file), strictly=strictly):
            return True
    return False


def culprits(
    blobs: BlobCache, applied: AppliedPatch, failed: Merge, candidates: Iterable[AppliedPatch]
) -> list[str]:
    """Names the patches whose presence or absence made a merge fail."""
    files = [conflict.file for conflict in failed.conflicts]
    nearby = [other for other in candidates if other.entry.submodule == applied.entry.submodule]
    marks = [
        (other, footprint(blobs, other, file), spans_of(blobs, file)) for other in nearby for file in files
    ]
    for found in (
        [other for other, theirs, ours in marks if meet(theirs, ours, strictly=True)],
        [other for other, theirs, ours in marks if meet(theirs, ours)],
        [other for other, theirs, _ in marks if theirs != []],
    ):
        if found:
            return list(dict.fromkeys(other.name for other in found))
    return []
