"""How a new target and the patches with an `arch` or `os` key fit together."""

from dataclasses import replace

from patchq.merge.change import Change, change_between
from patchq.merge.trees import merge_change
from patchq.model.arches import arches_overlap
from patchq.model.errors import ActionNeeded
from patchq.model.selection import Selection
from patchq.series.restacking import restack
from patchq.series.stack import AppliedPatch, Stack


def is_for(stack: Stack, applied: AppliedPatch, arch: str) -> bool:
    return not applied.entry.arch or arches_overlap([arch], applied.entry.arch, stack.inputs.families)


def _view(stack: Stack, arch: str) -> Stack:
    return stack.view(Selection((arch,), (), stack.inputs.families))


def with_arch_added(stack: Stack, name: str, arch: str, sibling: str) -> Stack | None:
    """Adds `arch` to the key of the sibling's patch `name`. Returns None if its build would then fail."""
    patches = [
        one.with_entry(replace(one.entry, arch=(*one.entry.arch, arch))) if one.name == name else one
        for one in stack.applied_patches
    ]
    try:
        extended = restack(stack, patches, f"enable {arch}")
    except ActionNeeded:
        return None

    def left_out(candidate: Stack, target: str) -> set[str]:
        return {applied.name for applied, _ in _view(candidate, target).left_out}

    # Patches for two systems may clash for the sibling too, and that is no new fault.
    known = left_out(stack, arch) | left_out(stack, sibling)
    return extended if left_out(extended, arch) <= known else None


def stack_to_search(stack: Stack, arch: str) -> Stack:
    """Returns the whole stack, or only the patches for `arch` if one of them is an alternative."""
    alternatives = [one for one in stack.applied_patches if one.alternative and one.entry.arch]
    return _view(stack, arch) if any(is_for(stack, one, arch) for one in alternatives) else stack


def shares_lines(stack: Stack, applied: AppliedPatch, edit: Change, tree: str, arch: str) -> bool:
    """Says whether an edit of `tree` merges only with this patch, or only without it."""

    def fits(onto: str) -> bool:
        return not merge_change(stack.blobs, edit, onto, join_adjacent=True).conflicts

    in_tree = {one.name for one in stack_to_search(stack, arch).applied_patches if not one.alternative}
    if applied.name not in in_tree:
        return is_for(stack, applied, arch) and not fits(applied.after)
    if fits(applied.after):
        return not fits(applied.before)
    # A later patch changed these lines, so this one is taken out of the whole tree.
    reverse = change_between(stack.store, applied.after, applied.before)
    without = merge_change(stack.blobs, reverse, tree, join_adjacent=True)
    return bool(without.conflicts) or not fits(without.tree)
