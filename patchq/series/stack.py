"""A series as a stack of git trees, one for each patch.

Two patches for different arches may edit the same lines. The later one is then an "alternative": it applies
to the stack without the other patch, and isn't part of the top tree. A "view" is the stack with only the
patches for one arch and OS.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from patchq.git.trees import file_at, graft
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change, change_between, effect, paths_of
from patchq.merge.trees import Merge, merge_change
from patchq.model.arches import Families
from patchq.model.mail import PatchText
from patchq.model.objects import TreeId
from patchq.model.project import BASE_STAGE, Project
from patchq.model.selection import Selection
from patchq.model.series import PatchEntry
from patchq.patch.diff import touched_paths
from patchq.series.applying import ApplyFailure, apply_text
from patchq.upstream.base_tree import BaseTree, Pin, SubmoduleGone

if TYPE_CHECKING:
    from patchq.upstream.stages import Generated


@dataclass(frozen=True)
class Patch:
    entry: PatchEntry
    text: PatchText
    stored: bytes | None = None  # its file in the workspace, if it has one and nothing outdates it

    @cached_property
    def paths(self) -> list[str]:
        return touched_paths(self.text.diff)

    def with_entry(self, entry: PatchEntry) -> "Patch":
        return replace(self, entry=entry)


@dataclass(frozen=True)
class AppliedPatch:
    """A patch with the trees of its repository before and after it."""

    patch: Patch
    pin: Pin
    floor: TreeId  # the repository's tree when the patch's stage began
    before: TreeId
    after: TreeId
    change: Change
    alternative: bool = False
    provisional: bool = False  # it sits on a tree whose generator has not run

    @property
    def entry(self) -> PatchEntry:
        return self.patch.entry

    @property
    def name(self) -> str:
        return self.patch.entry.name

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(paths_of(self.change))

    @property
    def place(self) -> tuple[object, ...]:
        """Equal for patches that share a repository, a stage and a base."""
        return self.entry.submodule, self.entry.stage, self.pin, self.floor

    @property
    def builds(self) -> tuple[object, ...]:
        """Equal for two patches when every build that has one of them has the other too."""
        return self.entry.arch, self.entry.os, self.place

    def with_entry(self, entry: PatchEntry) -> "AppliedPatch":
        return replace(self, patch=self.patch.with_entry(entry))

    def sits_on(self, earlier: "AppliedPatch", families: Families) -> bool:
        """Says whether an earlier patch is part of the tree `before`."""
        if self.alternative:
            return Selection(self.entry.arch, self.entry.os, families).includes(earlier.entry)
        return not earlier.alternative


class StackInputs(NamedTuple):
    """What every stack of one series shares."""

    base_tree: BaseTree
    blobs: BlobCache
    families: Families
    generate: bool  # whether generators may run
    patches: Sequence[Patch]  # all of the series: generators see their submodules and keep their files


class Stack:
    def __init__(self, inputs: StackInputs) -> None:
        self.inputs = inputs
        self.base_tree, self.blobs, self.store = inputs.base_tree, inputs.blobs, inputs.base_tree.store
        self.applied_patches: list[AppliedPatch] = []
        self.left_out: list[tuple[AppliedPatch, Merge]] = []  # in a selection: the patches that don't merge
        self.stage = BASE_STAGE
        self.pins = {"": self.base_tree.root}
        self.trees = {"": self.base_tree.root.tree}
        self.floors = {BASE_STAGE: dict(self.trees)}  # for each stage that has begun, the trees it began with
        self.generated: dict[str, list[Generated]] = {}
        self._fetched: set[str] = set()
        self._views: dict[Selection, tuple[Stack, int]] = {}

    @property
    def provisional(self) -> bool:
        return self.stage != BASE_STAGE and not self.inputs.generate

    @property
    def tree(self) -> str | None:
        """Returns the final tree, or None if alternatives or a generator that hasn't run leave it unknown."""
        unknown = self.provisional or any(applied.alternative for applied in self.applied_patches)
        return None if unknown else self.trees[""]

    def open(self, repository: str) -> Pin:
        """Adds a submodule to the stack, at the commit that its parent points to now."""
        if repository not in self.pins:
            pin = self.pins[repository] = self.base_tree.pin(repository, self.trees)
            self.trees[repository] = pin.tree
            for floor in self.floors.values():
                floor[repository] = pin.tree
        return self.pins[repository]

    def floor(self, repository: str) -> TreeId:
        return self.floors[self.stage][repository]

    def enter(self, stage: str) -> None:
        """Runs the generators up to and including that of `stage`."""
        order = self.base_tree.project.stage_order
        for following in order[order.index(self.stage) + 1 : order.index(stage) + 1]:
            if self.inputs.generate:
                self._generate(following)
            self.stage = following
            self.floors[following] = dict(self.trees)

    def _generate(self, stage: str) -> None:
        from patchq.series.generated_line_ends import without_added_crs
        from patchq.upstream.stages import run_stage

        base_tree, patches = self.base_tree, self.inputs.patches
        listed = [f"{base_tree.subdir}/{path}".lstrip("/") for path in base_tree.project.submodules]
        for repository in sorted({*listed, *(patch.entry.submodule for patch in patches)}):
            try:
                self.open(repository)
            except SubmoduleGone as gone:
                if repository in listed:
                    base_tree.session.events.warn(f"{gone.message}, so stage {stage} runs without it")
        order = base_tree.project.stage_order
        later = order[order.index(stage) :]
        diffs = [(patch.entry.submodule, patch.text.diff) for patch in patches if patch.entry.stage in later]
        output = run_stage(base_tree, stage, self.trees, self.pins)
        self.generated[stage] = without_added_crs(self.store, self.trees, output, diffs, base_tree.subdir)
        # As with `git add -A`, an ignored file stays out of the tree, unless a patch needs it there.
        patched = {(patch.entry.submodule, path) for patch in patches for path in patch.paths}
        kept = [made for made in self.generated[stage] if not made.ignored or made[:2] in patched]
        for repository, tree in self.trees.items():
            updates = {made.path: made.entry for made in kept if made.repository == repository}
            self.trees[repository] = graft(self.store, tree, updates)

    def fetch(self, repository: str, paths: Iterable[str]) -> None:
        self.pins[repository].upstream.need_files(self.trees[repository], paths)

    def reach(self, entry: PatchEntry) -> TreeId:
        """Runs the stages and opens the submodule that a patch needs.

        Returns the tree that it would apply to.
        """
        self.enter(entry.stage)
        self.open(entry.submodule)
        return self.trees[entry.submodule]

    def push(self, patch: Patch, after: str, *, beside: str | None = None) -> AppliedPatch:
        """Adds a patch on top, or as an alternative that sits on the tree `beside`."""
        repository = patch.entry.submodule
        before = beside or self.trees[repository]
        change = change_between(self.store, before, after)
        pin, floor = self.pins[repository], self.floor(repository)
        self.applied_patches.append(
            AppliedPatch(
                patch, pin, floor, TreeId(before), TreeId(after), change, bool(beside), self.provisional
            )
        )
        if not beside:
            self.trees[repository] = TreeId(after)
        return self.applied_patches[-1]

    def push_from_view(self, patch: Patch, before: str, after: str) -> AppliedPatch:
        """Adds a patch that was made on its own view: on top if all of it fits there, or else as an
        alternative.
        """
        change = change_between(self.store, before, after)
        top = self.trees[patch.entry.submodule]
        merged = merge_change(self.blobs, change, top, join_adjacent=True)
        if self.is_whole(change, top, merged):
            return self.push(patch, merged.tree)
        return self.push(patch, after, beside=before)

    def is_whole(self, change: Change, onto: str, merged: Merge) -> bool:
        """Says whether a merge kept the whole change.

        A clean merge drops a hunk that the tree already has.
        """
        if merged.conflicts:
            return False
        if all(file_at(self.store, onto, file.old_path) == file.old for file in change):
            return True
        return effect(self.blobs, change_between(self.store, onto, merged.tree)) == effect(self.blobs, change)

    def _strands_submodule(self, patch: Patch) -> str | None:
        """Returns a patched submodule whose pointer this patch would move too late, after the stack opened
        it.
        """
        patched = (other.entry.submodule for other in self.inputs.patches)
        moved = {f"{patch.entry.submodule}/{path}".lstrip("/") for path in patch.paths} & self.pins.keys()
        return next(
            (path for path in moved if any(f"{one}/".startswith(f"{path}/") for one in patched)), None
        )

    def apply(self, patch: Patch) -> AppliedPatch | ApplyFailure:
        """Adds a patch from its text."""
        try:
            self.reach(patch.entry)
        except SubmoduleGone as gone:
            return ApplyFailure(gone.message)
        if submodule := self._strands_submodule(patch):
            return ApplyFailure(
                f"it moves the submodule {submodule}, so it must come before that one's patches and stages"
            )
        if (repository := patch.entry.submodule) not in self._fetched:
            self._fetched.add(repository)  # one batch serves the whole series
            peers = (other for other in self.inputs.patches if other.entry.submodule == repository)
            self.fetch(repository, {path for other in peers for path in other.paths})
        self.fetch(repository, patch.paths)
        after = apply_text(self.store, self.trees[patch.entry.submodule], patch.text)
        if isinstance(after, str):
            return self.push(patch, after)
        if before := self.own_tree(patch.entry):
            beside = apply_text(self.store, before, patch.text)
            if isinstance(beside, str):
                return self.push_from_view(patch, before, beside)
        return after

    def merge(self, applied: AppliedPatch, *, may_shrink: bool = False) -> AppliedPatch | Merge:
        """Adds a patch from another stack on the same base. Unless it `may_shrink`, all of it must remain.

        On failure it returns the `Merge`. If that has no conflicts, the patch would lose a hunk or move a
        submodule's pointer too late.
        """
        top = self.reach(applied.entry)
        if self._strands_submodule(applied.patch):
            return Merge(top, ())
        self.fetch(applied.entry.submodule, paths_of(applied.change))
        own = self.own_tree(applied.entry) if applied.alternative else None
        merged = merge_change(self.blobs, applied.change, own or top, join_adjacent=True)
        if (
            not own
            and not self.is_whole(applied.change, top, merged)
            and (own := self.own_tree(applied.entry))
        ):
            merged = merge_change(self.blobs, applied.change, own, join_adjacent=True)
        if merged.conflicts or not (may_shrink or self.is_whole(applied.change, own or top, merged)):
            return merged
        return (
            self.push_from_view(applied.patch, own, merged.tree)
            if own
            else self.push(applied.patch, merged.tree)
        )

    def own_tree(self, entry: PatchEntry) -> TreeId | None:
        """Returns the tree without the patches that this entry's builds skip, or None if that is the top
        tree.
        """
        selection = Selection(entry.arch, entry.os, self.inputs.families)
        if not entry.is_restricted or all(
            selection.includes(applied.entry) and not applied.alternative for applied in self.applied_patches
        ):
            return None
        tree = self.view(selection).reach(entry)
        return tree if tree != self.trees[entry.submodule] else None

    def view(self, selection: Selection) -> "Stack":
        """Returns a stack with only the selected patches. Those that don't merge are in its `left_out`."""
        view, seen = self._views.get(selection) or (Stack(self.inputs), 0)
        for applied in self.applied_patches[seen:]:
            if selection.includes(applied.entry):
                view.take(applied)
        self._views[selection] = view, len(self.applied_patches)
        return view

    def take(self, applied: AppliedPatch) -> None:
        """Merges a patch on top, or records it in `left_out`."""
        top = self.reach(applied.entry)
        self.fetch(applied.entry.submodule, paths_of(applied.change))
        merged = merge_change(self.blobs, applied.change, top, join_adjacent=True)
        if merged.conflicts:
            self.left_out.append((applied, merged))
        else:
            self.push(applied.patch, merged.tree)


Staged = TypeVar("Staged", Patch, AppliedPatch)


def in_stage_order(items: Iterable[Staged], project: Project) -> list[Staged]:
    order = project.stage_order
    return sorted(items, key=lambda item: order.index(item.entry.stage))


def build_stack(inputs: StackInputs, patches: Sequence[Patch]) -> tuple[Stack, dict[str, ApplyFailure]]:
    """Applies the patches in order. Returns the stack, and the failure of each patch that doesn't apply."""
    stack = Stack(inputs)
    failures = {}
    for patch in in_stage_order(patches, inputs.base_tree.project):
        if isinstance(outcome := stack.apply(patch), ApplyFailure):
            failures[patch.entry.name] = outcome
    return stack, failures
