"""Gives one patch its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from patchq.engine.blame import collisions
from patchq.engine.change import Change, FileChange
from patchq.engine.comparison import Comparison
from patchq.engine.hints import Hints
from patchq.engine.landing import Fate, Trace, trace
from patchq.engine.likeness import Likeness, difference, look_alikes
from patchq.engine.merging import FileConflict, Merge, merge_change
from patchq.engine.needs import builds_on, footprint, meet
from patchq.engine.pieces import Aspect, Piece
from patchq.engine.stack import Layer
from patchq.engine.texts import Texts, is_significant
from patchq.engine.weave import splice
from patchq.git.trees import file_at
from patchq.model.objects import Entry
from patchq.model.verdicts import ConflictKind, HunkState, Verdict

# The least score at which a commit is taken for a patch's edited form.
_ALIKE = 0.6
_ALIKE_WITH_HINT = 0.3
_ALIKE_DESPITE_CLEAN_MERGE = 0.8


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    merge: Merge
    commit: str | None = None
    reverted_by: str | None = None
    difference: str = ""
    blocked_by: tuple[str, ...] = ()


class Case:
    """One patch before the tree `onto`. `stopped` are the earlier patches that aren't in that tree."""

    def __init__(
        self, texts: Texts, layer: Layer, comparison: Comparison, onto: str, stopped: Sequence[Layer]
    ) -> None:
        self.texts = texts
        self.layer = layer
        self.history = comparison.history
        self.onto = onto
        self.change = comparison.relocate(layer.change)
        self._as_written = dict(zip(self.change, layer.change, strict=True))
        self._leans_on = [other for other in stopped if builds_on(texts, layer, other)]
        self._backed_out_look_alike: str | None = None
        self.merge = merge_change(texts, self.change, onto)

    @cached_property
    def trace(self) -> Trace:
        return trace(self.texts, self.history, self.change, self.onto)

    @property
    def changes_nothing(self) -> bool:
        return not self.merge.conflicts and self.merge.tree == self.onto

    def cite(self, commit: str) -> str:
        found = self.history.commit(commit)
        cut = ", where the shallow history ends" if commit in self.texts.store.shallow else ""
        return f'{commit[:12]} "{found.subject}"{cut}'

    def proof(self) -> Finding | None:
        """Finds that all of the patch landed, or that it only seems so because an earlier one stopped."""
        fates, commit = self.trace.fates, self.trace.commit
        if not (self.changes_nothing or self.trace.is_proven) or any(fate.in_doubt for fate in fates):
            return None
        if any(not fate.landing and self._meets_stopped(fate.piece) for fate in fates):
            return self._blocked()
        if not self.changes_nothing and commit and commit.startswith(self.layer.entry.not_upstream):
            return None
        if commit is None:
            reason = "upstream already has its content, though no commit since the old base brought it"
        elif any(fate.state is HunkState.LANDED_THEN_EDITED for fate in fates):
            reason = f"landed in {self.cite(commit)}, and upstream edited those lines later"
        else:
            reason = f"landed in {self.cite(commit)}"
        return Finding(Verdict.UPSTREAMED, reason, Merge(self.onto, ()), commit)

    def verdict(self, *, kept: bool) -> Finding:
        """Judges a patch that isn't proven to have landed. `kept` rules out every look-alike."""
        merge = self._merge_of_the_rest()
        if not kept and (likely := self._doubted_landing(merge) or self._edited_landing(merge)):
            return likely
        reverted_by = self.trace.reverted_by or self._backed_out_look_alike
        history = f"; it landed, and was backed out by {self.cite(reverted_by)}" if reverted_by else ""
        if merge.conflicts:
            if all(self._is_knock_on(conflict) for conflict in merge.conflicts):
                return self._blocked()
            files = ", ".join(dict.fromkeys(conflict.file.path for conflict in merge.conflicts[:3]))
            more = f" and {len(merge.conflicts) - 3} more" if len(merge.conflicts) > 3 else ""
            return Finding(Verdict.CONFLICT, f"conflicts in {files}{more}{history}", merge, None, reverted_by)
        landed = [fate for fate in self.trace.fates if fate.is_landed]
        if any(not fate.landing and self._meets_stopped(fate.piece) for fate in landed):
            return self._blocked()
        if any(fate.now.is_in and fate.exact for fate in landed) or merge is not self.merge:
            commit = Trace(landed).commit
            where = f" in {self.cite(commit)}" if commit else ""
            reason = f"{len(landed)} of {len(self.trace.fates)} hunks landed{where}; the rest merges cleanly"
            return Finding(Verdict.PARTIAL, reason + history, merge, commit, reverted_by)
        return Finding(Verdict.APPLIES, "merges cleanly" + history, merge, None, reverted_by)

    def _merge_of_the_rest(self) -> Merge:
        """Merges without the hunks that landed and then came to conflict, if that leaves no conflict."""
        if self.changes_nothing:
            # Git sees nothing left to do, but there is doubt, so a person gets the files to edit.
            doubted = dict.fromkeys(fate.piece.file for fate in self.trace.fates if fate.in_doubt)
            ours = {file: file_at(self.texts.store, self.onto, file.path) for file in doubted}
            reopened = (
                FileConflict(file, ConflictKind.CONTENT, entry, file.path) for file, entry in ours.items()
            )
            return Merge(self.onto, tuple(reopened))
        sure = [f for f in self.trace.fates if f.is_landed and f.exact and f.landing and not f.in_doubt]
        if not self.merge.conflicts or not any(fate.piece.is_distinctive for fate in sure):
            return self.merge
        if any(
            fate.landing and fate.landing.commit.startswith(self.layer.entry.not_upstream) for fate in sure
        ):
            return self.merge
        troubled = {conflict.file for conflict in self.merge.conflicts}
        rest = tuple(self._without(file, sure) if file in troubled else file for file in self.change)
        merge = merge_change(self.texts, rest, self.onto)
        return self.merge if merge.conflicts or merge.tree == self.onto else merge

    def _without(self, file: FileChange, landed: Sequence[Fate]) -> FileChange:
        """Moves the landed hunks into the file's starting point."""
        pieces = [fate.piece for fate in landed if fate.piece.file == file]
        if file.new and any(piece.aspect is Aspect.CONTENT for piece in pieces):
            return replace(file, old=Entry((file.old or file.new).mode, file.new.id))
        edits = [piece.edit for piece in pieces if piece.aspect is Aspect.LINES]
        if not edits or not file.new:
            return file
        before, after = self.texts.lines(file.old_blob), self.texts.lines(file.new_blob)
        start = b"".join(splice(before, 0, len(before), [(edit, after) for edit in edits]))
        return replace(file, old=Entry((file.old or file.new).mode, self.texts.store.write("blob", start)))

    def _doubted_landing(self, merge: Merge) -> Finding | None:
        """Stops for a patch that landed whole, when what came after is neither a back-out nor harmless."""
        commit = self.trace.commit
        if not commit or not self.trace.once_whole or commit.startswith(self.layer.entry.not_upstream):
            return None
        if all(fate.is_landed for fate in self.trace.fates):
            later = "upstream has since moved or replaced the lines that matter, or some history is missing"
        elif (
            merge.conflicts
            and (undone := self.trace.reverted_by)
            and self.trace.share(HunkState.REVERTED) < 0.5
        ):
            later = f"{self.cite(undone)} took back a small part of it"
        else:
            return None
        reason = f"landed in {self.cite(commit)}, but {later}"
        return Finding(Verdict.LIKELY_UPSTREAMED, reason, merge, commit, self.trace.reverted_by)

    def _edited_landing(self, merge: Merge) -> Finding | None:
        fates = self.trace.fates
        if self.trace.reverted_by and self.trace.once_whole and merge.conflicts:
            return None
        # What merges cleanly is a danger only if upstream has that very rest in another place.
        pieces = [fate.piece for fate in fates if merge.conflicts or not fate.is_landed]
        hints, dismissed = Hints.of(self.layer.patch), self.layer.entry.not_upstream
        for likeness in look_alikes(self.texts, self.history, pieces, hints, dismissed)[:3]:
            least = (
                _ALIKE_WITH_HINT
                if likeness.hint
                else _ALIKE
                if merge.conflicts
                else _ALIKE_DESPITE_CLEAN_MERGE
            )
            if likeness.score < least or not (merge.conflicts or likeness.hint or self._would_double(pieces)):
                continue
            if self._was_backed_out(likeness, pieces):
                continue
            share = f"{likeness.lines:.0%} of its added lines and {likeness.words:.0%} of its new words"
            reason = f"{self.cite(likeness.commit)} has {share}"
            reason += f", and {likeness.hint}" if likeness.hint else ""
            reason += "" if merge.conflicts else "; it merges cleanly, but may then be there twice"
            shown = difference(self.texts, pieces, likeness)
            return Finding(Verdict.LIKELY_UPSTREAMED, reason, merge, likeness.commit, None, shown)
        return None

    def _would_double(self, pieces: Sequence[Piece]) -> bool:
        """Says whether the files have gained most of the lines that these pieces add."""
        total = doubled = 0
        for file in dict.fromkeys(piece.file for piece in pieces):
            added = [line for p in pieces if p.file == file for line in p.added if is_significant(line)]
            total += len(added)
            found = file_at(self.texts.store, self.onto, file.old_path)
            if found and added and self.texts.is_text(found):
                gained = {line.strip() for line in self.texts.changed_lines(file.old_blob, found.id)[1]}
                doubled += sum(line.strip() in gained for line in added)
        return 2 * doubled > total

    def _was_backed_out(self, likeness: Likeness, pieces: Sequence[Piece]) -> bool:
        ours = {word for piece in pieces for word in piece.gained}
        fates = trace(self.texts, self.history, likeness.change, self.onto).fates
        related = Trace([fate for fate in fates if not ours.isdisjoint(fate.piece.gained)])
        if related.share(HunkState.REVERTED) < 0.9 or not related.reverted_by:
            return False
        self._backed_out_look_alike = self._backed_out_look_alike or related.reverted_by
        return True

    def _meets_stopped(self, piece: Piece) -> bool:
        spans = [piece.edit[:2]] if piece.aspect is Aspect.LINES else None
        written = self._as_written[piece.file]
        return any(meet(footprint(self.texts, other, written), spans) for other in self._leans_on)

    def _is_knock_on(self, conflict: FileConflict) -> bool:
        """Says whether the absence of stopped patches explains all of a conflict."""
        written = self._as_written.get(conflict.file)
        marks = [footprint(self.texts, other, written) for other in self._leans_on] if written else []
        if None in marks:
            return True
        if conflict.kind is ConflictKind.DELETED_UPSTREAM:
            return False
        places = [collision.patch for collision in collisions(self.texts, conflict)]
        return any(marks) and all(any(meet(mark, place) for mark in marks) for place in places)

    def _blocked(self) -> Finding:
        names = tuple(other.name for other in self._leans_on)
        return Finding(Verdict.BLOCKED, f"waits for {', '.join(names)}", self.merge, blocked_by=names)

    def resolved(self, settled: Sequence[str], replacement: Change) -> Merge:
        """Merges with a person's version of the files that conflicted."""
        rest = tuple(file for file in self.change if file.path not in settled)
        return merge_change(self.texts, rest + replacement, self.onto)
