"""Says whether upstream's history proves that a patch has landed. `PatchHistory.is_proven` is the answer.

It takes three things:

1. Every hunk landed: its place reads as the patch has it now, or a commit made that very edit there and
   later ones only edited it. A hunk that upstream merely swept away or adapted counts beside an exact one.
2. No hunk was reverted. Other work may undo a comment, though, as long as some code stands.
3. No `Doubt` counts against a hunk.

Each hunk comes with two facts. `timeline` lists what upstream's commits did to it, oldest first. `now` says
how its place reads in the new tree: patched (`is_in`), as before the patch (`ORIGINAL`) or neither.
`patchq show` prints every hunk's timeline, state and doubts.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

from patchq.judge.events import Event, Happening, Timeline
from patchq.judge.history import Step
from patchq.judge.hunks import Hunk
from patchq.judge.places import State
from patchq.judge.thresholds import WEAK_DOUBTS_SHARE, WORN_SHARE
from patchq.merge.blobs import is_significant
from patchq.model.objects import CommitId
from patchq.model.verdicts import HunkState


class Doubt(Enum):
    """Why a hunk that seems to have landed may not have. Each value is what `show` says."""

    OTHER_FUNCTION = "a merge finds it, or puts it, in other code than the patch is for"
    MISSING_HISTORY = "the clone lacks a later version of the file, which may be a revert"
    DISPLACED = "its lines have left their place for another"
    UNEXPLAINED = "its lines differ now, and no upstream commit changed them"
    OLD_LINES_BACK = "the lines that it removes or replaces are in the file again"
    DISABLED = "its lines were switched off later, in all builds or some"
    NEGATED = "a condition that it brings was negated later"
    VERSION_LOWERED = "the version that it raises was lowered later"
    NUMBERED_NAME_GONE = "a numbered name that it brings, such as a target, is no longer there"
    REMOVED_LINES_MOVED = "the lines that it removes were moved, not removed"
    BUILDS_ON_REVERTED = "it builds on a patch that upstream reverted"
    ONLY_ADAPTED = "upstream made a like edit amid other lines, in a commit that has no hunk exactly"
    ERASED = "its lines were deleted later, with nothing in their place"
    WORD_REPLACED = "a name or value that it brings has given way to another"
    REMOVED_BY_OTHER_WORK = "the lines that it removes went in another change, and may live on there"

    @property
    def is_weak(self) -> bool:
        """A weak doubt counts only when it concerns much of the patch."""
        return self in (Doubt.ERASED, Doubt.WORD_REPLACED, Doubt.REMOVED_BY_OTHER_WORK)


@dataclass(frozen=True)
class HunkHistory:
    """What became of one hunk."""

    hunk: Hunk
    timeline: Timeline
    now: State  # in the tree where it would be applied
    steps: Sequence[Step]  # the history of the file where its code is now
    doubts: tuple[Doubt, ...] = ()

    @cached_property
    def landing(self) -> Step | None:
        return self.timeline.landing

    @cached_property
    def revert(self) -> Event | None:
        return self.timeline.revert

    @cached_property
    def state(self) -> HunkState:
        if self.now.is_in:
            return HunkState.LANDED
        if self.landing is None:
            return HunkState.NEEDED
        if self.revert or (self.now is State.ORIGINAL and not self.timeline.leaves(Happening.SUPERSEDED)):
            return HunkState.REVERTED
        return HunkState.LANDED_THEN_EDITED

    @property
    def is_landed(self) -> bool:
        return self.state in (HunkState.LANDED, HunkState.LANDED_THEN_EDITED)

    @property
    def is_exact(self) -> bool:
        """Says whether upstream has had it just as the patch does, and didn't merely remove its lines."""
        return self.now is State.PRESENT or self.timeline.has(Happening.LANDED, Happening.RESTORED)

    @property
    def is_reverted_comment(self) -> bool:
        """Says whether other work happened to undo a hunk that changes no behaviour."""
        return bool(self.revert and self.revert.happening is not Happening.REVERTED and self.hunk.is_tidying)

    def doubting(self, doubt: Doubt) -> "HunkHistory":
        return replace(self, doubts=(*self.doubts, doubt))


@dataclass(frozen=True, eq=False, repr=False)
class PatchHistory:
    """What became of a whole change."""

    hunks: tuple[HunkHistory, ...]

    @cached_property
    def is_proven(self) -> bool:
        return self.landed_whole and self._still_stands and not self.doubted

    @property
    def _still_stands(self) -> bool:
        """Says whether no hunk was reverted, but for comments in a patch that has code too."""
        lost = [one for one in self.hunks if not one.is_landed]
        if not all(one.is_reverted_comment for one in lost):
            return False
        return not lost or any(not one.hunk.is_tidying for one in self.hunks)

    @cached_property
    def landed_whole(self) -> bool:
        """Says whether all of it landed, whatever came after."""
        if not self.hunks or not all(one.landing or one.is_landed for one in self.hunks):
            return False
        # Upstream may remove the same lines for reasons of its own, so removals alone must match exactly.
        return all(one.is_exact for one in self.hunks) or any(
            (one.is_exact or one.timeline.has(Happening.ADAPTED)) and any(map(is_significant, one.hunk.added))
            for one in self.hunks
        )

    @cached_property
    def doubted(self) -> tuple[HunkHistory, ...]:
        """Lists the hunks whose doubts count."""
        weakly = sum(any(doubt.is_weak for doubt in one.doubts) for one in self.hunks)
        all_count = weakly >= WEAK_DOUBTS_SHARE * len(self.hunks)
        return tuple(one for one in self.hunks if any(all_count or not doubt.is_weak for doubt in one.doubts))

    @cached_property
    def commit(self) -> CommitId | None:
        """Names the commit that landed the most of it."""
        landed = [(one.landing, one.hunk) for one in self.hunks if one.landing]
        return _heaviest([pair for pair in landed if not pair[1].is_tidying] or landed)

    @cached_property
    def reverted(self) -> tuple[HunkHistory, ...]:
        return tuple(one for one in self.hunks if one.state is HunkState.REVERTED)

    @cached_property
    def reverted_by(self) -> CommitId | None:
        if not any(one.hunk.is_distinctive for one in self.reverted) and not self.landed_whole:
            return None  # a brace that came and went says nothing about this patch
        return _heaviest([(one.revert.step, one.hunk) for one in self.reverted if one.revert])

    def is_worn(self, *, conflicts: bool) -> bool:
        """Says whether later work took some of it back, with no sign that this was the aim."""
        manners = {one.revert.happening for one in self.reverted if one.revert and one.hunk.weight}
        if Happening.REVERTED in manners:
            return False
        is_slight = (
            Happening.REVERTED_IN_PASSING not in manners or self.share(HunkState.REVERTED) < WORN_SHARE
        )
        return (conflicts and is_slight) or len(self.reverted) < WORN_SHARE * len(self.hunks)

    def share(self, *states: HunkState) -> float:
        total = sum(one.hunk.weight for one in self.hunks)
        return sum(one.hunk.weight for one in self.hunks if one.state in states) / max(total, 1)


def _heaviest(steps: Iterable[tuple[Step, Hunk]]) -> CommitId | None:
    by_commit: dict[tuple[int, CommitId], list[Hunk]] = {}
    for step, hunk in steps:
        by_commit.setdefault(step[:2], []).append(hunk)
    if len(by_commit) < 2:
        return next((commit for _, commit in by_commit), None)
    weights = Counter({key: sum(hunk.weight + 1 for hunk in hunks) for key, hunks in by_commit.items()})
    return max(weights, key=lambda key: (weights[key], key))[1]
