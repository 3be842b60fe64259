"""Replays a series on another base, to its end, whatever stops on the way."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from patchq.judge.cancelling import cancel_reverts
from patchq.judge.comparison import Comparison, Target
from patchq.judge.decisions import Aids, Decisions
from patchq.judge.evidence import Earlier, Evidence
from patchq.judge.findings import Finding, Findings
from patchq.judge.outcome import Outcome, judgement_of
from patchq.judge.squashes import Squashes
from patchq.judge.submodules import in_monorepo, submodule_gone, vendored
from patchq.judge.workers import spare_cores
from patchq.model.objects import CommitId, TreeId
from patchq.model.verdicts import CommitInfo, Judgement, Settled, Verdict
from patchq.series.needs import Needs
from patchq.series.stack import AppliedPatch, Stack
from patchq.upstream.base_tree import SubmoduleGone


class Replay(NamedTuple):
    outcomes: Mapping[str, Outcome]  # by name, in the order of the series
    stack: Stack  # the carried patches, on the new base
    findings: Mapping[str, Finding]  # by name, what the next replay may reuse

    @property
    def first_stop(self) -> Outcome | None:
        return next((outcome for outcome in self.outcomes.values() if outcome.judgement.stops), None)


def replay(
    patches: Sequence[AppliedPatch],
    target: Target,
    decisions: Decisions,
    aids: Aids,
    earlier: Mapping[str, Finding] | None = None,
) -> Replay:
    """Given `earlier` findings, even none, it also gives its own."""
    stack = target.stack
    given = {applied.name: in_monorepo(applied, stack.base_tree.subdir) for applied in patches}
    standing, pairs = list(given.values()), dict[str, str]()
    if target.is_new_base:
        # Dropping just the revert is a person's word that the reverted patch is wanted.
        standing, pairs = cancel_reverts(stack.blobs, standing, spared=decisions.dropped)
    findings = Findings(standing, decisions, aids, earlier)
    # With earlier findings, few patches are left to judge. And only the command line may fork its process.
    workers = spare_cores() if stack.base_tree.session.settings.owns_process and not earlier else 0
    outcomes = _Run(standing, list(given.values()), target, decisions, findings, workers).outcomes()
    for name, revert in pairs.items():
        for one, reason in ((name, f"{revert} reverts it"), (revert, f"it reverts {name}")):
            judgement = judgement_of(given[one], Verdict.CANCELLED, f"{reason}, so the two cancel")
            outcomes[one] = Outcome(given[one], judgement, counterpart=revert if one == name else name)
    return Replay({name: outcomes[name] for name in given if name in outcomes}, stack, findings.found)


def _without_commit(judgement: Judgement, commit: CommitId) -> Judgement:
    """The commit that stands for the step between two archives is patchq's own, so no report names it."""

    def known(one: str | None) -> str | None:
        return None if one == commit else one

    def known_ones(commits: tuple[CommitInfo, ...]) -> tuple[CommitInfo, ...]:
        return tuple(one for one in commits if one.id != commit)

    return replace(
        judgement,
        upstream_commit=known(judgement.upstream_commit),
        reverted_by=known(judgement.reverted_by),
        changed_by=known_ones(judgement.changed_by),
        hunks=tuple(replace(hunk, commit=known(hunk.commit), timeline=()) for hunk in judgement.hunks),
        conflicts=tuple(
            replace(
                one,
                changed_by=known_ones(one.changed_by),
                ranked=known_ones(one.ranked),
                places=tuple(replace(place, commit=known(place.commit)) for place in one.places),
                landed_as=None,
            )
            for one in judgement.conflicts
        ),
    )


class _Run:
    def __init__(
        self,
        patches: Sequence[AppliedPatch],
        with_cancelled: Sequence[AppliedPatch],
        target: Target,
        decisions: Decisions,
        findings: Findings,
        workers: int,
    ) -> None:
        self._patches, self._target, self._stack = patches, target, target.stack
        self._decisions, self._findings = decisions, findings
        self._workers, self._at_the_end = workers, ExitStack()
        self._with_cancelled = with_cancelled  # the history walk under way is for the paths of these
        self._needs = Needs(self._stack.blobs, patches)
        self._squashes = Squashes(self._needs, patches)
        self._comparisons: dict[tuple[object, ...], Comparison] = {}

    def outcomes(self) -> dict[str, Outcome]:
        with self._at_the_end:
            return self._judge_all()

    def _judge_all(self) -> dict[str, Outcome]:
        found, earlier = {}, Earlier()
        for applied in self._patches:
            outcome = self._carry(self._judge(applied, earlier))
            judgement = replace(outcome.judgement, provisional=self._stack.provisional)
            earlier = earlier.then(applied, judgement, outcome.carried)
            if (comparison := self._comparisons.get(applied.place)) and comparison.archive_step:
                judgement = _without_commit(judgement, comparison.archive_step)
            found[applied.name] = outcome._replace(judgement=judgement)
            if judgement.stops and self._target.ends_at_stop:
                break
        return found

    def _judge(self, applied: AppliedPatch, earlier: Earlier) -> Outcome:
        try:
            top = self._stack.reach(applied.entry)
        except SubmoduleGone as gone:
            return self._without_submodule(applied, earlier, gone.vendored_in)
        if (place := applied.place) not in self._comparisons:
            self._comparisons[place] = self._target.compare(
                [one for one in self._with_cancelled if one.place == place]
            )
            if self._workers:
                self._at_the_end.enter_context(self._comparisons[place].tracer.working_ahead(self._workers))
        return self._decide(applied, self._comparisons[place], top, earlier)

    def _decide(
        self, applied: AppliedPatch, comparison: Comparison, top: TreeId, earlier: Earlier
    ) -> Outcome:
        self._stack.store.looked_up.clear()  # before any fact is asked for, since each is found just once
        families = self._stack.inputs.families
        below = earlier._replace(
            stopped=tuple(one for one in earlier.stopped if applied.sits_on(one, families))
        )
        is_strict = self._stack.base_tree.project.strict
        facts = Evidence(applied, comparison, top, below, self._needs, self._squashes, is_strict)
        # On top, another arch's patch can hide this one's edit, or get in its way.
        if (applied.alternative or facts.rivals) and (own := self._stack.own_tree(applied.entry)):
            facts = replace(facts, onto=own)
        return self._findings.outcome(facts, is_after_a_stop=bool(earlier.stopped))

    def _carry(self, outcome: Outcome) -> Outcome:
        applied, merge = outcome.applied, outcome.merge
        if outcome.judgement.stops or merge is None or merge.tree == outcome.onto:
            return outcome
        if outcome.onto == self._stack.trees[applied.entry.submodule]:
            return outcome._replace(carried=self._stack.push(applied.patch, merge.tree))
        return outcome._replace(carried=self._stack.push_from_view(applied.patch, outcome.onto, merge.tree))

    def _without_submodule(self, applied: AppliedPatch, earlier: Earlier, parent: str | None) -> Outcome:
        if parent is None or applied.name not in self._decisions.kept:
            judgement = submodule_gone(applied, is_vendored=parent is not None)
            is_dropped = applied.name in self._decisions.dropped
            return Outcome(applied, replace(judgement, settled=Settled.DROPPED) if is_dropped else judgement)
        moved = vendored(applied, parent, self._stack.open(parent))
        outcome = self._decide(moved, self._target.compare([moved]), self._stack.reach(moved.entry), earlier)
        return outcome._replace(
            judgement=replace(outcome.judgement, settled=outcome.judgement.settled or Settled.KEPT)
        )
