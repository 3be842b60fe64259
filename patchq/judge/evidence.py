"""The facts about one patch that the rules in `verdict.py` ask for. Each is found when first needed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from patchq.git.trees import file_at
from patchq.judge.comparison import Comparison
from patchq.judge.conflicts.blame import collisions
from patchq.judge.events import Happening
from patchq.judge.hints import Hints
from patchq.judge.hunks import Aspect, Hunk, hunks_of
from patchq.judge.look_alikes import LookAlike, LookAlikeSearch
from patchq.judge.places import State
from patchq.judge.proof import Doubt, HunkHistory, PatchHistory
from patchq.judge.remainder import conflict_for_a_person, without_landed
from patchq.judge.squashes import Squash, Squashes
from patchq.merge.blobs import BlobCache, Span
from patchq.merge.change import Change, FileChange
from patchq.merge.trees import FileConflict, Merge, merge_change, unpaired
from patchq.model.objects import CommitId, TreeId
from patchq.model.verdicts import ConflictKind, HunkState, Judgement, Verdict
from patchq.series.needs import Below, Needs
from patchq.series.stack import AppliedPatch


class Earlier(NamedTuple):
    """What became of the patches before this one."""

    stopped: tuple[AppliedPatch, ...] = ()  # they aren't in the tree
    reverted: frozenset[str] = frozenset()
    restricted: tuple[AppliedPatch, ...] = ()  # carried for some builds only
    last_landing: CommitId | None = None  # the commit of the patch just before, if that one landed

    def then(self, applied: AppliedPatch, judgement: Judgement, carried: AppliedPatch | None) -> "Earlier":
        landing = judgement.upstream_commit
        is_reverted = judgement.reverted_by and judgement.verdict is not Verdict.LIKELY_UPSTREAMED
        return Earlier(
            (*self.stopped, applied) if judgement.stops else self.stopped,
            self.reverted | {applied.name} if is_reverted else self.reverted,
            (*self.restricted, carried) if carried and carried.entry.is_restricted else self.restricted,
            CommitId(landing) if landing and judgement.verdict is Verdict.UPSTREAMED else None,
        )


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """What is known of one patch that is to go onto the tree `onto`."""

    applied: AppliedPatch
    comparison: Comparison
    onto: TreeId
    earlier: Earlier
    needs: Needs
    squashes: Squashes
    is_strict: bool  # a person wants to be asked about a patch that upstream developed further

    @property
    def blobs(self) -> BlobCache:
        return self.comparison.history.blobs

    @cached_property
    def _as_written(self) -> dict[FileChange, FileChange]:
        pairs = zip(self.comparison.relocate(self.applied.change), self.applied.change, strict=True)
        return {part: written for moved, written in pairs for part in unpaired(self.blobs, moved, self.onto)}

    @cached_property
    def change(self) -> Change:
        """Gives the patch's change under the paths that `onto` has."""
        return tuple(self._as_written)

    @cached_property
    def history(self) -> PatchHistory:
        hunks = self.comparison.tracer.trace(self.change, self.onto).hunks
        if any(one.setbacks for one in hunks):
            hunks = tuple(map(self._without_follow_ups, hunks))
        is_proven = PatchHistory(hunks).is_proven
        needed = {one.hunk for one in hunks if not (is_proven or one.is_landed or one.doubts)}
        missed = self._missed_by_merge(needed) if needed else set()
        return PatchHistory(tuple(self._with_doubts_of_the_series(one, missed) for one in hunks))

    def _without_follow_ups(self, one: HunkHistory) -> HunkHistory:
        """It is no setback when upstream makes the very edit that a later patch of the series makes."""
        later = (
            self.squashes.followers(self.applied, self._as_written[one.hunk.file].path)
            if one.setbacks
            else []
        )
        hunks = [
            hunk
            for other in later
            for hunk in self.comparison.tracer.hunks(self.comparison.relocate(other.change))
        ]
        made = {(b"".join(hunk.removed), b"".join(hunk.added)) for hunk in hunks}
        events = tuple(
            event._replace(happening=Happening.EDITED)
            if event.happening.is_setback and event.edits and event.edits <= made
            else event
            for event in one.events
        )
        return replace(one, events=events)

    def _with_doubts_of_the_series(self, one: HunkHistory, missed: set[Hunk]) -> HunkHistory:
        if one.state is HunkState.LANDED_THEN_EDITED and self.earlier.reverted:
            # Reverting a patch takes its fixups with it, though their old lines don't come back.
            is_fixup = self._below(one.hunk).changed & self.earlier.reverted
            return one.doubting(Doubt.BUILDS_ON_REVERTED) if is_fixup else one
        return one.doubting(Doubt.OTHER_FUNCTION) if one.hunk in missed else one

    def _missed_by_merge(self, needed: set[Hunk]) -> set[Hunk]:
        """Finds the hunks that a clean merge put into a copy of their function, or took for applied there."""
        tree, tracer = self.merge.tree, self.comparison.tracer
        contested = {conflict.file.path for conflict in self.merge.conflicts}
        merged = {
            file
            for file in {hunk.file for hunk in needed}
            if file.path not in contested and file_at(self.blobs.store, tree, file.path) != file.new
        }
        return {
            hunk for hunk in needed if hunk.file in merged and tracer.state_in(tree, hunk) is State.ORIGINAL
        }

    @cached_property
    def merge(self) -> Merge:
        return merge_change(self.blobs, self.change, self.onto)

    @property
    def changes_nothing(self) -> bool:
        return self.merge == Merge(self.onto, ())

    @cached_property
    def rest(self) -> Merge:
        """Merges what is still needed. A hunk in doubt is a conflict, even where git sees none."""
        found = self.history
        if self.changes_nothing:
            return self.reopened(self.merge, found.unsure)
        sure = [
            one.hunk
            for one in found.hunks
            if one.is_landed and one.is_exact and one not in found.unsure
            if one.landing and not self.is_dismissed(one.landing.commit)
        ]
        merge = without_landed(self.blobs, self.change, self.merge, sure, self.onto) or self.merge
        swallowed = (one for one in found.unsure if one.now.is_in or Doubt.OTHER_FUNCTION in one.doubts)
        return self.reopened(merge, swallowed)

    def reopened(self, merge: Merge, hunks: Iterable[HunkHistory]) -> Merge:
        """Gives a person the files of these hunks to edit."""
        conflicts, unsure = (
            {conflict.file: conflict for conflict in merge.conflicts},
            {one.hunk for one in hunks},
        )
        for file in (one.hunk.file for one in self.history.hunks if one.hunk in unsure):
            if file not in conflicts:
                own = [one for one in self.history.hunks if one.hunk.file == file]
                conflicts[file] = conflict_for_a_person(self.blobs, file, own, unsure, self.onto)
        return Merge(merge.tree, tuple(conflicts.values()))

    @cached_property
    def hints(self) -> Hints:
        return Hints.of(self.applied.patch)

    def is_dismissed(self, commit: CommitId) -> bool:
        return commit.startswith(self.applied.entry.not_upstream)

    @cached_property
    def look_alike(self) -> LookAlike | None:
        tracer, scorer, dismissed = (
            self.comparison.tracer,
            self.comparison.scorer,
            self.applied.entry.not_upstream,
        )
        search = LookAlikeSearch(tracer, scorer, self.history, self.onto, self.hints, dismissed)
        return search.for_conflict() if self.rest.conflicts else search.for_clean_merge()

    @cached_property
    def squash(self) -> Squash | None:
        """Gives what is known of this patch together with its fixups, or with the patch that it fixes."""
        if self.history.landed_whole and self.history.commit:
            return self.squashes.known(self.applied)
        return self.squashes.search(self.applied, self.comparison, self.onto, self.earlier.last_landing)

    @cached_property
    def waits_for(self) -> tuple[str, ...]:
        """Names the stopped patches that this one builds on."""
        near = [one.name for one in self.earlier.stopped if not self.applied.paths.isdisjoint(one.paths)]
        below = self.needs.below(self.applied) if near else frozenset()
        return tuple(name for name in near if name in below)

    @cached_property
    def undoes_a_stopped_patch(self) -> bool:
        """Says whether a hunk is in place only because the patch that it takes back isn't in the tree."""
        unexplained = (one.hunk for one in self.history.hunks if one.is_landed and not one.landing)
        return any(
            self.waits_for and self._below(hunk).touched.intersection(self.waits_for) for hunk in unexplained
        )

    @cached_property
    def own_conflicts(self) -> tuple[FileConflict, ...]:
        """Leaves out the conflicts that will go when the stopped patches are resolved."""
        return tuple(one for one in self.rest.conflicts if not (self.waits_for and self._is_knock_on(one)))

    def _is_knock_on(self, conflict: FileConflict) -> bool:
        written, stopped = self._as_written.get(conflict.file), frozenset(self.waits_for)
        if written is None or self.needs.whole_file(self.applied, written) & stopped:
            return written is not None
        if conflict.kind is ConflictKind.DELETED_UPSTREAM:
            return False
        places: list[Sequence[Span | None]] = [one.patch for one in collisions(self.blobs, conflict)]
        return all(
            any(self.needs.at(self.applied, written, span).touched & stopped for span in one)
            for one in places or [[None]]
        )

    def _below(self, hunk: Hunk) -> Below:
        span = hunk.edit[:2] if hunk.aspect is Aspect.LINES else None
        return self.needs.at(self.applied, self._as_written[hunk.file], span)

    @cached_property
    def made_by_earlier(self) -> list[HunkHistory]:
        """Lists the hunks that are in place although upstream never brought them."""
        return [one for one in self.history.hunks if one.now.is_in and not one.landing]

    @cached_property
    def rivals(self) -> list[str]:
        """Names the carried patches for other builds that already make some of this patch's edits."""
        entry = self.applied.entry
        others = [
            other
            for other in self.earlier.restricted
            if other.entry.submodule == entry.submodule
            and (other.entry.arch, other.entry.os) != (entry.arch, entry.os)
        ]
        hidden = {_edit_of(one.hunk) for one in self.made_by_earlier} if others else set()
        return [
            one.name
            for one in others
            if hidden and not hidden.isdisjoint(map(_edit_of, hunks_of(self.blobs, one.change)))
        ]

    def cite(self, commit: CommitId) -> str:
        if commit == self.comparison.archive_step:
            return "the new release"
        cut = ", where the shallow history ends" if commit in self.blobs.store.shallow else ""
        return f'{commit[:12]} "{self.comparison.history.commit(commit).subject}"{cut}'


def _edit_of(hunk: Hunk) -> tuple[object, ...]:
    return hunk.file.path, hunk.aspect, tuple(hunk.removed), tuple(hunk.added)
