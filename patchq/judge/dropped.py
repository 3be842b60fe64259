"""Checks that the landings for which earlier rebases dropped patches still hold."""

from collections.abc import Callable, Sequence

from patchq.git.history import is_ancestor
from patchq.git.trees import changes
from patchq.judge.history import History
from patchq.judge.hunks import Hunk
from patchq.judge.proof import HunkHistory, PatchHistory
from patchq.judge.thresholds import LACKING_SHARE
from patchq.judge.tracer import Tracer
from patchq.merge.blobs import BlobCache, is_significant, split_lines
from patchq.merge.change import Change, FileChange, paths_of
from patchq.merge.renames import Renames
from patchq.model.objects import EMPTY_TREE
from patchq.model.verdicts import HunkState
from patchq.upstream.base_tree import Pin
from patchq.upstream.sources import blobs_of


def landed_change(landing: Pin, files: Sequence[str]) -> Change:
    store = landing.upstream.store
    parents = store.commit(landing.commit).parents
    changed = changes(store, store.commit(parents[0]).tree if parents else EMPTY_TREE, landing.tree)
    wanted = [change for change in changed if not files or change.path in files]
    missing = landing.upstream.want_blobs(blobs_of(wanted))
    usable = (change for change in wanted if missing.isdisjoint(blobs_of([change])))
    return tuple(FileChange(path, path, old, new) for path, old, new in usable)


def _is_undone_by(one: HunkHistory, dropped_diffs: Callable[[str], list[bytes]]) -> bool:
    undoing = [*(b"-" + line for line in one.hunk.added), *(b"+" + line for line in one.hunk.removed)]
    diffs = dropped_diffs(one.revert.step.commit) if one.revert else []
    return any(not diff or not undoing or any(line in diff for line in undoing) for diff in diffs)


class LandingCheck:
    """Follows one landing commit up to a target. The walk starts at once, so several can overlap."""

    def __init__(
        self, blobs: BlobCache, landing: Pin, files: Sequence[str], diff: bytes, target: Pin
    ) -> None:
        """`diff` is the dropped patch's, if still at hand. It tells its lines from the commit's others."""
        self._texts, self._landing, self._target = blobs, landing, target
        self._patch_lines = set(split_lines(diff))
        change = landed_change(landing, files)
        self._change = Renames(landing, landing.tree, target, target.tree, paths_of(change)).relocate(change)
        since = blobs.store.commit(landing.commit).parents[:1]
        self._tracer = Tracer(History(blobs, [target], since, paths_of(self._change)))

    def _trace(self) -> PatchHistory:
        tree = self._target.tree
        self._target.upstream.need_files(tree, paths_of(self._change))
        own = self._tracer.trace(self._change, tree, self._is_the_patchs)
        return own if own.hunks else self._tracer.trace(self._change, tree)

    def _is_the_patchs(self, hunk: Hunk) -> bool:
        signed = [*(b"+" + line for line in hunk.added), *(b"-" + line for line in hunk.removed)]
        return not signed or any(is_significant(line) and line in self._patch_lines for line in signed)

    def result(self, dropped_diffs: Callable[[str], list[bytes]]) -> tuple[bool, str | None]:
        """Says whether the target lacks the change, and which commit backed it out, if one did.

        `dropped_diffs` gives the later patches that were dropped for a commit. What they undid is no loss.
        """
        hunks = self._trace().hunks
        found = PatchHistory(tuple(one for one in hunks if not _is_undone_by(one, dropped_diffs)))
        if found.reverted_by:
            return True, found.reverted_by
        absent = found.share(HunkState.NEEDED) > LACKING_SHARE and self._landing.subdir == self._target.subdir
        return absent and not is_ancestor(
            self._tracer.blobs.store, self._landing.commit, self._target.commit
        ), None
