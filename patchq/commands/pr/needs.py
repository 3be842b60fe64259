"""Takes patches out of a series, together with the earlier ones that they can't do without."""

from collections.abc import Collection, Sequence

from patchq.merge.change import paths_of
from patchq.model.errors import ActionNeeded
from patchq.series.needs import builds_on, culprits
from patchq.series.stack import AppliedPatch, Stack, StackInputs


def related(applied_patches: Sequence[AppliedPatch], named: Collection[str]) -> list[AppliedPatch]:
    """Gives the named patches, and the earlier ones that a chain of shared files links to them."""
    found: list[AppliedPatch] = []
    files: set[tuple[str, str]] = set()
    for applied in reversed(applied_patches):
        own = {(applied.entry.submodule, path) for path in paths_of(applied.change)}
        if applied.name in named or own & files:
            found.insert(0, applied)
            files |= own
    return found


def take_out(
    inputs: StackInputs,
    applied_patches: Sequence[AppliedPatch],
    named: Collection[str],
    landed: Collection[str],
) -> list[AppliedPatch]:
    """Restacks the named patches on the bare base, with those that they need and those that have landed.

    The landed ones come along so that the others meet upstream's tip with the context that it has.
    """
    wanted = set(named)
    # A patch that undoes an earlier one's lines merges without it, but loses that hunk.
    for applied in reversed(applied_patches):
        if applied.name in wanted and applied.name not in landed:
            below = _below(inputs, applied_patches, applied)
            wanted.update(o.name for o in below if builds_on(inputs.blobs, applied, o, strictly=True))
    while True:
        stack = Stack(inputs)
        for applied in applied_patches:
            if applied.name in wanted or applied.name in landed:
                stack.take(applied)
        failed = next(((applied, merge) for applied, merge in stack.left_out if applied.name in wanted), None)
        if failed is None:
            return stack.applied_patches
        applied, merge = failed
        taken = {other.name for other in stack.applied_patches}
        absent = [
            other for other in _below(inputs, applied_patches, applied) if other.name not in wanted | taken
        ]
        needed = culprits(inputs.blobs, applied, merge, absent)
        if not needed:
            rivals = ", ".join(culprits(inputs.blobs, applied, merge, stack.applied_patches)) or "the base"
            raise ActionNeeded(
                f"{applied.name} conflicts with {rivals} in {merge.conflicts[0].file.path}",
                "Send them separately, or edit them into one patch.",
            )
        wanted.update(needed)


def _below(
    inputs: StackInputs, applied_patches: Sequence[AppliedPatch], applied: AppliedPatch
) -> list[AppliedPatch]:
    """Gives the patches that are in the tree which `patch` sits on."""
    return [
        other
        for other in applied_patches[: applied_patches.index(applied)]
        if applied.sits_on(other, inputs.families)
    ]
