"""Finds suggestions for a patch's conflicts. Nothing here is applied until a person accepts it.

Each conflicting file is merged into a draft, which has a clash wherever both sides changed the same or
neighbouring lines. If upstream moved that code, the clash moves too. The resolvers then try it in turn. Last,
each file is checked with all its suggestions applied, and they are withdrawn if the result isn't safe.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from posixpath import basename

from patchq.code.languages import PROSE, language_of
from patchq.git.merge_driver import MergeDriver
from patchq.merge import hazards
from patchq.merge.blobs import BlobCache
from patchq.merge.budget import OutOfSteps, steps_to_resolve
from patchq.merge.change import Change
from patchq.merge.drafts import collide, draft, overlay, runs_lines_together, united
from patchq.merge.markers import Recall, recall_resolution, side_of
from patchq.merge.places import Candidate
from patchq.merge.resolvers import (
    adjacent,
    contained,
    driver,
    indented,
    older_base,
    remembered,
    removed,
    renamed,
    tokens,
    version,
)
from patchq.merge.resolvers.moved import Followed, MoveSearch
from patchq.merge.resolvers.seam import Clash, Resolver, Sides, SuggestedEdit, Trees
from patchq.merge.trees import FileConflict
from patchq.model.objects import GITLINK
from patchq.model.verdicts import ConflictKind

# The first suggestion wins. `renamed` and `indented` restate a clash for the resolvers after them.
_RESOLVERS = (remembered, renamed, indented, contained, adjacent, tokens, version, removed, older_base)
CHAIN: Sequence[Resolver] = [resolver.suggest for resolver in _RESOLVERS]
_MERGED_BY_LINE = (ConflictKind.CONTENT, ConflictKind.BOTH_ADDED)
_INCLUDED = re.compile(rb'^[ \t]*#\s*include\s*[<"]([^>"\n]+)', re.MULTILINE)


@dataclass(eq=False)
class Spot:
    """A clash where it stands now, and the suggestion for it."""

    origins: tuple[str, ...]  # the conflicting files whose hunks these are
    clash: Clash
    suggestion: SuggestedEdit | None = None
    is_whole_file: bool = False

    @property
    def id(self) -> str:
        """Names the suggestion for as long as it stays the same. Pending rebases hold such ids."""
        lines = self.suggestion and [one.lines for one in self.suggestion.replacements]
        return short_id(repr((self.origins, self.clash.base_start, self.clash.region, lines)).encode())

    @property
    def is_guess(self) -> bool:
        """Says whether it has a suggestion that no person wrote."""
        return self.suggestion is not None and not self.suggestion.is_remembered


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
    changes_other_files: bool = False  # whether the patch's files that merged cleanly change anything


@dataclass
class Suggestions:
    """What the search found. The sets and mappings go by the path of a conflict."""

    trees: Trees
    spots: list[Spot] = field(default_factory=list)
    moved_from: set[str] = field(default_factory=set)  # some of their hunks followed a move
    rivals: dict[str, list[Candidate]] = field(default_factory=dict)  # places that fit a hunk equally well
    added_upstream: dict[str, bytes] = field(default_factory=dict)  # what would be there twice
    over_budget: set[str] = field(default_factory=set)  # no suggestion was sought, for all or a part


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


def _steps_for(conflict: FileConflict) -> int:
    if conflict.kind in _MERGED_BY_LINE:
        return steps_to_resolve(conflict.marked)
    # The one region of a deleted file goes to no resolver. Only its hunks are sought elsewhere.
    return steps_to_resolve((side_of(conflict.marked, "base"),))


class _Search:
    def __init__(self, trees: Trees, sources: Sources) -> None:
        self._trees, self._sources = trees, sources
        self._found = Suggestions(trees)
        self._files: dict[str, Sides] = {}

    def run(self, conflicts: Sequence[FileConflict]) -> Suggestions:
        conflicts = self._to_search(conflicts)
        drafted = [(conflict, self._draft(conflict)) for conflict in conflicts]
        for conflict, clashes in drafted:
            self._place(conflict, clashes)
        for spot in self._found.spots:
            spot.suggestion = self._suggest(spot)
        for conflict in conflicts:
            self._withdraw_if_unsafe(conflict)
            self._try_whole_file(conflict)
        self._keep_something_of_the_patch()
        return self._found

    def _to_search(self, conflicts: Sequence[FileConflict]) -> list[FileConflict]:
        """Chooses the files to search. The smallest go first, so a huge one can't use up the budget."""
        is_past_the_bound = not self._trees.budget.has(sum(map(_steps_for, conflicts)))
        for conflict in sorted(conflicts, key=_steps_for):
            if is_past_the_bound and language_of(conflict.file.path) is PROSE:
                # Plain text of this size is usually generated, so nobody resolves it by hand.
                self._found.over_budget.add(conflict.file.path)
                continue
            try:
                self._trees.budget.spend(_steps_for(conflict))
            except OutOfSteps:
                self._found.over_budget.add(conflict.file.path)
        # Only a person can say which of two definitions is to stay.
        left_alone = self._found.over_budget | {one.file.path for one in conflicts if one.is_duplicate}
        for path in left_alone:
            self._trees.texts[path] = []  # so no other file's suggestion writes to it
        return [conflict for conflict in conflicts if conflict.file.path not in left_alone]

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
        other_files = partial(self._sources.written_with, conflict)
        search = MoveSearch(path, self._files[path], self._trees, other_files)
        for clash in clashes:
            try:
                followed = search.follow(clash) if conflict.marked else Followed(left=clash)
            except OutOfSteps:
                self._found.over_budget.add(path)
                followed = Followed(left=replace(clash, is_rough=True))
            self._found.rivals.setdefault(path, []).extend(followed.rivals)
            if conflict.kind is ConflictKind.DELETED_UPSTREAM and followed.left:
                continue  # a part of a deleted file can't stand alone, so a person gets all of it
            if followed.left:
                self._add(Spot((path,), followed.left))
            for moved in followed.moved:
                self._found.moved_from.add(path)
                self._add(Spot((path,), moved))

    def _add(self, spot: Spot) -> None:
        spots = self._found.spots
        # Clashes can only come to one place through a move.
        while self._found.moved_from and (
            other := next((one for one in spots if collide(one.clash, spot.clash)), None)
        ):
            spots.remove(other)
            clash = united(other.clash, spot.clash, self._trees.text(spot.clash.path))
            spot = Spot(tuple(dict.fromkeys(other.origins + spot.origins)), clash)
        spots.append(spot)

    def _suggest(self, spot: Spot) -> SuggestedEdit | None:
        clash, added_upstream = spot.clash, self._found.added_upstream
        suggestion = remembered.suggest(clash, self._trees) if clash.is_rough else self._trees.resolve(clash)
        if suggestion is None:
            # Both sides' lines, one after the other, still show whether the patch's change has landed.
            had = set(clash.base)
            both = [*clash.ours, *(line for line in clash.theirs if line not in had)]
            if twice := hazards.added_by_both(clash, both):
                added_upstream[spot.origins[0]] = twice
            return None
        merged = suggestion.replacements[0]
        if runs_lines_together(self._trees.text(clash.path), merged):
            return None
        if suggestion.is_remembered:
            return suggestion
        if (twice := hazards.added_by_both(clash, merged.lines)) is not None:
            if twice or spot.origins[0] not in added_upstream:
                added_upstream[spot.origins[0]] = twice
            return None
        if clash.is_moved:
            where = "within the file" if (clash.path,) == spot.origins else f"to {clash.path}"
            return suggestion.after(f"upstream moved this code {where}")
        return suggestion

    def _with_suggestions(self, path: str) -> bytes:
        """Gives a file as it would be if every suggestion were accepted."""
        suggestions = [spot.suggestion for spot in self._found.spots if spot.suggestion]
        made = [one for suggestion in suggestions for one in suggestion.replacements if one.path == path]
        return side_of(overlay(self._trees.text(path), made), "ours")

    def _withdraw_if_unsafe(self, conflict: FileConflict) -> None:
        spots = [spot for spot in self._found.spots if conflict.file.path in spot.origins]
        guesses = [spot for spot in spots if spot.is_guess]
        is_complete = all(spot.suggestion for spot in spots)
        for path in dict.fromkeys(spot.clash.path for spot in guesses):
            if not self._is_safe(conflict, path, self._with_suggestions(path), is_complete=is_complete):
                for spot in guesses:
                    spot.suggestion = None
                return

    def _is_safe(self, conflict: FileConflict, path: str, merged: bytes, *, is_complete: bool) -> bool:
        """Checks the file `path`, which holds hunks of this conflict."""
        file = self._files[conflict.file.path]
        ours = b"".join(self._files[path].ours if path in self._files else self._trees.text(path))
        result = hazards.MergedFile(path, file, ours, merged, is_complete)
        if twice := result.defined_twice() or self._included_definition(conflict):
            self._found.added_upstream[conflict.file.path] = twice
            return False
        clashes = [spot.clash for spot in self._found.spots if spot.is_guess and spot.clash.path == path]
        if path == conflict.file.path and (result.undoes_an_edit() or result.brings_back_a_name(clashes)):
            return False
        return not result.is_broken()

    def _included_definition(self, conflict: FileConflict) -> bytes | None:
        """Finds a header that upstream has begun to include, and that has gained what the patch defines."""
        file = self._files[conflict.file.path]
        names = hazards.new_definitions(file)
        headers = {basename(name) for name in _INCLUDED.findall(b"".join(file.we_added))}
        if not (names and headers):
            return None
        for path, before in self._sources.written_with(conflict).items():
            header = basename(path).encode("utf8", "surrogateescape")
            if header in headers:
                had = hazards.defined_names(self._trees.blobs.lines(before))
                if names & (hazards.defined_names(self._trees.text(path)) - had):
                    return header
        return None

    def _try_whole_file(self, conflict: FileConflict) -> None:
        path = conflict.file.path
        spots = [one for one in self._found.spots if path in (one.clash.path, *one.origins)]
        if not conflict.marked or any((spot.clash.path, *spot.origins) != (path, path) for spot in spots):
            return
        if suggestion := self._whole_file_suggestion(conflict, spots):
            others = [spot for spot in self._found.spots if spot.clash.path != path]
            self._found.spots = [*others, Spot((path,), self._whole(path), suggestion, is_whole_file=True)]

    def _whole_file_suggestion(self, conflict: FileConflict, spots: Sequence[Spot]) -> SuggestedEdit | None:
        path = conflict.file.path
        whole = self._whole(path)
        if (content := recall_resolution(conflict.marked, self._sources.recall)) is not None:
            return remembered.as_suggestion(whole, content)
        if conflict.kind not in _MERGED_BY_LINE or path in self._found.added_upstream:
            return None
        suggestion = None
        if not spots:  # git lined the texts up in another way, and the draft has every hunk
            suggestion = whole.resolved_as(whole.ours, adjacent.REASON)
        elif not all(spot.suggestion for spot in spots) and (users_driver := self._sources.driver()):
            suggestion = driver.suggest(whole, users_driver)
        if suggestion is None or runs_lines_together([], (merged := suggestion.replacements[0])):
            return None
        if (twice := hazards.repeated_line(replace(whole, ours=whole.file.ours), merged.lines)) is not None:
            self._found.added_upstream[path] = twice
            return None
        return suggestion if self._is_safe(conflict, path, b"".join(merged.lines), is_complete=True) else None

    def _keep_something_of_the_patch(self) -> None:
        """Withdraws suggestions that would leave every hunk out. Only a person may drop a patch."""
        leaving = [spot for spot in self._found.spots if spot.suggestion and spot.suggestion.leaves_out]
        if not leaving or self._sources.changes_other_files or self._found.moved_from:
            return
        if all(self._with_suggestions(path) == b"".join(file.ours) for path, file in self._files.items()):
            for spot in leaving:
                spot.suggestion = None
