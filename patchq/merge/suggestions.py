"""Offers a resolution for a conflict. Nothing here is applied until a person accepts it."""

from collections.abc import Mapping
from typing import NamedTuple

from patchq.git.content import line_edits
from patchq.merge.blobs import BlobCache, readable, split_lines
from patchq.merge.lines import merge_adjacent, merge_superset
from patchq.merge.markers import recall_resolution
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import ConflictKind


class Suggestion(NamedTuple):
    content: bytes
    why: str


def suggest(blobs: BlobCache, conflict: FileConflict, remembered: Mapping[str, bytes]) -> Suggestion | None:
    if not conflict.marked:
        return None
    if (content := recall_resolution(conflict.marked, remembered)) is not None:
        return Suggestion(content, "resolved this way before")
    if conflict.kind not in (ConflictKind.CONTENT, ConflictKind.BOTH_ADDED):
        return None
    if (content := merge_superset(blobs, conflict.blob_ids)) is not None:
        return Suggestion(content, "upstream's lines, and the ones that the patch adds to them")
    woven = merge_adjacent(blobs, conflict.blob_ids, within_lines=True) if conflict.file.old else None
    return Suggestion(*woven) if woven else None


def suggested_diff(blobs: BlobCache, conflict: FileConflict, suggestion: Suggestion) -> str:
    """Shows what the patch would then do to upstream's file."""
    ours = blobs.store.read(conflict.ours.id) if conflict.ours else b""
    before, after = split_lines(ours), split_lines(suggestion.content)
    shown = []
    for edit in line_edits(ours, suggestion.content):
        shown += [b"@@ line %d @@" % (edit.start + 1)]
        shown += [b"-" + line for line in before[edit.start : edit.end]]
        shown += [b"+" + line for line in after[edit.new_start : edit.new_end]]
    return readable(shown)
