"""Shows how an edit of a patch changes the patched source.

The old and the new form of the patch are both applied to the tree below the new one, and the results are
compared. So upstream's own changes don't appear.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from patchq.git.content import diff_trees
from patchq.git.trees import file_at, graft
from patchq.judge.outcome import Outcome
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change, FileChange, paths_of
from patchq.merge.lines import merge_adjacent
from patchq.merge.markers import Region
from patchq.merge.renames import Renames
from patchq.merge.summary import summarise
from patchq.merge.trees import FileConflict, merge_change
from patchq.model.arches import normal_arch
from patchq.model.objects import EMPTY_TREE, Entry
from patchq.model.review import Excerpt
from patchq.model.selection import normal_os
from patchq.model.series import PatchEntry
from patchq.model.verdicts import ConflictKind, Verdict
from patchq.review.texts import readable
from patchq.series.matching import essence
from patchq.series.stack import AppliedPatch, Stack

_MOST_COMPARED = 10_000  # pairs of lines


class SourceDifference(NamedTuple):
    excerpts: list[Excerpt]  # none when both forms do the same
    displaced: list[str]  # files where the same lines are changed, but away from where the old form conflicts


def compare_source(
    blobs: BlobCache, old: AppliedPatch, outcome: Outcome | None, new: AppliedPatch
) -> SourceDifference:
    """Compares the source that the two forms give.

    If the base changed, `outcome` is the old form's replay.
    """
    store = blobs.store
    change = _as_of_now(old, outcome, new)
    new.pin.upstream.need_files(new.before, paths_of(change))
    merge = merge_change(blobs, change, new.before)
    updates: dict[str, Entry | None] = {}
    homeless, displaced, collided = [], [], False
    current = {file.path: file for file in new.change}
    for conflict in merge.conflicts:
        file, now = conflict.file, current.get(conflict.file.path)
        entry = file_at(store, new.after, file.path)
        result = store.read(entry.id) if entry and conflict.marked else b""
        if now and _same_edit(blobs, file, now):  # only its context was in the way
            updates |= {now.old_path: None, now.path: now.new}
            if not _differs_in_regions_only(conflict, result):
                displaced.append(file.path)
        elif conflict.kind in (ConflictKind.CONTENT, ConflictKind.BOTH_ADDED) and conflict.marked:
            text, forced = _with_old_edits(blobs, conflict, result)
            updates |= {conflict.ours_path: None, file.path: Entry(conflict.mode, store.write("blob", text))}
            collided |= forced
        else:
            homeless.append(file)
    excerpts = []
    if (left := graft(store, merge.tree, updates)) != new.after:
        title = "The source as the old patch leaves it, and as the new one does"
        if collided:
            title += ". Lines that conflict are shown as the old patch wrote them"
        excerpts.append(Excerpt(title, readable(diff_trees(store, left, new.after, binary=False))))
    if homeless:
        before = graft(store, EMPTY_TREE, {file.old_path: file.old for file in homeless})
        after = graft(store, EMPTY_TREE, {file.path: file.new for file in homeless})
        title = "What the old patch did to files that have since been removed or replaced"
        excerpts.append(Excerpt(title, readable(diff_trees(store, before, after, binary=False))))
    return SourceDifference(excerpts, displaced)


def _as_of_now(old: AppliedPatch, outcome: Outcome | None, new: AppliedPatch) -> Change:
    """Returns the old patch's change without its landed parts, and with upstream's current paths."""
    if outcome is None:
        return old.change
    if outcome.carried:
        return outcome.carried.change
    if outcome.judgement.verdict is Verdict.UPSTREAMED:
        return ()
    return Renames(old.pin, old.floor, new.pin, new.floor, paths_of(old.change)).relocate(old.change)


def _same_edit(blobs: BlobCache, one: FileChange, other: FileChange) -> bool:
    def summary(file: FileChange) -> object:
        if not (file.old and file.new):
            return bool(file.old), file.new
        mode, removed, added = summarise(blobs, file.old, file.new)
        return mode, file.old_path != file.path, essence(removed, added)

    return summary(one) == summary(other)


def _differs_in_regions_only(conflict: FileConflict, result: bytes) -> bool:
    parts = [b"" if isinstance(part, Region) else part for part in conflict.marked]
    position = 0
    for part in parts:
        if (position := result.find(part, position)) < 0:
            return False
        position += len(part)
    return not parts or (result.startswith(parts[0]) and result.endswith(parts[-1]))


def _with_old_edits(blobs: BlobCache, conflict: FileConflict, result: bytes) -> tuple[bytes, bool]:
    """Applies the old patch's edits to a conflicting file. Also says whether any edit had to be forced."""
    parts, forced = [], False
    for part in conflict.marked:
        if not isinstance(part, Region):
            parts.append(part)
            continue
        base, ours, theirs = (blobs.store.write("blob", text) for text in (part.base, part.ours, part.theirs))
        if conflict.kind is ConflictKind.BOTH_ADDED:
            parts.append(part.theirs)
            forced = True
        elif not part.base:  # both add lines at one place
            first = part.theirs + part.ours
            parts.append(first if first in result else part.ours + part.theirs)
        elif (joined := merge_adjacent(blobs, (base, ours, theirs))) is not None:
            parts.append(joined)
        else:
            parts.append(_forced(blobs, base, ours, theirs))
            forced = True
    return b"".join(parts), forced


