"""Finds a patch and its fixups that landed as one."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from patchq.landing.timeline import trace
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change, change_between, paths_of
from patchq.merge.trees import Merge, merge_change
from patchq.model.verdicts import Verdict
from patchq.replay.comparison import Comparison
from patchq.replay.verdict import Evidence, Ruling
from patchq.stack.needs import builds_on
from patchq.stack.stack import AppliedPatch

# Keeps the search linear in a long series whose patches all touch one file.
_MOST_CONSIDERED = 40


class Squashes:
    """Remembers, for the later members of a group, what was found when its first was judged."""

    def __init__(self, blobs: BlobCache, applied_patches: Sequence[AppliedPatch]) -> None:
        self.last_landing: str | None = None  # the commit of the patch just judged, if that landed
        self._texts, self._layers = blobs, applied_patches
        self._proofs: dict[str, Ruling] = {}
        self._likely: dict[str, tuple[str, str]] = {}
        self._backed_out: dict[str, str] = {}
        self._by_path: dict[tuple[str, str], list[int]] = defaultdict(list)
        for index, applied in enumerate(applied_patches):
            for path in paths_of(applied.change):
                self._by_path[applied.entry.submodule, path].append(index)

    def proof(self, applied: AppliedPatch) -> Ruling | None:
        return self._proofs.get(applied.name)

    def search(self, index: int, case: Evidence, comparison: Comparison) -> None:
        """Tries the patch together with those that build on it."""
        if not self.last_landing and not any(comparison.history.steps(file) for file in case.change):
            return
        for members, change in _groups_from(self._texts, case.applied, self._later_in_same_files(index)):
            found = trace(self._texts, comparison.history, comparison.relocate(change), case.onto)
            commit = found.commit if change else self.last_landing
            if (
                not commit
                or commit.startswith(case.applied.entry.not_upstream)
                or (change and not found.once_whole)
            ):
                continue
            for member in members:
                others = ", ".join(other.name for other in members if other is not member)
                landed = f"landed in {case.cite(commit)}, together with {others}"
                if not change:
                    reason = f"it and {others} cancel out, so {case.cite(commit)} may have squashed them away"
                    self._likely.setdefault(member.name, (commit, reason))
                elif found.is_proven:
                    self._proofs[member.name] = Ruling(
                        Verdict.UPSTREAMED, landed, Merge(case.onto, ()), commit
                    )
                elif found.reverted_by and not found.is_worn(conflicts=True):
                    self._backed_out[member.name] = found.reverted_by
                else:
                    self._likely[member.name] = (
                        commit,
                        f"{landed}, but upstream has reworked those lines since",
                    )
            if found.is_proven:
                return

    def amend(self, case: Evidence, finding: Ruling) -> Ruling:
        """Adds to a patch's own finding what is known of its group."""
        name = case.applied.name
        if (undone := self._backed_out.get(name)) and not finding.reverted_by:
            reason = f"{finding.reason}; it landed in a squash, which {case.cite(undone)} backed out"
            return replace(finding, reason=reason, reverted_by=undone)
        if name in self._likely and not undone:
            commit, reason = self._likely[name]
            if not commit.startswith(case.applied.entry.not_upstream):
                return Ruling(Verdict.LIKELY_UPSTREAMED, reason, finding.merge, commit, finding.reverted_by)
        return finding

    def _later_in_same_files(self, first: int) -> list[AppliedPatch]:
        found, waiting = {first}, [first]
        while waiting and len(found) < _MOST_CONSIDERED:
            applied = self._layers[waiting.pop(0)]
            for path in paths_of(applied.change):
                indexes = self._by_path[applied.entry.submodule, path]
                start = bisect_right(indexes, first)
                later = [index for index in indexes[start : start + _MOST_CONSIDERED] if index not in found]
                waiting += later
                found.update(later)
        applied_patches = (self._layers[index] for index in sorted(found)[1:_MOST_CONSIDERED])
        return [applied for applied in applied_patches if applied.name not in self._proofs]


def _groups_from(
    blobs: BlobCache, first: AppliedPatch, later: Sequence[AppliedPatch]
) -> Iterator[tuple[list[AppliedPatch], Change]]:
    """Gives the runs of patches that build on `first`, shortest first, each with its combined change."""
    keys = (first.entry.arch, first.entry.os, first.entry.stage, first.pin)
    # With other keys, some selection would still need a patch without its fixup.
    pool = [one for one in later if (one.entry.arch, one.entry.os, one.entry.stage, one.pin) == keys]
    seen = set()
    for strictly in (True, False):
        members = _connected(blobs, first, pool, strictly)
        tree = first.after
        for count, member in enumerate(members[1:], 2):
            merged = merge_change(blobs, member.change, tree, join_adjacent=True)
            if merged.conflicts:
                break
            tree = merged.tree
            if tree not in seen:
                seen.add(tree)
                yield members[:count], change_between(blobs.store, first.before, tree)


def _connected(
    blobs: BlobCache, first: AppliedPatch, pool: Sequence[AppliedPatch], strictly: bool
) -> list[AppliedPatch]:
    ordered = [first, *pool]
    members, waiting = {0}, [0]
    while waiting:
        known = waiting.pop()
        for index in range(1, len(ordered)):
            earlier, later = sorted((known, index))
            if index not in members and builds_on(blobs, ordered[later], ordered[earlier], strictly=strictly):
                members.add(index)
                waiting.append(index)
    return [ordered[index] for index in sorted(members)]
