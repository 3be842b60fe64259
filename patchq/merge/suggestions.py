"""Offers resolutions for a patch's conflicts. Nothing here is applied until a person accepts it."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from posixpath import basename

from patchq.git.merge_driver import MergeDriver
from patchq.merge.blobs import BlobCache, split_lines
from patchq.merge.change import Change
from patchq.merge.drafts import collide, draft, overlay, runs_lines_together, united
from patchq.merge.hazards import (
    added_by_both,
    defined_names,
    defined_twice,
    makes_an_outdated_call,
    miscounts_a_line,
    new_definitions,
    repeated_line,
    uses_a_removed_name,
)
from patchq.merge.markers import Recall, recall_resolution, side_of
from patchq.merge.places import Place
from patchq.merge.resolvers import (
    adjacent,
    driver,
    indented,
    one_sided,
    pin,
    reformatted,
    remembered,
    removed,
    renamed,
    superset,
    version,
    words,
)
from patchq.merge.resolvers.moved import Followed, MoveSearch
from patchq.merge.resolvers.seam import Clash, Proposal, Resolver, Sides, Trees
from patchq.merge.syntax import breaks_syntax
from patchq.merge.trees import FileConflict
from patchq.model.objects import GITLINK
from patchq.model.verdicts import ConflictKind

# The first proposal wins. `renamed` and `indented` restate a clash for the resolvers after them.
_RESOLVERS = (
    remembered,
    renamed,
    indented,
    one_sided,
    superset,
    adjacent,
    reformatted,
    words,
    version,
    pin,
    removed,
)
CHAIN: Sequence[Resolver] = [resolver.propose for resolver in _RESOLVERS]
_MERGED_BY_LINE = (ConflictKind.CONTENT, ConflictKind.BOTH_ADDED)
_INCLUDED = re.compile(rb'^\s*#\s*include\s*[<"]([^>"\n]+)', re.MULTILINE)


@dataclass(eq=False)
class Spot:
    """A clash where it stands now, and what is on offer for it."""

    origins: tuple[str, ...]  # the conflicting files whose hunks these are
    clash: Clash
    proposal: Proposal | None = None
    is_whole_file: bool = False

    @property
    def id(self) -> str:
        """Names the proposal for as long as it stays the same."""
        return short_id(repr((self.origins, self.clash.base_start, self.clash.region, self._lines)).encode())

    @property
    def _lines(self) -> object:
        return self.proposal and [one.lines for one in self.proposal.replacements]


def short_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:7]


@dataclass(frozen=True)
class Sources:
    """What suggestions draw on, beyond the files that conflict."""

    recall: Recall
    # The files that the commits behind a conflict wrote, each with its blob from before them.
    written_with: Callable[[FileConflict], Mapping[str, str]]
    # Whether the new base only lacks the commits behind a file's conflict, and has made none of its own.
    is_only_older: Callable[[str], bool]
    driver: Callable[[], MergeDriver | None]


@dataclass
class Suggestions:
    trees: Trees
    spots: list[Spot] = field(default_factory=list)
    moved_from: set[str] = field(default_factory=set)  # the conflicts that have lost hunks to a move
    rivals: dict[str, list[Place]] = field(default_factory=dict)  # by conflict: places that fit equally
    added_upstream: dict[str, bytes] = field(default_factory=dict)  # by conflict: what would be there twice


def suggest(
    blobs: BlobCache, change: Change, tree: str, conflicts: Iterable[FileConflict], sources: Sources
) -> Suggestions:
    """`tree` is upstream's, with the patch's files that merged."""
    search = _Search(Trees(blobs, tree, change, sources.recall, sources.is_only_older, CHAIN), sources)
    return search.run([conflict for conflict in conflicts if conflict.marked or _pointers(conflict)])


def _pointers(conflict: FileConflict) -> Sides | None:
    """Gives a submodule's conflict as that of a file with one line."""
    sides = (conflict.file.old, conflict.ours, conflict.file.new)
    lines = [[f"{side.id}\n".encode()] for side in sides if side and side.mode == GITLINK]
    return Sides(*lines) if len(lines) == len(sides) else None


