"""Decides whether a commit that looks like a patch is reason to stop and ask."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from patchq.git.trees import file_at
from patchq.judge.hints import Hints
from patchq.judge.hunks import Hunk
from patchq.judge.likeness import Likeness, Scorer, difference
from patchq.judge.proof import HunkHistory, PatchHistory
from patchq.judge.thresholds import (
    ALIKE,
    ALIKE_DESPITE_CLEAN_MERGE,
    ALIKE_WITH_HINT,
    DOUBLED_SHARE,
    HUNKS_FOR_NEARLY_ALL,
    NEARLY_ALL,
)
from patchq.judge.tracer import Tracer
from patchq.merge.blobs import is_significant, occurrences
from patchq.merge.change import FileChange
from patchq.model.objects import CommitId, TreeId
from patchq.model.verdicts import HunkState


class LookAlike(NamedTuple):
    commit: CommitId
    why: str = ""  # continues a sentence that begins with the commit
    difference: str = ""
    reverted_by: CommitId | None = None  # with this, it is no reason to stop


class _Bar(NamedTuple):
    """The score that a commit needs, without a hint and with one."""

    alone: float | None
    with_hint: float
    remark: str = ""


_MOST_HUNKS_FOLLOWED = 8
_TWICE = "; it merges cleanly, but may then be there twice"
_CUT = "; the rest merges cleanly, and may have been cut in review"


class LookAlikeSearch(NamedTuple):
    tracer: Tracer
    scorer: Scorer
    found: PatchHistory
    onto: TreeId
    hints: Hints
    dismissed: Collection[str]

    def for_conflict(self) -> LookAlike | None:
        return self._best(self.found.hunks, _Bar(ALIKE, ALIKE_WITH_HINT))

    def for_clean_merge(self) -> LookAlike | None:
        """A clean merge is a risk only if upstream may already have the hunks that it would add."""
        hunks = self.found.hunks
        rest = [one for one in hunks if not one.is_landed]
        if not any(one.steps for one in rest):
            return None
        if self._would_double([one.hunk for one in rest]):
            return self._best(rest, _Bar(ALIKE_DESPITE_CLEAN_MERGE, ALIKE, _TWICE))
        if blocks := [one for one in rest if self._stands_elsewhere(one.hunk)]:
            return self._best(blocks, _Bar(ALIKE_DESPITE_CLEAN_MERGE, ALIKE, " in one hunk" + _TWICE))
        if self._was_cut_in_review(rest):
            return self._best(hunks, _Bar(NEARLY_ALL, NEARLY_ALL, _CUT))
        if len(rest) == len(hunks) and self._is_hinted_at(rest):
            return self._best(rest, _Bar(None, ALIKE, _TWICE))
        return None

    def _is_hinted_at(self, hunks: Sequence[HunkHistory]) -> bool:
        commits = {step.commit for one in hunks for step in one.steps}
        return any(self.hints.point_at(self.tracer.history.commit(commit)) for commit in commits)

    def _best(self, hunks: Sequence[HunkHistory], bar: _Bar) -> LookAlike | None:
        # What resembles a patch that landed and was reverted matters only if it came afterwards.
        reverts = [
            one.revert.step.order for one in self.found.hunks if one.revert and self.found.landed_whole
        ]
        ranked = self.scorer.rank(hunks, self.hints, self.dismissed, max(reverts, default=0))
        own, reverted = [one.hunk for one in hunks], None
        for likeness in ranked:
            needed = bar.with_hint if likeness.hint else bar.alone
            if needed is None or likeness.score < needed:
                continue
            if revert := self._revert_of(likeness, own):
                reverted = reverted or LookAlike(likeness.commit, reverted_by=revert)
                continue
            why = f"has {likeness.words:.0%} of its new words, in other lines"
            if likeness.lines:
                why = f"has {likeness.lines:.0%} of its added lines and {likeness.words:.0%} of its new words"
            why += bar.remark + (f"; {likeness.hint}" if likeness.hint else "")
            return LookAlike(likeness.commit, why, difference(self.tracer.blobs, own, likeness))
        return reverted

    def _text_now(self, file: FileChange) -> str | None:
        return self.tracer.blobs.text_of(file_at(self.tracer.blobs.store, self.onto, file.old_path))

    def _would_double(self, hunks: Sequence[Hunk]) -> bool:
        """Says whether the files have gained most of the lines that these hunks add."""
        total = doubled = 0
        for file in {hunk.file for hunk in hunks}:
            added = [line for one in hunks if one.file == file for line in one.added if is_significant(line)]
            total += len(added)
            if added and (blob := self._text_now(file)):
                gained = Counter(map(bytes.strip, self.tracer.blobs.changed_lines(file.old_blob, blob)[1]))
                gained -= Counter(line.strip() for one in self._landed_in(file) for line in one.added)
                doubled += sum(line.strip() in gained for line in added)
        return doubled > DOUBLED_SHARE * total

    def _landed_in(self, file: FileChange) -> list[Hunk]:
        return [one.hunk for one in self.found.hunks if one.is_landed and one.hunk.file == file]

    def _stands_elsewhere(self, hunk: Hunk) -> bool:
        """Says whether upstream has added a hunk's lines at another place in the file."""
        blob = self._text_now(hunk.file) if hunk.added and not hunk.removed and hunk.is_distinctive else None
        if blob is None or blob == hunk.file.old_blob:
            return False
        count = self.tracer.blobs.occurrences
        if not (copies := count(blob, hunk.added)) or count(hunk.file.old_blob, hunk.added):
            return False
        return copies > sum(occurrences(one.added, hunk.added) for one in self._landed_in(hunk.file))

    def _was_cut_in_review(self, rest: Sequence[HunkHistory]) -> bool:
        """Says whether nearly all of a patch landed, and the rest only repeats words of the landed part."""
        landed = [one.hunk for one in self.found.hunks if one.is_landed]
        if len(landed) < HUNKS_FOR_NEARLY_ALL or self.hints.commits or self.found.reverted_by:
            return False
        said = {word for hunk in landed for word in hunk.gained}
        is_small = self.found.share(HunkState.LANDED, HunkState.LANDED_THEN_EDITED) >= NEARLY_ALL
        return is_small and all(one.hunk.gained and said.issuperset(one.hunk.gained) for one in rest)

    def _revert_of(self, likeness: Likeness, hunks: Sequence[Hunk]) -> CommitId | None:
        ours = {word for hunk in hunks for word in hunk.gained}
        related = [hunk for hunk in self.tracer.hunks(likeness.change) if not ours.isdisjoint(hunk.gained)]
        if 2 * sum(map(self._is_gone, related)) <= len(related):
            return None
        self.tracer.expect(likeness.change, Hints.of_commit(likeness.commit))
        # The most telling hunks are enough to see a revert, and each one is followed through history.
        related.sort(key=lambda hunk: -sum(map(len, ours.intersection(hunk.gained))))
        found = self.tracer.trace(
            likeness.change, self.onto, set(related[:_MOST_HUNKS_FOLLOWED]).__contains__
        )
        return found.reverted_by if found.share(HunkState.REVERTED) >= NEARLY_ALL else None

    def _is_gone(self, hunk: Hunk) -> bool:
        blob = self._text_now(hunk.file)
        return blob is None or self.tracer.blobs.occurrences(
            blob, hunk.added
        ) < self.tracer.blobs.occurrences(hunk.file.new_blob, hunk.added)
