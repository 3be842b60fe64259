"""Applies a patch's text to a tree, never with fuzz."""

import hashlib
from functools import partial
from typing import NamedTuple

from patchq.git.content import apply_diff
from patchq.git.store import Store
from patchq.git.trees import file_at, graft, obstacle, read_file
from patchq.model.errors import BadInput
from patchq.model.mail import PatchText
from patchq.model.objects import Entry
from patchq.patch.apply import apply_exactly, explain_failure, whole_text
from patchq.patch.diff import split_files, touched_paths
from patchq.patch.line_ends import restore_line_ends
from patchq.upstream.cache import digest


class ApplyFailure(NamedTuple):
    why: str


def fitted_diff(store: Store, tree: str, text: PatchText) -> bytes:
    """Returns the diff with the line ends that it needs for this tree."""
    return restore_line_ends(text.diff, partial(read_file, store, tree)) if text.line_ends_lost else text.diff


def apply_text(store: Store, tree: str, text: PatchText) -> str | ApplyFailure:
    """Returns the patched tree. The blobs of the touched paths must be at hand."""
    try:
        diff = fitted_diff(store, tree, text)
    except BadInput as error:
        return ApplyFailure(f"{error.message}. {error.hint}")
    paths = touched_paths(diff)
    key = digest(hashlib.sha256(diff).digest(), [file_at(store, tree, path) for path in paths])
    if key not in store.applied:
        store.applied[key] = _apply_plain_edits(store, tree, diff) or apply_diff(store, tree, diff, paths)
    updates = store.applied[key]
    if isinstance(updates, str):
        return ApplyFailure(explain_failure(diff, partial(read_file, store, tree)) or updates)
    # Git saw the touched paths alone, so it couldn't notice a folder or a file in the way.
    cleared = graft(store, tree, {path: None for path, entry in updates.items() if entry is None})
    for path, entry in updates.items():
        if entry and (blocker := obstacle(store, cleared, path)):
            return ApplyFailure(f"it writes {path}, but {blocker} is in the way")
    return graft(store, cleared, {path: entry for path, entry in updates.items() if entry})


def _apply_plain_edits(store: Store, tree: str, diff: bytes) -> dict[str, Entry | None] | None:
    """Applies an ordinary diff without starting git. Returns None if git must decide."""
    files = split_files(diff)
    if not all(file.is_plain_edit or file.plain_mode for file in files):
        return None
    updates: dict[str, Entry | None] = {}
    for file in files:
        entry = file_at(store, tree, file.path)
        if file.path in updates or bool(entry) != bool(file.old_path) or (entry and not entry.is_regular):
            return None
        before = store.read(entry.id) if entry else b""
        content = whole_text(file) if file.plain_mode else apply_exactly(file, before)
        if content is None or (not file.new_path and content != before):
            return None
        mode = entry.mode if entry else file.plain_mode
        updates[file.path] = Entry(mode, store.write("blob", content)) if mode and file.new_path else None
    return updates
