"""Decides whether a look-alike commit is reason to stop and ask."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from patchq.git.trees import file_at
from patchq.landing.hints import Hints
from patchq.landing.history import History
from patchq.landing.hunks import Hunk
from patchq.landing.likeness import Likeness, difference, look_alikes
from patchq.landing.timeline import PatchHistory, trace
from patchq.merge.blobs import BlobCache, is_significant, occurrences
from patchq.merge.change import FileChange
from patchq.model.verdicts import HunkState

# The least score at which a commit is taken for a patch's edited form.
_ALIKE = 0.55
_ALIKE_WITH_HINT = 0.3
_ALIKE_DESPITE_CLEAN_MERGE = 0.8
# With this much in one commit, a leftover that says nothing new was probably cut in review.
_NEARLY_ALL = 0.9
_HUNKS_FOR_NEARLY_ALL = 6


@dataclass(frozen=True)
class Suspect:
    commit: str
    why: str  # continues a sentence that begins with the commit
    difference: str


class LookAlikeSearch:
    def __init__(
        self, blobs: BlobCache, history: History, found: PatchHistory, onto: str, hints: Hints
    ) -> None:
        self._texts, self._history, self._trace, self._onto, self._hints = blobs, history, found, onto, hints
        self.backed_out_by: str | None = None  # set when the only look-alike was itself reverted

    def for_conflict(self, dismissed: Collection[str]) -> Suspect | None:
        pieces = [fate.piece for fate in self._trace.fates]
        return self._best(pieces, dismissed, _ALIKE, _ALIKE_WITH_HINT)

    def for_clean_merge(self, dismissed: Collection[str]) -> Suspect | None:
        """What merges cleanly is a danger only if upstream has that very rest in another place."""
        fates = self._trace.fates
        rest = [fate.piece for fate in fates if not fate.is_landed]
        if not any(self._history.steps(file) for file in {piece.file for piece in rest}):
            return None
        twice = "; it merges cleanly, but may then be there twice"
        if self._would_double(rest):
            return self._best(rest, dismissed, _ALIKE_DESPITE_CLEAN_MERGE, _ALIKE, twice)
        if blocks := [piece for piece in rest if self._stands_elsewhere(piece)]:
            return self._best(blocks, dismissed, _ALIKE_DESPITE_CLEAN_MERGE, _ALIKE, " in one hunk" + twice)
        if self._was_cut_in_review(rest):
            remark = "; the rest merges cleanly, and may have been cut in review"
            return self._best([fate.piece for fate in fates], dismissed, _NEARLY_ALL, _NEARLY_ALL, remark)
        if self._hints and len(rest) == len(fates):
            return self._best(rest, dismissed, None, _ALIKE, twice)
        return None

    def _best(
        self,
        pieces: Sequence[Hunk],
        dismissed: Collection[str],
        least: float | None,
        least_with_hint: float,
        remark: str = "",
    ) -> Suspect | None:
        # What resembles a patch that landed and was backed out matters only if it came afterwards.
        backouts = [
            fate.backout.order for fate in self._trace.fates if fate.backout and self._trace.once_whole
        ]
        since = max(backouts, default=0)
        for likeness in look_alikes(self._texts, self._history, pieces, self._hints, dismissed, since)[:3]:
            needed = least_with_hint if likeness.hint else least
            if needed is not None and likeness.score >= needed and not self._was_backed_out(likeness, pieces):
                why = f"has {likeness.lines:.0%} of its added lines and {likeness.words:.0%} of its new words"
                why += remark + (f"; {likeness.hint}" if likeness.hint else "")
                return Suspect(likeness.commit, why, difference(self._texts, pieces, likeness))
        return None

    def _text_at(self, piece: Hunk) -> str | None:
        found = file_at(self._texts.store, self._onto, piece.file.old_path)
        return found.id if found and self._texts.is_text(found) else None

    def _would_double(self, pieces: Sequence[Hunk]) -> bool:
        """Says whether the files have gained most of the lines that these pieces add."""
        total = doubled = 0
        for file, piece in {piece.file: piece for piece in pieces}.items():
            added = [line for one in pieces if one.file == file for line in one.added if is_significant(line)]
            total += len(added)
            if added and (blob := self._text_at(piece)):
                gained = Counter(map(bytes.strip, self._texts.changed_lines(file.old_blob, blob)[1]))
                gained -= Counter(line.strip() for one in self._landed_in(file) for line in one.added)
                doubled += sum(line.strip() in gained for line in added)
        return 2 * doubled > total

    def _landed_in(self, file: FileChange) -> list[Hunk]:
        return [fate.piece for fate in self._trace.fates if fate.is_landed and fate.piece.file == file]

    def _stands_elsewhere(self, piece: Hunk) -> bool:
        blob = self._text_at(piece) if piece.is_distinctive and piece.added and not piece.removed else None
        if blob is None or blob == piece.file.old_blob:
            return False
        was, now = self._texts.lines(piece.file.old_blob), self._texts.lines(blob)
        if occurrences(was, piece.added) or not (copies := occurrences(now, piece.added)):
            return False
        return copies > sum(occurrences(one.added, piece.added) for one in self._landed_in(piece.file))

    def _was_cut_in_review(self, rest: Sequence[Hunk]) -> bool:
        landed = [fate.piece for fate in self._trace.fates if fate.is_landed]
        if len(landed) < _HUNKS_FOR_NEARLY_ALL or self._hints.commits or self._trace.reverted_by:
            return False
        said = {word for piece in landed for word in piece.gained}
        is_small = self._trace.share(HunkState.LANDED, HunkState.LANDED_THEN_EDITED) >= _NEARLY_ALL
        return is_small and all(piece.gained and said.issuperset(piece.gained) for piece in rest)

    def _was_backed_out(self, likeness: Likeness, pieces: Sequence[Hunk]) -> bool:
        ours = {word for piece in pieces for word in piece.gained}
        fates = trace(self._texts, self._history, likeness.change, self._onto).fates
        related = PatchHistory([fate for fate in fates if not ours.isdisjoint(fate.piece.gained)])
        if related.share(HunkState.REVERTED) < _NEARLY_ALL or not related.reverted_by:
            return False
        self.backed_out_by = self.backed_out_by or related.reverted_by
        return True
