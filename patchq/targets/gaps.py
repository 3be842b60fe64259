"""Finds a rebase's gaps: the places that lack a `like` target in the new version, and didn't in the old.

Only the files that differ between the two patched trees are searched.
"""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from posixpath import basename
from typing import NamedTuple

from patchq.git.trees import changes, file_at, folder_at
from patchq.model.errors import PatchqError
from patchq.model.objects import EMPTY_TREE, GITLINK
from patchq.model.targets import Gap
from patchq.series.stack import Stack
from patchq.targets.keys import stack_to_search
from patchq.targets.search import Found, Search, is_worth_fetching
from patchq.upstream.base import Upstream

_LEAST_LIKENESS = 0.7  # of a line that upstream edited, and its old form


class _Side(NamedTuple):
    """One repository of one version, with its patches applied."""

    stack: Stack
    repository: str
    folder: str  # the part of it that is the project's
    upstream: Upstream
    tree: str  # of that folder

    @classmethod
    def of_project(cls, stack: Stack) -> "_Side":
        subdir = stack.base_tree.subdir
        tree = folder_at(stack.store, stack.trees[""], subdir) or EMPTY_TREE
        return cls(stack, "", subdir, stack.pins[""].upstream, tree)

    @property
    def place(self) -> str:
        return self.repository or self.folder

    @property
    def patched_submodules(self) -> list[str]:
        prefix = f"{self.place}/".lstrip("/")
        return [path.removeprefix(prefix) for path in self.stack.trees if path and path.startswith(prefix)]

    def submodule(self, path: str) -> "_Side | None":
        """Returns None if there is no submodule at `path`, or none that is to be searched."""
        entry = file_at(self.stack.store, self.tree, path)
        if entry is None or entry.mode != GITLINK:
            return None
        stack, full_path = self.stack, f"{self.place}/{path}".lstrip("/")
        if not is_worth_fetching(stack, self.upstream, self.repository, full_path):
            return None
        pin = stack.base_tree.pin(full_path, stack.trees)
        return _Side(stack, full_path, "", pin.upstream, stack.trees.get(full_path, pin.tree))


def find_gaps(old: Stack, new: Stack, like: Mapping[str, str]) -> tuple[Gap, ...]:
    project, gaps = new.base_tree.project, []
    for arch, sibling in like.items():
        search = Search.for_names(arch, sibling, project.ruled_out, new.base_tree.subdir)
        before, after = (_Side.of_project(stack_to_search(stack, arch)) for stack in (old, new))
        try:
            for found in _new_places(search, before, after):
                gaps.append(Gap(arch, found.full_path, found.finding.line, found.finding.text))
        except PatchqError as error:  # such as a failed fetch, and gaps never stop a rebase
            after.upstream.events.warn(f"{project.name} wasn't searched for gaps of {arch}: {error.message}")
    return tuple(sorted(set(gaps), key=lambda gap: (gap.arch, gap.path, gap.line)))


def _new_places(search: Search, old: _Side, new: _Side) -> Iterator[Found]:
    changed = list(changes(new.stack.store, old.tree, new.tree))
    files = {one.path: one.new for one in changed if one.new}
    places = [one for one in search.run(new.upstream, new.place, new.tree, files) if one.is_open]
    if places:
        paths = {one.path for one in places}
        gone = {one.path for one in changed if not one.new}
        files = {one.path: one.old for one in changed if one.old and (one.path in paths or one.path in gone)}
        earlier = [one for one in search.run(old.upstream, new.place, old.tree, files) if one.is_open]
        yield from _without_earlier(places, earlier, gone)
    moved = [one.path for one in changed if one.new and one.new.mode == GITLINK]
    # A submodule whose commit is the same may still have other patches now.
    for path in dict.fromkeys([*moved, *old.patched_submodules]):
        yield from _new_in_submodule(search, old, new, path)


def _new_in_submodule(search: Search, old: _Side, new: _Side, path: str) -> list[Found]:
    full_path = f"{new.place}/{path}".lstrip("/")
    if search.is_ruled_out(full_path):
        return []
    try:
        after = new.submodule(path)
        if after is None:
            return []
        return list(_new_places(search, old.submodule(path) or after._replace(tree=EMPTY_TREE), after))
    except PatchqError as error:
        new.upstream.events.warn(f"{full_path} wasn't searched for gaps: {error.message}")
        return []


def _without_earlier(places: list[Found], earlier: list[Found], gone: set[str]) -> list[Found]:
    """Pairs each old place with a new one, the surest pairs first. Returns the new ones that are left."""

    def is_same_line(old: Found, new: Found) -> bool:
        return old.path == new.path and old.finding.text == new.finding.text

    def is_same_place(old: Found, new: Found) -> bool:
        return is_same_line(old, new) and old.finding.digest == new.finding.digest

    def is_moved(old: Found, new: Found) -> bool:
        if old.path not in gone or old.finding.text != new.finding.text:
            return False
        # A file that is named for the sibling has no line to compare.
        return bool(new.finding.text) or basename(old.path) == basename(new.path)

    def is_edited(old: Found, new: Found) -> bool:
        if old.path != new.path:
            return False
        if old.finding.is_whole_file:
            return True
        before, after = (re.findall(r"\w+", one.finding.text) for one in (old, new))
        return SequenceMatcher(None, before, after).ratio() >= _LEAST_LIKENESS

    left, unpaired = list(places), list(earlier)
    for is_pair in (is_same_place, is_same_line, is_moved, is_edited):
        for old in list(unpaired):
            if new := next((one for one in left if is_pair(old, one)), None):
                left.remove(new)
                unpaired.remove(old)
    return left
