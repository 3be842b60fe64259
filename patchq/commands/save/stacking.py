"""Stacks a checkout's patches together with those that its --arch and --os left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from patchq.commands.save.reading import CommitEdit
from patchq.git.content import diff_trees
from patchq.git.trees import file_at, graft
from patchq.merge.change import change_between
from patchq.merge.trees import Merge
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded
from patchq.model.mail import PatchText
from patchq.model.objects import TreeId
from patchq.model.selection import Selection
from patchq.model.series import PatchEntry
from patchq.series.loading import Loaded
from patchq.series.needs import culprits
from patchq.series.restacking import add_in_stage
from patchq.series.stack import AppliedPatch, Patch, Stack, StackInputs


@dataclass(frozen=True)
class SavedPatch:
    """A commit of the checkout, and the patch that it becomes."""

    edit: CommitEdit
    patch: Patch
    is_edited: bool  # it changes other lines than before, or is new

    @property
    def name(self) -> str:
        return self.patch.entry.name


def _place(entry: PatchEntry) -> tuple[str, str]:
    return entry.submodule, entry.stage


def merged_order(loaded: Loaded, saved: Sequence[SavedPatch], outside: set[str]) -> list[PatchEntry]:
    """Orders the whole series. The patches in `outside` aren't in the checkout, and keep their positions."""
    entries = [one.patch.entry for one in saved]
    old = {entry.name: _place(entry) for entry in loaded.series.patches}
    staying = [entry for entry in entries if old.get(entry.name) == _place(entry)]
    names = {entry.name for entry in staying}
    order = []
    for entry in loaded.series.patches:
        if entry.name in outside:
            order.append(entry)
        elif entry.name in names:
            order.append(next(one for one in staying if _place(one) == _place(entry)))
            staying.remove(order[-1])
    for index, entry in enumerate(entries):
        if entry.name not in names:
            later = (one for one in entries[index:] if one.name in names and _place(one) == _place(entry))
            if following := next(later, None):
                order.insert(order.index(following), entry)
            else:
                order = add_in_stage(order, entry, loaded.project.stage_order)
    return order


def _after_former_predecessors(
    loaded: Loaded, order: list[PatchEntry], outside: set[str]
) -> list[PatchEntry]:
    """Moves each left-out patch after all the patches that it used to follow, as it may build on one."""
    order, earlier = list(order), set[str]()
    for entry in loaded.series.patches:
        if entry.name in outside:
            before = [
                i for i, one in enumerate(order) if one.name in earlier and _place(one) == _place(entry)
            ]
            if before and before[-1] > order.index(entry):
                order.remove(entry)
                order.insert(before[-1], entry)
        earlier.add(entry.name)
    return order


def stack_inputs_for(loaded: Loaded, saved: Sequence[SavedPatch], outside: set[str]) -> StackInputs:
    """Gives a stack the edited patches, so that generators see the submodules and files that they touch."""
    patches = [patch for patch in loaded.patches if patch.entry.name in outside]
    for one in saved:
        diff = diff_trees(loaded.stack.store, one.edit.before, one.edit.after)
        patches.append(Patch(one.patch.entry, PatchText(one.patch.text.message, diff)))
    return loaded.stack.inputs._replace(patches=patches)


def stack_commits(inputs: StackInputs, saved: Sequence[SavedPatch], order: Sequence[PatchEntry]) -> Stack:
    """Stacks the checkout's patches alone, on what the generators really write."""
    stack, by_name = Stack(inputs), {one.name: one for one in saved}
    for one in (by_name[entry.name] for entry in _by_stage(stack, order) if entry.name in by_name):
        edit, top = one.edit, stack.reach(one.patch.entry)
        # If the user adds an ignored generated file, only their edits to it belong in the patch.
        added = {
            made.path: file_at(stack.store, top, made.path)
            for stage in stack.generated.values()
            for made in stage
            if made.ignored
            and made.repository == edit.repository
            and file_at(stack.store, edit.after, made.path)
            and not file_at(stack.store, edit.before, made.path)
        }
        before = graft(stack.store, edit.before, added)
        change = change_between(stack.store, before, edit.after)
        pin, floor = stack.pins[edit.repository], stack.floor(edit.repository)
        stack.take(AppliedPatch(one.patch, pin, floor, before, TreeId(edit.after), change))
        if stack.left_out:
            raise ActionNeeded(
                f"{edit.label} conflicts in {stack.left_out[0][1].conflicts[0].file.path} with what the "
                "generator writes after your edits",
                "Nothing was changed. In `git rebase -i`, stop at the generator's commit, reset its files, "
                "run the generator again and amend it.",
            )
    return stack


