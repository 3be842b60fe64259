"""Applies a patch's text to a tree, never with fuzz."""

from dataclasses import dataclass
from functools import partial

from patchq.git.content import apply_diff
from patchq.git.store import Store
from patchq.git.trees import file_at, graft, obstacle, read_file
from patchq.model.errors import BadInput
from patchq.model.mail import PatchText
from patchq.model.objects import Entry
from patchq.patch.diff import split_files, touched_paths
from patchq.patch.hunks import apply_exactly, explain_failure, restore_line_ends


@dataclass(frozen=True)
class ApplyFailure:
    why: str


def fitted_diff(store: Store, tree: str, text: PatchText) -> bytes:
    return restore_line_ends(text.diff, partial(read_file, store, tree)) if text.line_ends_lost else text.diff


def apply_text(store: Store, tree: str, text: PatchText) -> str | ApplyFailure:
    """Gives the patched tree. The blobs of the touched paths must be at hand."""
    try:
        diff = fitted_diff(store, tree, text)
    except BadInput as error:
        return ApplyFailure(f"{error.message}. {error.hint}")
    paths = touched_paths(diff)
    key = (diff, *(file_at(store, tree, path) for path in paths))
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
    """Spares three git processes for the usual patch. None leaves the decision to git."""
    files = split_files(diff)
    if not all(file.is_plain_edit for file in files):
        return None
    updates: dict[str, Entry | None] = {}
    for file in files:
        path = file.new_path or ""
        entry = file_at(store, tree, path)
        if entry is None or not entry.is_regular or path in updates:
            return None
        content = apply_exactly(file, store.read(entry.id))
        if content is None:
            return None
        updates[path] = Entry(entry.mode, store.write("blob", content))
    return updates
