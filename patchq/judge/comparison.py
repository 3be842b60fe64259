"""Where patches go, and how each repository there differs from the one that they were made on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from patchq.git.commit_search import fork_points
from patchq.judge.hints import Hints
from patchq.judge.history import History
from patchq.judge.likeness import Scorer
from patchq.judge.tracer import Tracer
from patchq.merge.change import Change, paths_of
from patchq.merge.renames import Renames
from patchq.model.objects import CommitId, TreeId
from patchq.series.stack import AppliedPatch, Stack
from patchq.upstream.base_tree import Pin, with_history


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Serves the patches that share a repository, a stage and a base."""

    origin: Pin
    target: Pin
    floor: TreeId  # the target's tree before any of these patches
    renames: Renames
    paths: frozenset[str]
    history: History
    tracer: Tracer
    archive_step: CommitId | None  # the commit that stands for all changes between two archives

    def relocate(self, change: Change) -> Change:
        return self.renames.relocate(change)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.history)

    @cached_property
    def fork_trees(self) -> list[TreeId]:
        """The trees at which the two bases' histories part."""
        store = self.history.store
        return [
            store.commit(one).tree for one in fork_points(store, self.origin.commit, [self.target.commit])
        ]

    @cached_property
    def both_histories(self) -> list[History]:
        """Adds the commits that a move backwards, or to another branch, takes away."""
        return [self.history, History(self.history.blobs, [self.origin], [self.target.commit], self.paths)]


class Target(NamedTuple):
    """The new base. A replay reaches upstreams and generators through this alone."""

    stack: Stack  # empty at first
    is_new_base: bool
    before_move: Pin | None = None  # the last state of the repository that the project left for a monorepo
    ends_at_stop: bool = False  # the caller gives up at the first stop, so later patches go unjudged

    def compare(self, patches: Sequence[AppliedPatch]) -> Comparison:
        stack, repository, origin = self.stack, patches[0].entry.submodule, patches[0].pin
        target, floor = stack.pins[repository], stack.floor(repository)
        old_paths = {path for applied in patches for path in applied.paths}
        # A pick lands on what the series and the picks before it have made, their new and moved files too.
        onto = floor if self.is_new_base else stack.trees[repository]
        renames = Renames(origin, patches[0].floor, target, onto, old_paths)
        paths = frozenset(path for applied in patches for path in paths_of(renames.relocate(applied.change)))
        is_moving = origin.commit != target.commit
        origin, target = with_history(origin, target)
        archive_step = None
        if is_moving and origin.commit == target.commit:
            archive_step = _one_large_commit(origin, target)
            target = target._replace(commit=archive_step)
        tips = [self.before_move, target] if self.before_move and origin.subdir != target.subdir else [target]
        history = History(stack.blobs, tips, [origin.commit], paths)
        stack.fetch(repository, paths)
        tracer = Tracer(history)
        for applied in patches:
            tracer.expect(renames.relocate(applied.change), Hints.of(applied.patch))
        return Comparison(origin, target, floor, renames, paths, history, tracer, archive_step)


def _one_large_commit(origin: Pin, target: Pin) -> CommitId:
    """Two archives have no history between them, so one commit stands for it."""
    store = origin.upstream.store
    commit = store.write_commit(target.tree, [origin.commit], "The new release\n")
    store.put_on_disk([commit])
    return commit