def _forced(blobs: BlobCache, base: str, ours: str, theirs: str) -> bytes:
    """Applies the patch's edits to the most similar lines of `ours`, and leaves all other lines as they
    are.
    """
    was, now, patched = (blobs.lines(blob) for blob in (base, ours, theirs))
    slots = [[line] for line in (b"", *now)]  # the first is for what goes before every line
    free = dict(enumerate(now, 1))
    is_small = len(was) * len(now) <= _MOST_COMPARED

    def successor(line: bytes) -> int | None:
        close = get_close_matches(line, free.values(), 1) if is_small else [line]
        return next((place for place, text in free.items() if text in close), None)

    for edit in blobs.edits(base, theirs):
        replaced = []
        for line in was[edit.start : edit.end]:
            if place := successor(line):
                replaced.append(place)
                del free[place], slots[place][0]
        anchor = replaced[0] if replaced else (edit.start and successor(was[edit.start - 1])) or 0
        slots[anchor] += patched[edit.new_start : edit.new_end]
    return b"".join(line for slot in slots for line in slot)


def successors(stack: Stack, old: AppliedPatch, outcome: Outcome | None) -> list[str]:
    """Names the patches that now make all of a removed one's change, for every build that had it."""
    change = outcome.carried.change if outcome and outcome.carried else old.change
    paths = paths_of(change)
    near = [
        applied
        for applied in stack.applied_patches
        if applied.entry.submodule == old.entry.submodule
        and _covers(applied.entry, old.entry)
        and not paths.isdisjoint(paths_of(applied.change))
    ]
    if not near:
        return []
    view = Stack(stack.inputs)
    for applied in near:
        view.take(applied)
    view.fetch(old.entry.submodule, paths)
    top = view.trees[old.entry.submodule]
    merge = merge_change(stack.blobs, change, top, join_adjacent=True)
    return [applied.name for applied in near] if merge.tree == top and not merge.conflicts else []


def _covers(wide: PatchEntry, narrow: PatchEntry) -> bool:
    """Says whether every build that gets the patch `narrow` also gets `wide`."""

    def holds(ours: Iterable[str], theirs: Iterable[str]) -> bool:
        ours, theirs = set(ours), set(theirs)
        return not ours or (bool(theirs) and theirs <= ours)

    return holds(map(normal_arch, wide.arch), map(normal_arch, narrow.arch)) and holds(
        map(normal_os, wide.os), map(normal_os, narrow.os)
    )
