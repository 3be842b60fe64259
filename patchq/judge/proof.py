"""Weighs what became of a patch's hunks, and gives the patch its `Fate`.

Two questions decide it. Did every hunk land? And if so, does the new base still have them, or something that
upstream developed from them? A patch is dropped only when the content shows both.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from patchq.judge.events import Event, Happening
from patchq.judge.history import Step
from patchq.judge.hunks import Hunk
from patchq.judge.places import State
from patchq.judge.thresholds import LESSER_SHARE, NEARBY_LINES, SLIGHT_SHARE
from patchq.merge.blobs import is_significant
from patchq.model.objects import CommitId
from patchq.model.verdicts import HunkState


class Fate(Enum):
    NOT_LANDED = auto()  # or only in part
    STANDS = auto()
    DEVELOPED = auto()  # upstream rewrote it, removed it with the code around it, or took a lesser part back
    REVERTED = auto()
    UNCLEAR = auto()  # it was switched off or deleted, or nothing shows which of the others holds


class Doubt(Enum):
    """Why a hunk that seems to be in place may not have landed. Each value is what `show` says."""

    OTHER_FUNCTION = "git finds this change, or would put it, in a different function"
    UNEXPLAINED = "the new base has other lines here, and no upstream commit changed them"
    NOT_IN_EFFECT = "the new base has these lines, but switched off or under a new condition"
    REMOVED_LINES_MOVED = "upstream moved the lines that the patch removes, and still has them"
    BUILDS_ON_REVERTED = "it builds on a patch that upstream reverted"
    ONLY_ADAPTED = "upstream made a similar edit here, in a commit that has no other part of the patch"
    REMOVED_BY_OTHER_WORK = (
        "other work removed the lines that the patch removes, and may have kept their effect"
    )


@dataclass(frozen=True)
class HunkHistory:
    """What became of one hunk."""

    hunk: Hunk
    events: tuple[Event, ...]  # oldest first
    now: State  # in the tree where it would be applied
    steps: Sequence[Step]  # the history of the file where its code is now
    doubts: tuple[Doubt, ...] = ()

    @cached_property
    def since_landing(self) -> tuple[Event, ...]:
        landings = [at for at, event in enumerate(self.events) if event.happening.is_landing]
        return self.events[landings[-1] :] if landings else ()

    @property
    def landing(self) -> Step | None:
        return self.since_landing[0].step if self.since_landing else None

    @cached_property
    def setbacks(self) -> list[Event]:
        return [event for event in self.since_landing if event.happening.is_setback]

    @property
    def revert(self) -> Event | None:
        return next((event for event in self.setbacks if event.happening.is_revert), None)

    def has(self, *happenings: Happening) -> bool:
        return any(event.happening in happenings for event in self.since_landing)

    @cached_property
    def state(self) -> HunkState:
        if self.landing is None:
            return HunkState.LANDED if self.now.is_in else HunkState.NEEDED
        if self.revert:
            return HunkState.REVERTED
        if self.setbacks or any(event.happening.is_development for event in self.since_landing):
            return HunkState.LANDED_THEN_EDITED
        return HunkState.LANDED

    @property
    def is_landed(self) -> bool:
        return self.state in (HunkState.LANDED, HunkState.LANDED_THEN_EDITED)

    @property
    def is_exact(self) -> bool:
        """Says whether upstream has had it just as the patch does, and didn't merely remove its lines."""
        return self.now is State.PRESENT or self.has(Happening.LANDED, Happening.RESTORED)

    @property
    def is_unsure(self) -> bool:
        """Says whether it is neither shown to have landed for good, nor plainly needed."""
        if self.revert and not self.now.is_in:
            return bool(self.doubts)
        return bool(self.doubts or (self.setbacks and not self.hunk.is_comment))

    def doubting(self, doubt: Doubt) -> "HunkHistory":
        return replace(self, doubts=(*self.doubts, doubt))


class Setback(NamedTuple):
    hunk: Hunk
    event: Event


