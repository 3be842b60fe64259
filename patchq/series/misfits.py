"""Finds where a patch that doesn't apply was made: on the series without some of the patches below it.

That happens when two people each add a patch, close to the other's, and git merges the workspace.
"""

from collections.abc import Sequence

from patchq.merge.change import change_between
from patchq.model.objects import TreeId
from patchq.series.applying import apply_text
from patchq.series.stack import AppliedPatch, Patch, Stack, StackInputs, in_stage_order
from patchq.upstream.base_tree import SubmoduleGone


def place_patches(inputs: StackInputs, patches: Sequence[Patch]) -> dict[str, AppliedPatch]:
    """Finds a tree to which each patch applies exactly. A patch that applies to none is left out."""
    stack, placed = Stack(inputs), {}
    branches: dict[str, TreeId] = {}  # by repository, the tree that the latest misfit and its followers give
    for patch in in_stage_order(patches, inputs.base_tree.project):
        repository, outcome = patch.entry.submodule, stack.apply(patch)
        branch = [branches[repository]] if repository in branches else []
        if isinstance(outcome, AppliedPatch):
            placed[patch.entry.name] = outcome
            if branch and isinstance(after := apply_text(stack.store, branch[0], patch.text), str):
                branches[repository] = TreeId(after)
        elif found := _on_an_earlier_tree(stack, patch, branch):
            placed[patch.entry.name], branches[repository] = found, found.after
            stack.take(found)
    return placed


def _on_an_earlier_tree(stack: Stack, patch: Patch, branch: Sequence[TreeId]) -> AppliedPatch | None:
    entry = patch.entry
    try:
        pin = stack.open(entry.submodule)
    except SubmoduleGone:
        return None
    peers = [
        one.before
        for one in reversed(stack.applied_patches)
        if (one.entry.submodule, one.entry.stage) == (entry.submodule, entry.stage)
    ]
    for before in dict.fromkeys([*branch, *peers]):
        if isinstance(after := apply_text(stack.store, before, patch.text), str):
            change = change_between(stack.store, before, after)
            return AppliedPatch(patch, pin, stack.floor(entry.submodule), before, TreeId(after), change)
    return None
