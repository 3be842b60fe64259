"""Finds a patch and its fixups that landed as one."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from patchq.landing.timeline import trace
from patchq.merge.blobs import Texts
from patchq.merge.change import Change, change_between, paths_of
from patchq.merge.trees import Merge, merge_change
from patchq.model.verdicts import Verdict
from patchq.replay.comparison import Comparison
from patchq.replay.verdict import Case, Finding
from patchq.stack.needs import builds_on
from patchq.stack.stack import Layer

# Keeps the search linear in a long series whose patches all touch one file.
_MOST_CONSIDERED = 40


class Squashes:
    """Remembers, for the later members of a group, what was found when its first was judged."""

    def __init__(self, texts: Texts, layers: Sequence[Layer]) -> None:
        self.last_landing: str | None = None  # the commit of the patch just judged, if that landed
        self._texts, self._layers = texts, layers
        self._proofs: dict[str, Finding] = {}
        self._likely: dict[str, tuple[str, str]] = {}
        self._backed_out: dict[str, str] = {}
        self._by_path: dict[tuple[str, str], list[int]] = defaultdict(list)
        for index, layer in enumerate(layers):
            for path in paths_of(layer.change):
                self._by_path[layer.entry.submodule, path].append(index)

    def proof(self, layer: Layer) -> Finding | None:
        return self._proofs.get(layer.name)

    def search(self, index: int, case: Case, comparison: Comparison) -> None:
        """Tries the patch together with those that build on it."""
        if not self.last_landing and not any(comparison.history.steps(file) for file in case.change):
            return
        for members, change in _groups_from(self._texts, case.layer, self._later_in_same_files(index)):
            found = trace(self._texts, comparison.history, comparison.relocate(change), case.onto)
            commit = found.commit if change else self.last_landing
            if (
                not commit
                or commit.startswith(case.layer.entry.not_upstream)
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
                    self._proofs[member.name] = Finding(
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

    def amend(self, case: Case, finding: Finding) -> Finding:
        """Adds to a patch's own finding what is known of its group."""
        name = case.layer.name
        if (undone := self._backed_out.get(name)) and not finding.reverted_by:
            reason = f"{finding.reason}; it landed in a squash, which {case.cite(undone)} backed out"
            return replace(finding, reason=reason, reverted_by=undone)
        if name in self._likely and not undone:
            commit, reason = self._likely[name]
            if not commit.startswith(case.layer.entry.not_upstream):
                return Finding(Verdict.LIKELY_UPSTREAMED, reason, finding.merge, commit, finding.reverted_by)
        return finding

    def _later_in_same_files(self, first: int) -> list[Layer]:
        found, waiting = {first}, [first]
        while waiting and len(found) < _MOST_CONSIDERED:
            layer = self._layers[waiting.pop(0)]
            for path in paths_of(layer.change):
                indexes = self._by_path[layer.entry.submodule, path]
                start = bisect_right(indexes, first)
                later = [index for index in indexes[start : start + _MOST_CONSIDERED] if index not in found]
                waiting += later
                found.update(later)
        layers = (self._layers[index] for index in sorted(found)[1:_MOST_CONSIDERED])
        return [layer for layer in layers if layer.name not in self._proofs]


def _groups_from(texts: Texts, first: Layer, later: Sequence[Layer]) -> Iterator[tuple[list[Layer], Change]]:
    """Gives the runs of patches that build on `first`, shortest first, each with its combined change."""
    keys = (first.entry.arch, first.entry.os, first.entry.stage, first.pin)
    # With other keys, some selection would still need a patch without its fixup.
    pool = [one for one in later if (one.entry.arch, one.entry.os, one.entry.stage, one.pin) == keys]
    seen = set()
    for strictly in (True, False):
        members = _connected(texts, first, pool, strictly)
        tree = first.after
        for count, member in enumerate(members[1:], 2):
            merged = merge_change(texts, member.change, tree, join_adjacent=True)
            if merged.conflicts:
                break
            tree = merged.tree
            if tree not in seen:
                seen.add(tree)
                yield members[:count], change_between(texts.store, first.before, tree)


def _connected(texts: Texts, first: Layer, pool: Sequence[Layer], strictly: bool) -> list[Layer]:
    ordered = [first, *pool]
    members, waiting = {0}, [0]
    while waiting:
        known = waiting.pop()
        for index in range(1, len(ordered)):
            earlier, later = sorted((known, index))
            if index not in members and builds_on(texts, ordered[later], ordered[earlier], strictly=strictly):
                members.add(index)
                waiting.append(index)
    return [ordered[index] for index in sorted(members)]
