"""What becomes of one patch in a replay: its verdict, together with the user's decisions about it."""

from dataclasses import replace
from typing import NamedTuple

from patchq.git.trees import file_at, graft
from patchq.judge.conflicts.resolving import Resolving
from patchq.judge.decisions import Aids, Decisions, Resolution
from patchq.judge.describe import describe_hunks
from patchq.judge.evidence import Evidence
from patchq.judge.verdict import Ruling, judge
from patchq.merge.change import Change
from patchq.merge.trees import Merge, merge_change
from patchq.model.objects import EMPTY_TREE, TreeId
from patchq.model.verdicts import Judgement, Settled, Verdict
from patchq.series.stack import AppliedPatch


class Outcome(NamedTuple):
    applied: AppliedPatch  # the patch on its old base, with the keys that it gets
    judgement: Judgement
    carried: AppliedPatch | None = None  # the patch on the new base, if it is carried
    onto: TreeId = EMPTY_TREE  # the tree that it was merged into
    merge: Merge | None = None  # what to carry, or the conflicts that stop it
    counterpart: str = ""  # the patch that it cancels with
    warnings: tuple[str, ...] = ()
    change: Change = ()  # what the patch changed, under the paths that `onto` has
    is_paused: bool = False  # it is resolved, and stops only because the user has opened more files


def judgement_of(applied: AppliedPatch, verdict: Verdict, reason: str) -> Judgement:
    return Judgement(
        applied.name, applied.patch.text.message.subject, verdict, reason, submodule=applied.entry.submodule
    )


def decide(facts: Evidence, decisions: Decisions, aids: Aids) -> Outcome:
    applied, ruling = facts.applied, judge(facts)
    undecided = _judgement(facts, ruling)
    if decisions.drops(applied.patch, ruling.verdict):
        return dropped(applied, undecided)
    judgement = undecided
    if ruling.verdict is Verdict.LIKELY_UPSTREAMED and decisions.keeps(applied.patch):
        dismissed = (*applied.entry.not_upstream, *filter(None, [ruling.commit]))
        applied = applied.with_entry(replace(applied.entry, not_upstream=dismissed))
        ruling = _with_edits(facts, judge(facts, kept=True), decisions.resolution_of(applied.patch))
        judgement = replace(_judgement(facts, ruling), settled=Settled.KEPT)
    if ruling.verdict in (Verdict.UPSTREAMED, Verdict.BLOCKED):
        return Outcome(applied, judgement, change=facts.change)

    merge = ruling.merge
    resolving = Resolving(
        facts.blobs, facts.comparison, applied.patch, facts.change, facts.onto, decisions, aids
    )
    if ruling.verdict is Verdict.CONFLICT and not ruling.blocked_by:
        merge = resolving.resolve(merge)
        if not merge.conflicts:
            judgement = _resolved(judgement, is_empty=merge.tree == facts.onto)
    is_paused = decisions.paused_at == applied.name and bool(judgement.settled) and not judgement.stops
    if judgement.stops:
        stop = resolving.stop(merge, with_suggestions=ruling.verdict is Verdict.CONFLICT)
        judgement, merge = replace(judgement, conflicts=stop.conflicts), stop.merge
    elif is_paused:
        judgement = replace(undecided, reason="it is resolved, and waits for your edits to the opened files")
    elif ruling.verdict is Verdict.CONFLICT or (judgement.settled and decisions.resolution_of(applied.patch)):
        from patchq.judge.losses import find_losses

        judgement = replace(judgement, lost=find_losses(facts.blobs, facts.change, facts.onto, merge.tree))
    return Outcome(
        applied,
        judgement,
        onto=facts.onto,
        merge=merge,
        warnings=tuple(resolving.warnings),
        change=facts.change,
        is_paused=is_paused,
    )


def _with_edits(facts: Evidence, ruling: Ruling, resolution: Resolution | None) -> Ruling:
    """Adds the user's edits to a kept patch that merges cleanly. `Resolving` does that for a conflict."""
    if resolution is None or ruling.verdict not in (Verdict.APPLIES, Verdict.PARTIAL):
        return ruling
    store = facts.blobs.store
    # Each edited file is a change to upstream's file, and has the patch's own change in it already.
    paths = {name for path, file in resolution.files.items() for name in (path, file.old_path)}
    rest = graft(store, ruling.merge.tree, {path: file_at(store, facts.onto, path) for path in paths})
    merge = merge_change(facts.blobs, resolution.change(store), rest)
    if merge.conflicts:
        reason = "your edits to it conflict with an earlier patch"
        return ruling._replace(verdict=Verdict.CONFLICT, reason=reason, merge=merge)
    return ruling._replace(merge=merge)


def _resolved(judgement: Judgement, *, is_empty: bool) -> Judgement:
    if is_empty:
        reason = "its conflicts were resolved in a way that left nothing of it"
        return replace(judgement, reason=reason, settled=Settled.DROPPED)
    return replace(
        judgement, verdict=Verdict.APPLIES, reason="its conflicts were resolved", settled=Settled.RESOLVED
    )


def dropped(applied: AppliedPatch, judgement: Judgement) -> Outcome:
    return Outcome(applied, replace(judgement, settled=Settled.DROPPED, conflicts=()))


def _judgement(facts: Evidence, ruling: Ruling) -> Judgement:
    return replace(
        judgement_of(facts.applied, ruling.verdict, ruling.reason),
        upstream_commit=ruling.commit,
        reverted_by=ruling.reverted_by,
        hunks=describe_hunks(facts.blobs, facts.history, ruling.merge.conflicts),
        difference=ruling.difference,
        blocked_by=ruling.blocked_by,
        changed_by=ruling.changed_by,
    )