@dataclass(frozen=True, eq=False, repr=False)
class PatchHistory:
    """What became of a whole change."""

    hunks: tuple[HunkHistory, ...]

    @cached_property
    def fate(self) -> Fate:
        if not self.landed_whole:
            return Fate.NOT_LANDED
        is_meant = any(one.has(Happening.REVERTED) for one in self.reverted if one.hunk.weight)
        if is_meant or (self.reverted and all(one.revert for one in self._main)):
            return Fate.REVERTED
        if any(one.doubts for one in self.hunks) or self.setback:
            return Fate.UNCLEAR
        return Fate.DEVELOPED if self.changed_by else Fate.STANDS

    @property
    def is_proven(self) -> bool:
        return self.fate in (Fate.STANDS, Fate.DEVELOPED)

    @cached_property
    def landed_whole(self) -> bool:
        """Says whether all of it landed, whatever came after."""
        if not self.hunks or not all(one.landing or one.is_landed for one in self.hunks):
            return False
        # Upstream may remove the same lines for reasons of its own, so removals alone must match exactly.
        return all(one.is_exact for one in self.hunks) or any(
            (one.is_exact or one.has(Happening.ADAPTED)) and any(map(is_significant, one.hunk.added))
            for one in self.hunks
        )

    @cached_property
    def _main(self) -> Sequence[HunkHistory]:
        """The hunks that change what the program does. Tests, docs and comments only go with them."""
        code = [one for one in self.hunks if one.hunk.is_code]
        return [one for one in code if not one.hunk.is_in_a_test] or code or self.hunks

    @cached_property
    def setback(self) -> Setback | None:
        """Gives the setback to ask a person about. There is none if other work took back a lesser part."""
        if not any(one.setbacks for one in self.hunks):
            return None
        for one in self.hunks:
            grave = next((event for event in one.setbacks if event.always_counts), None)
            if grave and (one.hunk.is_code or one in self._main):
                return Setback(one.hunk, grave)
        found = [Setback(one.hunk, event) for one in self._main for event in one.setbacks]
        found = [one for one in found if not self._is_part_of_a_rewrite(*one)]
        found.sort(key=lambda one: -one.event.share * (one.hunk.weight + 1))
        meant = [one for one in found if one.event.is_meant]
        if meant and self._share_of(meant) >= SLIGHT_SHARE:
            return meant[0]
        return found[0] if found and self._share_of(found) >= LESSER_SHARE else None

    def _is_part_of_a_rewrite(self, hunk: Hunk, setback: Event) -> bool:
        """A commit that rewrites one hunk of a patch may have no more use for another.

        But a function that the patch adds is there for its calls, so its fate doesn't explain theirs.
        """
        if setback.is_meant or setback.happening is Happening.OLD_CODE_BACK:
            return False
        return any(
            event.happening.is_development
            and event.step.commit == setback.step.commit
            and event.share >= LESSER_SHARE
            and (one.hunk is hunk or one.hunk.new_functions.isdisjoint(hunk.gained))
            for one in self._main
            for event in one.since_landing
        )

    def _share_of(self, setbacks: Sequence[Setback]) -> float:
        """A fix is often one short line, so the count of hunks matters as much as their size."""
        if len(self._main) == 1 and sum(map(is_significant, self._main[0].hunk.added)) <= NEARBY_LINES:
            return 1.0  # so short a patch has no lesser part
        shares: dict[Hunk, float] = {}
        for hunk, event in setbacks:
            shares[hunk] = min(shares.get(hunk, 0.0) + event.share, 1.0)
        lost = sum(share * (hunk.weight + 1) for hunk, share in shares.items())
        return max(
            lost / sum(one.hunk.weight + 1 for one in self._main), sum(shares.values()) / len(self._main)
        )

    @cached_property
    def changed_by(self) -> tuple[CommitId, ...]:
        """Lists the commits that changed its code after it landed, oldest first."""
        changed = [
            (one, event.step)
            for one in self.hunks
            for event in one.since_landing
            if event.happening.is_development or event.happening.is_setback
        ]
        has_code = changed and not all(one.hunk.is_comment for one in self.hunks)
        steps = sorted(step[:2] for one, step in changed if not (has_code and one.hunk.is_comment))
        return tuple(dict.fromkeys(commit for _, commit in steps))

    @cached_property
    def unsure(self) -> tuple[HunkHistory, ...]:
        """Lists the hunks that keep the patch from being dropped, and that a merge may pass over."""
        return () if self.is_proven else tuple(one for one in self.hunks if one.is_unsure)

    @cached_property
    def commit(self) -> CommitId | None:
        """Names the commit that landed the most of it."""
        landed = [(one.landing, one.hunk) for one in self.hunks if one.landing]
        if len({step.commit for step, _ in landed}) > 1:
            landed = [pair for pair in landed if not pair[1].is_comment] or landed
        return _heaviest(landed)

    @cached_property
    def reverted(self) -> tuple[HunkHistory, ...]:
        return tuple(one for one in self.hunks if one.revert)

    @cached_property
    def reverted_by(self) -> CommitId | None:
        if self.is_proven or not (self.landed_whole or any(one.hunk.is_distinctive for one in self.reverted)):
            return None  # a brace that came and went says nothing about this patch
        return _heaviest([(one.revert.step, one.hunk) for one in self.reverted if one.revert])

    def share(self, *states: HunkState) -> float:
        total = sum(one.hunk.weight for one in self.hunks)
        return sum(one.hunk.weight for one in self.hunks if one.state in states) / max(total, 1)


def _heaviest(steps: Iterable[tuple[Step, Hunk]]) -> CommitId | None:
    weights: Counter[tuple[int, CommitId]] = Counter()
    for step, hunk in steps:
        weights[step.order, step.commit] += hunk.weight + 1
    return max(weights, key=lambda key: (weights[key], key))[1] if weights else None
