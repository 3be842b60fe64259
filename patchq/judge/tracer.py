"""Gives each hunk of a change its timeline and its doubts, for `proof.py` to weigh."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from patchq.judge.doubts import doubts_after_edits, doubts_of_a_removal
from patchq.judge.events import Happening
from patchq.judge.history import History
from patchq.judge.hunks import Hunk, hunks_of
from patchq.judge.places import State
from patchq.judge.proof import Doubt, HunkHistory, PatchHistory
from patchq.judge.timeline import Followed, Follower
from patchq.merge.change import Change, FileChange
from patchq.model.objects import TreeId
from patchq.model.verdicts import HunkState


class Tracer:
    """Follows changes through one history. Each hunk is followed once, however often it is asked for."""

    def __init__(self, history: History) -> None:
        self.history, self.blobs = history, history.blobs
        self._hunks: dict[FileChange, list[Hunk]] = {}
        self._followers: dict[Hunk, Follower] = {}

    def trace(
        self, change: Change, tree: TreeId, wanted: Callable[[Hunk], bool] | None = None
    ) -> PatchHistory:
        """Follows a change's hunks, and looks for them in `tree`, where they would be applied."""
        hunks = list(filter(wanted, self.hunks(change)))
        found = [self._judged(hunk, change, tree) for hunk in hunks]
        own_commits = {one.landing.commit for one in found if one.is_exact and one.landing}
        # A merge may line a replacement up as this removal, and then changes nothing.
        is_swept = all(one.timeline.has(Happening.SWEPT_AWAY) for one in found)
        for at, one in enumerate(found):
            if not one.landing or one.is_exact or one.landing.commit in own_commits:
                continue
            if one.timeline.has(Happening.ADAPTED):
                found[at] = one.doubting(Doubt.ONLY_ADAPTED)
            elif own_commits or is_swept:
                found[at] = one.doubting(Doubt.REMOVED_BY_OTHER_WORK)
        return PatchHistory(tuple(found))

    def hunks(self, change: Change) -> list[Hunk]:
        for file in change:
            if file not in self._hunks:
                self._hunks[file] = hunks_of(self.blobs, (file,))
        return [hunk for file in change for hunk in self._hunks[file]]

    def state_in(self, tree: TreeId, hunk: Hunk) -> State:
        return self.follower(hunk).ending_in(tree).place.state

    def was_ever_in(self, tree: TreeId, hunk: Hunk) -> bool:
        """Says whether upstream has had a hunk at any time, up to and with `tree`."""
        follower = self.follower(hunk)
        return follower.has_landed or self.state_in(tree, hunk).is_in

    def follower(self, hunk: Hunk) -> Follower:
        if hunk not in self._followers:
            self._followers[hunk] = Follower(self.history, hunk)
        return self._followers[hunk]

    def _judged(self, hunk: Hunk, change: Change, tree: TreeId) -> HunkHistory:
        followed = self.follower(hunk).ending_in(tree)
        plain = HunkHistory(hunk, followed.timeline, followed.place.state, followed.steps)
        doubts = tuple(self._doubts(plain, followed, change, tree))
        return replace(plain, doubts=doubts) if doubts else plain

    def _doubts(self, one: HunkHistory, followed: Followed, change: Change, tree: TreeId) -> Iterator[Doubt]:
        if one.state is HunkState.LANDED_THEN_EDITED:
            yield from doubts_after_edits(self.blobs, followed)
        elif one.state is HunkState.LANDED:
            yield from doubts_of_a_removal(self.history, change, followed, tree)
        elif followed.seems_in:
            yield Doubt.OTHER_FUNCTION
        elif one.timeline.leaves(Happening.DISPLACED):
            yield Doubt.DISPLACED
