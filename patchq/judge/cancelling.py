"""Finds patches that a later one reverts, so that both can leave the series."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change, FileChange, change_between
from patchq.merge.trees import merge_change
from patchq.series.stack import AppliedPatch


def cancel_reverts(
    blobs: BlobCache, patches: Sequence[AppliedPatch], spared: Collection[str]
) -> tuple[list[AppliedPatch], dict[str, str]]:
    """Gives the other patches, restacked without the pairs, and maps each reverted patch to its revert.

    A subject counts for nothing: a pair cancels when the series gives the same tree without it.
    """
    files = {applied.name: applied.paths for applied in patches}
    counts = Counter(files.values())
    standing: list[AppliedPatch] = []
    by_effect: dict[object, str] = {}
    pairs = {}
    for applied in patches:
        if counts[files[applied.name]] > 1 and not applied.alternative and applied.name not in spared:
            inverse = tuple(
                FileChange(file.path, file.old_path, file.new, file.old) for file in applied.change
            )
            name = by_effect.pop((applied.builds, _net_effect(blobs, inverse)), None)
            place = next((at for at, one in enumerate(standing) if one.name == name), None) if name else None
            if name and (between := _without(blobs, standing[place:], applied)) is not None:
                standing[place:], pairs[name] = between, applied.name
                continue
            by_effect[applied.builds, _net_effect(blobs, applied.change)] = applied.name
        standing.append(applied)
    return standing, pairs


def _net_effect(blobs: BlobCache, change: Change) -> frozenset[object]:
    found: list[object] = []
    for file in change:
        if blobs.text_of(file.old) and blobs.text_of(file.new):
            removed, added = map(Counter, blobs.changed_lines(file.old_blob, file.new_blob))
            found.append(
                (file.path, frozenset((removed - added).items()), frozenset((added - removed).items()))
            )
        else:
            found.append((file.path, file.old, file.new))
    return frozenset(found)


def _without(
    blobs: BlobCache, patches: Sequence[AppliedPatch], revert: AppliedPatch
) -> list[AppliedPatch] | None:
    """Restacks the patches after the first, if they then give the tree that the revert gives."""
    first, restacked = patches[0], []
    tree = first.before
    for applied in patches[1:]:
        if applied.entry.submodule != first.entry.submodule or applied.alternative:
            if applied.alternative and applied.paths & first.paths:
                return None
            restacked.append(applied)
            continue
        merged = merge_change(blobs, applied.change, tree, join_adjacent=True)
        if merged.conflicts or merged.tree == tree:
            return None
        is_apart = applied.paths.isdisjoint(first.paths)
        change = applied.change if is_apart else change_between(blobs.store, tree, merged.tree)
        restacked.append(replace(applied, before=tree, after=merged.tree, change=change))
        tree = merged.tree
    return restacked if tree == revert.after else None
