"""Finds a patch and its fixups that landed as one."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from patchq.judge.comparison import Comparison
from patchq.judge.proof import Fate
from patchq.judge.thresholds import MOST_FIXUPS, MOST_SQUASH_TRIES
from patchq.merge.change import Change, change_between
from patchq.merge.trees import merge_change
from patchq.model.objects import CommitId, TreeId
from patchq.series.needs import Needs
from patchq.series.stack import AppliedPatch


class Proof(StrEnum):
    PROVEN = auto()
    REWORKED = auto()  # it landed whole, but is in doubt since
    REVERTED = auto()
    EMPTY = auto()  # together the patches change nothing, and the one before them landed


class Squash(NamedTuple):
    standing: Proof
    members: tuple[str, ...]
    commit: CommitId
    reverted_by: CommitId | None = None
    changed_by: tuple[CommitId, ...] = ()

    def others(self, name: str) -> str:
        return ", ".join(member for member in self.members if member != name)


class Squashes:
    """Remembers, for the later members of a group, what was found when its first was judged."""

    def __init__(self, needs: Needs, patches: Sequence[AppliedPatch]) -> None:
        self._needs, self._patches = needs, patches
        self._places = {applied.name: place for place, applied in enumerate(patches)}
        self.found: Mapping[str, Squash] = {}  # by member; it is replaced, and never changed
        self._unseen: dict[str, set[str]] = {}

    def known(self, applied: AppliedPatch) -> Squash | None:
        return self.found.get(applied.name)

    def learn(self, squashes: Mapping[str, Squash]) -> None:
        self.found = {**self.found, **squashes}

    def followers(self, first: AppliedPatch, path: str) -> list[AppliedPatch]:
        """Lists the later patches to a file that are in all the same builds."""
        later = self._patches[self._places.get(first.name, len(self._patches)) + 1 :]
        return [other for other in later if path in other.paths and other.builds == first.builds]

    def search(
        self, first: AppliedPatch, comparison: Comparison, onto: TreeId, last_landing: CommitId | None
    ) -> Squash | None:
        """Tries a patch together with those that build on it."""
        if last_landing or any(map(comparison.history.steps, comparison.relocate(first.change))):
            for members, change in self._groups(first, comparison):
                names = tuple(member.name for member in members)
                squash = _weigh(comparison, names, change, onto, last_landing)
                if squash is None or squash.commit.startswith(first.entry.not_upstream):
                    continue
                is_weak = squash.standing is Proof.EMPTY
                self.learn({name: squash for name in names if not (is_weak and name in self.found)})
                if squash.standing is Proof.PROVEN:
                    break
        return self.known(first)

    def _groups(
        self, first: AppliedPatch, comparison: Comparison
    ) -> Iterator[tuple[list[AppliedPatch], Change]]:
        """Gives runs of patches that build on `first`, shortest first, each with its combined change."""
        blobs, seen = comparison.history.blobs, set()
        for strictly in (True, False):
            members = self._connected(first, strictly)
            ends, tree = self._likely_ends(members, comparison), first.after
            for place in range(1, max(ends, default=0) + 1):
                merged = merge_change(blobs, members[place].change, tree, join_adjacent=True)
                if merged.conflicts:
                    break
                tree = merged.tree
                if place in ends and tree not in seen:
                    seen.add(tree)
                    yield members[: place + 1], change_between(blobs.store, first.before, tree)

    def _connected(self, first: AppliedPatch, strictly: bool) -> list[AppliedPatch]:
        start, found, waiting = self._places[first.name], {first.name}, [first]
        while waiting and len(found) <= MOST_FIXUPS:
            known = waiting.pop(0)
            above = (self._needs.above(known, file.path, strictly=strictly) for file in known.change)
            near = self._needs.below(known, strictly=strictly).union(*above)
            for place in sorted(self._places[name] for name in near - found):
                other = self._patches[place]
                is_proven = (squash := self.known(other)) and squash.standing is Proof.PROVEN
                # With other keys, some selection would still need a patch without its fixup.
                if place > start and other.builds == first.builds and not is_proven:
                    found.add(other.name)
                    waiting.append(other)
        later = sorted(self._places[name] for name in found)[1 : MOST_FIXUPS + 1]
        return [first, *(self._patches[place] for place in later)]

    def _likely_ends(self, members: Sequence[AppliedPatch], comparison: Comparison) -> set[int]:
        """Gives the members at which a squash may end.

        If upstream never had one of a member's hunks, the squash must include a later patch that replaces it.
        """
        if len(members) == 1:
            return set()
        ends: list[int] = []
        overwriters: list[frozenset[str]] = []
        for place, member in enumerate(members):
            overwriters = [names for names in overwriters if member.name not in names]
            overwriters += [self._needs.above(member, path) for path in self._unseen_in(member, comparison)]
            if not all(overwriters):
                break
            if place > 0 and not overwriters:
                ends.append(place)
        return {*ends[:1], *ends[1 - MOST_SQUASH_TRIES :]}

    def _unseen_in(self, applied: AppliedPatch, comparison: Comparison) -> set[str]:
        """Names the files in which a patch has a hunk that upstream never had."""
        if applied.name not in self._unseen:
            paths = dict(zip(comparison.relocate(applied.change), applied.change, strict=True))
            tracer, floor = comparison.tracer, comparison.floor
            self._unseen[applied.name] = {
                written.path
                for file, written in paths.items()
                if not all(tracer.was_ever_in(floor, hunk) for hunk in tracer.hunks((file,)))
            }
        return self._unseen[applied.name]


def _weigh(
    comparison: Comparison,
    names: tuple[str, ...],
    change: Change,
    onto: TreeId,
    last_landing: CommitId | None,
) -> Squash | None:
    if not change:
        return Squash(Proof.EMPTY, names, last_landing) if last_landing else None
    found = comparison.tracer.trace(comparison.relocate(change), onto)
    if not (found.commit and found.landed_whole):
        return None
    if found.is_proven:
        return Squash(Proof.PROVEN, names, found.commit, changed_by=found.changed_by)
    if found.fate is Fate.REVERTED:
        return Squash(Proof.REVERTED, names, found.commit, found.reverted_by)
    return Squash(Proof.REWORKED, names, found.commit)
