"""Stacks a series again on its own base, and decides which patch files need new text.

A file that still gives the right tree is left as it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from patchq.git.content import diff_trees
from patchq.git.store import Store
from patchq.git.trees import read_file
from patchq.merge.change import paths_of
from patchq.merge.trees import Merge
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded
from patchq.model.mail import PatchText
from patchq.model.series import PatchEntry, Series
from patchq.patch.apply import ambiguous_hunks
from patchq.patch.diff import split_files, strip_noise
from patchq.patch.writer import stored_patch
from patchq.series.applying import apply_text, fitted_diff
from patchq.series.needs import builds_on, culprits
from patchq.series.stack import AppliedPatch, Stack, in_stage_order


def restack(loaded: Stack, applied_patches: Sequence[AppliedPatch], doing: str) -> Stack:
    """Stacks patches again on the same base, after a change of order, keys or membership."""
    stack = Stack(loaded.inputs)
    staying = {applied.name for applied in applied_patches}
    leaving = [applied for applied in loaded.applied_patches if applied.name not in staying]
    for applied in in_stage_order(applied_patches, stack.base_tree.project):
        merge_or_refuse(loaded, stack, applied, doing, leaving)
    return stack


def merge_or_refuse(
    old: Stack, new: Stack, applied: AppliedPatch, doing: str, leaving: Sequence[AppliedPatch] = ()
) -> None:
    merged = new.merge(applied, may_shrink=_only_undid(new, applied, leaving))
    if isinstance(merged, Merge) or not merged.change:
        raise _cannot_restack(old, new, applied, merged if isinstance(merged, Merge) else None, doing)


def _only_undid(stack: Stack, applied: AppliedPatch, leaving: Sequence[AppliedPatch]) -> bool:
    """Says whether a hunk may disappear, because it only undid part of a patch that is being dropped."""
    if not any(builds_on(stack.blobs, applied, gone) for gone in leaving):
        return False
    paths = paths_of(applied.change)
    return not any(
        other.entry.is_restricted and paths & paths_of(other.change) for other in stack.applied_patches
    )


def _cannot_restack(
    old: Stack, new: Stack, applied: AppliedPatch, failed: Merge | None, doing: str
) -> ActionNeeded:
    names = [other.name for other in old.applied_patches]
    was_below = set(names[: names.index(applied.name)] if applied.name in names else names)
    changed = was_below ^ {other.name for other in new.applied_patches if other.name != applied.name}
    suspects = [other for other in old.applied_patches if other.name in changed] or old.applied_patches
    if failed is None:
        cause = "would be left with nothing to do"
    elif not failed.conflicts:
        cause = "would lose a hunk, or move a submodule's pointer after that submodule's patches"
    else:
        found = culprits(old.blobs, applied, failed, (one for one in suspects if one.name != applied.name))
        shared = f", whose lines it shares with {', '.join(found)}" if found else ""
        cause = f"would conflict in {failed.conflicts[0].file.path}{shared}"
    return ActionNeeded(
        f"can't {doing}: {applied.name} {cause}",
        "Nothing was changed. Name the patches together, or use `git rebase -i` in `$COMMAND`.",
        Command("checkout", old.base_tree.project.name, "DIR"),
    )


def files_for(stack: Stack) -> tuple[dict[str, PatchEntry], dict[str, bytes]]:
    """Returns each patch's entry by name, and the content of each patch file that must be written."""
    diffs = diffs_to_store(stack)
    entries, files = {}, {}
    for applied in stack.applied_patches:
        entry = applied.entry
        if applied.name in diffs:
            file = entry.file or f"{entry.name}.patch"
            entry = replace(entry, file=file, source=None)
            files[file] = stored_patch(applied.patch.text.message, diffs[applied.name])
        entries[applied.name] = entry
    return entries, files


def with_entries(series: Series, order: Sequence[PatchEntry], updated: Mapping[str, PatchEntry]) -> Series:
    return replace(series, patches=tuple(updated.get(entry.name, entry) for entry in order))


def add_in_stage(entries: list[PatchEntry], entry: PatchEntry, order: tuple[str, ...]) -> list[PatchEntry]:
    """Puts an entry after the last one whose stage isn't later."""
    place = len(entries)
    while place and order.index(entries[place - 1].stage) > order.index(entry.stage):
        place -= 1
    return [*entries[:place], entry, *entries[place:]]


_WIDER_CONTEXTS = (3, 12, 100, 1_000_000)


def text_still_fits(store: Store, applied: AppliedPatch) -> bool:
    """Says whether the patch's unchanged text still gives the patch's tree."""
    text, before = applied.patch.text, applied.before
    if (
        not paths_of(applied.change).issubset(applied.patch.paths)
        or apply_text(store, before, text) != applied.after
    ):
        return False
    # A hunk that has drifted and fits in two places lands right only by luck.
    return not ambiguous_hunks(fitted_diff(store, before, text), partial(read_file, store, before))


def fresh_diff(store: Store, applied: AppliedPatch, context: int = 3) -> bytes:
    return strip_noise(full_diff(store, applied, context))


def full_diff(store: Store, applied: AppliedPatch, context: int = 3) -> bytes:
    """Makes the patch's diff anew, with its `index` lines.

    Git calls any file with a NUL byte binary. If the patch has text hunks for such a file they stay text,
    because GNU patch can't apply a binary diff.
    """
    diff = diff_trees(store, applied.before, applied.after, context=context)
    if b"\nGIT binary patch\n" not in diff:
        return diff
    old_files = split_files(applied.patch.text.diff)
    text_paths = {file.path for file in old_files if file.text.startswith(b"@@", file.header_size)}
    files = split_files(diff)
    if not any(file.is_binary and file.path in text_paths for file in files):
        return diff
    as_text = split_files(diff_trees(store, applied.before, applied.after, context=context, as_text=True))
    both = zip(files, as_text, strict=True)
    return b"".join(text.text if file.path in text_paths else file.text for file, text in both)


def current_diff(store: Store, applied: AppliedPatch) -> bytes:
    if text_still_fits(store, applied):
        return fitted_diff(store, applied.before, applied.patch.text)
    return fresh_diff(store, applied)


def diffs_to_store(stack: Stack) -> dict[str, bytes]:
    """Returns a new diff for each patch that is new, or whose text would no longer load as this stack."""
    store = stack.store
    diffs = {}
    tops: dict[tuple[str, str], str] = {}
    for applied in stack.applied_patches:
        place = (applied.entry.submodule, applied.entry.stage)
        top = tops.get(place, applied.floor)
        if not applied.alternative:
            tops[place] = applied.after

        is_new = applied.patch.stored is None and applied.entry.source is None
        if (
            is_new
            or not text_still_fits(store, applied)
            or _also_fits_on_top(store, applied, applied.patch.text, top)
        ):
            for context in _WIDER_CONTEXTS:
                diffs[applied.name] = fresh_diff(store, applied, context)
                if not _also_fits_on_top(
                    store, applied, PatchText(applied.patch.text.message, diffs[applied.name]), top
                ):
                    break
    return diffs


def _also_fits_on_top(store: Store, applied: AppliedPatch, text: PatchText, top: str) -> bool:
    """Says whether an alternative's text also applies on top.

    It would then be loaded as an ordinary patch.
    """
    return applied.alternative and isinstance(apply_text(store, top, text), str)
