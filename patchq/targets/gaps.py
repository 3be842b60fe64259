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

    def submodule(self, path: str) -> "_Side | None":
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
        for found in _new_places(search, before, after):
            gaps.append(Gap(arch, found.full_path, found.finding.line, found.finding.text))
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
    moved = {
        one.path: bool(one.old and one.old.mode == GITLINK)
        for one in changed
        if one.new and one.new.mode == GITLINK
    }
    # A submodule whose commit is the same may still have other patches now.
    for path, was_submodule in (dict.fromkeys(_patched_submodules(old, new), True) | moved).items():
        yield from _new_in_submodule(search, old, new, path, was_submodule)


def _patched_submodules(old: _Side, new: _Side) -> list[str]:
    """Lists a repository's submodules that have patches in the old version, and are still there."""
    prefix = f"{old.place}/".lstrip("/")
    inner = [path.removeprefix(prefix) for path in old.stack.trees if path and path.startswith(prefix)]
    entries = {path: file_at(new.stack.store, new.tree, path) for path in inner}
    return [path for path, entry in entries.items() if entry and entry.mode == GITLINK]


def _new_in_submodule(search: Search, old: _Side, new: _Side, path: str, was_submodule: bool) -> list[Found]:
    full_path = f"{new.place}/{path}".lstrip("/")
    if search.is_ruled_out(full_path):
        return []
    try:
        after = new.submodule(path)
        before = old.submodule(path) if after and was_submodule else None
        return list(_new_places(search, before or after._replace(tree=EMPTY_TREE), after)) if after else []
    except PatchqError as error:  # gaps never stop a rebase
        new.upstream.events.warn(f"{full_path} wasn't searched for gaps: {error.message}")
        return []


def _without_earlier(places: list[Found], earlier: list[Found], gone: set[str]) -> list[Found]:
    """Pairs each old place with a new one, the surest pairs first. Returns the new ones that are left."""

    def is_same_line(old: Found, new: Found) -> bool:
        return old.path == new.path and old.finding.text == new.finding.text

    def is_same_place(old: Found, new: Found) -> bool:
        return is_same_line(old, new) and old.finding.digest == new.finding.digest

    def is_moved(old: Found, new: Found) -> bool:
        has_same_name = basename(old.path) == basename(new.path)
        return (
            old.path in gone
            and old.finding.text == new.finding.text
            and (has_same_name or bool(new.finding.text))
        )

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
