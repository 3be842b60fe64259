"""What becomes of a submodule's patches when the submodule moves or goes."""

from dataclasses import replace

from patchq.git.trees import nest
from patchq.judge.outcome import judgement_of
from patchq.merge.change import change_between
from patchq.model.verdicts import Conflict, ConflictKind, Judgement, Verdict
from patchq.series.stack import AppliedPatch
from patchq.upstream.base_tree import Pin


def in_monorepo(applied: AppliedPatch, subdir: str) -> AppliedPatch:
    """A submodule's path follows the project into a monorepo."""
    if not applied.entry.submodule or not subdir or applied.entry.submodule.startswith(subdir + "/"):
        return applied
    return applied.with_entry(replace(applied.entry, submodule=f"{subdir}/{applied.entry.submodule}"))


def vendored(applied: AppliedPatch, parent: str, pin: Pin) -> AppliedPatch:
    """Restates a submodule's patch as one to the same files inside the parent."""
    store, folder = pin.upstream.store, applied.entry.submodule.removeprefix(parent).lstrip("/")
    floor, before, after = (
        nest(store, tree, folder) for tree in (applied.floor, applied.before, applied.after)
    )
    patch = applied.patch.with_entry(replace(applied.entry, submodule=parent))
    return AppliedPatch(
        patch, pin, floor, before, after, change_between(store, before, after), applied.alternative
    )


def submodule_gone(applied: AppliedPatch, *, is_vendored: bool) -> Judgement:
    path = applied.entry.submodule
    reason = f"upstream removed the submodule {path}"
    if is_vendored:
        reason = f"upstream vendored the submodule {path}; --keep ports the patch to those files"
    conflict = Conflict(path, ConflictKind.SUBMODULE_GONE)
    return replace(judgement_of(applied, Verdict.CONFLICT, reason), conflicts=(conflict,))
