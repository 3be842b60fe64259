"""How one repository differs between where some patches were made and where they go."""

from collections.abc import Sequence
from functools import cached_property

from patchq.git.history import is_ancestor
from patchq.landing.history import History
from patchq.merge.change import Change, paths_of
from patchq.merge.renames import Renames
from patchq.stack.stack import AppliedPatch
from patchq.upstream.base_tree import Pin, with_history


class Comparison:
    """Serves patches that share a repository, a stage and a base.

    `before_move` is the last state of the repository that the project left for a monorepo.
    """

    def __init__(
        self, applied_patches: Sequence[AppliedPatch], target: Pin, floor: str, before_move: Pin | None
    ) -> None:
        self.origin, self.target, self.floor = applied_patches[0].pin, target, floor
        old_paths = {path for applied in applied_patches for path in paths_of(applied.change)}
        self.renames = Renames(self.origin, applied_patches[0].floor, target, floor, old_paths)
        self.origin, self.target = _, target = with_history(self.origin, target)
        self.paths = {path for applied in applied_patches for path in paths_of(self.relocate(applied.change))}
        tips = [before_move, target] if before_move and self.origin.subdir != target.subdir else [target]
        walked = set() if self.is_same_commit else self.paths
        self.history = History(tips, [self.origin.commit], walked, target.subdir)

    @property
    def is_same_commit(self) -> bool:
        return self.origin.commit == self.target.commit

    def relocate(self, change: Change) -> Change:
        return self.renames.relocate(change)

    @cached_property
    def both_histories(self) -> list[History]:
        """Adds the commits that a move backwards, or to another branch, takes away."""
        if is_ancestor(self.history.store, self.origin.commit, self.target.commit):
            return [self.history]
        return [self.history, History([self.origin], [self.target.commit], self.paths, self.target.subdir)]
