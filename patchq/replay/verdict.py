"""Gives one patch its verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from patchq.git.trees import file_at
from patchq.landing.blame import collisions
from patchq.landing.hints import Hints
from patchq.landing.hunks import Aspect, Hunk
from patchq.landing.look_alikes import LookAlikeSearch
from patchq.landing.timeline import HunkHistory, PatchHistory, trace
from patchq.merge.blobs import BlobCache
from patchq.merge.trees import FileConflict, Merge, merge_change, unpaired
from patchq.model.verdicts import ConflictKind, HunkState, Verdict
from patchq.replay.comparison import Comparison
from patchq.replay.remainder import local_additions, without_landed
from patchq.stack.needs import builds_on, footprint, meet
from patchq.stack.stack import AppliedPatch


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    merge: Merge
    commit: str | None = None
    reverted_by: str | None = None
    difference: str = ""
    blocked_by: tuple[str, ...] = ()


@dataclass
class Earlier:
    """What became of the patches before this one."""

    stopped: list[AppliedPatch] = field(default_factory=list)  # they aren't in the tree
    backed_out: list[AppliedPatch] = field(default_factory=list)


class Evidence:
    """One patch before the tree `onto`."""

    def __init__(
        self, blobs: BlobCache, applied: AppliedPatch, comparison: Comparison, onto: str, earlier: Earlier
    ) -> None:
        self.blobs = blobs
        self.applied = applied
        self.history = comparison.history
        self.onto = onto
        self._floor = comparison.floor
        self._as_written = {
            part: written
            for moved, written in zip(comparison.relocate(applied.change), applied.change, strict=True)
            for part in unpaired(blobs, moved, onto)
        }
        self.change = tuple(self._as_written)
        self._leans_on = [other for other in earlier.stopped if builds_on(blobs, applied, other)]
        self._backed_out = [other for other in earlier.backed_out if builds_on(blobs, applied, other)]
        self._hints = Hints.of(applied.patch)
        self._dismissed = applied.entry.not_upstream
        self.merge = merge_change(blobs, self.change, onto)

    @cached_property
    def trace(self) -> PatchHistory:
        return trace(self.blobs, self.history, self.change, self.onto)

    @property
    def changes_nothing(self) -> bool:
        return not self.merge.conflicts and self.merge.tree == self.onto

    def cite(self, commit: str) -> str:
        found = self.history.commit(commit)
        cut = ", where the shallow history ends" if commit in self.blobs.store.shallow else ""
        return f'{commit[:12]} "{found.subject}"{cut}'

    def proof(self) -> Ruling | None:
        """Finds that all of the patch landed, or that it only seems so because an earlier one stopped."""
        fates, commit = self.trace.fates, self.trace.commit
        if not (self.changes_nothing or self.trace.is_proven) or any(fate.in_doubt for fate in fates):
            return None
        if any(not fate.landing and self._meets(fate.piece, self._leans_on) for fate in fates):
            return self._blocked()
        edited = [fate.piece for fate in fates if fate.state is HunkState.LANDED_THEN_EDITED]
        if any(self._meets(piece, self._backed_out, strictly=True) for piece in edited):
            # Backing out a patch takes its fixups with it, though their old lines don't come back.
            for fate in fates:
                fate.in_doubt |= fate.piece in edited
            return self._blocked() if self._leans_on else None
        if not self.changes_nothing and commit and commit.startswith(self._dismissed):
            return None
        if commit is None and merge_change(self.blobs, self.change, self._floor) != Merge(self._floor, ()):
            reason = "earlier patches of the series already make this change"
        elif commit is None:
            reason = "upstream already has its content, though no commit since the old base brought it"
        elif any(fate.state is not HunkState.LANDED for fate in fates):
            reason = f"landed in {self.cite(commit)}, and upstream edited those lines later"
        else:
            reason = f"landed in {self.cite(commit)}"
        return Ruling(Verdict.UPSTREAMED, reason, Merge(self.onto, ()), commit)

    def verdict(self, *, kept: bool) -> Ruling:
        """Judges a patch that isn't proven to have landed. `kept` rules out every look-alike."""
        if backport := self._backport_with_additions():
            return backport
        merge = self._merge_of_the_rest()
        suspicion = LookAlikeSearch(self.blobs, self.history, self.trace, self.onto, self._hints)
        if not kept and (likely := self._doubted_landing(merge) or self._edited_landing(merge, suspicion)):
            return likely
        reverted_by = self.trace.reverted_by or suspicion.backed_out_by
        history = f"; it landed, and was backed out by {self.cite(reverted_by)}" if reverted_by else ""
        if merge.conflicts:
            own = tuple(conflict for conflict in merge.conflicts if not self._is_knock_on(conflict))
            if not own:
                return self._blocked()
            merge = replace(merge, conflicts=own)  # the others will go when the stopped patches are settled
            files = ", ".join(dict.fromkeys(conflict.file.path for conflict in merge.conflicts[:3]))
            more = f" and {len(merge.conflicts) - 3} more" if len(merge.conflicts) > 3 else ""
            waits = tuple(other.name for other in self._leans_on)
            return Ruling(
                Verdict.CONFLICT, f"conflicts in {files}{more}{history}", merge, None, reverted_by, "", waits
            )
        landed = [fate for fate in self.trace.fates if fate.is_landed]
        if any(not fate.landing and self._meets(fate.piece, self._leans_on) for fate in landed):
            return self._blocked()
        if any(fate.now.is_in and fate.exact for fate in landed) or merge is not self.merge:
            commit = PatchHistory(landed).commit
            where = f" in {self.cite(commit)}" if commit else ""
            reason = f"{len(landed)} of {len(self.trace.fates)} hunks landed{where}; the rest merges cleanly"
            return Ruling(Verdict.PARTIAL, reason + history, merge, commit, reverted_by)
        return Ruling(Verdict.APPLIES, "merges cleanly" + history, merge, None, reverted_by)

    def _backport_with_additions(self) -> Ruling | None:
        """Unless the patch says where it is from, its extra lines may be ones that review removed."""
        if not self.merge.conflicts or self._leans_on or self.trace.once_whole:
            return None
        steps = (step for conflict in self.merge.conflicts for step in self.history.steps(conflict.file))
        origin = next(
            (step.commit for step in steps if self._hints.is_origin(self.history.commit(step.commit))), None
        )
        merge = local_additions(self.blobs, self.change, self.merge, self.onto) if origin else None
        if not (origin and merge):
            return None
        reason = f"its origin {self.cite(origin)} landed; the lines that it adds to that are carried"
        return Ruling(Verdict.PARTIAL, reason, merge, origin)

    def shared_with(self, rivals: Sequence[str]) -> Ruling:
        """Stops for a patch that would lose, in some builds, the edits that it shares with others."""
        reason = (
            f"{', '.join(rivals)} already makes some of its edits, but only for some builds; give this patch "
            "other --arch or --os keys, or widen that one's"
        )
        hidden = (fate for fate in self.trace.fates if fate.now.is_in and not fate.landing)
        return Ruling(
            Verdict.CONFLICT, reason, self.merge if self.merge.conflicts else self._reopened(hidden)
        )

    def _reopened(self, fates: Iterable[HunkHistory]) -> Merge:
        """Gives a person files to edit, although git sees no conflict in them."""
        files = dict.fromkeys(fate.piece.file for fate in fates)
        ours = {file: file_at(self.blobs.store, self.onto, file.path) for file in files}
        return Merge(
            self.onto,
            tuple(FileConflict(file, ConflictKind.CONTENT, ours[file], file.path) for file in files),
        )

    def _merge_of_the_rest(self) -> Merge:
        if self.changes_nothing:
            return self._reopened(fate for fate in self.trace.fates if fate.in_doubt)
        if not self.merge.conflicts:
            return self.merge
        sure = [
            fate
            for fate in self.trace.fates
            if fate.is_landed and fate.exact and not fate.in_doubt
            if fate.landing and not fate.landing.commit.startswith(self._dismissed)
        ]
        return without_landed(self.blobs, self.change, self.merge, sure, self.onto) or self.merge

    def _doubted_landing(self, merge: Merge) -> Ruling | None:
        """Stops for a patch that landed whole, when what came after is neither a back-out nor harmless."""
        found, commit = self.trace, self.trace.commit
        if not commit or not found.once_whole or commit.startswith(self._dismissed):
            return None
        undone = found.reverted_by
        if all(fate.is_landed for fate in found.fates):
            later = "upstream has since moved or replaced the lines that matter, or some history is missing"
        elif undone and found.is_worn(conflicts=bool(self.merge.conflicts)):
            later = f"{self.cite(undone)} took some of it back amid other work"
        else:
            return None
        reason = f"landed in {self.cite(commit)}, but {later}"
        return Ruling(Verdict.LIKELY_UPSTREAMED, reason, merge, commit, undone)

    def _edited_landing(self, merge: Merge, suspicion: LookAlikeSearch) -> Ruling | None:
        find = suspicion.for_conflict if merge.conflicts else suspicion.for_clean_merge
        suspect = find(self._dismissed)
        if suspect is None:
            return None
        reason = f"{self.cite(suspect.commit)} {suspect.why}"
        return Ruling(
            Verdict.LIKELY_UPSTREAMED,
            reason,
            merge,
            suspect.commit,
            self.trace.reverted_by,
            suspect.difference,
        )

    def _meets(self, piece: Hunk, others: Sequence[AppliedPatch], *, strictly: bool = False) -> bool:
        spans = [piece.edit[:2]] if piece.aspect is Aspect.LINES else None
        written = self._as_written[piece.file]
        return any(meet(footprint(self.blobs, other, written), spans, strictly=strictly) for other in others)

    def _is_knock_on(self, conflict: FileConflict) -> bool:
        """Says whether the absence of stopped patches explains all of a conflict."""
        written = self._as_written.get(conflict.file)
        marks = [footprint(self.blobs, other, written) for other in self._leans_on] if written else []
        if None in marks:
            return True
        if conflict.kind is ConflictKind.DELETED_UPSTREAM:
            return False
        places = [collision.patch for collision in collisions(self.blobs, conflict)]
        return any(marks) and all(any(meet(mark, place) for mark in marks) for place in places)

    def _blocked(self) -> Ruling:
        names = tuple(other.name for other in self._leans_on)
        return Ruling(Verdict.BLOCKED, f"waits for {', '.join(names)}", self.merge, blocked_by=names)