def _by_stage(stack: Stack, order: Sequence[PatchEntry]) -> list[PatchEntry]:
    return sorted(order, key=lambda entry: stack.base_tree.project.stage_order.index(entry.stage))


def with_the_rest(
    loaded: Loaded,
    edited: Stack,
    saved: Sequence[SavedPatch],
    order: list[PatchEntry],
    selection: Selection,
    alternatives: bool,
) -> tuple[Stack, list[PatchEntry]]:
    """Adds the left-out patches. Gives a stack and an order in which `selection` still gives `edited`."""
    refusals = []
    for entries, applied_patches in _candidates(loaded, edited, saved, order):
        try:
            stack = _stack(loaded, edited, _by_stage(edited, entries), applied_patches, alternatives)
        except ActionNeeded as refusal:
            refusals.append(refusal)
            continue
        view = stack.view(selection)
        if not view.left_out and _results(view) == _results(edited):
            return stack, entries
    raise next(iter(refusals), None) or ActionNeeded(
        f"your edits mix with patches outside {selection}, which would then give another tree",
        "Nothing was changed. Make these edits in a checkout with no --arch or --os.",
    )


def _results(stack: Stack) -> dict[str, str]:
    return {applied.name: applied.after for applied in stack.applied_patches}


def _candidates(
    loaded: Loaded, edited: Stack, saved: Sequence[SavedPatch], order: list[PatchEntry]
) -> Iterator[tuple[list[PatchEntry], dict[str, AppliedPatch]]]:
    """Yields orders and forms to try. An unedited patch comes first as it is stored, since that form fits."""
    old = {applied.name: applied for applied in loaded.stack.applied_patches}
    outside = {entry.name for entry in order} - {one.name for one in saved}
    fresh = old | {
        applied.name: replace(applied, alternative=applied.name in old and old[applied.name].alternative)
        for applied in edited.applied_patches
    }
    stored = fresh | {one.name: replace(old[one.name], patch=one.patch) for one in saved if not one.is_edited}
    for entries in (order, _after_former_predecessors(loaded, order, outside)):
        yield entries, stored
        yield entries, fresh


def _stack(
    loaded: Loaded,
    edited: Stack,
    order: Sequence[PatchEntry],
    applied_patches: Mapping[str, AppliedPatch],
    alternatives: bool,
) -> Stack:
    stack, inside = Stack(edited.inputs), {applied.name for applied in edited.applied_patches}
    allowed = {
        applied.name for applied in loaded.stack.applied_patches if applied.alternative or not applied.change
    }
    for applied in (applied_patches[entry.name] for entry in order):
        merged = stack.merge(applied, may_shrink=not applied.change)
        if isinstance(merged, Merge) and not merged.conflicts:
            raise ActionNeeded(
                f"{applied.name} would lose a hunk that another patch has, or strand a submodule's patches",
                "Nothing was changed. Take the repeated edit out, or move the pointer in an earlier commit.",
            )
        if isinstance(merged, Merge):
            across = [
                one for one in applied_patches.values() if (one.name in inside) != (applied.name in inside)
            ]
            names = ", ".join(culprits(stack.blobs, applied, merged, across))
            raise ActionNeeded(
                f"{applied.name} would conflict{f' with {names}' if names else ''} in "
                f"{merged.conflicts[0].file.path}, and the checkout has only one side of that",
                "Nothing was changed. Make this edit in a checkout whose --arch and --os select both.",
            )
        if applied.name in allowed:
            continue
        if not merged.change:
            raise ActionNeeded(
                f"{applied.name} would be left with nothing to do",
                "Nothing was changed. Take the repeated edit out, or `$COMMAND` the patch that has it.",
                Command("drop"),
            )
        if merged.alternative and not alternatives:
            raise ActionNeeded(
                f"{applied.name} would conflict with a patch for another arch or OS",
                "Nothing was changed. If the two are never built together, pass --alternatives.",
            )
    return stack
