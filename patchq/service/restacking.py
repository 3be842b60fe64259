"""Stacks a series again on its own base, and writes what that changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from patchq.merge.change import paths_of
from patchq.merge.trees import Merge
from patchq.model.errors import ActionNeeded
from patchq.model.series import PatchEntry, Series
from patchq.patch.writer import stored_patch
from patchq.stack.needs import builds_on, culprits
from patchq.stack.rewriting import diffs_to_store
from patchq.stack.stack import Layer, Stack, in_stage_order


def restack(loaded: Stack, layers: Sequence[Layer], doing: str) -> Stack:
    """Stacks layers again on the same base, after a change of order, keys or membership."""
    stack = Stack(loaded.blueprint)
    staying = {layer.name for layer in layers}
    leaving = [layer for layer in loaded.layers if layer.name not in staying]
    for layer in in_stage_order(layers, stack.ground.project):
        merge_or_refuse(loaded, stack, layer, doing, leaving)
    return stack


def merge_or_refuse(old: Stack, new: Stack, layer: Layer, doing: str, leaving: Sequence[Layer] = ()) -> None:
    merged = new.merge(layer, may_shrink=_only_undid(new, layer, leaving))
    if isinstance(merged, Merge) or not merged.change:
        raise _cannot_restack(old, new, layer, merged if isinstance(merged, Merge) else None, doing)


def _only_undid(stack: Stack, layer: Layer, leaving: Sequence[Layer]) -> bool:
    """Says whether a hunk may vanish because it took back part of a patch that is being dropped."""
    if not any(builds_on(stack.texts, layer, gone) for gone in leaving):
        return False
    paths = paths_of(layer.change)
    return not any(other.entry.is_restricted and paths & paths_of(other.change) for other in stack.layers)


def _cannot_restack(old: Stack, new: Stack, layer: Layer, failed: Merge | None, doing: str) -> ActionNeeded:
    names = [other.name for other in old.layers]
    was_below = set(names[: names.index(layer.name)] if layer.name in names else names)
    changed = was_below ^ {other.name for other in new.layers if other.name != layer.name}
    suspects = [other for other in old.layers if other.name in changed] or old.layers
    if failed is None:
        cause = "would be left with nothing to do"
    elif not failed.conflicts:
        cause = "would lose a hunk, or move a submodule's pointer after that submodule's patches"
    else:
        found = culprits(old.texts, layer, failed, (one for one in suspects if one.name != layer.name))
        shared = f", whose lines it shares with {', '.join(found)}" if found else ""
        cause = f"would conflict in {failed.conflicts[0].file.path}{shared}"
    return ActionNeeded(
        f"can't {doing}: {layer.name} {cause}",
        f"Nothing was changed. Name the patches together, or use `git rebase -i` in "
        f"`patchq checkout {old.ground.project.name} DIR`.",
    )


def files_for(stack: Stack) -> tuple[dict[str, PatchEntry], dict[str, bytes]]:
    """Gives each layer's entry by name, and by file name the patch files that are new or outdated."""
    diffs = diffs_to_store(stack)
    entries, files = {}, {}
    for layer in stack.layers:
        entry = layer.entry
        if layer.name in diffs:
            file = entry.file or f"{entry.name}.patch"
            entry = replace(entry, file=file, source=None)
            files[file] = stored_patch(layer.patch.text.message, diffs[layer.name])
        entries[layer.name] = entry
    return entries, files


def with_entries(series: Series, order: Sequence[PatchEntry], updated: Mapping[str, PatchEntry]) -> Series:
    return replace(series, patches=tuple(updated.get(entry.name, entry) for entry in order))


def add_in_stage(entries: list[PatchEntry], entry: PatchEntry, order: tuple[str, ...]) -> list[PatchEntry]:
    """Puts an entry after the last one whose stage isn't later."""
    place = len(entries)
    while place and order.index(entries[place - 1].stage) > order.index(entry.stage):
        place -= 1
    return [*entries[:place], entry, *entries[place:]]
