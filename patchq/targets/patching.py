"""Puts the edits for a new target into a series, so that every selection of its patches still builds.

A patch belongs to one repository and one stage, so edits in a submodule, or in a file that a later stage
patches, get a patch of their own. It has no `arch` key unless it builds on a patch that has one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from patchq.git.content import diff_trees
from patchq.git.grep import list_files
from patchq.git.trees import file_at, graft, read_file
from patchq.merge.change import change_between
from patchq.merge.trees import merge_change
from patchq.model.encoding import decode
from patchq.model.errors import ActionNeeded, PatchqError
from patchq.model.mail import Message, PatchText
from patchq.model.objects import GITLINK, Entry, TreeId
from patchq.model.project import BASE_STAGE
from patchq.model.series import PatchEntry
from patchq.model.targets import PlaceAction
from patchq.series.restacking import restack
from patchq.series.stack import AppliedPatch, Patch, Stack
from patchq.targets.keys import is_for, shares_lines, stack_to_search, with_arch_added
from patchq.targets.places import Finding, find_in_file, with_insertions
from patchq.targets.search import Found, Search, is_worth_fetching
from patchq.targets.text import Insertion, Outcome, manual
from patchq.workspace.names import patch_name

_TAKEN_OUT = Outcome(PlaceAction.SKIPPED, "someone took this edit out of the patch")


class Enabling:
    """The work on one series. After `run`, `stack` is the series with the new target."""

    def __init__(self, stack: Stack, search: Search, arch: str, sibling: str, taken_names: set[str]) -> None:
        self.stack, self.search, self.arch, self.sibling = stack, search, arch, sibling
        self.store = stack.store
        self.events = stack.base_tree.session.events
        self.taken_names = taken_names
        self.found: list[Found] = []
        self.patches: list[str] = []
        self.rekeyed: list[str] = []
        self.diffs: list[str] = []

    def run(self) -> None:
        self._extend_keys()
        self._enable_repository("")
        later = [(one.entry.submodule, one.entry.stage) for one in self.stack.applied_patches]
        for repository, stage in dict.fromkeys(later):
            if stage != BASE_STAGE:
                tree = self._tree(repository, stage)
                paths = [path for path, last in self._last_stages(repository).items() if last == stage]
                files = {path: entry for path in paths if (entry := file_at(self.store, tree, path))}
                self._enable_files(repository, stage, tree, files, is_whole=False)

    def _restacked(self, applied_patches: Sequence[AppliedPatch]) -> Stack:
        return restack(self.stack, applied_patches, f"enable {self.arch}")

    def _extend_keys(self) -> None:
        """Gives the sibling's patches to the new target, apart from those that clash with its own."""
        for applied in self.stack.applied_patches:
            if is_for(self.stack, applied, self.arch) or not is_for(self.stack, applied, self.sibling):
                continue
            if extended := with_arch_added(self.stack, applied.name, self.arch, self.sibling):
                self.stack = extended
                self.rekeyed.append(applied.name)
            else:
                reason = f"the sibling's patch {applied.name} doesn't merge with the patches for {self.arch}"
                path = min(applied.paths, default="")
                found = Found(applied.entry.submodule, path, Finding(1, "", manual(reason)))
                self.found.append(self.search.unless_ruled_out(found))

    def _tree(self, repository: str, stage: str) -> TreeId:
        """Returns a repository's tree at the end of a stage."""
        stack = stack_to_search(self.stack, self.arch)
        stack.open(repository)
        for one in reversed(stack.applied_patches):
            if (one.entry.submodule, one.entry.stage) == (repository, stage) and not one.alternative:
                return one.after
        stack.enter(max(stage, stack.stage, key=stack.base_tree.project.stage_order.index))
        return stack.floors[stage][repository]

    def _last_stages(self, repository: str) -> dict[str, str]:
        """Maps each patched file to the last stage that patches it."""
        patches = [one for one in self.stack.applied_patches if one.entry.submodule == repository]
        return {path: one.entry.stage for one in patches for path in one.paths}

    def _enable_repository(self, repository: str) -> None:
        tree = self._tree(repository, BASE_STAGE)
        last_stages, prefix = self._last_stages(repository), f"{repository}/".lstrip("/")
        listed = list_files(self.store, tree)
        files = {
            path: entry
            for path, entry in listed.items()
            if self.search.in_project(prefix + path) and last_stages.get(path, BASE_STAGE) == BASE_STAGE
        }
        self._enable_files(repository, BASE_STAGE, tree, files, is_whole=len(files) == len(listed))
        for path, entry in listed.items():
            if entry.mode == GITLINK and self.search.in_project(prefix + path):
                if outcome := self._why_not_searched(repository, prefix + path):
                    self.found.append(Found(repository, path, Finding(1, "", outcome, is_indirect=True)))
                else:
                    self._enable_repository(prefix + path)

    def _why_not_searched(self, repository: str, submodule: str) -> Outcome | None:
        """Opens a submodule, or says why not."""
        if self.search.is_ruled_out(submodule):
            return Outcome(PlaceAction.SKIPPED, "ruled out")
        try:
            if not is_worth_fetching(self.stack, self.stack.open(repository).upstream, repository, submodule):
                reason = "a submodule that the local clone lacks; to search it, list it in `submodules`"
                self.events.warn(f"{submodule} wasn't searched. It is {reason}")
                return Outcome(PlaceAction.SKIPPED, reason)
            self.stack.open(submodule)
        except PatchqError as error:
            return manual(f"a submodule that couldn't be searched: {error.message}")
        return None

    def _enable_files(
        self, repository: str, stage: str, tree: str, files: Mapping[str, Entry], *, is_whole: bool
    ) -> None:
        upstream = self.stack.open(repository).upstream
        edits, below = [], []
        for found in self.search.run(upstream, repository, tree, files, is_whole=is_whole):
            if found.is_edit and self._was_taken_out(found):
                self.found.append(found.with_outcome(_TAKEN_OUT))
                continue
            sharing = self._keyed_patches_at(found, tree) if found.is_edit else []
            if others := [one for one in sharing if one.entry.os or not is_for(self.stack, one, self.arch)]:
                reason = f"{others[0].name} changes this line, and not every build for {self.arch} has it"
                self.found.append(found.with_outcome(manual(reason)))
                continue
            self.found.append(found)
            if found.is_edit:
                edits.append(found)
                below += sharing
        if edits:
            keys = PatchEntry(
                "", arch=self._arch_key(below), stage=stage, submodule=repository, enables=self.arch
            )
            self._add(keys, tree, edits)

    def _earlier_patches(self, repository: str) -> list[AppliedPatch]:
        """Returns the patches that earlier runs wrote."""
        patches = self.stack.applied_patches
        return [
            one for one in patches if one.entry.enables == self.arch and one.entry.submodule == repository
        ]

    def _was_taken_out(self, edit: Found) -> bool:
        """Says whether an earlier run made this edit. If the file has more such places now, one is new."""
        digest = edit.finding.digest
        writers = [one for one in self._earlier_patches(edit.repository) if digest in one.entry.places]
        if not writers:
            return False
        unedited = read_file(self.store, writers[0].before, edit.path) or b""
        places = find_in_file(edit.path, unedited, self.search.arch, self.search.sibling)
        written = sum(one.entry.places.count(digest) for one in writers)
        return sum(place.digest == digest for place in places) <= written

    def _keyed_patches_at(self, edit: Found, tree: str) -> list[AppliedPatch]:
        """Returns the patches for some arches or systems only, whose lines an edit changes."""
        keyed = [
            one
            for one in self.stack.applied_patches
            if one.entry.is_restricted and one.entry.submodule == edit.repository and edit.path in one.paths
        ]
        if not keyed:
            return []
        change = change_between(self.store, tree, self._edited_tree(tree, [edit]))
        return [one for one in keyed if shares_lines(self.stack, one, change, tree, self.arch)]

    def _arch_key(self, below: Sequence[AppliedPatch]) -> tuple[str, ...]:
        """With the sibling in the key, the next target that is like it gets this patch too."""
        if not below:
            return ()
        if all(is_for(self.stack, one, self.sibling) for one in below):
            return self.sibling, self.arch
        return (self.arch,)

    def _edited_tree(self, tree: str, edits: Sequence[Found]) -> TreeId:
        insertions: dict[str, list[Insertion]] = defaultdict(list)
        for edit in edits:
            insertions[edit.path] += edit.finding.outcome.insertions
        updates = {}
        for path, added in insertions.items():
            entry = file_at(self.store, tree, path)
            assert entry
            data = with_insertions(self.store.read(entry.id), added)
            updates[path] = entry._replace(id=self.store.write("blob", data))
        return graft(self.store, tree, updates)

    def _add(self, keys: PatchEntry, tree: str, edits: Sequence[Found]) -> None:
        edited = self._edited_tree(tree, edits)
        self.diffs.append(decode(diff_trees(self.store, tree, edited, binary=False)))
        keys = replace(keys, places=tuple(edit.finding.digest for edit in edits))
        patches = self.stack.applied_patches
        for updated in self._updates(keys, tree, edited):
            in_order = [updated if one.name == updated.name else one for one in patches]
            with suppress(ActionNeeded):  # a later patch is in the way, so the edits go on top
                self.stack = self._restacked(in_order)
                self.patches.append(updated.name)
                return
        self.stack = self._restacked([*patches, self._new_patch(keys, tree, edited)])

    def _updates(self, keys: PatchEntry, tree: str, edited: str) -> Iterator[AppliedPatch]:
        """Yields each patch of an earlier run that can take the edits, with them added."""
        change = change_between(self.store, tree, edited)
        for one in reversed(self._earlier_patches(keys.submodule)):
            entry = one.entry
            if entry.stage != keys.stage or not self._has_suitable_keys(entry, keys.arch):
                continue
            merged = merge_change(self.stack.blobs, change, one.after, join_adjacent=True)
            if not merged.conflicts and self.stack.is_whole(change, one.after, merged):
                patch = Patch(replace(entry, places=(*entry.places, *keys.places)), one.patch.text)
                whole = change_between(self.store, one.before, merged.tree)
                yield replace(one, patch=patch, after=TreeId(merged.tree), change=whole)

    def _has_suitable_keys(self, entry: PatchEntry, needed: tuple[str, ...]) -> bool:
        """Says whether a patch is in every build of the new target, and only where the edits can apply."""
        if entry.os:
            return False
        if not needed:
            return True
        return bool(entry.arch) and (self.sibling in needed or self.sibling not in entry.arch)

    def _new_patch(self, keys: PatchEntry, tree: str, edited: TreeId) -> AppliedPatch:
        stage = "" if keys.stage == BASE_STAGE else keys.stage
        words = filter(None, ("enable", self.arch, keys.submodule.rpartition("/")[2], stage))
        name = patch_name("-".join(words), self.taken_names)
        self.taken_names.add(name)
        self.patches.append(name)
        message = Message(f"Enable {self.arch}", f"Add {self.arch} to the places that name {self.sibling}.")
        diff = diff_trees(self.store, tree, edited)
        patch = Patch(replace(keys, name=name), PatchText(message, diff))
        pin, floor = self.stack.open(keys.submodule), self.stack.floors[keys.stage][keys.submodule]
        return AppliedPatch(patch, pin, floor, TreeId(tree), edited, change_between(self.store, tree, edited))
