"""Spares a settling step the patches that its decisions can't affect.

A finding keeps a patch's judgement with a digest of all that judging looked at. It holds for as long as
that digest stays the same, so the step's result is that of a replay from nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from patchq.git.trees import entry_at
from patchq.model.objects import FOLDER
from patchq.model.verdicts import Judgement, Settled, Verdict
from patchq.replay.decisions import Decisions
from patchq.replay.evidence import Evidence
from patchq.replay.outcome import Outcome, decide, dropped
from patchq.replay.squashes import Squash
from patchq.stack.stack import AppliedPatch
from patchq.upstream.cache import digest


class Finding(NamedTuple):
    judgement: Judgement
    squashes: dict[str, Squash]  # what judging it found out about it and the later patches
    paths: tuple[str, ...]  # those that were looked up in any tree
    circumstances: str
    resolutions: tuple[str, ...]  # the remembered ones that were asked for
    answers: str  # a person's, which bear on a stop alone


class _Watched(Mapping[str, bytes]):
    def __init__(self, remembered: Mapping[str, bytes]) -> None:
        self._remembered, self.asked = remembered, set[str]()

    def __getitem__(self, key: str) -> bytes:
        self.asked.add(key)
        return self._remembered[key]

    def __iter__(self) -> Iterator[str]:
        raise TypeError("a finding can depend only on resolutions that are asked for by key")

    def __len__(self) -> int:
        return len(self._remembered)


class Findings:
    """Decides on each patch of one replay, from an `earlier` replay's finding where that still holds."""

    def __init__(
        self,
        patches: Sequence[AppliedPatch],
        decisions: Decisions,
        remembered: Mapping[str, bytes],
        earlier: Mapping[str, Finding] | None,
    ) -> None:
        self._patches, self._decisions, self._remembered = patches, decisions, remembered
        self._earlier = earlier
        self.found: dict[str, Finding] = {}

    def outcome(self, facts: Evidence, *, is_after_a_stop: bool) -> Outcome:
        if self._earlier is None:
            return decide(facts, self._decisions, self._remembered)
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
            # The first stop goes to a person, who needs its files.
            holds = is_after_a_stop and finding.answers == self._answers(applied, finding.resolutions)
            return Outcome(applied, judgement) if holds else None
        if judgement.settled:
            return None
        is_carried = judgement.verdict is not Verdict.UPSTREAMED
        return Outcome(applied, judgement, None, facts.onto, facts.merge if is_carried else None)

    def _afresh(self, facts: Evidence) -> Outcome:
        store, remembered, known = facts.blobs.store, _Watched(self._remembered), facts.squashes.found
        store.looked_up.clear()
        outcome = decide(facts, self._decisions, remembered)
        judgement, paths, asked = outcome.judgement, tuple(store.looked_up), tuple(remembered.asked)
        if outcome.merge and not judgement.stops:
            # A finding has no files, so it serves only a patch that a plain merge carries.
            is_whole = not judgement.settled and outcome.merge == facts.merge
        else:
            is_whole = judgement.settled is not Settled.KEPT
        if is_whole and not facts.comparison.history.missing:
            self.found[judgement.name] = Finding(
                judgement,
                {name: one for name, one in facts.squashes.found.items() if known.get(name) != one},
                paths,
                self._circumstances(facts, paths, known),
                asked,
                self._answers(facts.applied, asked) if judgement.stops else "",
            )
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
            facts.applied.entry,
            (comparison.origin.commit, comparison.floor, comparison.history.extent),
            # Of a folder only its being there is ever asked.
            [FOLDER if entry and entry.mode == FOLDER else entry for entry in entries],
            (facts.waits_for, sorted(earlier.reverted), earlier.last_landing),
            [(one.name, one.change) for one in earlier.restricted],
            sorted(squashes.items()),
        )

    def _answers(self, applied: AppliedPatch, resolutions: Sequence[str]) -> str:
        decisions = self._decisions
        return digest(
            (applied.name in decisions.kept, applied.name in decisions.suggestions_accepted),
            decisions.resolution_of(applied.patch),
            sorted(decisions.proposals_accepted),
            [self._remembered.get(key) for key in resolutions],
        )
