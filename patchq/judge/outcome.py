"""Puts a person's decisions together with a patch's verdict."""

from dataclasses import replace
from typing import NamedTuple

from patchq.judge.conflicts.resolving import Resolving
from patchq.judge.decisions import Aids, Decisions
from patchq.judge.describe import describe_hunks
from patchq.judge.evidence import Evidence
from patchq.judge.verdict import Ruling, judge
from patchq.merge.trees import Merge
from patchq.model.objects import EMPTY_TREE, TreeId
from patchq.model.verdicts import Judgement, Settled, Verdict
from patchq.series.stack import AppliedPatch


class Outcome(NamedTuple):
    applied: AppliedPatch  # as it was, with its keys as they are to be
    judgement: Judgement
    carried: AppliedPatch | None = None
    onto: TreeId = EMPTY_TREE  # the tree that it was merged into
    merge: Merge | None = None  # what to carry, or the conflicts that stop it
    counterpart: str = ""  # the patch that it cancels with
    warnings: tuple[str, ...] = ()


def judgement_of(applied: AppliedPatch, verdict: Verdict, reason: str) -> Judgement:
    return Judgement(
        applied.name, applied.patch.text.message.subject, verdict, reason, submodule=applied.entry.submodule
    )


def decide(facts: Evidence, decisions: Decisions, aids: Aids) -> Outcome:
    applied, ruling = facts.applied, judge(facts)
    if decisions.drops(applied.patch, ruling.verdict):
        return dropped(applied, _judgement(facts, ruling))
    settled = None
    if ruling.verdict is Verdict.LIKELY_UPSTREAMED and decisions.keeps(applied.patch):
        dismissed = (*applied.entry.not_upstream, *filter(None, [ruling.commit]))
        applied = applied.with_entry(replace(applied.entry, not_upstream=dismissed))
        ruling, settled = judge(facts, kept=True), Settled.KEPT
    judgement, merge = replace(_judgement(facts, ruling), settled=settled), ruling.merge
    if ruling.verdict in (Verdict.UPSTREAMED, Verdict.BLOCKED):
        return Outcome(applied, judgement)
    resolving = Resolving(
        facts.blobs, facts.comparison, applied.patch, facts.change, facts.onto, decisions, aids
    )
    if ruling.verdict is Verdict.CONFLICT and not ruling.blocked_by:
        merge = resolving.resolve(merge)
        judgement = judgement if merge.conflicts else _resolved(judgement, is_empty=merge.tree == facts.onto)
    if judgement.stops:
        stop = resolving.stop(merge, with_suggestions=ruling.verdict is Verdict.CONFLICT)
        judgement, merge = replace(judgement, conflicts=stop.conflicts), stop.merge
    return Outcome(applied, judgement, None, facts.onto, merge, warnings=tuple(resolving.warnings))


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
    )


def _resolved(judgement: Judgement, *, is_empty: bool) -> Judgement:
    if is_empty:
        reason = "its conflicts were resolved in a way that left nothing of it"
        return replace(judgement, reason=reason, settled=Settled.DROPPED)
    return replace(
        judgement, verdict=Verdict.APPLIES, reason="its conflicts were resolved", settled=Settled.RESOLVED
    )
