"""Lays a person's files and the suggestions that they accepted over a failed merge."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from patchq.git.trees import file_at
from patchq.judge.conflicts.memory import memory_key, read_resolution
from patchq.judge.conflicts.open_merge import OpenMerge
from patchq.judge.conflicts.origins import Origins
from patchq.judge.decisions import Content, Move, Resolution, ResolvedFile
from patchq.merge.change import FileChange
from patchq.merge.drafts import overlay
from patchq.merge.markers import Marked, Region, side_of
from patchq.merge.suggestions import Sources, Spot, Suggestions, short_id, suggest
from patchq.merge.trees import FileConflict, Merge, merge_change, path_in
from patchq.model.objects import Entry
from patchq.model.verdicts import ConflictKind

if TYPE_CHECKING:
    from patchq.judge.conflicts.resolving import Resolving


class Recalled(NamedTuple):
    id: str
    resolution: Resolution


class Answered:
    """One failed merge, with the files that a person resolved and the suggestions for the rest."""

    def __init__(self, resolving: "Resolving", failed: Merge, *, with_suggestions: bool) -> None:
        self.blobs, self.onto, self.failed = resolving.blobs, resolving.onto, failed
        self.origins = Origins(self.blobs, resolving.comparison, self.onto)
        self._of, self._store, self._with_suggestions = resolving, self.blobs.store, with_suggestions
        self._conflicts = {conflict.file.path: conflict for conflict in failed.conflicts}
        self._key = memory_key(self.blobs, resolving.change, failed.conflicts)
        resolution = resolving.decisions.resolution_of(resolving.patch) if with_suggestions else None
        self.recalled = None if resolution or not with_suggestions else self._recall()
        if self.recalled and self.is_accepted(self.recalled.id):
            resolution, self.recalled = self.recalled.resolution, None
        self._files = dict(resolution.files) if resolution else {}
        self._shown = resolution.moves if resolution else ()
        self.suggestions = self._suggest()
        # The person's file lacks a hunk that had gone to another one. If that hunk can't be placed again,
        # their answer would lose it.
        if lost := {move.source for move in self._awaited_moves} - {move.source for move in self._moves}:
            self._files = {path: file for path, file in self._files.items() if path not in lost}
            self.suggestions = self._suggest()

    def is_accepted(self, suggestion_id: str) -> bool:
        decisions = self._of.decisions
        return (
            self._of.patch.entry.name in decisions.suggestions_accepted
            or suggestion_id in decisions.proposals_accepted
        )

    def _recall(self) -> Recalled | None:
        saved = self._of.aids.recall(self._key)
        upstream = self._of.comparison.target.upstream
        resolution = read_resolution(upstream, saved, self._of.patch, self.onto) if saved else None
        if saved and resolution and self._merge_with(resolution.files).conflicts == ():
            return Recalled(short_id(saved), resolution)
        if saved:
            self._of.warnings.add(
                f"the resolution {self._key}.patch of {self._of.patch.entry.name} no longer fits, "
                "so it isn't suggested"
            )
        return None

    @property
    def _awaited_moves(self) -> list[Move]:
        return [move for move in self._shown if move.source in self._files and move.target not in self._files]

    def _suggest(self) -> Suggestions:
        awaited = {move.source for move in self._awaited_moves}
        conflicts = [
            conflict
            for path, conflict in self._conflicts.items()
            if self._with_suggestions
            and self._of.aids.suggests
            and (path not in self._files or path in awaited)
        ]
        aids = self._of.aids
        sources = Sources(
            aids.recall,
            self._may_have_moved_to,
            self._is_only_older,
            aids.driver,
            changes_other_files=self.failed.tree != self.onto,
        )
        found = suggest(self.blobs, self._of.change, self.failed.tree, conflicts, sources)
        found.spots = [spot for spot in found.spots if spot.clash.path not in self._files]
        return found

    def _may_have_moved_to(self, conflict: FileConflict) -> dict[str, str]:
        """A file that a person has answered holds just the hunks that they saw in it."""
        source = conflict.file.path
        unfit = {one.ours_path for one in self.failed.conflicts if not (one.marked and one.file.new)}
        return {
            path: blob
            for path, blob in self.origins.written_with(conflict).items()
            if path not in unfit
            and (Move(source, path) in self._shown or self._files.keys().isdisjoint((source, path)))
        }

    def _is_only_older(self, path: str) -> bool:
        return self.origins.are_all_taken_away(self._conflicts[path])

    @property
    def _moves(self) -> list[Move]:
        spots = self.suggestions.spots
        return [
            Move(path, spot.clash.path) for spot in spots for path in spot.origins if path != spot.clash.path
        ]

    @cached_property
    def open_spots(self) -> list[Spot]:
        return [
            spot for spot in self.suggestions.spots if not (spot.suggestion and self.is_accepted(spot.id))
        ]

    @cached_property
    def _redrawn(self) -> dict[str, Marked]:
        """Gives the files that a move or an accepted suggestion has changed."""
        spots = self.suggestions.spots
        accepted = [spot.suggestion for spot in spots if spot.suggestion and spot not in self.open_spots]
        made = [replacement for suggestion in accepted for replacement in suggestion.replacements]
        moved = [move.target for move in self._moves]
        paths = {*moved, *(one.path for one in made), *self.suggestions.moved_from} - self._files.keys()
        return {
            path: overlay(
                self.suggestions.trees.text(path),
                [one for one in made if one.path == path],
                [spot.clash for spot in self.open_spots if spot.clash.path == path],
            )
            for path in sorted(paths)
        }

    @cached_property
    def merge(self) -> OpenMerge:
        resolved, restated = dict(self._files), []
        for path, marked in self._redrawn.items():
            if any(isinstance(part, Region) for part in marked):
                restated.append(self._restate(path, marked))
            else:
                resolved[path] = self._resolved_file(path, side_of(marked, "ours"))
        untouched = [one for path, one in self._conflicts.items() if path not in {*resolved, *self._redrawn}]
        merged = self._merge_with(resolved) if resolved else Merge(self.failed.tree, ())
        # The caller leaves out the conflicts that will go once an earlier patch is resolved.
        stale = [one for one in merged.conflicts if one.file.path in resolved or not (untouched or restated)]
        return OpenMerge(
            merged.tree,
            (*untouched, *restated, *stale),
            resolved,
            tuple(dict.fromkeys([*self._shown, *self._moves])),
            frozenset(conflict.file.path for conflict in restated),
            self._key,
        )

    def _merge_with(self, files: Mapping[str, ResolvedFile]) -> Merge:
        """Merges some resolved files, and the rest of the patch that doesn't conflict."""
        rest = tuple(file for file in self._of.change if file.path not in {*files, *self._conflicts})
        # A file that the patch renames must still leave its old path, though a person has edited it since.
        taken = {*self._conflicts, *files, *(file.old_path for file in files.values())}
        for file in self._of.change:
            must_leave = (
                file.path in files and file.old_path not in taken and file.path not in self._conflicts
            )
            if must_leave and (old := file_at(self._store, self.onto, file.old_path)):
                rest += (FileChange(file.old_path, file.old_path, old, None),)
        return merge_change(self.blobs, rest + Resolution("", files).change(self._store), self.onto)

    def _upstream_file(self, path: str) -> tuple[str, Entry | None]:
        old_path = next((file.old_path for file in self._of.change if file.path == path), path)
        old_path = path_in(self._store, self.onto, old_path, path)
        return old_path, file_at(self._store, self.onto, old_path)

    def _mode(self, path: str) -> int:
        if path in self._conflicts:
            return self._conflicts[path].mode
        entry = file_at(self._store, self.failed.tree, path)
        assert entry
        return entry.mode

    def _resolved_file(self, path: str, text: bytes) -> ResolvedFile:
        old_path, ours = self._upstream_file(path)
        conflict = self._conflicts.get(path)
        is_gone = not text and conflict and not (conflict.ours and conflict.file.new)
        after = None if is_gone else Content(self._mode(path), text)
        return ResolvedFile(old_path, Content.of(self._store, ours), after)

    def _restate(self, path: str, marked: Marked) -> FileConflict:
        old_path, ours = self._upstream_file(path)
        base, theirs = (self._store.write("blob", side_of(marked, side)) for side in ("base", "theirs"))
        mode = self._mode(path)
        file = FileChange(old_path, path, Entry(ours.mode if ours else mode, base), Entry(mode, theirs))
        return FileConflict(file, ConflictKind.CONTENT, ours, old_path, marked)