class _Search:
    def __init__(self, trees: Trees, sources: Sources) -> None:
        self._trees, self._sources = trees, sources
        self._found = Suggestions(trees)
        self._files: dict[str, Sides] = {}

    def run(self, conflicts: Sequence[FileConflict]) -> Suggestions:
        drafted = [(conflict, self._draft(conflict)) for conflict in conflicts]
        for conflict, clashes in drafted:
            self._place(conflict, clashes)
        for spot in self._found.spots:
            spot.proposal = self._propose(spot)
        for conflict in conflicts:
            self._withdraw_if_unsafe(conflict)
            self._try_whole_file(conflict)
        return self._found

    def _draft(self, conflict: FileConflict) -> list[Clash]:
        path, lines = conflict.file.path, self._trees.blobs.lines
        file = self._files[path] = _pointers(conflict) or Sides(
            lines(conflict.file.old_blob),
            lines(conflict.ours.id) if conflict.ours else [],
            lines(conflict.file.new_blob),
        )
        if conflict.kind in _MERGED_BY_LINE or not conflict.marked:
            self._trees.texts[path], clashes = draft(path, file)
            return clashes
        self._trees.texts[path] = file.ours
        return [self._whole(path)] if conflict.kind is ConflictKind.DELETED_UPSTREAM else []

    def _whole(self, path: str) -> Clash:
        file = self._files[path]
        return Clash(path, 0, file.base, self._trees.text(path), file.theirs, file, 0)

    def _place(self, conflict: FileConflict, clashes: Sequence[Clash]) -> None:
        path = conflict.file.path
        search = MoveSearch(
            path, self._files[path], self._trees, partial(self._sources.written_with, conflict)
        )
        for clash in clashes:
            followed = search.follow(clash) if conflict.marked else Followed(left=clash)
            self._found.rivals.setdefault(path, []).extend(followed.rivals)
            if conflict.kind is ConflictKind.DELETED_UPSTREAM and followed.left:
                continue  # a part of a deleted file can't stand alone, so a person gets all of it
            self._found.moved_from.update([path] * bool(followed.moved))
            for placed in [*filter(None, [followed.left]), *followed.moved]:
                self._add(Spot((path,), placed))

    def _add(self, spot: Spot) -> None:
        spots = self._found.spots
        while other := next((one for one in spots if collide(one.clash, spot.clash)), None):
            spots.remove(other)
            clash = united(other.clash, spot.clash, self._trees.text(spot.clash.path))
            spot = Spot(tuple(dict.fromkeys(other.origins + spot.origins)), clash)
        spots.append(spot)

    def _propose(self, spot: Spot) -> Proposal | None:
        clash = spot.clash
        proposal = remembered.propose(clash, self._trees) if clash.is_rough else self._trees.resolve(clash)
        if proposal is None:
            had = set(clash.base)
            # Both sides' lines, one after the other, still show whether the patch's change has landed.
            if twice := added_by_both(clash, [*clash.ours, *(one for one in clash.theirs if one not in had)]):
                self._found.added_upstream[spot.origins[0]] = twice
            return None
        if runs_lines_together(self._trees.text(clash.path), proposal.replacements[0]):
            return None
        if proposal.reason == remembered.REASON:
            return proposal
        if (twice := added_by_both(clash, proposal.replacements[0].lines)) is not None:
            self._found.added_upstream[spot.origins[0]] = twice or self._found.added_upstream.get(
                spot.origins[0], twice
            )
            return None
        if list(proposal.replacements[0].lines) == list(clash.ours) and proposal.reason == adjacent.REASON:
            proposal = replace(proposal, reason=one_sided.IS_THERE)
        if clash.is_moved:
            where = "within the file" if (clash.path,) == spot.origins else f"to {clash.path}"
            return proposal.after(f"upstream moved this code {where}")
        return proposal

    def _spots_of(self, path: str) -> list[Spot]:
        return [spot for spot in self._found.spots if path in spot.origins]

    def _withdraw_if_unsafe(self, conflict: FileConflict) -> None:
        spots = self._spots_of(conflict.file.path)
        guesses = [spot for spot in spots if spot.proposal and spot.proposal.reason != remembered.REASON]
        made = [one for spot in self._found.spots if spot.proposal for one in spot.proposal.replacements]
        for path in dict.fromkeys(spot.clash.path for spot in guesses):
            merged = side_of(
                overlay(self._trees.text(path), (one for one in made if one.path == path)), "ours"
            )
            if not self._is_safe(conflict, path, merged, is_complete=all(spot.proposal for spot in spots)):
                for spot in guesses:
                    spot.proposal = None
                return

    def _is_safe(self, conflict: FileConflict, path: str, merged: bytes, *, is_complete: bool) -> bool:
        file = self._files[conflict.file.path]
        ours = b"".join(self._files[path].ours if path in self._files else self._trees.text(path))
        if twice := defined_twice(file, ours, merged) or self._included_definition(conflict):
            self._found.added_upstream[conflict.file.path] = twice
            return False
        if path == conflict.file.path and (
            uses_a_removed_name(file, merged)
            or makes_an_outdated_call(file, merged)
            or miscounts_a_line(file, merged, is_complete=is_complete)
        ):
            return False
        return not breaks_syntax(path, merged, ours, b"".join(file.theirs))

    def _included_definition(self, conflict: FileConflict) -> bytes | None:
        """Finds a header that upstream has begun to include, and that has gained what the patch defines."""
        file = self._files[conflict.file.path]
        names = new_definitions(file)
        headers = names and {basename(name) for name in _INCLUDED.findall(b"".join(file.we_added))}
        for path, before in self._sources.written_with(conflict).items() if headers else ():
            header = basename(path).encode("utf8", "surrogateescape")
            if header in headers:
                gained = defined_names(self._trees.text(path)) - defined_names(
                    self._trees.blobs.lines(before)
                )
                if names & gained:
                    return header
        return None

    def _try_whole_file(self, conflict: FileConflict) -> None:
        path = conflict.file.path
        spots = [one for one in self._found.spots if path in (one.clash.path, *one.origins)]
        if not conflict.marked or any((spot.clash.path, *spot.origins) != (path, path) for spot in spots):
            return
        if proposal := self._whole_file_proposal(conflict, spots):
            others = [spot for spot in self._found.spots if spot.clash.path != path]
            self._found.spots = [*others, Spot((path,), self._whole(path), proposal, is_whole_file=True)]

    def _whole_file_proposal(self, conflict: FileConflict, spots: Sequence[Spot]) -> Proposal | None:
        path = conflict.file.path
        whole = self._whole(path)
        if (content := recall_resolution(conflict.marked, self._sources.recall)) is not None:
            return whole.settled_as(split_lines(content), remembered.REASON)
        if conflict.kind not in _MERGED_BY_LINE or path in self._found.added_upstream:
            return None
        proposal = None
        if not spots:  # git lined the texts up in another way, and the draft has every hunk
            proposal = whole.settled_as(whole.ours, adjacent.REASON)
        elif not all(spot.proposal for spot in spots) and (users := self._sources.driver()):
            proposal = driver.propose(whole, users)
        if proposal is None or runs_lines_together([], (merged := proposal.replacements[0])):
            return None
        if (twice := repeated_line(replace(whole, ours=whole.file.ours), merged.lines)) is not None:
            self._found.added_upstream[path] = twice
            return None
        return proposal if self._is_safe(conflict, path, b"".join(merged.lines), is_complete=True) else None
