"""A whole resolution as a file that can be reviewed, committed and suggested again.

The file is a git diff from upstream's side to the resolved one, under a header that lists the files.
"""

import hashlib
import json
import re
from collections.abc import Sequence

from patchq.git.content import diff_trees
from patchq.git.store import Store
from patchq.git.trees import file_at, graft
from patchq.judge.decisions import Content, Move, Resolution, ResolvedFile
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change
from patchq.merge.markers import Region
from patchq.merge.trees import FileConflict
from patchq.model.mail import PatchText
from patchq.model.objects import EMPTY_TREE, Entry, TreeId
from patchq.model.verdicts import ConflictKind
from patchq.series.applying import apply_text
from patchq.series.stack import Patch
from patchq.upstream.base import Upstream

_HEADER = re.compile(rb"^(Settles|Follows): (\[.*\])$", re.MULTILINE)


def memory_key(blobs: BlobCache, change: Change, conflicts: Sequence[FileConflict]) -> str:
    """Gives a digest of a patch's changed lines and its conflicts. Its name and its context don't count."""
    facts: list[object] = []
    for file in change:
        is_text = all(blobs.is_text(side) for side in (file.old, file.new) if side)
        facts += [file.path, blobs.changed_lines(file.old_blob, file.new_blob) if is_text else file.new_blob]
    for conflict in conflicts:
        regions = [part.key for part in conflict.marked if isinstance(part, Region)]
        whole = conflict.ours.id if conflict.ours else None
        is_by_line = regions and conflict.kind is ConflictKind.CONTENT
        facts += [conflict.file.path, str(conflict.kind), regions if is_by_line else whole]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def write_resolution(store: Store, name: str, resolution: Resolution) -> bytes:
    change = resolution.change(store)
    before = {file.old_path: file.old for file in change if file.old}
    after = {file.path: file.new for file in change if file.new}
    lines = [f"How the conflicts of the patch {name} were resolved.", ""]
    for path, file in resolution.files.items():
        old = before.get(file.old_path)
        lines.append("Settles: " + json.dumps([path, file.old_path, *(old or ())]))
    lines += ["Follows: " + json.dumps(move) for move in resolution.moves]
    diff = diff_trees(store, graft(store, EMPTY_TREE, before), graft(store, EMPTY_TREE, after))
    return "\n".join([*lines, "", ""]).encode() + diff


def read_resolution(upstream: Upstream, saved: bytes, patch: Patch, onto: TreeId) -> Resolution | None:
    """Gives None for a file that is damaged or no longer fits."""
    store = upstream.store
    header, start, rest = saved.partition(b"\ndiff --git ")
    try:
        fields = [(key, json.loads(value)) for key, value in _HEADER.findall(header)]
        moves = tuple(Move(*value) for key, value in fields if key == b"Follows")
        listed = [value for key, value in fields if key == b"Settles"]
        sources = {path: old_path for path, old_path, *_ in listed}
        upstream.need_files(onto, sources.values())
        # With the blob that was resolved, later upstream changes can be merged. Else the diff must apply.
        before = {
            old_path: Entry(*old) if store.has(old[1]) else file_at(store, onto, old_path)
            for _, old_path, *old in listed
            if old
        }
        tree = graft(store, EMPTY_TREE, before)
    except (ValueError, TypeError, AttributeError, IndexError):
        return None
    after = apply_text(store, tree, PatchText(patch.text.message, start[1:] + rest)) if start else tree
    if not isinstance(after, str) or not sources:
        return None
    files = {
        path: ResolvedFile(
            old_path, Content.of(store, before.get(old_path)), Content.of(store, file_at(store, after, path))
        )
        for path, old_path in sources.items()
    }
    return Resolution("", files, moves)
