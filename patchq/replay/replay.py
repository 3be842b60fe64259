"""Replays a series on another base, to its end, whatever stops on the way."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from patchq.git.trees import nest
from patchq.landing.hunks import Hunk, hunks_of
from patchq.merge.change import change_between
from patchq.merge.trees import Merge
from patchq.model.verdicts import Conflict, ConflictKind, Judgement, Verdict
from patchq.replay.comparison import Comparison
from patchq.replay.decisions import Decisions
from patchq.replay.describe import describe_hunks
from patchq.replay.resolving import Resolving
from patchq.replay.squashes import Squashes
from patchq.replay.verdict import Earlier, Evidence, Ruling
from patchq.stack.stack import AppliedPatch, Stack
from patchq.upstream.base_tree import Pin, SubmoduleGone


@dataclass(frozen=True)
class Outcome:
    applied: AppliedPatch  # as it was, with its keys as they are to be
    judgement: Judgement
    carried: AppliedPatch | None = None
    onto: str = ""  # the tree that it was merged into
    merge: Merge | None = None


class Replay:
    def __init__(
        self,
        applied_patches: Sequence[AppliedPatch],
        stack: Stack,
        decisions: Decisions | None = None,
        remembered: Mapping[str, bytes] | None = None,
        before_move: Pin | None = None,
    ) -> None:
        self.stack = stack
        self.blobs = stack.blobs
        self.outcomes: dict[str, Outcome] = {}
        self._decisions = Decisions() if decisions is None else decisions
        self._remembered = {} if remembered is None else remembered
        self._before_move = before_move
        self._comparisons: dict[tuple[object, ...], Comparison] = {}
        self._earlier = Earlier()
        self._restricted: list[AppliedPatch] = []
        self._peers: dict[tuple[object, ...], list[AppliedPatch]] = defaultdict(list)
        self._layers = [self._rehomed(applied) for applied in applied_patches]
        self._squashes = Squashes(self.blobs, self._layers)
        for applied in self._layers:
            self._peers[_peer_key(applied)].append(applied)
        for index, applied in enumerate(self._layers):
            outcome = self.outcomes[applied.name] = self._replay(index, applied)
            if outcome.carried and applied.entry.is_restricted:
                self._restricted.append(outcome.carried)
            if outcome.judgement.stops:
                self._earlier.stopped.append(applied)
            if outcome.judgement.reverted_by:
                self._earlier.backed_out.append(applied)

    @property
    def first_stop(self) -> Outcome | None:
        return next((outcome for outcome in self.outcomes.values() if outcome.judgement.stops), None)

    def _rehomed(self, applied: AppliedPatch) -> AppliedPatch:
        """A submodule's path follows the project into a monorepo."""
        subdir = self.stack.base_tree.subdir
        if not applied.entry.submodule or not subdir or applied.entry.submodule.startswith(subdir + "/"):
            return applied
        return applied.with_entry(replace(applied.entry, submodule=f"{subdir}/{applied.entry.submodule}"))

    def _comparison(self, applied: AppliedPatch) -> Comparison:
        key, repository = _peer_key(applied), applied.entry.submodule
        if key not in self._comparisons:
            pin, floor = self.stack.pins[repository], self.stack.floor(repository)
            self._comparisons[key] = Comparison(self._peers[key], pin, floor, self._before_move)
            self.stack.fetch(repository, self._comparisons[key].paths)
        return self._comparisons[key]

    def _replay(self, index: int, applied: AppliedPatch) -> Outcome:
        try:
            top = self.stack.reach(applied.entry)
        except SubmoduleGone as gone:
            return self._without_submodule(index, applied, gone)
        comparison = self._comparison(applied)
        case = Evidence(self.blobs, applied, comparison, top, self._below(applied))
        # On top, another arch's patch can hide this one's edit, or get in its way.
        if (applied.alternative or self._rivals(case)) and (own := self.stack.own_tree(applied.entry)):
            case = Evidence(self.blobs, applied, comparison, own, self._below(applied))
        if rivals := self._rivals(case):
            return self._settle(case, comparison, case.shared_with(rivals))
        finding = self._squashes.proof(applied) or case.proof()
        if finding is None or finding.verdict is Verdict.BLOCKED:
            self._squashes.search(index, case, comparison)
            finding = self._squashes.proof(applied) or self._squashes.amend(
                case, finding or case.verdict(kept=False)
            )
        self._squashes.last_landing = finding.commit if finding.verdict is Verdict.UPSTREAMED else None
        return self._settle(case, comparison, finding)

    def _below(self, applied: AppliedPatch) -> Earlier:
        """Leaves out the earlier patches that a patch never sat on."""
        families = self.stack.inputs.families
        stopped = [other for other in self._earlier.stopped if applied.sits_on(other, families)]
        return replace(self._earlier, stopped=stopped)

    def _rivals(self, case: Evidence) -> list[str]:
        """Names the carried patches for other builds that already make some of this patch's edits."""
        entry = case.applied.entry
        restricted = [
            other
            for other in self._restricted
            if (other.entry.arch, other.entry.os) != (entry.arch, entry.os)
        ]
        if not restricted:
            return []
        hidden = {_edit_of(fate.piece) for fate in case.trace.fates if fate.now.is_in and not fate.landing}
        return [
            other.name
            for other in (restricted if hidden else ())
            if other.entry.submodule == entry.submodule
            and not hidden.isdisjoint(map(_edit_of, hunks_of(self.blobs, other.change)))
        ]

    def _settle(self, case: Evidence, comparison: Comparison, finding: Ruling) -> Outcome:
        """Applies a person's decisions to a finding, and carries the patch if nothing stops it."""
        applied, decisions, settled = case.applied, self._decisions, None
        resolution = decisions.resolution_of(applied.patch)
        resolving = Resolving(
            self.blobs, comparison, applied.patch, case.change, case.onto, decisions, self._remembered
        )
        if applied.name in decisions.dropped:
            settled = "dropped"
        elif finding.verdict is Verdict.LIKELY_UPSTREAMED and (applied.name in decisions.kept or resolution):
            dismissed = (*applied.entry.not_upstream, *filter(None, [finding.commit]))
            applied = applied.with_entry(replace(applied.entry, not_upstream=dismissed))
            finding, settled = case.verdict(kept=True), "kept"
        merge = finding.merge
        if finding.verdict is Verdict.CONFLICT and settled != "dropped" and not finding.blocked_by:
            merge = resolving.resolve(merge)
            settled = settled if merge.conflicts else "resolved"
        judgement = Judgement(
            applied.name,
            applied.patch.text.message.subject,
            finding.verdict,
            finding.reason,
            self.stack.provisional,
            finding.commit,
            finding.reverted_by,
            hunks=describe_hunks(self.blobs, case.trace.fates, finding.merge.conflicts),
            difference=finding.difference,
            blocked_by=finding.blocked_by,
            submodule=applied.entry.submodule,
            settled=settled,
        )
        if settled == "resolved":
            judgement = replace(judgement, verdict=Verdict.APPLIES, reason="its conflicts were resolved")
            if merge.tree == case.onto:
                reason = "its conflicts were resolved in a way that left nothing of it"
                judgement = replace(judgement, verdict=finding.verdict, reason=reason, settled="dropped")
        if judgement.stops and finding.verdict is not Verdict.BLOCKED:
            stop = resolving.stop(merge, with_suggestions=finding.verdict is Verdict.CONFLICT)
            return Outcome(applied, replace(judgement, conflicts=stop.conflicts), None, case.onto, stop.merge)
        if (
            judgement.stops
            or settled == "dropped"
            or finding.verdict is Verdict.UPSTREAMED
            or merge.tree == case.onto
        ):
            return Outcome(applied, judgement)
        if case.onto == self.stack.trees[applied.entry.submodule]:
            return Outcome(applied, judgement, self.stack.push(applied.patch, merge.tree))
        return Outcome(applied, judgement, self.stack.push_from_view(applied.patch, case.onto, merge.tree))

    def _without_submodule(self, index: int, applied: AppliedPatch, gone: SubmoduleGone) -> Outcome:
        path, parent = applied.entry.submodule, gone.vendored_in
        if parent is not None and applied.name in self._decisions.kept:
            outcome = self._replay(index, self._vendored(applied, parent))
            return replace(
                outcome, judgement=replace(outcome.judgement, settled=outcome.judgement.settled or "kept")
            )
        reason = f"upstream removed the submodule {path}"
        if parent is not None:
            reason = f"upstream vendored the submodule {path}; --keep ports the patch to those files"
        judgement = Judgement(
            applied.name,
            applied.patch.text.message.subject,
            Verdict.CONFLICT,
            reason,
            self.stack.provisional,
            conflicts=(Conflict(path, ConflictKind.SUBMODULE_GONE),),
            submodule=path,
            settled="dropped" if applied.name in self._decisions.dropped else None,
        )
        return Outcome(applied, judgement)

    def _vendored(self, applied: AppliedPatch, parent: str) -> AppliedPatch:
        """Restates a submodule's patch as one to the same files inside the parent."""
        store, pin = self.blobs.store, self.stack.open(parent)
        folder = applied.entry.submodule.removeprefix(parent).lstrip("/")
        floor, before, after = (
            nest(store, tree, folder) for tree in (applied.floor, applied.before, applied.after)
        )
        patch = applied.patch.with_entry(replace(applied.entry, submodule=parent))
        key = (parent, applied.entry.stage, pin, floor)
        moved = AppliedPatch(
            patch, pin, floor, before, after, change_between(store, before, after), applied.alternative
        )
        self._peers[key] = [moved]
        self._comparisons.pop(key, None)
        return moved


def _edit_of(piece: Hunk) -> tuple[object, ...]:
    return piece.file.path, piece.aspect, tuple(piece.removed), tuple(piece.added)


def _peer_key(applied: AppliedPatch) -> tuple[object, ...]:
    return applied.entry.submodule, applied.entry.stage, applied.pin, applied.floor
