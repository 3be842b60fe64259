"""Caches verdicts, so that the next step of a rebase judges only the affected patches again.

A `Finding` keeps a patch's verdict with a digest of all that judging looked at. It is used as long as that
digest stays the same, so the step's result equals that of a replay with no cache.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from patchq.git.trees import entry_at
from patchq.judge.conflicts.open_merge import OpenMerge, SavedMerge
from patchq.judge.decisions import Aids, Decisions
from patchq.judge.evidence import Evidence
from patchq.judge.outcome import Outcome, decide, dropped
from patchq.judge.squashes import Squash
from patchq.merge.change import paths_of
from patchq.model.objects import FOLDER
from patchq.model.verdicts import Judgement, Settled, Verdict
from patchq.series.stack import AppliedPatch
from patchq.upstream.cache import digest

if TYPE_CHECKING:
    from patchq.git.merge_driver import MergeDriver


class Finding(NamedTuple):
    judgement: Judgement
    squashes: dict[str, Squash]  # what judging it found out about it and the later patches
    paths: tuple[str, ...]  # those that were looked up in any tree
    circumstances: str  # a digest of those files, the series, the history and the earlier verdicts
    resolutions: tuple[str, ...]  # the remembered ones that were asked for
    asked_for_driver: bool
    answers: str = ""  # a digest of the decisions and aids, which bear on a stop alone
    merge: SavedMerge | None = None  # the files of a stop


class _Asked:
    """Passes requests on to the aids, and notes them."""

    def __init__(self, aids: Aids) -> None:
        self._aids, self.keys, self.for_driver = aids, set[str](), False

    def recall(self, key: str) -> bytes | None:
        self.keys.add(key)
        return self._aids.recall(key)

    def driver(self) -> "MergeDriver | None":
        self.for_driver = True
        return self._aids.driver()


class Findings:
    """Decides on each patch of one replay, from an `earlier` replay's finding where that still holds."""

    def __init__(
        self,
        patches: Sequence[AppliedPatch],
        decisions: Decisions,
        aids: Aids,
        earlier: Mapping[str, Finding] | None,
    ) -> None:
        self._patches, self._decisions, self._aids = patches, decisions, aids
        self._earlier = earlier
        self.found: dict[str, Finding] = {}

    def outcome(self, facts: Evidence, *, is_after_a_stop: bool) -> Outcome:
        if self._earlier is None:
            return decide(facts, self._decisions, self._aids)
        finding = self._earlier.get(facts.applied.name)
        if finding and (outcome := self._reused(facts, finding, is_after_a_stop)):
            facts.squashes.learn(finding.squashes)
            self.found[facts.applied.name] = finding
            return outcome
        return self._afresh(facts)

    def _reused(self, facts: Evidence, finding: Finding, is_after_a_stop: bool) -> Outcome | None:
        applied, judgement = facts.applied, finding.judgement
        if finding.circumstances != self._circumstances(facts, finding.paths, facts.squashes.found):
            return None
        if self._decisions.drops(applied.patch, judgement.verdict):
            return dropped(applied, judgement)
        if judgement.stops:
            if finding.answers != self._answers(applied, finding):
                return None
            if is_after_a_stop:
                return Outcome(applied, judgement)
            if finding.merge is None:  # the first stop goes to a person, who needs its files
                return None
            merge = finding.merge.restore(facts.blobs.store, facts.onto)
            return Outcome(applied, judgement, onto=facts.onto, merge=merge, change=facts.change)
        if judgement.settled:
            return None
        if judgement.verdict is Verdict.UPSTREAMED:
            return Outcome(applied, judgement)
        is_carried = not (facts.merge.conflicts or facts.changes_nothing)
        return Outcome(applied, judgement, None, facts.onto, facts.merge) if is_carried else None

    def _afresh(self, facts: Evidence) -> Outcome:
        store, asked, known = facts.blobs.store, _Asked(self._aids), facts.squashes.found
        outcome = decide(facts, self._decisions, Aids(asked.recall, asked.driver))
        judgement, paths = outcome.judgement, tuple(store.looked_up | paths_of(facts.change))
        if outcome.merge and not judgement.stops:
            # A finding has no files, so it serves only a patch that a plain merge carries.
            is_whole = not judgement.settled and outcome.merge == facts.merge
        else:
            is_whole = judgement.settled is not Settled.KEPT
        if is_whole and not (facts.comparison.history.missing or outcome.warnings):
            squashes = {name: one for name, one in facts.squashes.found.items() if known.get(name) != one}
            circumstances = self._circumstances(facts, paths, known)
            finding = Finding(judgement, squashes, paths, circumstances, tuple(asked.keys), asked.for_driver)
            if judgement.stops:
                finding = finding._replace(answers=self._answers(facts.applied, finding))
            if judgement.stops and isinstance(outcome.merge, OpenMerge) and not outcome.is_paused:
                finding = finding._replace(
                    merge=SavedMerge.of(store, outcome.merge, facts.onto, facts.change)
                )
            self.found[judgement.name] = finding
        return outcome

    @cached_property
    def _series(self) -> str:
        return digest(
            [
                (one.entry, one.patch.text.message, one.before, one.after, one.alternative)
                for one in self._patches
            ]
        )

    def _circumstances(self, facts: Evidence, paths: Sequence[str], squashes: Mapping[str, Squash]) -> str:
        comparison, earlier = facts.comparison, facts.earlier
        entries = (entry_at(facts.blobs.store, facts.onto, path) for path in paths)
        return digest(
            self._series,
            (facts.applied.entry, facts.is_strict),
            (comparison.origin.commit, comparison.floor, comparison.history.extent),
            # Of a folder only its being there is ever asked.
            [FOLDER if entry and entry.mode == FOLDER else entry for entry in entries],
            (facts.waits_for, sorted(earlier.reverted), earlier.last_landing),
            [(one.name, one.change) for one in earlier.restricted],
            sorted(squashes.items()),
        )

    def _answers(self, applied: AppliedPatch, finding: Finding) -> str:
        decisions = self._decisions
        return digest(
            (applied.name in decisions.kept, applied.name in decisions.suggestions_accepted),
            decisions.resolution_of(applied.patch),
            sorted(decisions.proposals_accepted),
            [self._aids.recall(key) for key in finding.resolutions],
            finding.asked_for_driver and self._aids.driver(),
        )
